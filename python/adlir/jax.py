"""Compiled functions in JAX: `adlir.jax.function(module.f)`. It needs the extra `adlir[jax]`."""

# mypy: disable-error-code="no-untyped-call"
from __future__ import annotations

import ctypes
import functools
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ._calls import word_format
from ._operations import Operation, Shape, Wrapper
from ._prefix import prefix
from .derivatives import Choice
from .module import Function, compile

__all__ = ["function"]

_TARGET = "adlir_call"
_CONSTANT, _ADDRESS = -1, 0

# Its operands and results start with `axes` batch axes, along which an operand may have extent 1.
_call = Primitive("adlir")
_call.multiple_results = True
_lowered: set[Operation] = set()  # Compiled programs hold the addresses of their constants.


@functools.cache
def _register() -> None:
    flags = [f"-I{jax.ffi.include_dir()}", f"-I{prefix() / 'include'}"]
    handler = compile(Path(__file__).with_name("_xla.c"), flags=flags).handle
    capsule = jax.ffi.pycapsule(ctypes.CFUNCTYPE(None)(handler.pointer.address))
    jax.ffi.register_ffi_target(_TARGET, capsule, platform="cpu")


def _results(*operands: Any, operation: Operation, axes: int) -> list[jax.core.ShapedArray]:
    batch = np.broadcast_shapes(*(one.shape[:axes] for one in operands))
    found = operation.results([one.shape[axes:] for one in operands])
    return [jax.core.ShapedArray(batch + shape, dtype) for shape, dtype in found]


def _layout(operation: Operation, shapes: Sequence[Shape], axes: int) -> np.ndarray[Any, Any]:
    """As _xla.c describes it."""
    plan, parameters = operation.plan, operation.node.parameters
    pairs = []
    for at, word in enumerate(operation.words(shapes)):
        if at in operation.operands:
            size = np.dtype(parameters[at].type.dtype).itemsize
            kind = _ADDRESS if at in plan.binder.indirect else size
            pairs.append((kind, operation.operands.index(at)))
        else:
            code = word_format(parameters[at].type) if at < len(parameters) else "q"
            pairs.append((_CONSTANT, struct.unpack("<q", struct.pack(f"<{code}", word))[0]))
    pairs += [(_ADDRESS, len(shapes) + at) for at in range(len(operation.node.results))]
    return np.array(
        [*plan.entry.addresses, axes, *(one for pair in pairs for one in pair)], np.int64
    )


def _call_xla(*operands: Any, operation: Operation, axes: int) -> Any:
    _register()
    operation = next((one for one in _lowered if one == operation), operation)
    _lowered.add(operation)
    results = _results(*operands, operation=operation, axes=axes)
    call = jax.ffi.ffi_call(
        _TARGET, [jax.ShapeDtypeStruct(one.shape, one.dtype) for one in results]
    )
    return call(*operands, layout=_layout(operation, [one.shape[axes:] for one in operands], axes))


@functools.partial(jax.jit, static_argnames=("operation", "axes"))
def _call_eagerly(*operands: Any, operation: Operation, axes: int) -> Any:
    return _call_xla(*operands, operation=operation, axes=axes)


def _push_forward(primals: Any, tangents: Any, *, operation: Operation, axes: int) -> Any:
    results = _call.bind(*primals, operation=operation, axes=axes)
    active = [
        at
        for at, one in enumerate(tangents)
        if type(one) is not ad.Zero and jnp.issubdtype(primals[at].dtype, jnp.floating)
    ]
    if not active:
        return results, [jnp.zeros_like(one) for one in results]
    vectors = [tangents[at] for at in active]
    return results, _call.bind(*primals, *vectors, operation=operation.tangent(active), axes=axes)


def _transpose(cotangents: Any, *operands: Any, operation: Operation, axes: int) -> list[Any]:
    other, first = operation.transpose()
    vectors = map(ad.instantiate_zeros, cotangents)
    results = _call.bind(*operands[:first], *vectors, operation=other, axes=axes)

    def summed(result: Any, like: Any) -> Any:
        shared = tuple(axis for axis in range(axes) if like.aval.shape[axis] == 1)
        return result.sum(shared, keepdims=True)

    pairs = zip(results, operands[first:], strict=True)
    return [None] * first + [
        summed(*one) if ad.is_undefined_primal(one[1]) else None for one in pairs
    ]


def _batch(operands: Any, mapped: Any, *, operation: Operation, axes: int) -> Any:
    pairs = zip(operands, mapped, strict=True)
    moved = [
        jnp.expand_dims(one, 0) if axis is None else jnp.moveaxis(one, axis, 0)
        for one, axis in pairs
    ]
    results = _call.bind(*moved, operation=operation, axes=axes + 1)
    return results, [0] * len(results)


_call.def_impl(_call_eagerly)
_call.def_abstract_eval(_results)
mlir.register_lowering(_call, mlir.lower_fun(_call_xla, multiple_results=True), platform="cpu")
ad.primitive_jvps[_call] = _push_forward
ad.primitive_transposes[_call] = _transpose
batching.primitive_batchers[_call] = _batch


class _Wrapper(Wrapper):
    def _operand(self, value: Any, dtype: np.dtype[Any]) -> Any:
        if jax.dtypes.canonicalize_dtype(dtype) != dtype:
            raise TypeError(
                f"{self.__name__}() takes {dtype}, which needs "
                "jax.config.update('jax_enable_x64', True)"
            )
        array = jnp.asarray(value)
        if not np.can_cast(array.dtype, dtype, "same_kind"):
            raise TypeError(f"{self.__name__}() takes {dtype}, not {array.dtype}")
        return array.astype(dtype)

    def _turned(self, array: Any) -> Any:
        return array.T

    def _apply(self, operation: Operation, operands: list[Any]) -> Sequence[Any]:
        results: Sequence[Any] = _call.bind(*operands, operation=operation, axes=0)
        return results


def function(compiled: Function, *, outputs: Choice | None = None) -> Wrapper:
    """A function of JAX's arrays that works under `jit`, `vmap` and derivatives of any order.

    It takes the arguments of a plain call, changes none of them, and returns what `outputs` names.
    """
    return _Wrapper(compiled, outputs)
