"""Attributes as Python values."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._api import api, printed
from ._document import Document


@dataclass(frozen=True)
class Attribute:
    """Any attribute, in MLIR's syntax: `Attribute("3 : i32")`, `Attribute("@callee")`."""

    text: str
    # Some attributes, such as alias scopes, are distinct from any that is parsed from their text.
    _origin: tuple[Document, int] | None = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        return self.text


def to_python(document: Document, address: int) -> Any:
    if api.mlirAttributeIsABool(address):
        return api.mlirBoolAttrGetValue(address)
    if api.mlirAttributeIsAFloat(address):
        return api.mlirFloatAttrGetValueDouble(address)
    if api.mlirAttributeIsAString(address):
        return str(api.mlirStringAttrGetValue(address))
    if api.mlirAttributeIsAArray(address):
        count = api.mlirArrayAttrGetNumElements(address)
        return [
            to_python(document, api.mlirArrayAttrGetElement(address, at)) for at in range(count)
        ]
    text = printed(api.mlirAttributePrint, address)
    if api.mlirAttributeIsAInteger(address):
        return int(text.partition(":")[0])
    return Attribute(text, (document, address))


def _spell_float(value: float, own: str) -> str:
    """MLIR reads infinities and NaNs only as their bits."""
    code = {"f16": ">e", "f32": ">f"}.get(own, ">d")
    return f"{value:.17e}" if np.isfinite(value) else "0x" + struct.pack(code, value).hex()


def spell(value: Any, number_type: str | None = None) -> str:
    """A number has `number_type`, or else i64 or f64."""
    if isinstance(value, Attribute):
        return value.text
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating) or (
        isinstance(value, int) and (number_type or "i")[0] in "fb"
    ):
        return f"{_spell_float(float(value), number_type or 'f64')} : {number_type or 'f64'}"
    if isinstance(value, int | np.integer):
        return f"{value} : {number_type or 'i64'}"
    if isinstance(value, str):
        return (
            '"' + "".join(f"\\{byte:02X}" for byte in value.encode(errors="surrogateescape")) + '"'
        )
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(spell, value))}]"
    raise TypeError(
        f"an attribute is a number, a text, a list or an ir.Attribute, not {type(value).__name__}"
    )


def from_python(document: Document, value: Any, replaced: int | None = None) -> int:
    """A number keeps the type of the number that it replaces."""
    if isinstance(value, Attribute) and value._origin and value._origin[0] is document:
        return value._origin[1]
    number = replaced and (
        api.mlirAttributeIsAFloat(replaced) or api.mlirAttributeIsAInteger(replaced)
    )
    own = (
        printed(api.mlirAttributePrint, replaced).partition(" : ")[2]
        if replaced and number
        else None
    )
    return document.parse_attribute(spell(value, own or None))
