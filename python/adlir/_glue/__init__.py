"""Writes the C code that asks for a derivative."""

from .matrices import Jacobian, Sparse
from .nodes import RETURN, Call, Derived, Node, Result, Tree, launcher, map_tree, name_callbacks
from .products import Cotangent, Gradient, Product, Pullback, Tangent
from .unit import ENTRY, SECOND_ENTRY, Callee, Unit, unit_of, units_in

__all__ = [
    "ENTRY",
    "RETURN",
    "SECOND_ENTRY",
    "Call",
    "Callee",
    "Cotangent",
    "Derived",
    "Gradient",
    "Jacobian",
    "Node",
    "Product",
    "Pullback",
    "Result",
    "Sparse",
    "Tangent",
    "Tree",
    "Unit",
    "launcher",
    "map_tree",
    "name_callbacks",
    "unit_of",
    "units_in",
]
