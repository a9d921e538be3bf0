"""Calls compiled code: binds the arguments, packs them into a frame, and raises what went wrong."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._arguments import Converter, converter, fits_word
from ._prefix import load
from ._program import HOSTED, Program, in_place_of_client
from ._shapes import Shapes
from .buffers import staging
from .errors import Diagnostic, RunError, parse_diagnostics
from .signatures import Parameter, Type

_CODES = {"b1": "?", "f4": "f", "f8": "d", "i1": "b", "i2": "h", "i4": "i", "i8": "q"}


def word_format(own: Type) -> str:
    """For `struct`: the number itself, padded to a word, or else an address."""
    if own.dtype is None or not fits_word(own):
        return "Q"
    kind, size = own.dtype.kind, own.dtype.itemsize
    code = _CODES[f"i{size}"].upper() if kind == "u" else _CODES[f"{kind}{size}"]
    return code + "x" * (8 - size)


class Binder:
    """Matches arguments with parameters, and converts them. With `pure`, none is written to."""

    def __init__(
        self, name: str, parameters: Sequence[Parameter], pure: bool, staged: bool
    ) -> None:
        self.name, self.parameters = name, parameters
        self.converters: list[Converter] = []
        for one in parameters:
            written = one.written and not pure
            convert = converter(one.type, written)
            convert = _transposing(convert) if one.column_major else convert
            self.converters.append(
                staging(convert, written) if staged and one.type.kind == "pointer" else convert
            )
        shapes = Shapes(name, parameters)
        self._check = shapes.check if shapes.arrays else None
        self.indirect = [at for at, one in enumerate(parameters) if not fits_word(one.type)]
        self.pointers = [at for at, one in enumerate(parameters) if one.type.kind == "pointer"]
        self.conflicts = [
            (a, b) for a in self.pointers if parameters[a].written for b in self.pointers if a != b
        ]

    def convert(self, arguments: Sequence[Any]) -> list[Any]:
        values: list[Any] = []
        try:
            for convert, argument in zip(self.converters, arguments):  # noqa: B905 (twice as fast)
                values.append(convert(argument))
        except (TypeError, ValueError, OverflowError) as error:
            kind = next(
                one for one in (TypeError, ValueError, OverflowError) if isinstance(error, one)
            )
            raise kind(
                f"{self.name}(): argument '{self.parameters[len(values)]}' {error}"
            ) from None
        if self._check:
            self._check(values)
        return values


def _transposing(convert: Converter) -> Converter:
    """The memory of a column-major array is that of its transpose."""

    def transposed(value: Any) -> Any:
        nested = isinstance(value, list | tuple)
        array = np.asarray(value) if nested else value
        turned = array.T if isinstance(array, np.ndarray) else array
        return convert(turned.tolist() if nested else turned)

    return transposed


def symbol_address(library: ctypes.CDLL, symbol: str) -> int:
    return ctypes.addressof(ctypes.c_char.in_dll(library, symbol))


Frame = ctypes.Array[ctypes.c_char]
_abandoned: list[object] = []


class Entry:
    """A compiled function of one frame of words. ctypes releases the GIL while it runs."""

    def __init__(
        self, program: Program, address: int, formats: Sequence[str], place: Diagnostic
    ) -> None:
        self._program, self._place = program, place
        self._address = ctypes.c_void_p(address)
        self._frame_type = ctypes.c_char * (8 * len(formats) + 8)
        self._pack = struct.Struct("<" + "".join(formats)).pack_into
        guard = load(HOSTED)["ad_hosted_call_threaded" if program.threaded else "ad_hosted_call"]
        guard.restype = ctypes.c_char_p
        self.addresses = address, ctypes.cast(guard, ctypes.c_void_p).value
        self._guard: Callable[[ctypes.c_void_p, Frame], bytes | None] = guard

    def call(self, words: Sequence[Any], owners: object) -> Frame:
        """The frame has one more word, for a result. `owners` holds what the words point to."""
        frame = self._frame_type()
        self._pack(frame, 0, *words)
        message = self._guard(self._address, frame)
        if message is not None:
            if self._program.threaded:
                _abandoned.append((frame, owners))  # The threads that did not fail may still run.
            raise self._error(message.decode(errors="replace"))
        return frame

    def _error(self, text: str) -> RunError:
        found = parse_diagnostics(text, self._program.texts)
        placed = [one for one in (in_place_of_client(one, self._place) for one in found) if one]
        details = text.split("\n")[1:] if len(found) == 1 else []
        return RunError(placed, "\n".join([*map(str, placed), *details]) or text)
