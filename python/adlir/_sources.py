"""Turns what the user hands in, text or files in any of the languages, into LLVM bitcode."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, TypeAlias, get_args, runtime_checkable

from ._declarations import DECLARES_ARRAYS, Declaration, read_c, read_fortran
from ._mlir import add_entries
from ._tools import CC, FLANG, Workshop
from .errors import CompileError
from .signatures import Signature


@runtime_checkable
class Printable(Protocol):
    """An `ir.Module`."""

    def _to_source(self, name: str) -> Source: ...


Language: TypeAlias = Literal["c", "c++", "cuda", "fortran", "llvm", "mlir"]
SourceLike: TypeAlias = str | bytes | os.PathLike[str] | Printable

_CLANG_NAMES = {"c": "c", "c++": "c++", "cuda": "cuda", "llvm": "ir", "mlir": "mlir"}
_SUFFIXES = {
    "c": ".c .h .i",
    "c++": ".cpp .cc .cxx .c++ .C .hpp .hh .hxx .ii",
    "cuda": ".cu",
    "fortran": ".f90 .F90 .f95 .F95 .f03 .F03 .f08 .F08 .f .F .for",
    "llvm": ".ll .bc",
    "mlir": ".mlir .mlirbc",
    "object": ".o .a",
}
_OTHER_LANGUAGES = (".d", ".rs")
_SIGNS = {
    "llvm": r"^\s*(define|declare) .*@|^\s*target (triple|datalayout) =",
    "mlir": r'^\s*(module\b[^;]*?\{|"builtin\.module"|(func|llvm)\.func\b)',
    "fortran": r"(?i)^\s*end\s*(function|subroutine|module)\b[\w \t]*(!.*)?$",
    "cuda": r"\b__global__\b",
    "c++": r"#\s*include\s*<[\w/]+>|\w::[\w~]|\btemplate\s*<|"
    r'\b(namespace|class)\s+\w*\s*\{|extern\s*"C"',
}
_COMMENTS = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
# Clang leaves out such functions unless something uses them.
_MAY_HIDE_FUNCTIONS = re.compile(rb"\b(static|inline|constexpr|namespace|class|struct)\b")


@dataclass(frozen=True)
class Source:
    """A file, or `data` under a made-up name. With no language, it is C or else C++."""

    name: str
    language: str | None
    data: bytes | None = None
    # Of what this IR was made from.
    texts: Mapping[str, str] = field(default_factory=dict, repr=False)
    signatures: Mapping[str, Signature] = field(default_factory=dict, repr=False)

    def contents(self) -> bytes:
        return Path(self.name).read_bytes() if self.data is None else self.data


def _language_of_file(path: str) -> str | None:
    suffix = os.path.splitext(path)[1]
    return next((name for name, known in _SUFFIXES.items() if suffix in known.split()), None)


def _language_of_data(data: bytes) -> str | None:
    if data.startswith((b"BC\xc0\xde", b"\xde\xc0\x17\x0b")):
        return "llvm"
    if data.startswith(b"ML\xefR"):
        return "mlir"
    code = _COMMENTS.sub("", data.decode(errors="replace"))
    return next((name for name, sign in _SIGNS.items() if re.search(sign, code, re.M)), None)


def _is_path(source: str) -> bool:
    """No program is a single word."""
    if "\n" in source:
        return False
    if os.path.isfile(source):
        return True
    one_word = re.fullmatch(r"[\w./~+-]+", source)
    return bool((one_word or _language_of_file(source)) and not set("{;") & set(source))


def _to_source(given: SourceLike, number: int, language: str | None) -> Source:
    name = f"<source {number + 1}>" if number else "<source>"
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _is_path(given)):
        path = os.path.abspath(given)
        if not language and path.lower().endswith(_OTHER_LANGUAGES):
            raise ValueError(f"compile '{given}' to LLVM bitcode with its own compiler first")
        with open(path, "rb") as stream:
            language = language or _language_of_file(path) or _language_of_data(stream.read())
        return Source(path, language)
    if isinstance(given, Printable):
        return given._to_source(f"<module {number + 1}>")
    if not isinstance(given, str | bytes):
        raise TypeError(f"a source is text, a path or an ir.Module, not {type(given).__name__}")
    data = given.encode() if isinstance(given, str) else given
    return Source(name, language or _language_of_data(data), data)


def read_sources(
    given: Iterable[SourceLike | Iterable[SourceLike]], language: str | None
) -> list[Source]:
    if language is not None and language not in get_args(Language):
        raise ValueError(
            f"language must be one of {', '.join(get_args(Language))}, not {language!r}"
        )
    flat: list[SourceLike] = []
    for one in given:
        flat += one if isinstance(one, list | tuple) else [one]  # type: ignore[list-item]
    if not flat:
        raise TypeError("there is no source to compile")
    return [_to_source(one, number, language) for number, one in enumerate(flat)]


def texts_of(sources: Iterable[Source]) -> dict[str, str]:
    """What diagnostics cannot quote from the disk."""
    texts: dict[str, str] = {}
    for one in sources:
        texts |= one.texts
        texts |= {} if one.data is None else {one.name: one.data.decode(errors="replace")}
    return texts


def place(shop: Workshop, source: Source) -> Path:
    return Path(source.name) if source.data is None else shop.write(source.name, source.data)


def read_dependencies(path: Path) -> set[str]:
    """The prerequisites of the first rule in a makefile, as clang and lld write it."""
    text = os.fsdecode(path.read_bytes()) if path.exists() else ""
    rule = text.replace("\\\n", " ").split("\n")[0].partition(": ")[2]
    words = re.findall(r"(?:\\.|\S)+", rule)
    return {re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words}


def clang_input(shop: Workshop, source: Source, language: str, flags: Sequence[str]) -> list[str]:
    """The part of a command line that names the source. A -std applies to its own language."""
    cxx = language in ("c++", "cuda")
    own = [one for one in flags if not one.startswith("-std=") or ("++" in one) == cxx]
    text = ["-iquote", ".", f"-ffile-prefix-map={shop.folder}/="] if source.data is not None else []
    return [
        *own,
        *text,
        "-Qunused-arguments",
        "-x",
        _CLANG_NAMES[language],
        str(place(shop, source)),
    ]


def _run_front_end(shop: Workshop, command: list[str], keep_unused: bool) -> None:
    if keep_unused:
        with suppress(CompileError):  # Perhaps only a header's unused function does not compile.
            return shop.run(CC, "-femit-all-decls", *command)
    shop.run(CC, *command)


def _flang_input(shop: Workshop, source: Source, flags: Sequence[str]) -> list[str]:
    """Modules that one source defines serve those after it. flang refuses the flags of C."""
    own = [one for one in flags if not re.match(r"-std=(c|gnu)|-f(no-)?math-errno|-include", one)]
    text = [] if source.data is None else ["-x", "f95-cpp-input", "-ffree-form"]
    return [*own, "-module-dir", str(shop.folder), *text, str(place(shop, source))]


def _compile_fortran(
    shop: Workshop, source: Source, flags: Sequence[str], output: Path
) -> set[str]:
    """Gives the files that it has read, or may have: flang does not list them."""
    command = _flang_input(shop, source, flags)
    shop.run(FLANG, "--ad-ir-only", "-g", "-c", "-o", output, *command)
    folders = [
        os.path.dirname(source.name) or ".",
        ".",
        *(one[2:] for one in flags if one[:2] == "-I"),
    ]
    listing = shop.read(FLANG, "-E", *command)
    used = re.findall(r"(?im)^\s*use\b(?:.*::)?\s*(\w+)", listing)
    modules = {os.path.join(folder, f"{name.lower()}.mod") for folder in folders for name in used}
    return {command[-1], *modules, *re.findall(r'(?m)^#line "(.*)"', listing)}


def read_declarations(shop: Workshop, source: Source, flags: Sequence[str]) -> list[Declaration]:
    """Of a source that has been compiled."""
    if source.language == "fortran":
        command = ["-fsyntax-only", "-Xflang", "-fdebug-dump-symbols"]
        command += _flang_input(shop, source, flags)
        return list(read_fortran(shop.read(FLANG, *command)))
    if source.language in ("c", "c++", None) and DECLARES_ARRAYS.search(source.contents()):
        for language in [source.language] if source.language else ["c", "c++"]:
            with suppress(CompileError):
                command = clang_input(shop, source, language, flags)
                listing = shop.read(CC, "-fsyntax-only", "-w", "-Xclang", "-ast-print", *command)
                return list(read_c(listing))
    return []


def to_bitcode(
    shop: Workshop, source: Source, flags: Sequence[str], output: Path, keep_unused: bool = True
) -> tuple[Path, set[str]]:
    """Gives a file with the source's IR, and the files that were read for it."""
    if source.language == "object":
        return Path(source.name), {source.name}
    if source.language == "fortran":
        return output, _compile_fortran(shop, source, flags, output)
    if source.language == "cuda":
        raise ValueError("CUDA sources cannot be called; see ir.ptx(), or write an AD_KERNEL")
    ready = source
    if source.language == "mlir":
        ready = Source(str(add_entries(shop, place(shop, source), output)), "mlir")
    keep_unused &= ready.language not in ("llvm", "mlir")
    keep_unused &= bool(_MAY_HIDE_FUNCTIONS.search(ready.contents()))
    rules, errors = output.with_suffix(".d"), []
    common = [
        "--ad-ir-only",
        "-c",
        "-o",
        str(output),
        "-MD",
        "-MF",
        str(rules),
        "-fdebug-compilation-dir=.",
    ]
    common += ["-g", "-fstandalone-debug"]  # Else clang leaves out the members of some classes.
    for language in [ready.language] if ready.language else ["c", "c++"]:
        try:
            _run_front_end(shop, common + clang_input(shop, ready, language, flags), keep_unused)
            return output, read_dependencies(rules) | {str(place(shop, source))}
        except CompileError as error:
            errors.append(error)
    raise max(errors, key=lambda error: error.line)  # The language that it is gets further.
