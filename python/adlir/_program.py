"""A compiled program in this process, and the libraries that add derivatives to it."""

from __future__ import annotations

import ctypes
import hashlib
import itertools
import json
import os
import re
import sys
import tempfile
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ._cache import Files, cached
from ._declarations import attach
from ._mlir import read_entries
from ._prefix import load, prefix
from ._sources import Source, read_declarations, read_dependencies, texts_of, to_bitcode
from ._tools import BUNDLE, CC, Workshop, workshop
from .errors import CompileError, CompileWarning, Diagnostic, Error, parse_diagnostics

HOSTED = "lib/adlir/libadlir_hosted.so"
CLIENT = "<python>"
DEFAULT_FLAGS = ("-O3", "-march=native", "-fno-math-errno")

# Each load puts a number of its own in place of this one, so that it has its own variables and
# that its derivatives find it.
_SONAME = "adlir-module-{:016x}.so"
_instances = itertools.count(1)
# A symbol with a version cannot be mistaken for one of the C library's.
_VERSIONS = "ADLIR_MODULE { global: *; };"
_STARTS_THREADS = re.compile(r"__kmpc_fork|GOMP_|pthread_create|thrd_create|_M_start_thread")
_ONLY_FLANGS = re.compile(r"-(no)?cpp$|-std=f|-f(default-|(free|fixed)-|implicit-none|stack-arr)")
_UNDEFINED = re.compile(r"undefined (?:\w+ )?symbol: (.*)")


@dataclass(frozen=True)
class Options:
    flags: tuple[str, ...]
    libraries: tuple[str, ...]
    cache: bool

    def folders(self, flag: str) -> Iterator[str]:
        """The values of -I or -L."""
        for one, following in zip(self.flags, [*self.flags[1:], ""], strict=True):
            if one.startswith(flag):
                yield one[len(flag) :] or following

    def link_flags(self) -> list[str]:
        paths = [one for one in self.libraries if not one.startswith("-l")]
        folders = [*map(os.path.abspath, self.folders("-L")), *map(os.path.dirname, paths)]
        rpaths = [word for one in folders for word in ("-Xlinker", f"-rpath={one}")]
        return [
            *(one for one in self.flags if not _ONLY_FLANGS.match(one)),
            *self.libraries,
            *rpaths,
        ]


def on_release(owner: object, free: Callable[..., object], *arguments: object) -> Any:
    """Not at exit, when a daemon thread may still be in compiled code."""
    finalizer: Any = weakref.finalize(owner, free, *arguments)
    finalizer.atexit = False
    return finalizer


def _might_shadow(options: Options, sources: Sequence[Source], read: set[str]) -> set[str]:
    """Where a new header would be found before one that was read."""
    folders = [*options.folders("-I"), *(os.path.dirname(one.name) or "." for one in sources)]
    names = {os.path.basename(path) for path in read if not path.startswith("/usr/")}
    return {os.path.join(folder, name) for folder in folders for name in names}


def _lasting(shop: Workshop, paths: set[str]) -> set[str]:
    return {one for one in paths if os.path.isfile(one) and not one.startswith(str(shop.folder))}


def _link(shop: Workshop, inputs: list[Path], flags: list[str]) -> tuple[Files, set[str]]:
    output, dependencies = shop.folder / "library", shop.folder / "library.d"
    wraps = "-Wl,--wrap=abort,--wrap=exit,--wrap=__assert_fail"
    shop.run(
        CC,
        *map(str, ("-shared", "-o", output, *inputs, prefix() / HOSTED, *flags, "-lm")),
        *("-Qunused-arguments", "-Wno-override-module", wraps, "-Wl,--no-undefined"),
        *("-Xlinker", f"--dependency-file={dependencies}"),
    )
    files = {"library": output.read_bytes(), "log": "".join(shop.log).encode()}
    return files, _lasting(shop, read_dependencies(dependencies))


def _report(log: bytes, texts: dict[str, str]) -> None:
    found = parse_diagnostics(log.decode(), texts)
    for one in found:
        if one.severity == "warning":
            warnings.warn(str(one), CompileWarning, stacklevel=4)
    if any(one.severity == "remark" for one in found) or (log.strip() and not found):
        sys.stderr.write(log.decode())


def _open_library(code: bytes, instance: int) -> ctypes.CDLL:
    load(HOSTED)
    code = code.replace(_SONAME.format(0).encode(), _SONAME.format(instance).encode())
    with tempfile.NamedTemporaryFile(prefix=f"adlir-{next(_instances)}-", suffix=".so") as file:
        file.write(code)
        file.flush()
        try:
            return ctypes.CDLL(file.name, os.RTLD_NOW | os.RTLD_LOCAL)
        except OSError as error:
            raise Error(f"cannot load the compiled code: {error}") from None


def _language_runtime(description: dict[str, Any]) -> list[str]:
    symbols = [one["symbol"] for one in description["imports"]]
    flags = ["-lstdc++"] if any(one.startswith(("_Z", "__cxa", "__gxx")) for one in symbols) else []
    if any(one.startswith("_Fortran") for one in symbols):
        with workshop({}) as shop:
            flags.append(shop.read(CC, "-print-file-name=libflang_rt.runtime.a").strip())
    return flags


def _locate_undefined(
    error: CompileError, description: dict[str, Any], texts: dict[str, str]
) -> CompileError:
    imports = {one["name"]: one for one in description["imports"]}
    found = []
    for diagnostic in error.diagnostics:
        if match := _UNDEFINED.match(diagnostic.message):
            use = imports.get(match[1], {"file": "", "line": 0, "column": 0})
            message = f"undefined symbol '{match[1]}'; define it, or add its library to `libraries`"
            place = use["file"] or None, use["line"], use["column"]
            diagnostic = Diagnostic("error", message, *place).quoting(texts)
        found.append(diagnostic)
    return CompileError(found)


def make_bundle(
    shop: Workshop, sources: Sequence[Source], options: Options
) -> tuple[Files, set[str]]:
    inputs, read, declarations = [], set(), []
    entries: dict[str, dict[str, Any]] = {}
    for number, source in enumerate(sources):
        path, headers = to_bitcode(shop, source, options.flags, shop.folder / f"{number}.bc")
        inputs.append(path)
        read |= _lasting(shop, headers)
        declarations += read_declarations(shop, source, options.flags)
        entries |= read_entries(source.contents(), path) if source.language == "mlir" else {}
    bundle, description = shop.folder / "bundle.bc", shop.folder / "description"
    shop.run(BUNDLE, "create", bundle, description, *inputs)
    facts = json.loads(description.read_text(errors="replace"))
    attach(facts["functions"], declarations)
    for function in facts["functions"]:
        function["entry"] = entries.get(function["symbol"], {})
    files = {"bundle": bundle.read_bytes(), "description": json.dumps(facts).encode()}
    return files, read | _might_shadow(options, sources, read)


def _build(sources: Sequence[Source], options: Options) -> tuple[Files, set[str]]:
    texts = texts_of(sources)
    with workshop(texts) as shop:
        files, read = make_bundle(shop, sources, options)
        description = json.loads(files["description"].decode(errors="replace"))
        flags = options.link_flags() + _language_runtime(description)
        flags += [f"-Wl,-soname={_SONAME.format(0)}", "-Wl,-Bsymbolic"]
        flags += ["-Xlinker", f"--version-script={shop.write('versions', _VERSIONS)}"]
        try:
            library, linked = _link(shop, [shop.folder / "bundle.bc"], flags)
        except CompileError as error:
            raise _locate_undefined(error, description, texts) from None
    return files | library, read | linked


class Program:
    """The code of one `compile`."""

    def __init__(self, sources: Sequence[Source], options: Options) -> None:
        self.sources, self.options = sources, options
        self.texts = texts_of(sources)
        self.directory = os.getcwd()
        request = (sources, options.link_flags())
        files = cached(request, lambda: _build(sources, options), options.cache)
        _report(files["log"], self.texts)
        self.bundle, self._code = files["bundle"], files["library"]
        self.description: dict[str, Any] = json.loads(files["description"].decode(errors="replace"))
        self.threaded = any(
            _STARTS_THREADS.search(one["symbol"]) for one in self.description["imports"]
        )
        self._instance = next(_instances)
        self.library = _open_library(self._code, self._instance)
        self._extensions: dict[str, ctypes.CDLL] = {}

    def merge(self, shop: Workshop, client: str) -> Path:
        """Bitcode of the C code `client`, with a borrowed copy of what that reaches."""
        flags = [one for one in self.options.flags if re.match(r"-(O|m(?!llvm)|fPIC)", one)]
        source = Source(CLIENT, "c", client.encode())
        bitcode, _ = to_bitcode(
            shop, source, [*flags, "-std=c17", "-w"], shop.folder / "client.bc", keep_unused=False
        )
        merged = shop.folder / "merged.bc"
        shop.run(BUNDLE, "extend", merged, shop.write("bundle.bc", self.bundle), bitcode)
        return merged

    def _build_extension(self, clients: Sequence[str]) -> tuple[Files, set[str]]:
        flags = self.options.link_flags() + _language_runtime(self.description)
        try:
            with workshop(self.texts, self.directory) as shop:
                return _link(
                    shop, [self.merge(shop, clients[0]), shop.write("first.so", self._code)], flags
                )
        except CompileError:
            if len(clients) == 1:
                raise
        return self._build_extension(clients[1:])

    def extend(
        self, clients: Sequence[str], relocate: Callable[[Diagnostic], Diagnostic | None]
    ) -> ctypes.CDLL:
        """Compiles and loads the first of these C sources that the compiler accepts."""
        if clients[0] not in self._extensions:
            request = (hashlib.sha256(self.bundle + self._code).digest(), self.options, clients)
            try:
                files = cached(request, lambda: self._build_extension(clients), self.options.cache)
            except CompileError as error:
                raise CompileError(filter(None, map(relocate, error.diagnostics))) from None
            _report(files["log"], self.texts)
            self._extensions[clients[0]] = _open_library(files["library"], self._instance)
        return self._extensions[clients[0]]


def in_place_of_client(diagnostic: Diagnostic, place: Diagnostic) -> Diagnostic | None:
    """The user has not seen the generated code, so its errors go to `place`, and its notes away."""
    if diagnostic.file and not diagnostic.file.endswith((CLIENT, "adlir/drivers.h")):
        return diagnostic
    if diagnostic.severity == "note" and "asked for here" in diagnostic.message:
        return None
    return replace(place, severity=diagnostic.severity, message=diagnostic.message)
