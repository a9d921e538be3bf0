"""A compiled function as an operation on another library's arrays, with its own derivatives."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _glue
from ._arguments import Array, Pointer, address_of, converter
from ._plans import plan_for
from ._shapes import OMITTED
from .derivatives import Choice, _inner
from .module import Function, Overloads
from .signatures import Parameter

Shape = tuple[int, ...]


def dtype_of(parameter: Parameter) -> np.dtype[Any]:
    """That of an operand. A struct of equal floats is one more axis of them."""
    unit = _glue.unit_of(parameter.type)
    if unit.kind != "number" or unit.dtype is None:
        raise TypeError(f"argument '{parameter}' is neither a number nor an array of numbers")
    return unit.dtype


def stand_in(shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    """An array that has a shape, and no memory."""
    return np.broadcast_to(np.zeros((), dtype), shape)


class Operation:
    """A node, some of whose arguments are `fixed`; the others are its operands.

    Operands and results are as they lie in memory, so a column-major one is transposed.
    """

    def __init__(self, function: Function, node: _glue.Node, fixed: Mapping[int, Any]) -> None:
        self.function, self.node, self.fixed = function, node, fixed
        self.operands = [at for at in range(len(node.parameters)) if at not in fixed]
        arguments = [fixed.get(at) for at in range(len(node.parameters))]
        self.plan = plan_for(function, node).for_arguments(arguments)
        self._key = self.plan, tuple(fixed.items())

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operation) and self._key == other._key

    def __repr__(self) -> str:
        names: list[str] = []
        node = self.node
        while isinstance(node, _glue.Derived):
            names, node = [*names, type(node).__name__.lower()], node.inner
        return " of ".join([*names, self.function.__name__])

    def _derived(self, kind: type[_glue.Product], active: Sequence[int]) -> Operation:
        chosen = tuple(self.operands[number] for number in active)
        return Operation(self.function, kind(self.node, chosen, False), self.fixed)

    def tangent(self, active: Sequence[int]) -> Operation:
        """From the operands and the tangents of these, to those of the results."""
        return self._derived(_glue.Tangent, active)

    def cotangent(self, active: Sequence[int]) -> Operation:
        """From the operands and the cotangents of the results, to those of these operands."""
        return self._derived(_glue.Cotangent, active)

    def transpose(self) -> tuple[Operation, int]:
        """Of a product, which is linear in its vectors; and the number of operands before those."""
        node = self.node
        assert isinstance(node, _glue.Product)
        kind = _glue.Cotangent if isinstance(node, _glue.Tangent) else _glue.Tangent
        other = Operation(self.function, kind(node.inner, node.active, False), self.fixed)
        return other, len(node.inner.parameters) - len(self.fixed)

    def _values(self, shapes: Sequence[Shape]) -> list[Any]:
        values = [self.fixed.get(at) for at in range(len(self.node.parameters))]
        for at, shape in zip(self.operands, shapes, strict=True):
            values[at] = stand_in(shape, dtype_of(self.node.parameters[at]))
        return values

    def results(self, shapes: Sequence[Shape]) -> list[tuple[Shape, np.dtype[Any]]]:
        """Their shapes and types, given the operands' shapes."""
        values = self._values(shapes)
        return [
            (self.plan.shape(one, values), np.dtype(one.element.dtype)) for one in self.node.results
        ]

    @functools.cached_property
    def constants(self) -> dict[int, Any]:
        """The fixed arguments, converted."""
        parameters = self.node.parameters
        return {at: converter(parameters[at].type, False)(one) for at, one in self.fixed.items()}

    def words(self, shapes: Sequence[Shape]) -> list[Any]:
        """The frame before its results, with 0 in place of each operand."""
        held = {
            at: address_of(one) if isinstance(one, Pointer | np.ndarray) else one
            for at, one in self.constants.items()
        }
        values = self._values(shapes)
        lengths = [np.size(values[at]) if at not in held else 1 for at in self.node.arrays]
        return [*(held.get(at, 0) for at in range(len(values))), *map(int, lengths)]

    def run(self, operands: Sequence[Array]) -> list[Array]:
        """Of contiguous arrays of the right types."""
        shapes = [one.shape for one in operands]
        words, results = self.words(shapes), [np.empty(*one) for one in self.results(shapes)]
        for at, operand in zip(self.operands, operands, strict=True):
            indirect = at in self.plan.binder.indirect
            words[at] = address_of(operand) if indirect else operand.item()
        self.plan.entry.call([*words, *map(address_of, results)], (self, operands, results))
        return results


class Wrapper:
    """Takes a function's arguments, as a plain call does, and returns its outputs."""

    def __init__(self, function: Function, outputs: Choice | None) -> None:
        if isinstance(function, Overloads):
            raise TypeError(f"choose one overload, as in module['{function.__name__}(double)']")
        if not isinstance(function, Function):
            raise TypeError(
                f"only a compiled function can be wrapped, not {type(function).__name__}"
            )
        if function._callee.launches:
            raise TypeError(f"{function.__name__}() launches kernels, and cannot be wrapped")
        self.__name__, self._function, self._outputs = function.__name__, function, outputs

    def _operand(self, value: Any, dtype: np.dtype[Any]) -> Any:
        """As one of the library's arrays."""
        raise NotImplementedError

    def _turned(self, array: Any) -> Any:
        """With its axes reversed."""
        raise NotImplementedError

    def _apply(self, operation: Operation, operands: list[Any]) -> Sequence[Any]:
        raise NotImplementedError

    def _is_fixed(self, at: int, value: Any) -> bool:
        """A count decides shapes, so it must be known. Another integer may be."""
        parameter = self._function.signature.parameters[at]
        if at in self._function._shapes.counts or isinstance(value, Pointer | Function | str):
            return True
        return isinstance(value, int | np.integer) and not parameter.type.element.has_derivative

    def _sort(self, arguments: list[Any]) -> dict[int, Any]:
        """Gives the operands, and leaves stand-ins for them among the arguments."""
        parameters, operands = self._function.signature.parameters, {}
        for at, value in enumerate(arguments):
            if value is OMITTED or not self._is_fixed(at, value):
                if value is not OMITTED:
                    operands[at] = self._operand(value, dtype := dtype_of(parameters[at]))
                    arguments[at] = stand_in(operands[at].shape, dtype)
            elif at in self._function._shapes.counts:
                arguments[at] = self._count(parameters[at], value)
        return operands

    def _count(self, parameter: Parameter, value: Any) -> int:
        try:
            return int(value.__index__())
        except (AttributeError, TypeError):
            raise TypeError(
                f"{self.__name__}(): '{parameter.name}' decides a shape, so it must be a known "
                "integer; leave it out, or make it static"
            ) from None

    def _check(self, at: int, shape: Shape) -> None:
        parameter = self._function.signature.parameters[at]
        own = parameter.type.target if parameter.type.reference else parameter.type
        last = (_glue.units_in(own.element),) if own.element.kind == "record" else ()
        fits = shape[len(shape) - len(last) :] == last if own.kind == "pointer" else shape == last
        if not fits:
            raise TypeError(
                f"{self.__name__}(): argument '{parameter}' cannot have the shape {shape}"
            )

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        function, parameters = self._function, self._function.signature.parameters
        arguments = function._shapes.arrange(args, kwargs)
        operands = self._sort(arguments)
        made = function._shapes.complete(arguments)
        for at in made:
            operands[at] = self._operand(arguments[at], dtype_of(parameters[at]))
        for at, operand in operands.items():
            self._check(at, tuple(operand.shape))
            if parameters[at].column_major:
                operands[at], arguments[at] = self._turned(operand), arguments[at].T
        fixed = {at: one for at, one in enumerate(arguments) if at not in operands}
        node = _inner(function, function, None, self._outputs)[0]
        operation = Operation(function, node, fixed)
        function._shapes.check(
            [operation.constants.get(at, one) for at, one in enumerate(arguments)]
        )
        results = self._apply(operation, [operands[at] for at in sorted(operands)])
        return _glue.map_tree(self._giver(node, results), node.tree)

    def _giver(self, node: _glue.Node, results: Sequence[Any]) -> Callable[[int], Any]:
        def give(at: int) -> Any:
            (factor,) = node.results[at].factors
            turns = isinstance(factor, int) and node.parameters[factor].column_major
            return self._turned(results[at]) if turns else results[at]

        return give
