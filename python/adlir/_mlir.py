"""Compiles MLIR, whose functions get the entries of lib/arrays/entries.c, and describes those."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ._tools import OPT, Workshop
from .signatures import Parameter, Signature, Type, pointer_to

_DTYPES = {"i1": "?", "index": "i8", "complex<f32>": "c8", "complex<f64>": "c16"}
_HEAD = re.compile(r"func\.func\s+@([\w$.]+)\s*\((.*?)\)\s*(?:->|attributes|\{)", re.DOTALL)


def add_entries(shop: Workshop, path: Path, bitcode: Path) -> Path:
    """Writes the module with its entries, beside where its bitcode is to go."""
    options = ["--allow-unregistered-dialect", "--mlir-print-op-on-diagnostic=false"]
    output = bitcode.with_suffix(".mlir")
    shop.run(OPT, "-ad-add-entries", "--mlir-print-debuginfo", *options, path, "-o", output)
    return output


def read_entries(source: bytes, bitcode: Path) -> dict[str, dict[str, Any]]:
    """The names of each function's parameters, and what its entry says of them."""
    heads = _HEAD.findall(source.decode(errors="replace"))
    written = bitcode.with_suffix(".mlir").read_text(errors="replace")
    facts: dict[str, dict[str, Any]] = {
        name: {"names": re.findall(r"%([\w$.-]+)\s*:", parameters)} for name, parameters in heads
    }
    for text in re.findall(r'\bshapes = "([^"]*)"', written):
        name, *parts = text.split(";")
        facts.setdefault(name, {})["parts"] = [one.split() for one in parts]
    return facts


def _element(spelling: str) -> Type:
    sized = re.fullmatch(r"([fi])(8|16|32|64)", spelling)
    code = f"{sized[1]}{int(sized[2]) // 8}" if sized else _DTYPES.get(spelling)
    return Type(spelling, "number", np.dtype(code)) if code else Type(spelling, "opaque")


def _array(parameter: Parameter, role: str, element: str, shape: list[str]) -> Parameter:
    """A result is "given" if the caller has to pass it, to tell its extents."""
    gives = role in ("result", "given")
    return replace(
        parameter,
        name=parameter.name.replace("arg", "result") if gives else parameter.name,
        type=pointer_to(_element(element)),
        written=gives or (role == "memref" and parameter.written),
        shape=tuple(shape),
        hidden=role == "result",
    )


def with_entry(signature: Signature, facts: dict[str, Any]) -> Signature:
    """`facts` are one function's from `read_entries`."""
    parameters = list(signature.parameters)
    for at, name in enumerate(facts.get("names", [])[: len(parameters)]):
        parameters[at] = replace(parameters[at], name=name if name.isidentifier() else f"arg{at}")
    for at, role, *array in facts.get("parts", []):
        own = parameters[int(at)]
        parameters[int(at)] = (
            replace(own, hidden=True) if role == "count" else _array(own, role, array[0], array[1:])
        )
    return replace(signature, parameters=tuple(parameters))
