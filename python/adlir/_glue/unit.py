"""One generated C file: its prelude, how it spells types, and its statements on arrays."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..signatures import Signature, Type, number_type

ENTRY, SECOND_ENTRY = "adlir_python_entry", "adlir_python_second_entry"

_PRELUDE = """#include <adlir.h>
extern int enzyme_const, enzyme_dup, enzyme_dupv, enzyme_width, enzyme_nofree, enzyme_primal_return;
double __enzyme_autodiff_value(void *, ...);
void __enzyme_autodiff_python(void *, ...);
void __enzyme_fwddiff_python(void *, ...);
void *__enzyme_augmentfwd_python(void *, ...);
void __enzyme_reverse_python(void *, ...);
"""
_NUMBERS = {
    "b1": "_Bool",
    "f4": "float",
    "f8": "double",
    "c8": "_Complex float",
    "c16": "_Complex double",
}


@dataclass(frozen=True)
class Callee:
    symbol: str
    signature: Signature
    launches: bool
    threaded: bool


def unit_of(own: Type) -> Type:
    """What C counts in: a struct of equal floats is so many floats."""
    return own.element if own.element.real is None else number_type(own.element.real)


def units_in(own: Type) -> int:
    whole, unit = own.dtype, unit_of(own).dtype
    return whole.itemsize // unit.itemsize if whole is not None and unit is not None else 1


class Unit:
    """One C file. With `narrow`, its sweeps have one lane."""

    def __init__(self, callee: Callee, narrow: bool = False) -> None:
        self.callee, self.narrow = callee, narrow or callee.launches
        self.lines = [_PRELUDE]
        self._structs: dict[np.dtype[Any], str] = {}

    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def _declare(self, dtype: np.dtype[Any], name: str) -> str:
        extents = "".join(f"[{extent}]" for extent in dtype.shape)
        return f"{self._spell(dtype.base)} {name}{extents};"

    def _spell(self, dtype: np.dtype[Any]) -> str:
        if not dtype.fields:
            return _NUMBERS.get(
                f"{dtype.kind}{dtype.itemsize}", f"__INT{8 * dtype.itemsize}_TYPE__"
            )
        if dtype not in self._structs:
            members, end = [], 0
            for member, offset, *_ in sorted(dtype.fields.values(), key=lambda one: one[1]):
                members += [f"char gap{end}[{offset - end}];"] if offset > end else []
                members.append(self._declare(member, f"at{offset}"))
                end = offset + member.itemsize
            members += [f"char gap[{dtype.itemsize - end}];"] if dtype.itemsize > end else []
            self._structs[dtype] = f"struct ad_record{len(self._structs)}"
            self.lines.append(
                f"{self._structs[dtype]} {{ {' '.join(members)} }} __attribute__((packed));"
            )
        return self._structs[dtype]

    def spell(self, own: Type) -> str:
        """The C type that a pointer to this argument or result has."""
        unit = unit_of(own)
        return self._spell(unit.dtype) if unit.is_plain and unit.dtype is not None else "void"

    def define(self, returned: str, parameters: Iterable[str], body: Iterable[str]) -> str:
        """Messages show a symbol up to its first dot, so they name the user's function."""
        name = f"ad_node{len(self.lines)}"
        head = f"static {returned} {name}({', '.join(parameters) or 'void'})"
        shown = re.sub(r'[."\\]', "_", self.callee.signature.name)
        self.lines += [
            f'{head} __asm__("{shown}.{name}");',
            head + " {",
            *(f"  {one}" for one in body),
            "}",
        ]
        return name

    def define_entry(self, name: str, body: Iterable[str]) -> None:
        self.lines += [f"void {name}(void **ad_frame) {{", *(f"  {one}" for one in body), "}"]

    def allocate(self, own: Type, name: str, count: str) -> list[str]:
        """Zeroed. Kernels can use only what is from ad_alloc."""
        size = f"({count}) * sizeof *{name}"
        call = f"ad_alloc({size})" if self.callee.launches else f"__builtin_calloc({size} + 1, 1)"
        return [
            f"{self.spell(own)} *{name} = {call};",
            f'if (!{name}) __adlir_fail("error: out of memory in a derivative");',
        ]

    def free(self, names: Iterable[str]) -> list[str]:
        return [
            f"{'ad_free' if self.callee.launches else '__builtin_free'}({one});" for one in names
        ]


def copy_array(target: str, source: str, count: str) -> str:
    return f"for (long ad_i = 0; ad_i < {count}; ad_i++) {target}[ad_i] = {source}[ad_i];"


def clear_array(name: str, count: str) -> str:
    return f"__builtin_memset({name}, 0, ({count}) * sizeof *{name});"
