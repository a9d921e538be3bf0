"""Checks a call's arguments, and turns each into a number or into memory that C can use.

The common case, an array that can be passed as it is, takes a few attribute reads. Everything else
is converted only where no value changes and no write is lost.
"""

from __future__ import annotations

import ctypes
import numbers
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .signatures import ADDRESS, Parameter, Type

Array: TypeAlias = NDArray[Any]
Converter: TypeAlias = Callable[[Any], Any]

_ndarray = np.ndarray
_word_at = ctypes.c_size_t.from_address
_DATA = object.__basicsize__


class Pointer:
    """An address that compiled code gave or takes. Nothing is known of the memory there."""

    def __init__(self, address: int, owner: object = None) -> None:
        self.address = operator.index(address)
        self._owner = owner

    def __bool__(self) -> bool:
        return bool(self.address)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pointer) and other.address == self.address

    def __hash__(self) -> int:
        return hash(self.address)

    def __repr__(self) -> str:
        return f"adlir.Pointer({self.address:#x})"


NULL = Pointer(0)


class Borrowed(Pointer):
    """A copy that stands in for the caller's array, which gets what is written to it."""

    def __init__(self, copy: Array, original: Array) -> None:
        super().__init__(address_of(copy))
        self.copy, self.original = copy, original


def _read_address(value: Array | Pointer) -> int:
    """NumPy's ABI has the data pointer first, and `array.ctypes` takes ten times as long."""
    return _word_at(id(value) + _DATA).value if type(value) is _ndarray else value.address  # type: ignore[union-attr]


def _ask_address(value: Array | Pointer) -> int:
    return value.address if isinstance(value, Pointer) else value.ctypes.data


_probe = np.empty(1)
address_of = _read_address if _read_address(_probe) == _ask_address(_probe) else _ask_address


def _integer(value: Any, dtype: np.dtype[Any], low: int, high: int) -> int:
    if not isinstance(value, np.bool_) and not hasattr(value, "__index__"):
        raise TypeError(f"must be an integer, not {type(value).__name__}")
    number = int(value) if isinstance(value, np.bool_) else operator.index(value)
    if not low <= number <= high:
        raise OverflowError(f"is {number}, which {dtype} cannot hold")
    return number


def _real(value: Any, largest: float) -> float:
    if not isinstance(value, numbers.Real):
        array = np.asarray(value)
        if array.shape or array.dtype.kind not in "biuf":
            kind = f"an array of shape {array.shape}" if array.shape else type(value).__name__
            raise TypeError(f"must be a real number, not {kind}")
    number = float(value)
    if largest < abs(number) < np.inf:
        raise OverflowError(f"is {number}, which float32 cannot hold")
    return number


def number_converter(dtype: np.dtype[Any]) -> Converter:
    if dtype.kind == "f":
        most = float(np.finfo(dtype).max)
        return lambda value: (
            value if type(value) is float and -most <= value <= most else _real(value, most)
        )
    low, high = (
        (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    )
    return lambda value: (
        value if type(value) is int and low <= value <= high else _integer(value, dtype, low, high)
    )


def _as_array(value: Any) -> Array:
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError("is a masked array, whose mask would be ignored")
    if isinstance(value, bytes):
        return np.frombuffer(value + b"\0", np.uint8)[:-1]
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"is not an array: {error}") from None


def _cast(array: Array, dtype: np.dtype[Any], literal: bool) -> Array:
    """Python's own floats round to float32, as literals do in C."""
    kind = array.dtype.kind
    if array.dtype == dtype or not array.size:
        return array.astype(dtype, copy=False)
    if kind in "iu" and dtype.kind in "biufc":
        with np.errstate(invalid="ignore"):
            converted = array.astype(dtype)
            same = np.array_equal(converted.real.astype(array.dtype), array)
        if not same or (dtype.kind in "iu" and ((converted < 0) != (array < 0)).any()):
            raise OverflowError(f"has integers that {dtype} cannot hold")
        return converted
    if literal and kind == "f" and dtype == np.float32:
        _real(np.abs(array[np.isfinite(array)]).max(initial=0), float(np.finfo(dtype).max))
    elif not (
        kind in "bfc" and np.can_cast(array.dtype, dtype, "same_kind" if literal else "safe")
    ):
        raise TypeError(f"must be an array of {dtype}, not of {array.dtype}")
    return array.astype(dtype)


def _fill(record: Array, own: Type, value: Any, owners: list[object]) -> None:
    """Sets a struct of no dimensions from a mapping, a tuple or a NumPy record.

    A struct that only wraps one member, as std::array does, also takes that member's value.
    """
    names = [name for name, _ in own.members if name]
    if isinstance(value, np.void | _ndarray) and value.dtype.names and not value.shape:
        value = {name: value[name] for name in value.dtype.names}
    elif isinstance(value, tuple | list) and len(value) == len(names):
        value = dict(zip(names, value, strict=True))
    elif len(own.members) == 1 and not isinstance(value, Mapping):
        return _fill_member(record, *own.members[0], value, owners)
    elif isinstance(value, _ndarray) and value.shape[:1] == (len(names),):
        value = dict(zip(names, value, strict=True))
    if not isinstance(value, Mapping) or set(value) != set(names):
        raise TypeError(f"must be a mapping or a tuple of {own}'s members: {', '.join(names)}")
    for name, member in own.members:
        try:
            _fill_member(record, name, member, value.get(name), owners)
        except (TypeError, ValueError, OverflowError) as error:
            raise type(error)(f"has a member '{name}' that {error}") from None


def _fill_member(record: Array, name: str, own: Type, value: Any, owners: list[object]) -> None:
    if own.dtype is None:
        raise TypeError(f"is a {own}, which cannot be set by name")
    if own.kind == "record":
        _fill(record[name], own, value, owners)
    elif own.kind == "pointer":
        held = pointer_converter(own, not own.target.const)(value)
        if isinstance(held, Borrowed):
            raise ValueError("must be contiguous")
        owners.append(held)
        record[name] = address_of(held)
    elif own.kind == "array":
        array = _elements(own.element, value, owners)
        if array.shape != own.dtype.shape:
            raise ValueError(f"must have the shape {own.dtype.shape}, not {array.shape}")
        record[name] = array
    else:
        record[name] = (
            complex(value) if own.dtype.kind == "c" else number_converter(own.dtype)(value)
        )


def _holds_numbers_of(array: Array, own: Type) -> bool:
    """A struct of k equal floats also takes an array whose last axis has k."""
    if own.real is None or own.dtype is None or array.dtype != own.real:
        return False
    return array.shape[-1:] == (own.dtype.itemsize // own.real.itemsize,)


def _records(own: Type, value: Any, owners: list[object]) -> Array:
    assert own.dtype is not None
    if isinstance(value, _ndarray | np.void):
        array = np.asarray(value)
        if array.dtype == own.dtype or _holds_numbers_of(array, own):
            return array
        if not array.dtype.names:
            raise TypeError(
                f"must be an array of {own}, not of {array.dtype} and shape {array.shape}"
            )
        shape, items = array.shape, list(array.reshape(-1))
    elif isinstance(value, list) and not (value and isinstance(value[0], numbers.Number)):
        shape, items = (len(value),), value
    else:
        shape, items = (), [value]
    records = np.zeros(len(items), own.dtype)
    for at, item in enumerate(items):
        _fill(records[at : at + 1].reshape(()), own, item, owners)
    return records.reshape(shape)


def _elements(own: Type, value: Any, owners: list[object]) -> Array:
    if own.kind == "record":
        return _records(own, value, owners)
    if own.kind == "pointer" and getattr(value, "dtype", None) != ADDRESS:
        if not isinstance(value, list | tuple) and np.ndim(value) < 2:
            raise TypeError("must be a list of arrays, or an array of rows")
        rows = [pointer_converter(own, not own.target.const)(row) for row in value]
        if any(isinstance(row, Borrowed) for row in rows):
            raise ValueError("must have contiguous rows")
        owners += rows
        return np.array([address_of(row) for row in rows], ADDRESS)
    array = _as_array(value.encode() if isinstance(value, str) and own.dtype == np.int8 else value)
    if own.dtype is None:
        if array.dtype.hasobject or isinstance(value, list | tuple | str):
            raise TypeError(
                f"must be a NumPy array or an adlir.Pointer, not {type(value).__name__}"
            )
        return array
    if isinstance(value, str | bytes | bytearray) and own.dtype.itemsize == 1 == array.itemsize:
        return array.view(own.dtype)
    return _cast(array, own.dtype, isinstance(value, list | tuple | float | complex))


def _foreign_pointer(value: Any) -> Pointer | None:
    if isinstance(value, Pointer):
        return value
    if isinstance(value, ctypes._Pointer | ctypes.c_void_p | ctypes._CFuncPtr):  # type: ignore[attr-defined]
        return Pointer(ctypes.cast(value, ctypes.c_void_p).value or 0, value)
    pointer = getattr(value, "pointer", None)
    return pointer if isinstance(pointer, Pointer) else None


def _check_writable(value: Any, array: Array) -> Array:
    """Gives the caller's own memory."""
    if isinstance(value, list | tuple | str | bytes | Mapping | numbers.Number):
        raise TypeError(f"is written to, so it must be a NumPy array, not {type(value).__name__}")
    original = _as_array(value)
    if original.dtype != array.dtype and not (isinstance(value, bytearray) and array.itemsize == 1):
        raise TypeError(
            f"is written to, so it must be an array of {array.dtype}, not of {original.dtype}"
        )
    if not original.flags.writeable:
        raise ValueError("is written to, but the array is read-only")
    return original


def _convert_pointer(own: Type, written: bool, value: Any) -> Array | Pointer:
    foreign = _foreign_pointer(value)
    if foreign is not None:
        return foreign
    if own.target.kind == "function":
        raise TypeError(f"must be a compiled function, not {type(value).__name__}")
    if value is None or (isinstance(value, numbers.Number) and not own.reference):
        hint = "; adlir.NULL is the null pointer" if value is None else ""
        raise TypeError(f"must be an array, not {type(value).__name__}{hint}")
    owners: list[object] = []
    array = _elements(own.element, value, owners)
    row = own.target.dtype.shape if own.target.dtype is not None else ()
    if row and array.shape[-len(row) :] != row:
        raise ValueError(f"must have a shape that ends in {row}, not {array.shape}")
    if own.reference and not array.size:
        raise ValueError("is a reference, but the array is empty")
    original = _check_writable(value, array) if written and not owners else array
    if not (array.flags.c_contiguous and array.flags.aligned):
        array = array.copy(order="C")
        if written:
            return Borrowed(array, original)
    return Pointer(address_of(array), (array, owners)) if owners else array


def pointer_converter(own: Type, written: bool) -> Converter:
    """Gives a contiguous array or a Pointer."""
    dtype = None if own.reference or own.target.kind == "array" else own.target.dtype

    def convert(value: Any) -> Array | Pointer:
        if type(value) is _ndarray and dtype is not None and value.dtype == dtype:
            flags = value.flags
            if flags.carray or (not written and flags.c_contiguous and flags.aligned):
                return value
        return _convert_pointer(own, written, value)

    return convert


def record_converter(own: Type) -> Converter:
    """For what is passed by value, and does not fit a word."""
    assert own.dtype is not None
    dtype = own.dtype

    def convert(value: Any) -> Array | Pointer:
        record, owners = np.zeros((), dtype), list[object]()
        if own.kind == "number":
            if not isinstance(value, numbers.Complex):
                raise TypeError(f"must be a number, not {type(value).__name__}")
            record[()] = value
        elif getattr(value, "dtype", None) == dtype and not value.shape:
            record[()] = value
        else:
            _fill(record, own, value, owners)
        return Pointer(address_of(record), (record, owners)) if owners else record

    return convert


def fits_word(own: Type) -> bool:
    return own.kind == "number" and own.dtype is not None and own.dtype.kind != "c"


def converter(own: Type, written: bool) -> Converter:
    if own.kind == "pointer":
        return pointer_converter(own, written)
    return (
        number_converter(own.dtype)
        if own.dtype is not None and fits_word(own)
        else record_converter(own)
    )


def check_overlap(
    parameters: Sequence[Parameter], given: Sequence[Any], pairs: Sequence[tuple[int, int]]
) -> None:
    """A copy of either would change what the function computes."""
    for first, second in pairs:
        one, other = given[first], given[second]
        if (
            isinstance(one, _ndarray)
            and isinstance(other, _ndarray)
            and np.shares_memory(one, other)
        ):
            raise ValueError(
                f"'{parameters[first].name}' is written to and overlaps "
                f"'{parameters[second].name}', but this call works on a copy; pass separate arrays"
            )
