"""What declared shapes give a call: checks of its arrays, its counts, and room for its outputs."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arguments import Borrowed, Pointer, converter
from .signatures import Parameter

OMITTED: Any = object()


@dataclass(frozen=True)
class _Extent:
    """`of` takes the arguments, and reads the integers among them that `counts` lists."""

    text: str
    counts: frozenset[int]
    of: Callable[[Any], int]


def _is_integer(parameter: Parameter) -> bool:
    own = parameter.type.target if parameter.type.reference else parameter.type
    return own.kind == "number" and own.dtype is not None and own.dtype.kind in "iu"


def _compile(text: str | None, parameters: Sequence[Parameter]) -> _Extent | None:
    if text is None or not re.fullmatch(r"(arg\d|max|min|[-+*/(), \d])+", text):
        return None
    counts = frozenset(map(int, re.findall(r"arg(\d+)", text)))
    if not all(_is_integer(parameters[at]) for at in counts):
        return None
    code = re.sub(r"arg(\d+)", r"int(v[\1])", text)
    shown = re.sub(r"arg(\d+)", lambda match: parameters[int(match[1])].name, text)
    return _Extent(shown, counts, eval(f"lambda v: {code}"))  # It is only arithmetic.


def _solve(extent: _Extent, at: int, arguments: list[Any], wanted: int) -> int | None:
    """The count that makes an extent so large, if the extent is linear in it."""

    def size(count: int) -> int:
        return extent.of([*arguments[:at], count, *arguments[at + 1 :]])

    slope = size(1001) - size(1000)
    count = 1000 + (wanted - size(1000)) // slope if slope else 0
    return count if slope and count >= 0 and size(count) == wanted else None


class Shapes:
    """Of one function's parameters. Shapes here are as the caller sees them."""

    def __init__(self, name: str, parameters: Sequence[Parameter]) -> None:
        self.name, self.parameters = name, parameters
        self.arrays = {
            at: [_compile(text, parameters) for text in one.shape]
            for at, one in enumerate(parameters)
            if one.shape is not None and one.type.kind == "pointer"
        }
        used = {at for shape in self.arrays.values() for one in shape if one for at in one.counts}
        self.counts = sorted(used)
        self._outputs = [
            at
            for at, shape in self.arrays.items()
            if parameters[at].written and all(shape) and parameters[at].type.element.dtype
        ]
        self._visible = [at for at, one in enumerate(parameters) if not one.hidden]

    def _choices(self, free: list[int]) -> Iterator[list[int]]:
        """A call may leave out all the counts, and outputs from the last one backwards."""
        outputs = [at for at in self._outputs if at in free]
        for kept in range(len(outputs), -1, -1):
            yield [at for at in free if at not in outputs[kept:]]
            yield [at for at in free if at not in outputs[kept:] and at not in self.counts]

    def places(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[int]:
        """The parameters that the positional arguments are for."""
        names = {self.parameters[at].name: at for at in self._visible}
        for key in kwargs:
            if key not in names:
                raise TypeError(f"{self.name}() has no argument '{key}'")
            if not self.arrays and names[key] < len(args):
                raise TypeError(f"{self.name}() was given twice the argument '{key}'")
        free = [at for at in self._visible if self.parameters[at].name not in kwargs]
        fitting = [one for one in self._choices(free) if len(one) == len(args)]
        if not fitting:
            count = len(self._visible)
            listed = ", ".join(str(self.parameters[at]) for at in self._visible)
            raise TypeError(
                f"{self.name}() takes {count} argument{'' if count == 1 else 's'} ({listed}), "
                f"but was given {len(args) + len(kwargs)}"
            )
        return min(fitting, key=lambda places: self._misfits(places, args))

    def _misfits(self, places: list[int], args: Sequence[Any]) -> int:
        return sum(
            (at in self.counts) != isinstance(value, numbers.Integral)
            for at, value in zip(places, args, strict=True)
            if at in self.counts or at in self.arrays
        )

    def arrange(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
        """An argument for each parameter, or OMITTED."""
        arguments = [kwargs.get(one.name, OMITTED) for one in self.parameters]
        for at, value in zip(self.places(args, kwargs), args, strict=True):
            arguments[at] = value
        return arguments

    def _shape_of(self, at: int, value: Any) -> tuple[int, ...]:
        """In elements, of which a struct may be given as a last axis."""
        parameter = self.parameters[at]
        if type(value) is not np.ndarray:
            try:
                value = converter(parameter.type, False)(value)
            except (TypeError, ValueError, OverflowError) as error:
                raise type(error)(f"{self.name}(): argument '{parameter}' {error}") from None
        if isinstance(value, Pointer):
            return ()
        spread = parameter.type.element.kind == "record" and not value.dtype.names
        return tuple(value.shape[:-1] if spread else value.shape)

    def _infer(self, arguments: list[Any]) -> None:
        missing = {at for at in self.counts if arguments[at] is OMITTED}
        shapes = {
            at: self._shape_of(at, arguments[at])
            for at in self.arrays
            if arguments[at] is not OMITTED
        }
        axes = [
            (at, extent, size)
            for at, shape in shapes.items()
            if len(shape) == len(self.arrays[at])
            for extent, size in zip(self.arrays[at], shape, strict=True)
            if extent and extent.counts & missing
        ]
        for _, extent, size in axes * len(missing):
            unknown = [at for at in extent.counts if arguments[at] is OMITTED]
            count = _solve(extent, unknown[0], arguments, size) if len(unknown) == 1 else None
            if count is not None:
                arguments[unknown[0]] = count
        for at in missing:
            if arguments[at] is OMITTED:
                raise ValueError(self._explain(at, shapes))
        for at, extent, size in axes:
            if extent.of(arguments) != size:
                raise ValueError(self._misfit(at, arguments, shapes[at]))

    def _explain(self, count: int, shapes: Mapping[int, tuple[int, ...]]) -> str:
        for at, shape in shapes.items():
            extents = self.arrays[at]
            if len(shape) != len(extents) and any(one and count in one.counts for one in extents):
                return (
                    f"{self.name}(): argument '{self.parameters[at].name}' must have the rank "
                    f"{len(extents)}, not the shape {shape}"
                )
        return f"{self.name}(): no array tells '{self.parameters[count].name}'; pass it"

    def complete(self, arguments: list[Any]) -> list[int]:
        """Fills in what is OMITTED. Gives the outputs that it has allocated."""
        if any(arguments[at] is OMITTED for at in self.counts):
            self._infer(arguments)
        made = [at for at, value in enumerate(arguments) if value is OMITTED]
        for at in made:
            parameter = self.parameters[at]
            if at not in self._outputs:
                raise TypeError(f"{self.name}(): the shape of '{parameter.name}' is not known")
            shape = [max(one.of(arguments), 0) for one in self.arrays[at] if one]
            order: Any = "F" if parameter.column_major else "C"
            arguments[at] = np.zeros(shape, parameter.type.element.dtype, order)
        return made

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, ...]:
        arguments = self.arrange(args, kwargs)
        self.complete(arguments)
        return tuple(arguments)

    def _misfit(self, at: int, values: Sequence[Any], shape: tuple[int, ...]) -> str:
        extents = self.arrays[at]
        wanted = " by ".join(str(one.of(values)) if one else "any" for one in extents)
        named = any(
            one and not self.parameters[n].hidden for one in extents if one for n in one.counts
        )
        declared = f" ({' by '.join(one.text if one else 'any' for one in extents)})" * named
        return (
            f"{self.name}(): argument '{self.parameters[at].name}' has the shape {shape}, "
            f"but is declared with {wanted}{declared} elements"
        )

    def check(self, values: Sequence[Any]) -> None:
        """Of converted arguments, in whose memory the first axis is the slowest.

        That axis may be longer than declared, and an array of another rank counts as flat.
        """
        for at, extents in self.arrays.items():
            value = values[at].copy if type(values[at]) is Borrowed else values[at]
            if isinstance(value, Pointer):
                continue
            parameter, shape = self.parameters[at], self._shape_of(at, value)
            sizes = [max(one.of(values), 0) if one else None for one in extents]
            sizes = sizes[::-1] if parameter.column_major else sizes
            inner = zip(sizes[1:], shape[1:], strict=True) if len(sizes) == len(shape) else ()
            needed = math.prod(size or 0 for size in sizes)
            if math.prod(shape) < needed or any(size not in (None, own) for size, own in inner):
                seen = shape[::-1] if parameter.column_major else shape
                raise ValueError(self._misfit(at, values, seen))
