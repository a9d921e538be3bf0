"""Compiled functions in PyTorch: `adlir.torch.function(module.f)`. It needs `adlir[torch]`."""

# mypy: disable-error-code="import-not-found, misc, no-any-return"
from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ._operations import Operation, Wrapper
from .derivatives import Choice
from .module import Function

__all__ = ["function"]

# An operator takes only tensors and numbers, so it finds its operation by a number.
_numbers: dict[Operation, int] = {}
_operations: list[Operation] = []


def _number(operation: Operation) -> int:
    if operation not in _numbers:
        _operations.append(operation)
        _numbers[operation] = _operations.index(operation)
    return _numbers[operation]


def _dtype(dtype: np.dtype[Any]) -> Any:
    return getattr(torch, dtype.name)


@torch.library.custom_op(
    "adlir::call",
    mutates_args=(),
    device_types="cpu",
    schema="(Tensor[] operands, int operation) -> Tensor[]",
)
def _call(operands: Sequence[Any], operation: int) -> list[Any]:
    arrays = [one.detach().contiguous().numpy() for one in operands]
    return [torch.from_numpy(one) for one in _operations[operation].run(arrays)]


@_call.register_fake
def _results(operands: Sequence[Any], operation: int) -> list[Any]:
    found = _operations[operation].results([tuple(map(int, one.shape)) for one in operands])
    return [operands[0].new_empty(shape, dtype=_dtype(dtype)) for shape, dtype in found]


def _keep(ctx: Any, inputs: tuple[Sequence[Any], int], output: Any) -> None:
    ctx.save_for_backward(*inputs[0])
    ctx.operation = _operations[inputs[1]]
    ctx.active = [at for at, one in enumerate(inputs[0]) if one.requires_grad]


def _backward(ctx: Any, cotangents: Sequence[Any]) -> tuple[list[Any], None]:
    operands = ctx.saved_tensors
    adjoints = _call([*operands, *cotangents], _number(ctx.operation.cotangent(ctx.active)))
    found = dict(zip(ctx.active, adjoints, strict=True))
    return [found.get(at) for at in range(len(operands))], None


_call.register_autograd(_backward, setup_context=_keep)


class _Wrapper(Wrapper):
    def _operand(self, value: Any, dtype: np.dtype[Any]) -> Any:
        tensor = value if isinstance(value, torch.Tensor) else torch.as_tensor(np.asarray(value))
        if not torch.can_cast(tensor.dtype, _dtype(dtype)):
            raise TypeError(f"{self.__name__}() takes {dtype}, not {tensor.dtype}")
        return tensor.to(_dtype(dtype))

    def _turned(self, array: Any) -> Any:
        return array.permute(*reversed(range(array.ndim)))

    def _apply(self, operation: Operation, operands: list[Any]) -> Sequence[Any]:
        return _call(operands, _number(operation))


def function(compiled: Function, *, outputs: Choice | None = None) -> Wrapper:
    """A function of tensors on the CPU, through a custom operator with gradients of any order.

    It takes the arguments of a plain call, changes none of them, and returns what `outputs` names.
    """
    return _Wrapper(compiled, outputs)
