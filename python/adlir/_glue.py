"""Writes the C code that asks for a derivative.

Each node below is a C function of the same form, so that any can be differentiated again:

    void node(pointers to the arguments..., lengths of the arrays..., pointers to the results...)

It writes all of its results and nothing else. The innermost, `Call`, makes the user's function fit
that form, by giving it copies of the arrays that it writes.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeAlias

import numpy as np

from ._arguments import fits_word
from .signatures import Parameter, Signature, Type, number_type

ENTRY, SECOND_ENTRY = "adlir_python_entry", "adlir_python_second_entry"
RETURN = -1
FORWARD_LANES, REVERSE_LANES = 8, 4

# The places of results in what Python gives back.
Tree: TypeAlias = "int | tuple[Tree, ...]"

_PRELUDE = """#include <adlir.h>
extern int enzyme_const, enzyme_dup, enzyme_dupv, enzyme_width, enzyme_nofree, enzyme_primal_return;
double __enzyme_autodiff_value(void *, ...);
void __enzyme_autodiff_python(void *, ...);
void __enzyme_fwddiff_python(void *, ...);
void *__enzyme_augmentfwd_python(void *, ...);
void __enzyme_reverse_python(void *, ...);
"""
_RESERVED = re.compile(r"restrict|typeof|asm|NULL|size_t|_[A-Z_].*|(ad|adlir|enzyme|AD|Ad)[_A-Z].*")
_NUMBERS = {
    "b1": "_Bool",
    "f4": "float",
    "f8": "double",
    "c8": "_Complex float",
    "c16": "_Complex double",
}


def map_tree(function: Callable[[int], Any], tree: Tree) -> Any:
    return (
        function(tree) if isinstance(tree, int) else tuple(map_tree(function, one) for one in tree)
    )


@dataclass(frozen=True)
class Callee:
    symbol: str
    signature: Signature
    launches: bool


@dataclass(frozen=True)
class Result:
    """An array whose shape joins those of `factors`: arguments by number, or values of a type."""

    element: Type
    factors: tuple[int | Type, ...]


def unit_of(own: Type) -> Type:
    """What C counts in: a struct of equal floats is so many floats."""
    return own.element if own.element.real is None else number_type(own.element.real)


def _units_in(own: Type) -> int:
    whole, unit = own.dtype, unit_of(own).dtype
    return whole.itemsize // unit.itemsize if whole is not None and unit is not None else 1


class Unit:
    """One C file. With `narrow`, its sweeps have one lane."""

    def __init__(self, callee: Callee, narrow: bool = False) -> None:
        self.callee, self.narrow = callee, narrow or callee.launches
        self.lines = [_PRELUDE]
        self._structs: dict[np.dtype[Any], str] = {}

    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def _declare(self, dtype: np.dtype[Any], name: str) -> str:
        extents = "".join(f"[{extent}]" for extent in dtype.shape)
        return f"{self._spell(dtype.base)} {name}{extents};"

    def _spell(self, dtype: np.dtype[Any]) -> str:
        if not dtype.fields:
            return _NUMBERS.get(
                f"{dtype.kind}{dtype.itemsize}", f"__INT{8 * dtype.itemsize}_TYPE__"
            )
        if dtype not in self._structs:
            members, end = [], 0
            for member, offset, *_ in sorted(dtype.fields.values(), key=lambda one: one[1]):
                members += [f"char gap{end}[{offset - end}];"] if offset > end else []
                members.append(self._declare(member, f"at{offset}"))
                end = offset + member.itemsize
            members += [f"char gap[{dtype.itemsize - end}];"] if dtype.itemsize > end else []
            self._structs[dtype] = f"struct ad_record{len(self._structs)}"
            self.lines.append(
                f"{self._structs[dtype]} {{ {' '.join(members)} }} __attribute__((packed));"
            )
        return self._structs[dtype]

    def spell(self, own: Type) -> str:
        """The C type that a pointer to this argument or result has."""
        unit = unit_of(own)
        return self._spell(unit.dtype) if unit.is_plain and unit.dtype is not None else "void"

    def define(self, returned: str, parameters: Iterable[str], body: Iterable[str]) -> str:
        """Messages show a symbol up to its first dot, so they name the user's function."""
        name = f"ad_node{len(self.lines)}"
        head = f"static {returned} {name}({', '.join(parameters) or 'void'})"
        shown = re.sub(r'[."\\]', "_", self.callee.signature.name)
        self.lines += [
            f'{head} __asm__("{shown}.{name}");',
            head + " {",
            *(f"  {one}" for one in body),
            "}",
        ]
        return name

    def define_entry(self, name: str, body: Iterable[str]) -> None:
        self.lines += [f"void {name}(void **ad_frame) {{", *(f"  {one}" for one in body), "}"]

    def allocate(self, own: Type, name: str, count: str) -> list[str]:
        """Zeroed. Kernels can use only what is from ad_alloc."""
        size = f"({count}) * sizeof *{name}"
        call = f"ad_alloc({size})" if self.callee.launches else f"__builtin_calloc({size} + 1, 1)"
        return [
            f"{self.spell(own)} *{name} = {call};",
            f'if (!{name}) __adlir_fail("error: out of memory in a derivative");',
        ]

    def free(self, names: Iterable[str]) -> list[str]:
        return [
            f"{'ad_free' if self.callee.launches else '__builtin_free'}({one});" for one in names
        ]


def _copy(target: str, source: str, count: str) -> str:
    return f"for (long ad_i = 0; ad_i < {count}; ad_i++) {target}[ad_i] = {source}[ad_i];"


def _clear(name: str, count: str) -> str:
    return f"__builtin_memset({name}, 0, ({count}) * sizeof *{name});"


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
            return str(_units_in(factor))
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


def _declare_adapter(unit: Unit) -> str:
    pointers = ", ".join(["void *"] * (len(unit.callee.signature.parameters) + 1))
    symbol = re.sub(r'["\\]', r"\\\g<0>", unit.callee.symbol)
    unit.lines.append(f'void ad_adapter({pointers}) __asm__("{symbol}.adapter");')
    return "ad_adapter"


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
                lines.append(_copy(copy, name, self.count(at)))
            passed.append(
                copy if at in places else f"{name} ? {copy} : 0" if copy in copies else name
            )
        result = self.callee.signature.result
        if RETURN not in places and result.dtype is not None:
            spelt = unit.spell(result) if result.is_plain else "char"
            count = _units_in(result) if result.is_plain else result.dtype.itemsize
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


@dataclass
class Gradient(Derived):
    with_value: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        value = self.inner.results[0].element
        self.results = [Result(value, (value,))] * self.with_value + self.like_inputs()
        self.tree = (0, self.per_input(1)) if self.with_value else self.per_input(0)

    def scalars(self) -> list[Result]:
        return [*self.inner.scalars(), self.inner.results[0]]

    def body(self, unit: Unit) -> list[str]:
        value = self.inner.results[0].element
        call = f"{self.inner.emit(unit)}({', '.join(self.arguments())}, ad_value);"
        if unit.callee.launches:
            lines = [*unit.allocate(value, "ad_value", "1"), call, "double ad_kept = *ad_value;"]
            lines += [*unit.free(["ad_value"]), "return ad_kept;"]
        else:
            lines = [f"{unit.spell(value)} ad_value[1];", call, "return *ad_value;"]
        objective = unit.define(unit.spell(value), self.inputs(unit), lines)
        shadows = [f"ad_result{at + self.with_value}" for at in range(len(self.active))]
        request = (
            "*ad_result0 = __enzyme_autodiff_value"
            if self.with_value
            else "__enzyme_autodiff_python"
        )
        arguments = [
            objective,
            *["enzyme_primal_return"] * self.with_value,
            *self.duplicated(shadows),
        ]
        cleared = [
            _clear(name, self.count(at)) for at, name in zip(self.active, shadows, strict=True)
        ]
        return [*cleared, f"{request}({', '.join(arguments)});"]


@dataclass
class Tangent(Derived):
    """Takes the tangents after the arguments, and gives those of the results after the results."""

    def __post_init__(self) -> None:
        super().__post_init__()
        inputs = [self.parameters[at] for at in self.active]
        self.parameters += tuple(
            replace(one, name=f"d_{one.name}", written=False) for one in inputs
        )
        self.results = self.inner.results * 2
        self.tree = (
            self.inner.tree,
            map_tree(lambda at: at + len(self.inner.results), self.inner.tree),
        )

    def body(self, unit: Unit) -> list[str]:
        count, first = len(self.inner.results), len(self.inner.parameters)
        arguments = self.duplicated(self.name(first + at) for at in range(len(self.active)))
        arguments += [f"enzyme_dup, ad_result{at}, ad_result{at + count}" for at in range(count)]
        cleared = [
            _clear(f"ad_result{at + count}", self.size(one))
            for at, one in enumerate(self.inner.results)
        ]
        return [
            *cleared,
            f"__enzyme_fwddiff_python({', '.join([self.inner.emit(unit), *arguments])});",
        ]


@dataclass(frozen=True)
class _Side:
    """An input or an output of a Jacobian, with its lanes of derivatives."""

    element: Type
    name: str
    count: str

    @property
    def lanes(self) -> str:
        return f"ad_lanes_{self.name}"

    @property
    def passed(self) -> str:
        return f"enzyme_dupv, ({self.count}) * sizeof *{self.name}, {self.name}, {self.lanes}"


@dataclass
class Jacobian(Derived):
    """A block for each output and input. Each sweep gives some columns, or in `reverse` rows."""

    reverse: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        self.results = []
        for output in self.inner.results:
            for one in self.like_inputs():
                element = number_type(np.result_type(output.element.dtype, one.element.dtype))
                self.results.append(Result(element, output.factors + one.factors))
        self.tree = map_tree(lambda at: self.per_input(at * len(self.active)), self.inner.tree)

    def _for_each_seed(
        self, seeded: Sequence[_Side], lanes: int, action: Callable[[int], Iterable[str]]
    ) -> list[str]:
        """The seeded sides lie end to end. `ad_k` is the place of a lane's 1 within its side."""
        lines = [
            f"for (long ad_lane = 0; ad_lane < {lanes}; ad_lane++) {{",
            "long ad_k = ad_first + ad_lane;",
        ]
        for at, side in enumerate(seeded):
            lines += [
                f"if (ad_k >= 0 && ad_k < {side.count}) {{",
                *action(at),
                "}",
                f"ad_k -= {side.count};",
            ]
        return [*lines, "}"]

    def body(self, unit: Unit) -> list[str]:
        inputs = [
            _Side(self.parameters[at].type, self.name(at), self.count(at)) for at in self.active
        ]
        outputs = [
            _Side(one.element, f"ad_output{at}", self.size(one))
            for at, one in enumerate(self.inner.results)
        ]
        seeded, found = (outputs, inputs) if self.reverse else (inputs, outputs)
        total = " + ".join(side.count for side in seeded)
        lanes = 1 if unit.narrow else REVERSE_LANES if self.reverse else FORWARD_LANES
        if all(side.count.isdigit() for side in seeded):
            lanes = min(lanes, sum(int(side.count) for side in seeded))

        def seed(at: int, value: int = 1) -> list[str]:
            return [f"{seeded[at].lanes}[ad_lane * {seeded[at].count} + ad_k] = {value};"]

        def collect(at: int) -> Iterable[str]:
            yield from seed(at, 0)
            for other, side in enumerate(found):
                output, given = (at, other) if self.reverse else (other, at)
                row, column = ("ad_k", "ad_i") if self.reverse else ("ad_i", "ad_k")
                block = f"ad_result{output * len(inputs) + given}"
                entry = f"{block}[{row} * {inputs[given].count} + {column}]"
                yield f"for (long ad_i = 0; ad_i < {side.count}; ad_i++)"
                yield f"  {entry} = {side.lanes}[ad_lane * {side.count} + ad_i];"

        lines = [
            line for side in outputs for line in unit.allocate(side.element, side.name, side.count)
        ]
        for side in inputs + outputs:
            lines += unit.allocate(side.element, side.lanes, f"{lanes} * {side.count}")
        arguments = self.arguments(
            {at: side.passed for at, side in zip(self.active, inputs, strict=True)}
        )
        arguments = [
            self.inner.emit(unit),
            f"enzyme_width, {lanes}",
            *arguments,
            *(side.passed for side in outputs),
        ]
        return [
            *lines,
            f"for (long ad_first = 0; ad_first < {total}; ad_first += {lanes}) {{",
            *(_clear(side.lanes, f"{lanes} * {side.count}") for side in found),
            *self._for_each_seed(seeded, lanes, seed),
            f"__enzyme_{'autodiff' if self.reverse else 'fwddiff'}_python({', '.join(arguments)});",
            *self._for_each_seed(seeded, lanes, collect),
            "}",
            *unit.free(
                [*(side.name for side in outputs), *(side.lanes for side in inputs + outputs)]
            ),
        ]


@dataclass
class Pullback(Derived):
    """The halves of split mode, as two entries. Neither can be differentiated again.

    Its results are the outputs, their shadows and the shadows of the inputs. The frame's next word
    is the tape.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self.results = self.inner.results * 2 + self.like_inputs()
        self.tree = self.inner.tree

    def client(self, unit: Unit) -> str:
        count = len(self.inner.results)
        pointers = [
            f"{unit.spell(one.element)} *ad_result{at}" for at, one in enumerate(self.results)
        ]
        arguments = self.duplicated(f"ad_result{at}" for at in range(2 * count, len(self.results)))
        arguments += [f"enzyme_dup, ad_result{at}, ad_result{at + count}" for at in range(count)]
        function, passed = self.inner.emit(unit), ", ".join(arguments)
        unpacked = self.unpack(unit, pointers)
        tape = f"ad_frame[{len(unpacked)}]"
        unit.define_entry(
            ENTRY, [*unpacked, f"{tape} = __enzyme_augmentfwd_python({function}, {passed});"]
        )
        second = f"__enzyme_reverse_python({function}, enzyme_nofree, {passed}, {tape});"
        unit.define_entry(SECOND_ENTRY, [*unpacked, second])
        return unit.text()


@dataclass
class Sparse(Derived):
    """Fills in an AdSparse through adlir.h, which works on doubles. It has one input and output.

    The frame ends with that input and room for the output, as doubles, and the matrix.
    """

    hessian: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        self.results, self.tree = [], ()

    def scalars(self) -> list[Result]:
        return self.inner.scalars() + self.inner.results * self.hessian

    def client(self, unit: Unit) -> str:
        at, output = self.active[0], self.inner.results[0]
        n, m = self.count(at), self.size(output)
        arguments, lines = self.arguments(), ["double ad_value;"]
        target, place = (
            "&ad_value" if self.hessian else "ad_y",
            "(&ad_value)" if self.hessian else "ad_y",
        )
        arguments[at], copies, after = "(double *)ad_x", [], []
        if unit.spell(self.parameters[at].type) != "double":
            lines += [
                *unit.allocate(self.parameters[at].type, "ad_in", n),
                _copy("ad_in", "ad_x", n),
            ]
            arguments[at], copies = "ad_in", ["ad_in"]
        if unit.spell(output.element) != "double":
            lines += unit.allocate(output.element, "ad_out", m)
            target, copies, after = "ad_out", [*copies, "ad_out"], [_copy(place, "ad_out", m)]
        lines += [
            f"{self.inner.emit(unit)}({', '.join([*arguments, target])});",
            *after,
            *unit.free(copies),
        ]
        lines += ["return ad_value;"] * self.hessian
        vectors = ["const double *ad_x", *["double *ad_y"] * (not self.hessian)]
        flat = unit.define("double" if self.hessian else "void", vectors + self.inputs(unit), lines)
        marked = [f"ad_input(ad_x, {n})", *[f"ad_output(ad_y, {m})"] * (not self.hessian)]
        call = f"{flat}({', '.join(marked + self.arguments())})"
        request = f"ad_sparse_{'hessian' if self.hessian else 'jacobian'}({call}, ad_matrix);"
        unit.define_entry(
            ENTRY,
            [*self.unpack(unit, ["double *ad_x", "double *ad_y", "AdSparse *ad_matrix"]), request],
        )
        return unit.text()
