"""The derivatives that take one sweep: gradients, and a Jacobian's products with a vector."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .nodes import Derived, Result, map_tree
from .unit import ENTRY, SECOND_ENTRY, Unit, clear_array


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
            clear_array(name, self.count(at)) for at, name in zip(self.active, shadows, strict=True)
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
            clear_array(f"ad_result{at + count}", self.size(one))
            for at, one in enumerate(self.inner.results)
        ]
        return [
            *cleared,
            f"__enzyme_fwddiff_python({', '.join([self.inner.emit(unit), *arguments])});",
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
