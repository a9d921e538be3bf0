"""Derivative rules for the ops of dialects that Adlir does not know."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_void_p
from typing import Any, TypeAlias

from ._api import api
from .module import Module
from .operations import Block, Builder, Operation, Value

RuleBuilder: TypeAlias = Callable[..., "Value | Operation | Sequence[Value]"]
_Callback = ctypes.PYFUNCTYPE(c_bool, c_void_p, c_void_p, POINTER(c_void_p), c_void_p)


class _OpRule(ctypes.Structure):
    """AdOpRule."""

    _fields_ = (
        ("op", c_char_p),
        *((name, _Callback) for name in ("forward", "backward", "body")),
        ("data", c_void_p),
    )


def _count(op: Operation, role: str) -> int:
    """Of the values that a rule gives."""
    values = op.operands if role == "backward" else op.results
    return sum(role == "body" or api.ad_has_derivative(one._live()) for one in values)


def _callback(module: Module, role: str, build: RuleBuilder, errors: list[BaseException]) -> Any:
    document = module._document

    def run(op_address: int, block_address: int, results: Any, _data: int) -> bool:
        try:
            op, block = (
                document.handle(Operation, op_address),
                document.handle(Block, block_address),
            )
            given = build(Builder(at_end=block), op, *block.arguments)
            given = given.results if isinstance(given, Operation) else given
            values = [given] if isinstance(given, Value) else list(given)
            if len(values) != (count := _count(op, role)):
                problem = f"gives {len(values)} values, not {count}"
                raise ValueError(f"the {role} rule of {op.name} {problem}")
            for at, value in enumerate(values):
                results[at] = document.address(Value, value)
        except BaseException as error:  # It cannot pass through the library.
            errors.append(error)
        return not errors

    return _Callback(run)


def register_rule(
    module: Module,
    name: str,
    *,
    forward: RuleBuilder | None = None,
    backward: RuleBuilder | None = None,
    body: RuleBuilder | None = None,
) -> Module:
    """Gives each op of this name in the module its rules, and gives the module back.

    Each rule is called with a `Builder`, the op, and values that stand for its operands. `forward`
    also gets a tangent for each float operand, and gives those of the float results. `backward`
    gets and gives adjoints the other way; without it, `forward` is transposed. `body` gives the
    results themselves. This acts as a pass of `Module.run`.
    """

    def register(target: Module) -> None:
        errors: list[BaseException] = []
        builders = {"forward": forward, "backward": backward, "body": body}
        rule = _OpRule(name.encode())
        for role, build in builders.items():
            if build:
                setattr(rule, role, _callback(target, role, build, errors))
        document = target._document
        done = api.ad_editor_register_rule(document.editor, document.root, ctypes.addressof(rule))
        if errors:
            raise errors[0]
        document.check(done)

    return module.run(register)
