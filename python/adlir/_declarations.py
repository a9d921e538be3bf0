"""Reads the declared shapes of array parameters, which debug types lose, from a listing.

An extent becomes an expression in Python's syntax, where `{n}` is a parameter and `{x.0}` the first
extent of one. It is None if it needs anything else.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

DECLARES_ARRAYS = re.compile(rb"[(,]\s*(?:[\w:<>]+[\s*]+)+\w+\s*\[\s*[^\]\s]|#\s*include\s*\"")
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "//"}
_BRACKETED_NAME = re.compile(r"^[^\[(]*\([*&][^()]*?(\w+)\).*")  # As in double (*f)(double).
_CONSTANT = re.compile(
    r"^\s*(?:(\w+) = (\d+),?|.*\bconst(?:expr)? [\w: ]+ (\w+) = (\d+)\w*;)$", re.M
)


@dataclass(frozen=True)
class Declaration:
    """`arrays` has a "shape" for each that has one, and Fortran's "input" and "output"."""

    name: str
    parameters: tuple[str, ...]
    arrays: dict[str, dict[str, Any]]


def _spell(node: ast.expr, constants: Mapping[str, str]) -> str:
    match node:
        case ast.Constant(value=int(number)):
            return str(number)
        case ast.Name(id=name):
            return constants.get(name, f"{{{name}}}")
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return f"(-{_spell(operand, constants)})"
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return f"({_spell(left, constants)} {_OPERATORS[type(op)]} {_spell(right, constants)})"
        case ast.Call(func=ast.Name(id="int" | "__builtin_int"), args=[value, *_]):
            return _spell(value, constants)
        case ast.Call(func=ast.Name(id="max" | "min" as name), args=[_, _, *_] as values):
            return f"{name}({', '.join(_spell(one, constants) for one in values)})"
        case ast.Call(func=ast.Name(id="size"), args=[ast.Name(id=name)], keywords=keywords):
            axes = [ast.literal_eval(one.value) - 1 for one in keywords if one.arg == "dim"]
            return f"{{{name}.{axes[0] if axes else 'size'}}}"
    raise ValueError("not an extent")


def _extent(text: str, constants: Mapping[str, str]) -> str | None:
    plain = re.sub(r"\b(\d+)(_\d+|[uUlL]+)\b", r"\1", text).strip()
    try:
        return _spell(ast.parse(plain, mode="eval").body, constants)
    except (SyntaxError, ValueError):
        return None


def _split(text: str, mark: str) -> list[str]:
    """At the marks that no bracket encloses."""
    pieces, depth = [""], 0
    for letter in text:
        depth += (letter in "([<") - (letter in ")]>")
        if letter == mark and not depth:
            pieces.append("")
        else:
            pieces[-1] += letter
    return pieces


def read_c(listing: str) -> Iterator[Declaration]:
    """From clang's -ast-print, which has a line for the head of each function."""
    values: dict[str, set[str]] = {}
    for one in _CONSTANT.finditer(listing):
        values.setdefault(one[1] or one[3], set()).add(one[2] or one[4])
    for name, listed in re.findall(r"^[^=(\n]*?(\w+)\((.*\[.*)\)[^()\n]*[{;]$", listing, re.M):
        named = [_BRACKETED_NAME.sub(r"\1", one.strip()) for one in _split(listed, ",")]
        found = [re.search(r"(\w*)((?:\[.*\])?)$", one) for one in named]
        parameters = tuple(one[1] if one else "" for one in found)
        constants = {k: min(v) for k, v in values.items() if len(v) == 1 and k not in parameters}
        arrays = {}
        for one in (one for one in found if one and one[1] and one[2]):
            bare = re.sub(r"\b(static|const|volatile|_*restrict_*)\b", "", one[2])
            arrays[one[1]] = {
                "shape": [_extent(size, constants) for size in bare[1:-1].split("][")]
            }
        if arrays:
            yield Declaration(name, parameters, arrays)


def _fortran_extent(bounds: str) -> str | None:
    lower, *upper = _split(bounds, ":")
    if not upper or upper[0] in ("", "*"):
        return None
    return _extent(upper[0] if lower == "1_8" else f"{upper[0]} - ({lower}) + 1", {})


def read_fortran(listing: str) -> Iterator[Declaration]:
    """From flang's -fdebug-dump-symbols, which has a line for each symbol of a scope."""
    for indent, name, body in re.findall(
        r"^( *)Subprogram scope: (\w+).*\n(?=((?:\1 .*\n)*))", listing, re.M
    ):
        arrays: dict[str, dict[str, Any]] = {}
        line = rf"^{indent}  (\w+)(.*): ObjectEntity (?:dummy|funcResult) (.*)"
        for dummy, attributes, details in re.findall(line, body, re.M):
            shape = re.search(r"shape: (\S+)", details)
            arrays[dummy] = {
                "shape": [_fortran_extent(one) for one in _split(shape[1], ",")] if shape else [],
                "input": "INTENT(IN)" in attributes,
                "output": "INTENT(OUT)" in attributes,
            }
        yield Declaration(name, (), arrays)


def attach(functions: list[dict[str, Any]], declarations: list[Declaration]) -> None:
    """Notes in a bundle's description what is declared of each function's parameters.

    Functions of one name in several scopes are told apart only by their parameters' names. Where
    those agree and their shapes do not, neither counts.
    """
    for facts in functions:
        name = re.sub(r"<.*", "", facts["name"]).rpartition("::")[2]
        own = tuple(one["name"] for one in facts["parameters"] if one["name"])
        found = [
            one.arrays
            for one in declarations
            if one.name == name
            and (one.parameters == own if one.parameters else set(own) <= set(one.arrays))
        ]
        if found and all(one == found[0] for one in found):
            facts["declared"] = found[0]
