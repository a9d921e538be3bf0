"""What a statement may name at one point of a program."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

# As in trials.h. Programs see N as a constant and as the run-time value `n`.
N = 5
LONG = 14  # M is LONG * N.


@dataclass(frozen=True)
class Array:
    """An array or pointer with at least `rows * n` initialised elements."""

    name: str
    depth: int  # It lives at least as long as the block at this depth.
    writable: bool = True
    movable: bool = False  # A pointer that may be assigned.
    rows: int = 1
    wide: bool = False  # It has M + 2 elements.


@dataclass
class Helper:
    name: str
    kind: str
    cost: int = 0  # A rough count of the statements that one call runs.


@dataclass
class Program:
    rng: random.Random
    statements: list[Any]  # The makers of statements that this program draws from.
    brief: bool = False
    nests: bool = False
    variables: tuple[str, ...] = ()  # Global numbers.
    helpers: list[Helper] = field(default_factory=list)
    serials: Iterator[int] = field(default_factory=itertools.count)


@dataclass(frozen=True)
class Scope:
    program: Program
    function: Helper
    leave: str  # The function's return statement.
    reals: tuple[str, ...] = ()
    ints: tuple[str, ...] = ()  # Assignable, small and never negative.
    counters: tuple[str, ...] = ()  # Read-only, in 0 .. n - 1.
    arrays: tuple[Array, ...] = ()
    records: tuple[tuple[str, str, int], ...] = ()  # Type, name and depth of each struct.
    jumps: tuple[str, ...] = ()
    depth: int = 0
    trips: int = 1  # How often this point may run in one call.
    bias: float = 0.4  # How often an operand is one of `reals`.

    @property
    def rng(self) -> random.Random:
        return self.program.rng

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self.program.serials)}"

    def adding(self, **names: tuple[Any, ...]) -> "Scope":
        return replace(self, **{key: getattr(self, key) + new for key, new in names.items()})

    def nested(self, trips: int = 1) -> "Scope":
        return replace(self, depth=self.depth + 1, trips=self.trips * trips)

    def owning(self, tail: str) -> "Scope":
        """Inside a block that ends by freeing memory. Whatever leaves it early must free it too."""
        return replace(self, leave=f"{{ {tail.strip()} {self.leave} }}", jumps=()) if tail else self

    def array(self, writable: bool = False, outliving: int | None = None) -> Array:
        depth = self.depth if outliving is None else outliving
        fit = [a for a in self.arrays if a.depth <= depth and (a.writable or not writable)]
        return self.rng.choice(fit[-3:] if self.chance(0.5) else fit)
