"""Arrays that both Python and kernels can use."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._arguments import Borrowed, Converter
from ._prefix import load
from ._program import HOSTED, on_release
from .errors import RunError, parse_diagnostics


class _Request(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_size_t), ("memory", ctypes.c_void_p), ("on_gpu", ctypes.c_int))


@functools.cache
def _runtime() -> ctypes.CDLL:
    library = load(HOSTED)
    library.ad_hosted_buffer.restype = ctypes.c_char_p
    return library


def _ask(request: _Request) -> _Request:
    message = _runtime().ad_hosted_buffer(ctypes.byref(request))
    if message:
        raise RunError(parse_diagnostics(message.decode(), {}))
    return request


def buffer(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros that a kernel takes without a copy. They move to the GPU and back by themselves."""
    model = np.broadcast_to(np.zeros((), dtype), shape)
    if model.dtype.hasobject:
        raise TypeError("a buffer cannot hold Python objects")
    size = max(model.nbytes, 1)
    address = _ask(_Request(size)).memory
    if not address:
        raise MemoryError(f"cannot allocate a buffer of {size} bytes")
    memory = _Memory(address, size)
    on_release(memory, _ask, _Request(0, address))
    return np.ndarray(model.shape, model.dtype, np.asarray(memory))


class _Memory:
    def __init__(self, address: int, size: int) -> None:
        self.__array_interface__ = {
            "version": 3,
            "shape": (size,),
            "typestr": "|u1",
            "data": (address, False),
        }


def to_buffer(values: ArrayLike) -> NDArray[Any]:
    """A `buffer` with a copy of the values."""
    array = np.asarray(values)
    copy = buffer(array.shape, array.dtype)
    copy[...] = array
    return copy


def device() -> str:
    """Where kernels run: "gpu" or "cpu"."""
    return "gpu" if _ask(_Request()).on_gpu else "cpu"


def _is_in_buffer(array: object) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, _Memory)


def staging(convert: Converter, written: bool) -> Converter:
    """Has a converter copy other arrays into buffers."""

    def stage(value: Any) -> Any:
        held = convert(value)
        if isinstance(held, Borrowed):
            return Borrowed(to_buffer(held.copy), held.original)
        if not isinstance(held, np.ndarray) or _is_in_buffer(held):
            return held
        return Borrowed(to_buffer(held), held) if written else to_buffer(held)

    return stage
