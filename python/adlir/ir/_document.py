"""Owns one MLIR module and its context, and knows which handles into it are still good."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping
from typing import Any, TypeVar

from .._program import on_release
from ..errors import CompileError, Diagnostic, StaleHandleError, parse_diagnostics
from ._api import api

H = TypeVar("H", bound="Handle")
_DEEPEST = 5000


def _close(editor: int, modules: list[int]) -> None:
    for module in modules:
        api.mlirModuleDestroy(module)
    api.ad_editor_close(editor)


class Document:
    def __init__(self, text: str, texts: Mapping[str, str]) -> None:
        self.texts, self.editor, self.closed = texts, api.ad_editor_open(), False
        if not self.editor:
            raise MemoryError
        self.handles: dict[tuple[type, int], Any] = {}
        modules: list[int] = []
        on_release(self, _close, self.editor, modules)
        modules.append(self.check(api.ad_editor_parse_module(self.editor, text.encode())))
        self.root: int = api.mlirModuleGetOperation(modules[0])

    def check(self, result: Any) -> Any:
        """Raises the editor's errors if its call gave nothing."""
        if result:
            return result
        errors = api.ad_editor_errors(self.editor).decode(errors="replace")
        raise CompileError(parse_diagnostics(errors, self.texts) or [Diagnostic("error", errors)])

    def _parse(self, function: Any, what: str, text: str) -> int:
        steps = (1 if one in "([{<" else -1 for one in re.findall(r"[][(){}<]|(?<!-)>", text))
        if "\0" in text or max(itertools.accumulate(steps), default=0) > _DEEPEST:
            raise ValueError(f"this {what} has a zero byte, or nests more than {_DEEPEST} deep")
        try:
            return int(self.check(function(self.editor, text.encode())))
        except CompileError as error:
            raise ValueError(f"{text!r} is not a valid {what}: {error.message}") from None

    def parse_type(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"a type is text such as 'f64', not {type(text).__name__}")
        return self._parse(api.ad_editor_parse_type, "type", text)

    def parse_attribute(self, text: str) -> int:
        return self._parse(api.ad_editor_parse_attribute, "attribute", text)

    def handle(self, kind: type[H], address: int) -> H:
        """The one handle for this piece of IR, so that `is` and `==` agree."""
        if (kind, address) not in self.handles:
            self.handles[kind, address] = kind(self, address)
        found: H = self.handles[kind, address]
        return found

    def address(self, kind: type[Handle], handle: object) -> int:
        if not isinstance(handle, kind):
            raise TypeError(f"expected an ir.{kind.__name__}, not {type(handle).__name__}")
        address = handle._live()
        if handle._document is not self:
            raise ValueError(f"this {kind.__name__} belongs to another module")
        return address

    def close(self) -> None:
        self.closed = True
        self.handles.clear()


class Handle:
    """A piece of IR. Once that is gone, any use raises StaleHandleError."""

    def __init__(self, document: Document, address: int) -> None:
        self._document, self._address = document, address

    @property
    def alive(self) -> bool:
        return bool(self._address) and not self._document.closed

    def _live(self) -> int:
        if not self.alive:
            how = "was erased" if not self._address else "is from before the module's last run()"
            raise StaleHandleError(f"this {type(self).__name__} {how}")
        return self._address

    def _forget(self) -> None:
        del self._document.handles[type(self), self._address]
        self._address = 0

    def _list(self, kind: type[H], count: Any, get: Any) -> list[H]:
        address = self._live()
        return [self._document.handle(kind, get(address, at)) for at in range(count(address))]

    def _chain(self, kind: type[H], first: Any, following: Any) -> list[H]:
        found, address = [], first(self._live())
        while address:
            found.append(self._document.handle(kind, address))
            address = following(address)
        return found

    def __reduce__(self) -> Any:
        raise TypeError(
            "a handle cannot be copied or pickled; use Module.clone() or Builder.clone()"
        )
