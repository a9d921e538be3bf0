"""Each node is a C function of the same form, so that any can be differentiated again:

    void node(pointers to the arguments..., lengths of the arrays..., pointers to the results...)

It writes all of its results and nothing else. The innermost, `Call`, makes the user's function fit
that form, by giving it copies of the arrays that it writes.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias

from .._arguments import fits_word
from ..signatures import Parameter, Type
from .unit import ENTRY, Callee, Unit, copy_array, unit_of, units_in

RETURN = -1

# The places of results in what Python gives back.
Tree: TypeAlias = "int | tuple[Tree, ...]"

_RESERVED = re.compile(r"restrict|typeof|asm|NULL|size_t|_[A-Z_].*|(ad|adlir|enzyme|AD|Ad)[_A-Z].*")


def map_tree(function: Callable[[int], Any], tree: Tree) -> Any:
    return (
        function(tree) if isinstance(tree, int) else tuple(map_tree(function, one) for one in tree)
    )


@dataclass(frozen=True)
class Result:
    """An array whose shape joins those of `factors`: arguments by number, or values of a type."""

    element: Type
    factors: tuple[int | Type, ...]


@dataclass
class Node:
    parameters: tuple[Parameter, ...] = field(init=False)
    results: list[Result] = field(init=False)
    tree: Tree = field(init=False)

    def body(self, unit: Unit) -> list[str]:
        raise NotImplementedError

    def key(self) -> object:
        """Tells apart the nodes of one function."""
        raise NotImplementedError

    def vectors(self) -> list[tuple[int, Result]]:
        """The parameters that it adds to the function's, each with what it must be shaped like."""
        return []

    def scalars(self) -> list[Result]:
        """The results of inner nodes that must turn out to be one number."""
        return []

    @property
    def arrays(self) -> list[int]:
        return [at for at, one in enumerate(self.parameters) if one.type.kind == "pointer"]

    def name(self, at: int) -> str:
        name = self.parameters[at].name
        unique = name not in [one.name for one in self.parameters[:at]]
        usable = (
            unique
            and re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
            and not _RESERVED.fullmatch(name)
        )
        return name if usable else f"ad_argument{at}"

    def count(self, factor: int | Type) -> str:
        if isinstance(factor, Type):
            return str(units_in(factor))
        return (
            f"ad_count{factor}"
            if factor in self.arrays
            else self.count(self.parameters[factor].type)
        )

    def size(self, result: Result) -> str:
        return " * ".join(map(self.count, result.factors))

    def inputs(self, unit: Unit) -> list[str]:
        """The C parameters, but for the results."""
        arguments = [
            f"{unit.spell(one.type)} *{self.name(at)}" for at, one in enumerate(self.parameters)
        ]
        return arguments + [f"long ad_count{at}" for at in self.arrays]

    def arguments(self, active: dict[int, str] | None = None) -> list[str]:
        """To pass `inputs` on. With `active`, those of a request: the others are constant."""
        plain = [*map(self.name, range(len(self.parameters))), *map(self.count, self.arrays)]
        return (
            plain
            if active is None
            else [active.get(at, f"enzyme_const, {one}") for at, one in enumerate(plain)]
        )

    def emit(self, unit: Unit) -> str:
        results = [
            f"{unit.spell(one.element)} *restrict ad_result{at}"
            for at, one in enumerate(self.results)
        ]
        return unit.define("void", self.inputs(unit) + results, self.body(unit))

    def unpack(self, unit: Unit, more: Sequence[str]) -> list[str]:
        """Declares `inputs`, and then the pointers `more`, from the words of a frame."""
        lines = []
        for at, one in enumerate([*self.inputs(unit), *more]):
            held = at < len(self.parameters) and fits_word(self.parameters[at].type)
            lines.append(
                f"{one} = ({'long' if '*' not in one else 'void *'}){'&' * held}ad_frame[{at}];"
            )
        return lines

    def client(self, unit: Unit) -> str:
        results = [f"ad_result{at}" for at in range(len(self.results))]
        call = f"{self.emit(unit)}({', '.join(self.arguments() + results)});"
        unit.define_entry(ENTRY, [*self.unpack(unit, [f"void *{one}" for one in results]), call])
        return unit.text()


def _quoted(symbol: str) -> str:
    return re.sub(r'["\\]', r"\\\g<0>", symbol)


def _declare_adapter(unit: Unit) -> str:
    pointers = ", ".join(["void *"] * (len(unit.callee.signature.parameters) + 1))
    symbol = _quoted(unit.callee.symbol)
    unit.lines.append(f'void ad_adapter({pointers}) __asm__("{symbol}.adapter");')
    return "ad_adapter"


def name_callbacks(unit: Unit, symbols: Iterable[str]) -> None:
    """A call through a pointer may reach only the functions whose address some code takes."""
    for at, symbol in enumerate(symbols):
        unit.lines.append(f'void ad_callback{at}(void) __asm__("{_quoted(symbol)}");')
        unit.lines.append(f"void *ad_callback_address{at} = (void *)ad_callback{at};")


def launcher(callee: Callee) -> str:
    unit = Unit(callee)
    words = [
        f"{'&' * fits_word(one.type)}ad_frame[{at}]"
        for at, one in enumerate(callee.signature.parameters)
    ]
    unit.define_entry(ENTRY, [f"{_declare_adapter(unit)}({', '.join(words)}, 0);"])
    return unit.text()


@dataclass
class Call(Node):
    """`outputs` are arguments by number, or RETURN."""

    callee: Callee
    outputs: int | tuple[int, ...]

    def __post_init__(self) -> None:
        self.parameters, result = self.callee.signature.parameters, self.callee.signature.result
        self.chosen = (self.outputs,) if isinstance(self.outputs, int) else self.outputs
        self.results = [
            Result(unit_of(result), (result,))
            if at == RETURN
            else Result(unit_of(self.parameters[at].type), (at,))
            for at in self.chosen
        ]
        self.tree = 0 if isinstance(self.outputs, int) else tuple(range(len(self.chosen)))

    def key(self) -> object:
        return self.outputs

    def body(self, unit: Unit) -> list[str]:
        places = {at: f"ad_result{number}" for number, at in enumerate(self.chosen)}
        lines, passed, copies = [], [], []
        for at, one in enumerate(self.parameters):
            name, copy = self.name(at), places.get(at, f"ad_copy{at}")
            if at not in places and one.written and one.type.element.is_plain:
                lines += unit.allocate(one.type, copy, self.count(at))
                copies.append(copy)
            if at in places or copy in copies:
                lines.append(copy_array(copy, name, self.count(at)))
            passed.append(
                copy if at in places else f"{name} ? {copy} : 0" if copy in copies else name
            )
        result = self.callee.signature.result
        if RETURN not in places and result.dtype is not None:
            spelt = unit.spell(result) if result.is_plain else "char"
            count = units_in(result) if result.is_plain else result.dtype.itemsize
            lines.append(f"_Alignas(16) {spelt} ad_unused[{count}];")
            places[RETURN] = "ad_unused"
        call = f"{_declare_adapter(unit)}({', '.join([*passed, places.get(RETURN, '0')])});"
        return [*lines, call, *unit.free(copies)]


@dataclass
class Derived(Node):
    inner: Node
    argnums: int | tuple[int, ...]

    def __post_init__(self) -> None:
        self.parameters = self.inner.parameters
        self.active = (self.argnums,) if isinstance(self.argnums, int) else self.argnums

    def key(self) -> object:
        own = (getattr(self, one.name) for one in fields(self) if one.init and one.name != "inner")
        return type(self), self.inner.key(), *own

    def scalars(self) -> list[Result]:
        return self.inner.scalars()

    def vectors(self) -> list[tuple[int, Result]]:
        return self.inner.vectors()

    def per_input(self, first: int) -> Tree:
        return (
            first
            if isinstance(self.argnums, int)
            else tuple(range(first, first + len(self.active)))
        )

    def like_inputs(self) -> list[Result]:
        return [Result(unit_of(self.parameters[at].type), (at,)) for at in self.active]

    def duplicated(self, shadows: Iterable[str]) -> list[str]:
        pairs = zip(self.active, shadows, strict=True)
        return self.inner.arguments(
            {at: f"enzyme_dup, {self.name(at)}, {shadow}" for at, shadow in pairs}
        )
