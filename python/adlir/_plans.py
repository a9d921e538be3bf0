"""Runs one node of generated code: compiles it on first use, and gives it arguments and results."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._arguments import Array, Pointer, address_of, check_overlap
from ._calls import Binder, Entry, symbol_address, word_format
from ._glue import (
    ENTRY,
    SECOND_ENTRY,
    Call,
    Derived,
    Node,
    Result,
    Unit,
    map_tree,
    name_callbacks,
    unit_of,
)
from .buffers import buffer
from .module import Function, to_python
from .signatures import Type


def _own_axis(own: Type, dtype: np.dtype[Any] | None) -> tuple[int, ...]:
    """A struct of equal floats, held as a record, counts as one more axis."""
    real = own.element.real
    return (dtype.itemsize // real.itemsize,) if dtype and dtype.names and real is not None else ()


def _is_same_memory(vector: Any, primal: Any) -> bool:
    arrays = isinstance(vector, np.ndarray) and isinstance(primal, np.ndarray)
    return arrays and address_of(vector) == address_of(primal)


class Plan:
    """`callbacks` are the symbols of the functions that its arguments point to."""

    def __init__(self, function: Function, node: Node, callbacks: tuple[str, ...] = ()) -> None:
        self.function, self.node, self._callbacks = function, node, callbacks
        self._takes_functions = [
            at for at, one in enumerate(node.parameters) if one.type.target.kind == "function"
        ]
        self._vectors = [
            (at, like) for at, like in node.vectors() if node.parameters[at].type.kind == "pointer"
        ]
        self._turns = any(one.column_major for one in node.parameters)
        self.staged = function._callee.launches
        self.binder = Binder(function.__name__, node.parameters, True, self.staged)
        units = [unit_of(node.parameters[at].type).dtype for at in node.arrays]
        self._arrays = [
            (at, 1 if unit is None else unit.itemsize)
            for at, unit in zip(node.arrays, units, strict=True)
        ]
        self._sized = self._sized_arguments()
        self._scalars = [one for one in node.scalars() if not self._is_scalar(one)]
        self.makers = [self._maker(one) for one in node.results]

    def for_arguments(self, arguments: Sequence[Any]) -> Plan:
        """The plan that has derivatives of the compiled functions among these."""
        given = (arguments[at] for at in self._takes_functions)
        own = [one for one in given if isinstance(one, Function)]
        symbols = tuple(
            one._facts["symbol"] for one in own if one._program is self.function._program
        )
        return self if symbols == self._callbacks else plan_for(self.function, self.node, symbols)

    def _sized_arguments(self) -> set[int]:
        """Those whose length the generated code needs."""
        node, parameters = self.node, self.node.parameters
        sized = {
            at for at, one in enumerate(parameters) if one.written and one.type.element.is_plain
        }
        while isinstance(node, Derived):
            sized |= set(node.active)
            node = node.inner
        assert isinstance(node, Call)
        return sized | set(node.chosen) | set(range(len(node.parameters), len(parameters)))

    def _is_scalar(self, result: Result) -> bool:
        return all(isinstance(one, Type) and one.kind == "number" for one in result.factors)

    def clients(self) -> list[str]:
        """A rule or a global may allow only one lane, which the compiler alone can tell."""
        units = [Unit(self.function._callee, narrow) for narrow in (False, True)]
        for unit in units:
            name_callbacks(unit, self._callbacks)
        return list(dict.fromkeys(map(self.node.client, units)))

    @functools.cached_property
    def library(self) -> ctypes.CDLL:
        return self.function._extend(self.clients())

    def make_entry(self, symbol: str, pointers: int) -> Entry:
        formats = [word_format(one.type) for one in self.node.parameters]
        formats += ["Q"] * (len(self._arrays) + pointers)
        return Entry(
            self.function._program,
            symbol_address(self.library, symbol),
            formats,
            self.function._place,
        )

    @functools.cached_property
    def entry(self) -> Entry:
        return self.make_entry(ENTRY, len(self.makers))

    @functools.cached_property
    def second_entry(self) -> Entry:
        return self.make_entry(SECOND_ENTRY, len(self.makers) + 1)

    def shape(self, result: Result, values: Sequence[Any]) -> tuple[int, ...]:
        """In floats."""
        shape: tuple[int, ...] = ()
        for one in result.factors:
            if isinstance(one, Type):
                shape += _own_axis(one, one.dtype)
            elif isinstance(values[one], np.ndarray):
                shape += values[one].shape + _own_axis(
                    self.node.parameters[one].type, values[one].dtype
                )
        return shape

    def turned(self, array: Array, result: Result, values: Sequence[Any]) -> Array:
        """A result as the caller sees it, for whom a column-major array's axes are reversed."""
        axes: list[int] = []
        for one in result.factors:
            count = len(self.shape(Result(result.element, (one,)), values))
            own = range(len(axes), len(axes) + count)
            axes += (
                own[::-1]
                if isinstance(one, int) and self.node.parameters[one].column_major
                else own
            )
        return array.transpose(axes) if len(axes) == array.ndim else array

    def _maker(self, result: Result) -> Callable[[Sequence[Any]], Array]:
        make: Callable[..., Array] = buffer if self.staged else np.empty
        first = result.factors[0]
        if len(result.factors) > 1:
            return lambda values: make(self.shape(result, values), result.element.dtype)
        if isinstance(first, Type) or self.node.parameters[first].type.kind != "pointer":
            dtype = (first if isinstance(first, Type) else self.node.parameters[first].type).dtype
            return lambda values: make((), dtype)
        return lambda values: make(values[first].shape, values[first].dtype)

    def prepare(self, arguments: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """Gives the converted arguments, and the words of the frame before the results."""
        binder = self.binder
        values = binder.convert(arguments)
        for at, _ in self._vectors:  # A shadow that is its own primal would stand for none.
            others = (values[one] for one, _ in self._arrays if one != at)
            if any(_is_same_memory(values[at], other) for other in others):
                values[at] = values[at].copy()
        words = values.copy()
        for at in binder.indirect:
            words[at] = address_of(values[at])
        for at, unit in self._arrays:
            value = values[at]
            words.append(
                self._unknown_length(at, value)
                if isinstance(value, Pointer)
                else value.nbytes // unit
            )
        if binder.conflicts:
            check_overlap(binder.parameters, arguments, binder.conflicts)
        for at, like in self._vectors:
            self._check_vector(at, like, values)
        for result in self._scalars:
            if np.prod(shape := self.shape(result, values)) != 1:
                raise TypeError(
                    f"the output of {binder.name}() has the shape {shape}, "
                    "but must be one number; use jacobian()"
                )
        return values, words

    def _check_vector(self, at: int, like: Result, values: Sequence[Any]) -> None:
        model = values[like.factors[0]] if isinstance(like.factors[0], int) else None
        given = values[at]
        if (
            len(like.factors) == 1
            and type(model) is np.ndarray
            and type(given) is np.ndarray
            and model.shape == given.shape
            and model.nbytes == given.nbytes
        ):
            return
        parameter = self.node.parameters[at]
        shapes = [self.shape(one, values) for one in (like, Result(like.element, (at,)))]
        if shapes[0] != shapes[1]:
            wanted, found = (one[::-1] if parameter.column_major else one for one in shapes)
            name = parameter.name
            what = f"tangent of '{name[2:]}'" if name.startswith("d_") else "cotangent"
            raise ValueError(f"the {what} must have the shape {wanted}, not {found}")

    def _unknown_length(self, at: int, value: Pointer) -> int:
        parameter = self.node.parameters[at]
        only_copied = parameter.written and not any(at in one.factors for one in self.node.results)
        if at in self._sized and (value or not only_copied):
            raise TypeError(
                f"{self.binder.name}(): argument '{parameter}' must be an array, "
                "since a derivative needs its length"
            )
        return 0

    def give(self, array: Array) -> Any:
        return to_python(np.array(array) if self.staged else array)

    def run(self, arguments: Sequence[Any]) -> Any:
        if self._takes_functions and (plan := self.for_arguments(arguments)) is not self:
            return plan.run(arguments)
        values, words = self.prepare(arguments)
        results = []
        for make in self.makers:
            results.append(result := make(values))
            words.append(address_of(result))
        self.entry.call(words, (values, results))
        if self._turns:
            pairs = zip(results, self.node.results, strict=True)
            results = [self.turned(array, result, values) for array, result in pairs]
        tree = self.node.tree
        if type(tree) is int:
            return self.give(results[tree])
        if tree == (0, 1):
            return self.give(results[0]), self.give(results[1])
        return map_tree(lambda at: self.give(results[at]), tree)


def plan_for(function: Function, node: Node, callbacks: tuple[str, ...] = ()) -> Plan:
    """The same derivative is often asked for anew in each step of a loop."""
    plans, key = function._plans, (node.key(), callbacks)
    return plans.get(key) or plans.setdefault(key, Plan(function, node, callbacks))
