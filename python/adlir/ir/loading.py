"""The IR, host code and PTX of sources, of compiled functions and of their derivatives."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from .. import _glue, module
from .._plans import Plan
from .._program import Options, Program, make_bundle
from .._sources import Language, Source, SourceLike, clang_input, read_sources, texts_of, to_bitcode
from .._tools import CC, TRANSLATE, Workshop, workshop
from ..derivatives import Derivative
from ..signatures import Signature, TypeTable
from .module import Module, run_passes, transform

Subject: TypeAlias = (
    SourceLike | Sequence[SourceLike] | module.Module | module.Function | Derivative
)
Flags: TypeAlias = str | Iterable[str | os.PathLike[str]]
_ADDED_BY_BUNDLE = re.compile(r"adlir\.adapter.*|.*\.entry")


@dataclass
class _Subject:
    """Sources, or generated code that uses a program which is compiled already."""

    sources: Sequence[Source]
    options: Options
    client: tuple[Program, str] | None = None

    @property
    def language(self) -> str | None:
        return self.sources[0].language if len(self.sources) == 1 and not self.client else None

    def signatures(self, shop: Workshop) -> dict[str, Signature]:
        description = json.loads(
            make_bundle(shop, self.sources, self.options)[0]["description"].decode(errors="replace")
        )
        table = TypeTable(description["types"])
        return {one["symbol"]: table.signature(one) for one in description["functions"]}

    @contextmanager
    def bitcode(self) -> Iterator[tuple[Workshop, Path]]:
        with workshop(texts_of(self.sources)) as shop:
            path = shop.folder / "program.bc"
            if self.client:
                path = self.client[0].merge(shop, self.client[1])
            elif self.language == "cuda":
                source = clang_input(shop, self.sources[0], "cuda", self.options.flags)
                shop.run(CC, "--ad-ir-only", "--offload-device-only", "-S", "-o", path, *source)
            elif len(self.sources) == 1 and self.language != "object":
                to_bitcode(shop, self.sources[0], self.options.flags, path, keep_unused=False)
            else:
                path = shop.write(
                    path.name, make_bundle(shop, self.sources, self.options)[0]["bundle"]
                )
            yield shop, path


def _subject(given: Subject, language: Language | None, flags: Flags) -> _Subject:
    if not isinstance(given, module.Namespace | module.Function | Derivative):
        return _Subject(read_sources([given], language), module.make_options(flags))
    root = given._root if isinstance(given, Derivative) else given
    if isinstance(root, module.Overloads):
        raise TypeError(f"'{root.__name__}' is overloaded; choose one as module['name(types)']")
    program, client = root._program, None
    if isinstance(given, Derivative) and isinstance(root, module.Function):
        client = Plan(root, given._node(root)).clients()[0]
    elif isinstance(root, module.Function) and root._facts["kernel"]:
        client = _glue.launcher(root._callee)
    return _Subject(program.sources, program.options, (program, client) if client else None)


def parse(text: str | bytes | os.PathLike[str]) -> Module:
    """Reads MLIR, as text, bytecode or a file."""
    return load(text, language="mlir")


def load(subject: Subject, *, language: Language | None = None, flags: Flags = ()) -> Module:
    """MLIR as it enters the pipeline, with each request for a derivative as an `ad` op.

    It takes what `adlir.compile` takes or gives, a derivative, or CUDA for its device code.
    """
    return _load(_subject(subject, language, flags))


def _load(found: _Subject) -> Module:
    texts = texts_of(found.sources)
    if found.language == "mlir":
        return Module(run_passes("", found.sources[0], texts), texts, found.sources[0].signatures)
    with found.bitcode() as (shop, path):
        options = ["--import-llvm", "--mlir-print-debuginfo"]
        text = transform(TRANSLATE, options, Source(str(path), "llvm"), texts)
        typed = found.language != "cuda" and not found.client
        loaded = Module(text, texts, found.signatures(shop) if typed else {})
    for op in loaded if typed else ():
        if _ADDED_BY_BUNDLE.fullmatch(op.attributes.get("sym_name", "")):
            op.erase()
    return loaded


def host_ir(subject: Subject, *, language: Language | None = None, flags: Flags = ()) -> str:
    """LLVM IR for the host, differentiated and optimised as it would run."""
    found = _subject(subject, language, flags)
    if found.language == "cuda":
        raise ValueError("of a CUDA source, only the device code is compiled; use ptx()")
    with found.bitcode() as (shop, path):
        output = shop.folder / "host.ll"
        shop.run(
            CC,
            *found.options.flags,
            "-w",
            "-Qunused-arguments",
            "-S",
            "-emit-llvm",
            path,
            "-o",
            output,
        )
        return output.read_text("utf-8", "replace")


def ptx(
    subject: Subject, *, arch: str = "sm_75", language: Language | None = None, flags: Flags = ()
) -> str:
    """The PTX of a kernel, of the kernels that something launches, or of a CUDA source."""
    if isinstance(subject, Module):
        return subject.to_ptx()
    found = _subject(subject, language, flags)
    others = [one for one in found.options.flags if not one.startswith("--offload-arch")]
    found.options = replace(found.options, flags=(*others, f"--offload-arch={arch}"))
    if found.language == "cuda":
        return _load(found).to_ptx()
    with found.bitcode() as (shop, path):
        saved = shop.folder / f"kernels.{arch}.ptx"
        command = [
            *found.options.flags,
            f"--ad-save-ptx={shop.folder}/kernels",
            "-Qunused-arguments",
        ]
        shop.run(CC, *command, "-w", "-S", "-emit-llvm", path, "-o", shop.folder / "host.ll")
        if not saved.exists():
            raise ValueError(
                "this launches no kernel; pass a kernel itself, as in ptx(module.name)"
            )
        return saved.read_text()
