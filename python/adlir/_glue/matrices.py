"""The derivatives that fill a matrix, dense or sparse, through the drivers of adlir/drivers.h."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..signatures import Type, number_type
from .nodes import Derived, Result, map_tree
from .unit import ENTRY, Unit, clear_array, copy_array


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


def _total(sides: Sequence[_Side]) -> str:
    return " + ".join(side.count for side in sides) or "0"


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

    def _width(self, unit: Unit, seeded: Sequence[_Side]) -> str:
        known = _total(seeded) if all(side.count.isdigit() for side in seeded) else "0"
        return "1" if unit.narrow else f"ADLIR_LANES({self.reverse:d}, {known})"

    def _scatter(self, inputs: Sequence[_Side], outputs: Sequence[_Side]) -> Iterator[str]:
        for row, y in enumerate(outputs):
            for column, x in enumerate(inputs):
                block = f"ad_result{row * len(inputs) + column}, {y.count}, {x.count}"
                if self.reverse:
                    yield f"ADLIR_SCATTER_ROWS({block}, {x.lanes}, {_total(outputs[:row])})"
                else:
                    yield f"ADLIR_SCATTER_COLUMNS({block}, {y.lanes}, {_total(inputs[:column])})"

    def body(self, unit: Unit) -> list[str]:
        inputs = [
            _Side(self.parameters[at].type, self.name(at), self.count(at)) for at in self.active
        ]
        outputs = [
            _Side(one.element, f"ad_output{at}", self.size(one))
            for at, one in enumerate(self.inner.results)
        ]
        seeded, found = (outputs, inputs) if self.reverse else (inputs, outputs)
        lanes = self._width(unit, seeded)

        def seed(value: int) -> Iterator[str]:
            for at, side in enumerate(seeded):
                yield f"ADLIR_SEED({side.lanes}, {_total(seeded[:at])}, {side.count}, {value})"

        lines = [
            line for side in outputs for line in unit.allocate(side.element, side.name, side.count)
        ]
        for side in inputs + outputs:
            lines += unit.allocate(side.element, side.lanes, f"{lanes} * {side.count}")
        compared = [(side, side.name) for side in outputs] + [(side, side.lanes) for side in found]
        for side, array in compared:
            lines += unit.allocate(side.element, f"ad_kept_{array}", side.count)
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
            "double adlir_gap = 0, adlir_size = 0;",
            f"ADLIR_EACH_BATCH({_total(seeded)}, {lanes}) {{",
            *(clear_array(side.lanes, f"{lanes} * {side.count}") for side in found),
            *seed(1),
            f"__enzyme_{'autodiff' if self.reverse else 'fwddiff'}_python({', '.join(arguments)});",
            *seed(0),
            *(
                f"ADLIR_COMPARE(ad_kept_{array}, {array}, {side.count}, {array == side.name:d})"
                for side, array in compared
            ),
            *self._scatter(inputs, outputs),
            "}",
            *unit.free(
                [*(side.name for side in outputs), *(side.lanes for side in inputs + outputs)]
            ),
            *unit.free(f"ad_kept_{array}" for _, array in compared),
            f"ADLIR_REQUIRE_REPEATS(ADLIR_NOT_REPEATABLE, {unit.callee.threaded:d})",
        ]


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
                copy_array("ad_in", "ad_x", n),
            ]
            arguments[at], copies = "ad_in", ["ad_in"]
        if unit.spell(output.element) != "double":
            lines += unit.allocate(output.element, "ad_out", m)
            target, copies, after = "ad_out", [*copies, "ad_out"], [copy_array(place, "ad_out", m)]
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
