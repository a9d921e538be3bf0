"""Derivatives of compiled functions, with JAX's names and conventions.

`argnums` chooses the inputs, by number or by name. `outputs` chooses among "return" and the arrays
that the function writes; see `default_outputs`. A sequence for either gives a tuple. The function
works on copies of the arrays that it writes, so a derivative changes none of its arguments.
"""

from __future__ import annotations

import ctypes
import functools
import math
import operator
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, overload

import numpy as np

from . import _glue
from ._arguments import Array, Pointer, address_of, converter
from ._glue import RETURN, Node, Tree, map_tree
from ._plans import Plan, plan_for
from ._prefix import load
from ._program import HOSTED, on_release
from .errors import RunError
from .module import Function, Kernel, Overloads, to_python
from .signatures import Parameter, pointer_to

Choice: TypeAlias = int | str | Sequence[int | str]
Differentiable: TypeAlias = "Function | Overloads | Derivative"
Chosen: TypeAlias = int | tuple[int, ...]


def _listed(chosen: Chosen) -> tuple[int, ...]:
    return (chosen,) if isinstance(chosen, int) else chosen


def _choose(choice: Choice, one: Callable[[int | str], int], what: str) -> Chosen:
    if isinstance(choice, str) or not isinstance(choice, Sequence):
        return one(choice)
    chosen = tuple(map(one, choice))
    if not chosen or len(set(chosen)) < len(chosen):
        raise ValueError(f"{what} must name at least one argument, and none twice: {choice}")
    return chosen


def _find(function: Function, key: int | str) -> int:
    parameters = function.signature.parameters
    names = [one.name for one in parameters]
    at = [*names, key].index(key) if isinstance(key, str) else operator.index(key)
    if not -len(names) <= at < len(names):
        raise ValueError(f"'{function.signature}' has no argument {key!r}")
    if not parameters[at].type.element.has_derivative:
        raise TypeError(
            f"argument '{parameters[at]}' of {function.__name__}() has no derivative: only float, "
            "double, and arrays and pointerless structs of them do"
        )
    return at % len(names)


def _first_input(function: Function) -> int:
    """A count may come before it."""
    found = (
        at
        for at, one in enumerate(function.signature.parameters)
        if one.type.element.has_derivative
    )
    return next(found, 0)


def _find_output(function: Function, key: int | str) -> int:
    if key == "return":
        if not function.signature.result.has_derivative:
            raise TypeError(f"the result of '{function.signature}' has no derivative")
        return RETURN
    at = _find(function, key)
    if not function.signature.parameters[at].written:
        raise ValueError(
            f"{function.__name__}() does not write to '{function.signature.parameters[at]}'"
        )
    return at


def default_outputs(function: Function, inputs: Sequence[int]) -> Chosen:
    """A float result; else the float arrays that it writes, but for inputs if others remain."""
    if function.signature.result.has_derivative:
        return RETURN
    parameters = function.signature.parameters
    written = [
        at for at, one in enumerate(parameters) if one.written and one.type.element.has_derivative
    ]
    found = [at for at in written if at not in inputs] or written
    if not found:
        raise TypeError(f"'{function.signature}' neither returns nor writes a float")
    return found[0] if len(found) == 1 else tuple(found)


def _root(fun: Differentiable) -> Function | Overloads:
    if isinstance(fun, Kernel):
        raise TypeError(
            f"{fun.__name__} is a kernel; differentiate {fun.__name__}[blocks, threads]"
        )
    if not isinstance(fun, Function | Overloads | Derivative):
        raise TypeError(
            f"only what adlir.compile() gives can be differentiated, not {type(fun).__name__}"
        )
    return fun._root if isinstance(fun, Derivative) else fun


def _resolve(fun: Differentiable, args: Sequence[Any], kwargs: dict[str, Any]) -> Function:
    root = _root(fun)
    return root.resolve(*args, **kwargs) if isinstance(root, Overloads) else root


def _inner(
    fun: Differentiable, function: Function, argnums: Choice | None, outputs: Choice | None
) -> tuple[Node, Chosen]:
    """The node to differentiate, and its inputs."""
    argnums = _first_input(function) if argnums is None else argnums
    inputs = _choose(argnums, functools.partial(_find, function), "argnums")
    if isinstance(fun, Derivative):
        if outputs is not None:
            raise ValueError(
                "a derivative's outputs are its results; give `outputs` to the innermost"
            )
        return fun._nested(function), inputs
    if outputs is None:
        return _glue.Call(function._callee, default_outputs(function, _listed(inputs))), inputs
    chosen = _choose(outputs, functools.partial(_find_output, function), "outputs")
    return _glue.Call(function._callee, chosen), inputs


def _check_real(function: Function, inner: Node, inputs: Chosen) -> None:
    types = [inner.parameters[at].type.element for at in _listed(inputs)]
    for own in types + [one.element for one in inner.results]:
        if own.real is None:
            raise TypeError(
                f"a matrix of {function.__name__}() cannot hold '{own}', "
                "whose members differ in type; use jvp() or vjp()"
            )


def _one_output(function: Function, inner: Node) -> Node:
    if not isinstance(inner.tree, int) or inner.results[0].element.real is None:
        raise TypeError(
            f"{function.__name__}() has several outputs; "
            "choose one with `outputs`, or use jacobian()"
        )
    return inner


Build: TypeAlias = Callable[[Function, Node, Chosen], Node]


class Derivative:
    """Takes the same arguments as its function. It is compiled when it is first called."""

    def __init__(
        self,
        title: str,
        fun: Differentiable,
        argnums: Choice | None,
        outputs: Choice | None,
        *builds: Build,
    ) -> None:
        self._root: Function | Overloads = _root(fun)
        self.__name__: str = f"{title}({fun.__name__})"
        self._inner = functools.partial(_inner, fun, argnums=argnums, outputs=outputs)
        self._builds = builds
        self._runners: dict[Function, Callable[[Sequence[Any]], Any]] = {}
        if isinstance(self._root, Function):
            self._node(self._root)

    def __repr__(self) -> str:
        return f"<adlir.Derivative {self.__name__}>"

    def _node(self, function: Function, choice: int = 0) -> Node:
        return self._builds[choice](function, *self._inner(function))

    def _nested(self, function: Function) -> Node:
        node = self._node(function)
        if isinstance(node, _glue.Sparse):
            raise TypeError("a sparse matrix cannot be differentiated again")
        if isinstance(node, _glue.Product):
            raise TypeError(f"{self.__name__} takes a vector, and cannot be differentiated again")
        return node

    def _runner(self, function: Function) -> Callable[[Sequence[Any]], Any]:
        plans = [plan_for(function, self._node(function, at)) for at in range(len(self._builds))]
        if isinstance(plans[0].node, _glue.Sparse):
            return _SparseRunner(plans[0])
        return plans[0].run if len(plans) == 1 else functools.partial(_run_cheaper, plans)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        function = self._root
        if not isinstance(function, Function):
            function = function.resolve(*args, **kwargs)
        run = self._runners.get(function) or self._runners.setdefault(
            function, self._runner(function)
        )
        if kwargs or len(args) != function._arity:
            args = function._shapes.bind(args, kwargs)
        return run(args + function._bound)


class Product(Derivative):
    """Takes its function's arguments, and then a vector, or a tuple of them."""

    def _runner(self, function: Function) -> Callable[[Sequence[Any]], Any]:
        plan = plan_for(function, self._node(function))
        node = plan.node
        assert isinstance(node, _glue.Product)
        tree = node.inner.tree if isinstance(node, _glue.Cotangent) else node.per_input(0)
        if isinstance(tree, int):
            return plan.run
        return lambda arguments: plan.run((*arguments[:-1], *_leaves(tree, arguments[-1])))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not args:
            raise TypeError(f"{self.__name__} takes the function's arguments, and then a vector")
        function, given = self._root, args[:-1]
        if not isinstance(function, Function):
            function = function.resolve(*given, **kwargs)
        run = self._runners.get(function) or self._runners.setdefault(
            function, self._runner(function)
        )
        if kwargs or len(given) != function._arity:
            given = function._shapes.bind(given, kwargs)
        return run((*given, *function._bound, args[-1]))


@functools.lru_cache
def _prefers_reverse(n: int, m: int) -> bool:
    return bool(load(HOSTED).ad_hosted_prefers_reverse(ctypes.c_size_t(n), ctypes.c_size_t(m)))


def _run_cheaper(plans: Sequence[Plan], arguments: Sequence[Any]) -> Any:
    """The mode is chosen before the call, so that the other need not be compiled."""
    forward, reverse = plans
    node, values = forward.node, forward.binder.convert(arguments)
    assert isinstance(node, _glue.Jacobian)
    n, m = (
        sum(math.prod(forward.shape(one, values)) for one in side)
        for side in (node.like_inputs(), node.inner.results)
    )
    return (reverse if _prefers_reverse(n, m) else forward).run(arguments)


def _gradient(with_value: bool) -> Build:
    return lambda function, inner, inputs: _glue.Gradient(
        _one_output(function, inner), inputs, with_value
    )


def _jacobian(reverse: bool) -> Build:
    def build(function: Function, inner: Node, inputs: Chosen) -> Node:
        _check_real(function, inner, inputs)
        return _glue.Jacobian(inner, inputs, reverse)

    return build


def _hessian(function: Function, inner: Node, inputs: Chosen) -> Node:
    factors = inner.results[0].factors if isinstance(inner.tree, int) else ()
    scalar = len(factors) == 1 and not isinstance(factors[0], int) and factors[0].kind == "number"
    first = (_gradient(False) if scalar else _jacobian(True))(function, inner, inputs)
    return _jacobian(False)(function, first, inputs)


def _sparse(hessian: bool) -> Build:
    def build(function: Function, inner: Node, inputs: Chosen) -> Node:
        if not isinstance(inputs, int):
            raise TypeError("a sparse matrix has one input, so argnums must be one number")
        _check_real(function, _one_output(function, inner), inputs)
        return _glue.Sparse(inner, inputs, hessian)

    return build


def grad(
    fun: Differentiable, argnums: Choice | None = None, *, outputs: Choice | None = None
) -> Derivative:
    """The gradient of a function with one number as its output, shaped like the input."""
    return Derivative("grad", fun, argnums, outputs, _gradient(False))


def value_and_grad(
    fun: Differentiable, argnums: Choice | None = None, *, outputs: Choice | None = None
) -> Derivative:
    """The output and its gradient, from one run."""
    return Derivative("value_and_grad", fun, argnums, outputs, _gradient(True))


def jacfwd(
    fun: Differentiable, argnums: Choice | None = None, *, outputs: Choice | None = None
) -> Derivative:
    """The Jacobian by columns, in forward mode. Its shape is the output's and then the input's."""
    return Derivative("jacfwd", fun, argnums, outputs, _jacobian(False))


def jacrev(
    fun: Differentiable, argnums: Choice | None = None, *, outputs: Choice | None = None
) -> Derivative:
    """The Jacobian by rows, in reverse mode."""
    return Derivative("jacrev", fun, argnums, outputs, _jacobian(True))


def jacobian(
    fun: Differentiable,
    argnums: Choice | None = None,
    *,
    outputs: Choice | None = None,
    sparse: bool = False,
) -> Derivative:
    """The Jacobian in the mode that suits each call's sizes; with `sparse`, a SciPy CSR array."""
    builds = [_sparse(False)] if sparse else [_jacobian(False), _jacobian(True)]
    return Derivative("jacobian", fun, argnums, outputs, *builds)


def hessian(
    fun: Differentiable,
    argnums: Choice | None = None,
    *,
    outputs: Choice | None = None,
    sparse: bool = False,
) -> Derivative:
    """The Hessian, shaped like the output and twice the input; with `sparse`, a SciPy CSR array."""
    return Derivative("hessian", fun, argnums, outputs, _sparse(True) if sparse else _hessian)


def _check_like(what: str, given: Any, model: Any) -> None:
    if np.shape(given) != np.shape(model) or getattr(given, "nbytes", 0) != getattr(
        model, "nbytes", 0
    ):
        raise ValueError(f"{what} must have the shape {np.shape(model)}, not {np.shape(given)}")


def hvp(
    fun: Differentiable, argnums: Choice | None = None, *, outputs: Choice | None = None
) -> Product:
    """A function of the arguments and then of `v`, for the product of the Hessian and `v`."""

    def build(function: Function, inner: Node, inputs: Chosen) -> Node:
        return _glue.Tangent(_gradient(False)(function, inner, inputs), inputs, False)

    return Product("hvp", fun, argnums, outputs, build)


@overload
def jvp(
    fun: Differentiable, *, argnums: Choice | None = None, outputs: Choice | None = None
) -> Product: ...
@overload
def jvp(
    fun: Differentiable,
    primals: Sequence[Any],
    tangents: Sequence[Any],
    *,
    outputs: Choice | None = None,
) -> tuple[Any, Any]: ...
def jvp(
    fun: Differentiable,
    primals: Sequence[Any] | None = None,
    tangents: Sequence[Any] | None = None,
    *,
    argnums: Choice | None = None,
    outputs: Choice | None = None,
) -> Product | tuple[Any, Any]:
    """The output and its derivative along `tangents`, in which None marks a constant argument.

    Without those two, a function that gives the same for the arguments and then a tangent.
    """
    if primals is None and tangents is None:
        return Product("jvp", fun, argnums, outputs, lambda _, *chosen: _glue.Tangent(*chosen))
    if (
        not isinstance(primals, tuple | list)
        or not isinstance(tangents, tuple | list)
        or len(primals) != len(tangents)
    ):
        raise TypeError("primals and tangents must be tuples of the same length")
    function = _resolve(fun, primals, {})
    parameters = function.signature.parameters
    given = zip(function._shapes.places(primals, {}), tangents, strict=True)
    active = {at: one for at, one in given if not _is_absent(one, parameters[at])}
    if not active:
        raise ValueError("no argument has a tangent")
    plan = plan_for(function, _glue.Tangent(*_inner(fun, function, tuple(active), outputs)))
    value, slope = plan.run(
        (*function._shapes.bind(primals, {}), *function._bound, *active.values())
    )
    return value, slope


def _is_absent(tangent: Any, parameter: Parameter) -> bool:
    """An integer's tangent may also be a zero, or of JAX's type float0."""
    if tangent is None or parameter.type.element.has_derivative:
        return tangent is None
    return not np.asarray(tangent).itemsize or not np.any(tangent)


def _leaves(tree: Tree, values: Any) -> list[Any]:
    if isinstance(tree, int):
        return [values]
    if not isinstance(values, tuple | list) or len(values) != len(tree):
        raise TypeError(f"the tangent or cotangent must be a tuple of {len(tree)}")
    return [leaf for one, value in zip(tree, values, strict=True) for leaf in _leaves(one, value)]


class Pullback:
    """Maps a cotangent of the output to those of the inputs, with one reverse sweep."""

    def __init__(self, plan: Plan, arguments: Sequence[Any], places: Sequence[int]) -> None:
        assert isinstance(plan.node, _glue.Pullback)
        self._plan, self._node, self._places = plan, plan.node, places
        self._values, words = plan.prepare(arguments)
        self._arrays = [make(self._values) for make in plan.makers]
        count = len(plan.node.inner.results)
        self._seeds, self._adjoints = self._arrays[count : 2 * count], self._arrays[2 * count :]
        for shadow in self._seeds + self._adjoints:
            shadow[...] = 0
        words += map(address_of, self._arrays)
        frame = plan.entry.call(words, (self._values, self._arrays))
        tape = ctypes.c_void_p.from_buffer_copy(frame, 8 * len(words))
        self._words, self._lock = [*words, tape.value], threading.Lock()
        on_release(self, _close_tape, tape, (frame, self._values, self._arrays))

    def _output(self) -> Any:
        return map_tree(self._give, self._node.tree)

    def _give(self, at: int) -> Any:
        array = self._arrays[at].copy()
        return to_python(self._plan.turned(array, self._node.results[at], self._values))

    def _convert(self, given: Any, result: _glue.Result, seed: Array) -> Any:
        first = result.factors[0]
        own = self._node.parameters[first].type if isinstance(first, int) else first
        if len(result.factors) > 1 or not seed.dtype.names:
            own = replace(pointer_to(result.element), reference=not seed.ndim)
        turns = any(
            isinstance(one, int) and self._node.parameters[one].column_major
            for one in result.factors
        )
        try:
            given = self._plan.turned(np.asarray(given), result, self._values) if turns else given
            value = converter(own, False)(given)
        except (TypeError, ValueError) as error:
            raise type(error)(f"the cotangent {error}") from None
        _check_like("the cotangent", value, seed)
        return value

    def __call__(self, cotangent: Any) -> tuple[Any, ...]:
        given = zip(
            _leaves(self._node.tree, cotangent), self._node.inner.results, self._seeds, strict=True
        )
        values = [self._convert(*one) for one in given]
        with self._lock:
            for seed, value in zip(self._seeds, values, strict=True):
                seed[...] = value
            for adjoint in self._adjoints:
                adjoint[...] = 0
            self._plan.second_entry.call(self._words, self)
            first = 2 * len(self._seeds)
            found = {at: self._give(first + k) for k, at in enumerate(self._node.active)}
        return tuple(found.get(at) for at in self._places)


def _close_tape(tape: ctypes.c_void_p, _owners: object) -> None:
    load(HOSTED)["__adlir_split_close"](tape)


def vjp(
    fun: Differentiable, *primals: Any, argnums: Choice | None = None, outputs: Choice | None = None
) -> Any:
    """Runs the function, and gives its output and a pullback, which may be called many times.

    That gives a tuple: a cotangent for each of `argnums`, or else for each argument, with None for
    those that have no derivative.

    Without `primals`, a function of the arguments and then a cotangent of the output, which gives
    the output and the cotangent of `argnums`. It keeps no tape.
    """
    if not primals:
        return Product("vjp", fun, argnums, outputs, lambda _, *chosen: _glue.Cotangent(*chosen))
    function = _resolve(fun, primals, {})
    parameters, given = function.signature.parameters, function._shapes.places(primals, {})
    arguments = (*function._shapes.bind(primals, {}), *function._bound)
    every = [
        at
        for at in given
        if parameters[at].type.element.has_derivative and not isinstance(arguments[at], Pointer)
    ]
    if not every:
        raise TypeError(f"no argument of '{function.signature}' has a derivative")
    inner, inputs = _inner(fun, function, every if argnums is None else argnums, outputs)
    plan = plan_for(function, _glue.Pullback(inner, inputs)).for_arguments(arguments)
    pullback = Pullback(plan, arguments, given if argnums is None else _listed(inputs))
    return pullback._output(), pullback


class _Matrix(ctypes.Structure):
    """AdSparse."""

    _fields_ = (
        ("rows", ctypes.c_size_t),
        ("columns", ctypes.c_size_t),
        ("row_start", ctypes.POINTER(ctypes.c_ssize_t)),
        ("column", ctypes.POINTER(ctypes.c_ssize_t)),
        ("value", ctypes.POINTER(ctypes.c_double)),
        ("rest", ctypes.c_size_t * 3),
    )


class _SparseRunner:
    """Keeps the pattern between calls; the runtime traces it again when it no longer fits."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._lock = plan, threading.Lock()
        self._entry = functools.cache(lambda plan: plan.make_entry(_glue.ENTRY, 3))
        self._matrix = self._new_matrix()

    def _new_matrix(self) -> _Matrix:
        matrix = _Matrix()
        self._free = on_release(self, load(HOSTED).ad_free_sparse, ctypes.pointer(matrix))
        return matrix

    def __call__(self, arguments: Sequence[Any]) -> Any:
        try:
            from scipy.sparse import csr_array
        except ImportError:
            raise ImportError("sparse matrices need SciPy: pip install scipy") from None
        plan, node = self._plan.for_arguments(arguments), self._plan.node
        assert isinstance(node, _glue.Sparse)
        values, words = plan.prepare(arguments)
        given, output = node.like_inputs()[0], node.inner.results[0]
        x = np.asarray(values[node.active[0]]).reshape(-1)
        x = (x.view(np.dtype(given.element.dtype)) if x.dtype.names else x).astype(
            np.float64, copy=False
        )
        y = np.zeros(math.prod(plan.shape(output, values)))
        with self._lock:
            matrix = self._matrix
            try:
                self._entry(plan).call(
                    [*words, address_of(x), address_of(y), ctypes.addressof(matrix)],
                    (values, x, y, matrix),
                )
            except RunError:
                self._free.detach()  # It may be half built.
                self._matrix = self._new_matrix()
                raise
            starts = np.ctypeslib.as_array(matrix.row_start, (matrix.rows + 1,))
            count = int(starts[-1])
            entries, columns = (
                np.ctypeslib.as_array(one, (count,)) if count else np.zeros(0, int)
                for one in (matrix.value, matrix.column)
            )
            dtype = np.result_type(given.element.dtype, output.element.dtype)
            return csr_array(
                (entries, columns, starts), (matrix.rows, matrix.columns), dtype, copy=True
            )
