"""An MLIR module. It lives in this process; named passes run on it in ad-opt's."""

from __future__ import annotations

import ctypes
import itertools
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from .._sources import Source, place
from .._tools import OPT, TRANSLATE, workshop
from ..errors import CompileError, Diagnostic
from ..signatures import Signature
from ._api import api
from ._document import Document
from .operations import Block, Operation

Pass: TypeAlias = "str | Callable[[Module], object]"


def pipeline() -> dict[str, list[str]]:
    """Adlir's stages, each with its passes."""
    stages: dict[str, list[str]] = {}
    stage = ctypes.c_char_p()
    for number in itertools.count():
        name = api.ad_pipeline_pass(number, ctypes.addressof(stage))
        if not name or not stage.value:
            break
        stages.setdefault(stage.value.decode(), []).append(name.decode())
    return stages


def _source(text: str) -> Source:
    return Source("<module>", "mlir", text.encode())


def transform(tool: str, options: list[str], source: Source, texts: Mapping[str, str]) -> str:
    """Runs ad-opt or ad-translate. What a pass prints, such as a report, is passed on."""
    with workshop(texts) as shop:
        output = shop.folder / "output"
        shop.run(tool, *options, place(shop, source), "-o", output)
        sys.stderr.write("".join(shop.log))
        return output.read_text("utf-8", "replace").replace(f"{shop.folder}/", "")


def run_passes(passes: str, source: Source, texts: Mapping[str, str]) -> str:
    anchored = (
        passes if passes.strip().startswith("builtin.module(") else f"builtin.module({passes})"
    )
    options = [
        f"--pass-pipeline={anchored}",
        "--allow-unregistered-dialect",
        "--mlir-print-debuginfo",
        "--mlir-print-op-on-diagnostic=false",
    ]
    return transform(OPT, options, source, texts)


class Module:
    """From `parse` or `load`. `signatures` are those of the source, which `compile` then uses."""

    def __init__(
        self, text: str, texts: Mapping[str, str], signatures: Mapping[str, Signature]
    ) -> None:
        self._document = Document(text, texts)
        self.texts, self.signatures = texts, signatures

    @property
    def operation(self) -> Operation:
        return self._document.handle(Operation, self._document.root)

    @property
    def body(self) -> Block:
        return self.operation.blocks[0]

    def __getitem__(self, symbol: str) -> Operation:
        """The function or global of this name."""
        for op in self.body.operations:
            if op.attributes.get("sym_name") == symbol:
                return op
        raise KeyError(symbol)

    def __iter__(self) -> Iterator[Operation]:
        return iter(self.body.operations)

    def walk(self, *names: str) -> Iterator[Operation]:
        """See `Operation.walk`."""
        return self.operation.walk(*names)

    def text(self, *, locations: bool = False, generic: bool = False) -> str:
        return self.operation.text(locations=locations, generic=generic)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        names = (op.attributes.get("sym_name") for op in self)
        return f"<ir.Module with {', '.join(filter(None, names)) or 'nothing'}>"

    def verify(self) -> None:
        """Raises CompileError if an edit has left it invalid."""
        self._document.check(api.ad_editor_verify(self._document.editor, self._document.root))

    def _to_source(self, name: str) -> Source:
        return Source(name, "mlir", self._valid_text().encode(), self.texts, self.signatures)

    def _valid_text(self) -> str:
        self.verify()
        return self.text(locations=True)

    def clone(self) -> Module:
        return Module(self._valid_text(), self.texts, self.signatures)

    def __reduce__(self) -> Any:
        return Module, (self._valid_text(), self.texts, {})

    def _replace(self, text: str) -> None:
        old, self._document = self._document, Document(text, self.texts)
        old.close()

    def _run_in_python(self, function: Callable[[Module], object]) -> None:
        function(self)
        try:
            self.verify()
        except CompileError as error:
            note = Diagnostic("note", f"after the pass {getattr(function, '__name__', function)}")
            raise CompileError([*error.diagnostics, note]) from None

    def run(self, *passes: Pass) -> Module:
        """Changes it, and gives it back. Each pass is a pipeline in mlir-opt's syntax, such as
        "ad-raise,canonicalize", or a Python function that takes the module.

        If a pass fails, the module is as it was. That and any named pass make all handles stale.
        """
        for one in passes:
            if not isinstance(one, str) and not callable(one):
                raise TypeError(f"a pass is text or a function, not {type(one).__name__}")
        before = self._valid_text()
        try:
            for one in passes:
                if isinstance(one, str):
                    self._replace(run_passes(one, _source(self.text(locations=True)), self.texts))
                else:
                    self._run_in_python(one)
        except BaseException:
            self._replace(before)
            raise
        return self

    def stages(self, *, every_pass: bool = False) -> dict[str, Module]:
        """Copies of it: as "input", and after each stage of the pipeline or each of its passes."""
        found, stages = {"input": self.clone()}, pipeline()
        text = self._valid_text()
        for name in itertools.chain(*stages.values()) if every_pass else stages:
            text = run_passes(name, _source(text), self.texts)
            found[name + "'" * (name in found)] = Module(text, self.texts, self.signatures)
        return found

    def to_llvm(self) -> str:
        """Runs what is left of the pipeline, and gives LLVM IR that has not been optimised."""
        return transform(TRANSLATE, ["--mlir-to-llvmir"], _source(self._valid_text()), self.texts)

    def to_ptx(self) -> str:
        """The same for a module of device code, which is optimised."""
        return transform(TRANSLATE, ["--mlir-to-ptx"], _source(self._valid_text()), self.texts)
