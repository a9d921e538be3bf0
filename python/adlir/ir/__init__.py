"""Reads, prints, walks and changes MLIR, and shows what the compiler makes of a program."""

from ._attributes import Attribute
from .loading import host_ir, load, parse, ptx
from .module import Module, Pass, pipeline
from .operations import Block, Builder, Location, Operation, Region, Use, Value
from .rules import register_rule

__all__ = [
    "Attribute",
    "Block",
    "Builder",
    "Location",
    "Module",
    "Operation",
    "Pass",
    "Region",
    "Use",
    "Value",
    "host_ir",
    "load",
    "parse",
    "pipeline",
    "ptx",
    "register_rule",
]
