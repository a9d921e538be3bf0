"""Writes the C code that asks for a derivative."""

from .matrices import Jacobian, Sparse
from .nodes import RETURN, Call, Derived, Node, Result, Tree, launcher, map_tree
from .products import Gradient, Pullback, Tangent
from .unit import ENTRY, SECOND_ENTRY, Callee, Unit, unit_of

__all__ = [
    "ENTRY",
    "RETURN",
    "SECOND_ENTRY",
    "Call",
    "Callee",
    "Derived",
    "Gradient",
    "Jacobian",
    "Node",
    "Pullback",
    "Result",
    "Sparse",
    "Tangent",
    "Tree",
    "Unit",
    "launcher",
    "map_tree",
    "unit_of",
]
