"""The types of parameters and results, as debug info and the code itself give them."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

Kind = Literal["void", "number", "pointer", "record", "array", "function", "opaque"]
ADDRESS = np.dtype(np.uintp)

_LOWERED = {
    "i1": ("bool", "?"),
    "i8": ("int8_t", "i1"),
    "i16": ("int16_t", "i2"),
    "i32": ("int32_t", "i4"),
    "i64": ("int64_t", "i8"),
    "float": ("float", "f4"),
    "double": ("double", "f8"),
}
_ENCODINGS = {"boolean": "b", "float": "f", "complex_float": "c", "signed": "i", "signed_char": "i"}
_SIZES = {"b": (1,), "f": (4, 8), "c": (8, 16), "i": (1, 2, 4, 8), "u": (1, 2, 4, 8)}
_DECLARATION, _VIRTUAL, _STATIC, _BIT_FIELD = 1 << 2, 1 << 5, 1 << 12, 1 << 19


@dataclass(frozen=True)
class Type:
    """A C type. `dtype` is NumPy's for it, if it has one; a pointer's is an unsigned integer."""

    spelling: str
    kind: Kind
    dtype: np.dtype[Any] | None = None
    const: bool = False
    reference: bool = False
    members: tuple[tuple[str, Type], ...] = field(default=(), repr=False)
    # A struct may point to itself, so this is looked up only when it is needed.
    _target: Callable[[], Type] | None = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        return self.spelling

    @property
    def target(self) -> Type:
        """What a pointer points to, or an array holds."""
        return self._target() if self._target else VOID

    @property
    def element(self) -> Type:
        """What lies in an array that is passed for it, or else the type itself."""
        found = self.target if self.kind == "pointer" else self
        while found.kind == "array":
            found = found.target
        return found

    @property
    def leaves(self) -> set[np.dtype[Any] | None]:
        """The dtypes of its numbers. None stands for a pointer, and for what is not understood."""
        if self.kind == "array":
            return self.target.leaves
        if self.kind == "record":
            return set().union(*(member.leaves for _, member in self.members))
        return {self.dtype if self.kind == "number" else None}

    @property
    def real(self) -> np.dtype[Any] | None:
        """float32 or float64, if it is made of nothing else."""
        leaf, *others = self.leaves or [None]
        return leaf if leaf is not None and leaf.kind == "f" and not others else None

    @property
    def is_plain(self) -> bool:
        """Whether a copy of its bytes shares nothing with it."""
        return all(leaf is not None for leaf in self.leaves)

    @property
    def has_derivative(self) -> bool:
        return self.is_plain and any(leaf is not None and leaf.kind == "f" for leaf in self.leaves)


VOID = Type("void", "void")


def pointer_to(target: Type) -> Type:
    return Type(f"{target} *", "pointer", ADDRESS, _target=lambda: target)


def number_type(dtype: np.dtype[Any]) -> Type:
    return next(Type(name, "number", dtype) for name, code in _LOWERED.values() if dtype == code)


@dataclass(frozen=True)
class Parameter:
    """`written` says that the function may write through it.

    `shape` is what an array is declared with: an expression for each extent, in which `argN` is
    parameter number N, or None. A `hidden` count or output is never passed by the caller.
    """

    name: str
    type: Type
    written: bool = False
    shape: tuple[str | None, ...] | None = None
    hidden: bool = False
    column_major: bool = False

    def __str__(self) -> str:
        spelling = self.type.spelling
        return f"{spelling}{'' if spelling.endswith(('*', '&')) else ' '}{self.name}"


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: tuple[Parameter, ...]
    result: Type

    def __str__(self) -> str:
        listed = ", ".join(str(one) for one in self.parameters if not one.hidden)
        return f"{Parameter(self.name, self.result)}({listed})"


def with_declarations(signature: Signature, declared: dict[str, Any]) -> Signature:
    """Adds what only the source tells of arrays, as `_declarations` gives it by their names."""
    places = {one.name: f"arg{at}" for at, one in enumerate(signature.parameters)}
    for one in signature.parameters:
        places |= {f"{one.name}.{axis}": size for axis, size in enumerate(one.shape or ()) if size}
        if one.shape and all(one.shape):
            places[f"{one.name}.size"] = f"({' * '.join(map(str, one.shape))})"

    def placed(extent: str | None) -> str | None:
        names = re.findall(r"{(.*?)}", extent or "")
        if extent is None or not all(name in places for name in names):
            return None
        return re.sub(r"{(.*?)}", lambda match: places[match[1]], extent)

    parameters = []
    for one in signature.parameters:
        facts = declared.get(one.name, {}) if one.type.kind == "pointer" else {}
        shape = tuple(map(placed, facts.get("shape", ())))
        if one.shape and len(shape) == len(one.shape):
            shape = tuple(old or new for old, new in zip(one.shape, shape, strict=True))
        written = one.written and not facts.get("input")
        scalar = () if facts.get("output") and one.type.reference else one.shape
        parameters.append(replace(one, shape=shape or scalar, written=written))
    return replace(signature, parameters=tuple(parameters))


def _lowered_type(text: str) -> Type:
    if text in _LOWERED:
        return Type(_LOWERED[text][0], "number", np.dtype(_LOWERED[text][1]))
    return (
        pointer_to(VOID)
        if text == "ptr"
        else VOID
        if text in ("void", "")
        else Type(text, "opaque")
    )


def _record(spelling: str, fields: list[tuple[str, Type, int]], size: int) -> Type:
    """What NumPy cannot hold stays in the padding, and makes the type not plain."""
    known = [one for one in fields if one[1].dtype is not None]
    layout = {
        "names": [name for name, _, _ in known],
        "formats": [member.dtype for _, member, _ in known],
        "offsets": [offset for _, _, offset in known],
        "itemsize": size,
    }
    members = tuple((name, member) for name, member, _ in fields)
    return Type(spelling, "record", np.dtype(layout), members=members)  # type: ignore[call-overload]


class TypeTable:
    """Reads the table of debug types in a bundle's description."""

    def __init__(self, nodes: list[dict[str, Any]]) -> None:
        self._nodes = nodes
        self.type = functools.cache(self._read)

    def _read(self, number: int) -> Type:
        if number < 0:
            return VOID
        node = self._nodes[number]
        tag = node["tag"].removeprefix("DW_TAG_").removesuffix("_type")
        if tag in ("pointer", "reference", "rvalue_reference"):
            return self._pointer(node, tag != "pointer")
        if tag in ("structure", "class", "union"):
            return self._record(node, tag == "union")
        if tag == "base":
            return self._number(node)
        if tag == "array":
            return self._array(self.type(node["base"]), node["parts"])
        if tag in ("const", "volatile", "restrict", "atomic", "typedef", "enumeration"):
            base = self.type(node["base"])
            if tag == "enumeration" and base is VOID:
                base = _lowered_type(f"i{node['bits']}")
            return replace(
                base, spelling=self._spelling(number), const=base.const or tag == "const"
            )
        return Type(self._spelling(number), "function" if tag == "subroutine" else "opaque")

    def _spelling(self, number: int) -> str:
        if number < 0:
            return "void"
        node = self._nodes[number]
        if (
            node["name"]
            or node["base"] < 0
            and not node["tag"].endswith(("pointer_type", "const_type"))
        ):
            return str(node["name"] or ("function" if "subroutine" in node["tag"] else "struct"))
        return self._decorate(node)

    def _decorate(self, node: dict[str, Any]) -> str:
        base, tag = self._spelling(node["base"]), node["tag"]
        if tag.endswith(("pointer_type", "reference_type")):
            return f"{base}{'' if base.endswith('*') else ' '}{'*' if 'pointer' in tag else '&'}"
        if tag.endswith("array_type"):
            return base + "".join(f"[{extent if extent > 0 else ''}]" for extent in node["parts"])
        return f"const {base}" if tag.endswith("const_type") and not base.endswith("*") else base

    def _pointer(self, node: dict[str, Any], reference: bool) -> Type:
        target = functools.partial(self.type, node["base"])
        return Type(self._decorate(node), "pointer", ADDRESS, reference=reference, _target=target)

    def _number(self, node: dict[str, Any]) -> Type:
        letter = _ENCODINGS.get(node["encoding"].removeprefix("DW_ATE_"), "u")
        size = node["bits"] // 8
        letter = "i" if letter == "b" and size > 1 else letter  # Fortran's logical.
        if size not in _SIZES[letter]:
            return Type(node["name"], "opaque")
        return Type(node["name"], "number", np.dtype(f"{letter}{size}"))

    def _array(self, element: Type, extents: list[int]) -> Type:
        known = element.dtype is not None and all(extent > 0 for extent in extents)
        dtype = np.dtype((element.dtype, tuple(extents))) if known else None
        return Type(f"{element}[]", "array", dtype, element.const, _target=lambda: element)

    def _fields(self, node: dict[str, Any], start: int) -> list[tuple[str, Type, int]]:
        """The members of a base class, and of a member with no name, count as its own."""
        fields: list[tuple[str, Type, int]] = []
        for member in (self._nodes[part] for part in node["parts"] if part >= 0):
            inherited = member["tag"] == "DW_TAG_inheritance"
            if not (inherited or member["tag"] == "DW_TAG_member") or member["flags"] & _STATIC:
                continue
            name, offset = member["name"].rpartition("::")[2], start + member["offset"] // 8
            held = self.type(member["base"])
            if member["flags"] & (_BIT_FIELD | _VIRTUAL):
                fields.append((name, Type(held.spelling, "opaque"), offset))
            elif not name and held.kind == "record" and held.dtype is not None:
                places: Any = held.dtype.fields or {}
                fields += [
                    (n, t, offset + (places[n][1] if n in places else 0)) for n, t in held.members
                ]
            else:
                fields.append((name, held, offset))
        return fields

    def _record(self, node: dict[str, Any], union: bool) -> Type:
        spelling, fields = node["name"] or "struct", self._fields(node, 0)
        names = [name for name, _, _ in fields if name]
        if node["flags"] & _DECLARATION or not node["bits"] or len(set(names)) < len(names):
            return Type(spelling, "opaque")
        if spelling.startswith("std::complex<") and len(fields) == 1:
            return replace(fields[0][1], spelling=spelling)
        overlap = [("", Type("union", "opaque"), 0)] if union else []
        return _record(spelling, fields + overlap, node["bits"] // 8)

    def _slot(self, slot: dict[str, Any]) -> Type:
        if "leaves" in slot:
            leaves = [(_lowered_type(one["lowered"]), one["offset"]) for one in slot["leaves"]]
            fields = [(f"f{at}", *leaf) for at, leaf in enumerate(leaves)]
            return _record(
                "struct", fields, (fields[-1][2] if fields else 0) // 8 * 8 + 8 if leaves else 8
            )
        declared = self.type(slot["type"])
        if slot["passing"] == "pointer" and slot["type"] < 0:
            return pointer_to(_lowered_type(slot.get("accessed", "")))
        if slot["passing"] == "pointer" and declared.kind != "pointer":  # As Fortran passes all.
            whole = declared.target if declared.kind == "array" else declared
            return replace(pointer_to(whole), reference=declared.kind == "number")
        if slot["type"] < 0 or (slot["passing"] == "number" and declared.kind != "number"):
            return _lowered_type(slot["lowered"])
        return declared

    def signature(self, function: dict[str, Any]) -> Signature:
        parameters = []
        for at, slot in enumerate(function["parameters"]):
            own = self._slot(slot)
            written = (
                bool(slot.get("written")) and not own.target.const and own.target.kind != "function"
            )
            shape = tuple(slot["shape"]) if "shape" in slot else None
            name, hidden = slot["name"] or f"arg{at}", bool(slot["hidden"])
            parameters.append(Parameter(name, own, written, shape, hidden, len(shape or ()) > 1))
        signature = Signature(function["name"], tuple(parameters), self._slot(function["result"]))
        return with_declarations(signature, function.get("declared", {}))

    def named(self, name: str) -> Type | None:
        numbers = (at for at, node in enumerate(self._nodes) if node["name"] == name)
        return next((self.type(at) for at in numbers if self.type(at).dtype is not None), None)
