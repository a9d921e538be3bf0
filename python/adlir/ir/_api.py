"""libadlir's editor and MLIR's C API. Each handle of theirs is one pointer, here an int.

The calls keep the GIL, which lets only one thread into the library at a time.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_ssize_t, c_void_p
from typing import Any

from .._prefix import load


class StringRef(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("length", c_size_t))

    def __str__(self) -> str:
        return ctypes.string_at(self.data, self.length).decode(errors="surrogateescape")


class NamedAttribute(ctypes.Structure):
    _fields_ = (("name", c_void_p), ("attribute", c_void_p))


class NewOperation(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("location", c_void_p),
        *(
            (f"{what}_count", c_ssize_t)
            for what in ("operand", "result", "attribute", "successor", "region")
        ),
        ("operands", POINTER(c_void_p)),
        ("results", POINTER(c_void_p)),
        ("attribute_names", POINTER(c_char_p)),
        ("attributes", POINTER(c_void_p)),
        ("successors", POINTER(c_void_p)),
    )


_Callback = ctypes.PYFUNCTYPE(None, StringRef, c_void_p)
_TYPES: dict[str, Any] = {
    "-": None,
    "h": c_void_p,
    "n": c_ssize_t,
    "i": c_int,
    "d": c_double,
    "b": c_bool,
    "z": c_char_p,
    "s": StringRef,
    "a": NamedAttribute,
    "c": _Callback,
}
# By the letters above: the result, and then the parameters.
_FUNCTIONS = {
    "h": "ad_editor_open",
    "-h": "ad_editor_close mlirModuleDestroy mlirOperationDestroy mlirOperationRemoveFromParent",
    "zh": "ad_editor_errors",
    "zhh": "ad_editor_position",
    "zhhbb": "ad_editor_print",
    "zih": "ad_pipeline_pass",
    "hhz": "ad_editor_parse_module ad_editor_parse_type ad_editor_parse_attribute",
    "hhh": "ad_editor_create",
    "bhh": "ad_editor_verify",
    "bhhh": "ad_editor_register_rule",
    "hh": """mlirModuleGetOperation mlirOperationGetName mlirOperationGetLocation
        mlirOperationGetBlock mlirOperationGetNextInBlock mlirOperationClone mlirRegionGetFirstBlock
        mlirBlockGetNextInRegion mlirBlockGetFirstOperation mlirBlockGetParentOperation
        mlirBlockGetParentRegion mlirValueGetType mlirValueGetFirstUse mlirOpOperandGetNextUse
        mlirOpOperandGetOwner mlirOpResultGetOwner mlirBlockArgumentGetOwner""",
    "nh": """mlirOperationGetNumOperands mlirOperationGetNumResults mlirOperationGetNumRegions
        mlirOperationGetNumSuccessors mlirOperationGetNumAttributes mlirBlockGetNumArguments
        mlirArrayAttrGetNumElements""",
    "hhn": """mlirOperationGetOperand mlirOperationGetResult mlirOperationGetRegion
        mlirOperationGetSuccessor mlirBlockGetArgument mlirArrayAttrGetElement""",
    "bh": """mlirValueIsAOpResult mlirAttributeIsABool mlirAttributeIsAInteger mlirAttributeIsAFloat
        mlirAttributeIsAString mlirAttributeIsAArray
        mlirBoolAttrGetValue ad_has_derivative""",
    "sh": "mlirIdentifierStr mlirStringAttrGetValue",
    "ih": "mlirOpOperandGetOperandNumber",
    "dh": "mlirFloatAttrGetValueDouble",
    "ahn": "mlirOperationGetAttribute",
    "-hsh": "mlirOperationSetAttributeByName",
    "bhs": "mlirOperationRemoveAttributeByName",
    "-hnh": "mlirOperationSetOperand",
    "-hh": "mlirRegionAppendOwnedBlock mlirValueSetType",
    "-hhh": "mlirBlockInsertOwnedOperationBefore",
    "hnhh": "mlirBlockCreate",
    "-hch": "mlirTypePrint mlirAttributePrint",
}


class _Library:
    """Has each function as an attribute."""

    @functools.cached_property
    def _native(self) -> ctypes.PyDLL:
        return ctypes.PyDLL("libadlir", handle=load("lib/libadlir.so")._handle)

    def __getattr__(self, name: str) -> Any:
        letters = next((key for key, names in _FUNCTIONS.items() if name in names.split()), None)
        if letters is None:
            raise AttributeError(name)
        function = vars(self)[name] = self._native[name]
        function.restype, *parameters = (_TYPES[letter] for letter in letters)
        function.argtypes = parameters
        return function


api = _Library()


def string_ref(text: str) -> StringRef:
    data = text.encode()
    reference = StringRef(ctypes.cast(c_char_p(data), c_void_p), len(data))
    reference.owner = data
    return reference


def printed(function: Callable[..., None], handle: int) -> str:
    pieces: list[bytes] = []
    function(
        handle,
        _Callback(lambda piece, _: pieces.append(ctypes.string_at(piece.data, piece.length))),
        None,
    )
    return b"".join(pieces).decode(errors="replace")


def handles(items: list[int]) -> ctypes.Array[c_void_p]:
    return (c_void_p * len(items))(*items)
