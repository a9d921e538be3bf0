"""Compiles C, C++, Fortran, LLVM IR and MLIR into this process, and differentiates it.

>>> module = adlir.compile("double square(double x) { return x * x; }")
>>> adlir.grad(module.square)(3.0)
6.0
"""

from . import _prefix, ir
from ._arguments import NULL, Pointer
from ._cache import cache_folder, clear_cache
from .buffers import buffer, device, to_buffer
from .checking import GradientCheck, GradientMismatch, check_grad
from .derivatives import (
    Derivative,
    Product,
    Pullback,
    grad,
    hessian,
    hvp,
    jacfwd,
    jacobian,
    jacrev,
    jvp,
    value_and_grad,
    vjp,
)
from .errors import (
    CompileError,
    CompileWarning,
    Diagnostic,
    Error,
    InstallationError,
    RunError,
    StaleHandleError,
)
from .module import Function, Kernel, Module, Overloads, compile, dtype, launch

__version__ = _prefix.version()
__all__ = [
    "NULL",
    "CompileError",
    "CompileWarning",
    "Derivative",
    "Diagnostic",
    "Error",
    "Function",
    "GradientCheck",
    "GradientMismatch",
    "InstallationError",
    "Kernel",
    "Module",
    "Overloads",
    "Pointer",
    "Product",
    "Pullback",
    "RunError",
    "StaleHandleError",
    "buffer",
    "cache_folder",
    "check_grad",
    "clear_cache",
    "compile",
    "device",
    "dtype",
    "grad",
    "hessian",
    "hvp",
    "ir",
    "jacfwd",
    "jacobian",
    "jacrev",
    "jvp",
    "launch",
    "to_buffer",
    "value_and_grad",
    "vjp",
]
