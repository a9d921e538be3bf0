"""Compares reverse-mode derivatives with central differences."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arguments import Array, converter
from ._glue import map_tree
from ._plans import plan_for
from .derivatives import Choice, Differentiable, _inner, _leaves, _listed, _resolve, vjp
from .errors import Error

MOST_ENTRIES, STEPS = 200, 8


@dataclass(frozen=True)
class GradientCheck:
    """The entry of the gradient that is furthest from its difference quotient.

    `index` counts the argument's floats, and is None for a random direction. `error` is the
    distance over the gradient's largest entry.
    """

    argument: str
    index: int | None
    derivative: float
    difference: float
    error: float
    passed: bool

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        where = "along a random direction" if self.index is None else f"at entry {self.index}"
        return (
            f"the gradient {'agrees' if self.passed else 'differs'}: by '{self.argument}' {where} "
            f"it is {self.derivative:.10g}, and differences give {self.difference:.10g} "
            f"(relative error {self.error:.2g})"
        )


class GradientMismatch(Error, AssertionError):
    """`check` has the details."""

    @property
    def check(self) -> GradientCheck:
        found: GradientCheck = self.args[0]
        return found


def _floats(array: Array) -> list[Array]:
    """Views of the floats in it."""
    if array.dtype.names:
        return [one for name in array.dtype.names for one in _floats(array[name])]
    return [array] if array.dtype.kind == "f" else []


def _flat(values: Sequence[Any]) -> Array:
    parts = [one.reshape(-1) for value in values for one in _floats(np.asarray(value))]
    return np.concatenate([np.zeros(0), *parts])


def _with_floats(model: Any, numbers: Array) -> Array:
    copy, used = np.array(model), 0
    for view in _floats(copy):
        view[...] = numbers[used : used + view.size].reshape(view.shape)
        used += view.size
    return copy


def _directions(x: Array, random: np.random.Generator) -> Iterator[tuple[int | None, Array, float]]:
    """Each with the size of the input along it. Of many entries, a sample will do."""
    many = x.size > MOST_ENTRIES
    for index in random.choice(x.size, MOST_ENTRIES, replace=False) if many else range(x.size):
        direction = np.zeros(x.size)
        direction[index] = 1
        yield int(index), direction, abs(x[index])
    if many:
        yield None, random.choice([-1.0, 1.0], x.size), float(np.median(abs(x)))


def _difference(
    along: Callable[[float], float], size: float, expected: float, close: float
) -> float:
    """No one step suits every function, so this gives the estimate that is nearest to `expected`.

    Where a step is so small that the function does not change, the quotient tells nothing.
    """
    estimates: list[float] = []
    for first in (size, 1.0) if 0 < size < 1 else (size or 1.0,):
        step = math.ldexp(1, math.frexp(first)[1] - 5)
        coarse = (along(step) - along(-step)) / (2 * step)
        for _ in range(STEPS):
            step /= 4
            fine = (along(step) - along(-step)) / (2 * step)
            if fine == 0 and coarse != 0:
                break
            estimates.append(fine + (fine - coarse) / 15)
            if abs(estimates[-1] - expected) <= close:
                return estimates[-1]
            coarse = fine
    return min(estimates or [coarse], key=lambda one: (math.isnan(one), abs(one - expected)))


def check_grad(
    fun: Differentiable,
    *args: Any,
    argnums: Choice | None = None,
    outputs: Choice | None = None,
    rtol: float | None = None,
) -> GradientCheck:
    """Raises GradientMismatch unless the gradient at `args` agrees with central differences.

    The arguments may also be one tuple. Several outputs are summed with random weights. `rtol` is
    1e-6, or 1e-2 where float32 is involved.
    """
    if len(args) == 1 and isinstance(args[0], tuple):
        args = args[0]
    function = _resolve(fun, args, {})
    arguments = function._shapes.bind(args, {})
    node, chosen = _inner(fun, function, argnums, outputs)
    plan, inputs, random = plan_for(function, node), _listed(chosen), np.random.default_rng(0)
    output, pullback = vjp(fun, *args, argnums=inputs, outputs=outputs)
    leaves = _leaves(node.tree, output)
    weights = [random.integers(32, 65, _flat([one]).size) / 64 for one in leaves]
    weights = [np.ones(1)] if sum(one.size for one in weights) == 1 else weights
    gradients = pullback(map_tree(lambda at: _cotangent(leaves[at], weights[at]), node.tree))
    types = [node.parameters[at].type.element for at in inputs] + [
        one.element for one in node.results
    ]
    single = any(np.dtype(np.float32) in one.leaves for one in types)
    tolerance = rtol if rtol is not None else 1e-2 if single else 1e-6
    largest = abs(_flat(gradients)).max(initial=0)

    def objective(at: int, value: Array) -> float:
        shifted = (*arguments[:at], value, *arguments[at + 1 :], *function._bound)
        return float(_flat(_leaves(node.tree, plan.run(shifted))) @ np.concatenate(weights))

    def checks(at: int, gradient: Array) -> Iterator[GradientCheck]:
        parameter = node.parameters[at]
        model = np.asarray(converter(parameter.type, False)(arguments[at]))
        x = _flat([model])
        for index, direction, size in _directions(x, random):
            slope = float(gradient @ direction)
            scale = largest if index is not None else float(np.linalg.norm(gradient))
            along = functools.partial(_moved, functools.partial(objective, at), model, x, direction)
            found = _difference(along, size, slope, tolerance * scale / 10)
            error = 0.0 if found == slope else abs(found - slope) / max(scale, abs(found))
            yield GradientCheck(
                parameter.name, index, slope, found, float(error), bool(error <= tolerance)
            )

    found = [
        one for at, own in zip(inputs, gradients, strict=True) for one in checks(at, _flat([own]))
    ]
    if not found:
        raise ValueError("the inputs are empty, so there is no gradient to check")
    worst = max(found, key=lambda one: (not one.passed, one.error))
    if not worst.passed:
        raise GradientMismatch(worst)
    return worst


def _moved(
    objective: Callable[[Array], float], model: Array, x: Array, direction: Array, step: float
) -> float:
    return objective(_with_floats(model, x + step * direction))


def _cotangent(output: Any, weights: Array) -> Any:
    return float(weights[0]) if isinstance(output, float) else _with_floats(output, weights)
