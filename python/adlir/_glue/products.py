"""The derivatives that take one sweep: gradients, and a Jacobian's products with a vector."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..signatures import Parameter, pointer_to
from .nodes import Derived, Result, Tree, map_tree
from .unit import ENTRY, SECOND_ENTRY, Unit, clear_array, copy_array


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
class Product(Derived):
    """Takes its vectors after the arguments. With `with_value`, the inner results come first."""

    with_value: bool = True

    def _takes(self, likes: list[Result], names: list[str]) -> None:
        self._first, self._likes = len(self.parameters), likes
        self.parameters += tuple(map(self._vector, likes, names))

    def _vector(self, like: Result, name: str) -> Parameter:
        factor, *others = like.factors
        if others:
            return Parameter(name, pointer_to(like.element))
        if isinstance(factor, int):
            return replace(self.parameters[factor], name=name, written=False, shape=None)
        return Parameter(name, factor)

    def _gives(self, results: list[Result], tree: Tree) -> None:
        values = self.inner.results * self.with_value
        self.results, self.tree = values + results, map_tree(lambda at: at + len(values), tree)
        self.tree = (self.inner.tree, self.tree) if self.with_value else self.tree

    def vectors(self) -> list[tuple[int, Result]]:
        return [*self.inner.vectors(), *enumerate(self._likes, self._first)]

    def _request(self, unit: Unit, mode: str, inputs: list[str], outputs: list[str]) -> list[str]:
        """Given the shadows of the inner node's inputs and results."""
        place = "ad_result" if self.with_value else "ad_value"
        values = [f"{place}{at}" for at in range(len(outputs))]
        pairs = [f"enzyme_dup, {a}, {b}" for a, b in zip(values, outputs, strict=True)]
        arguments = [self.inner.emit(unit), *self.duplicated(inputs), *pairs]
        request = f"__enzyme_{mode}_python({', '.join(arguments)});"
        return [request] if self.with_value else self._with_arrays(unit, values, [request])

    def _with_arrays(self, unit: Unit, names: list[str], body: list[str]) -> list[str]:
        """Around the body, one like each inner result."""
        pairs = zip(names, self.inner.results, strict=True)
        made = [unit.allocate(one.element, name, self.size(one)) for name, one in pairs]
        return [*(line for lines in made for line in lines), *body, *unit.free(names)]

    def _cleared(self) -> tuple[list[str], list[str]]:
        """The names of its own results, and the lines that clear them."""
        own = list(enumerate(self.results))[len(self.inner.results) * self.with_value :]
        names = [f"ad_result{at}" for at, _ in own]
        return names, [clear_array(f"ad_result{at}", self.size(one)) for at, one in own]

    def _vector_names(self) -> list[str]:
        return [self.name(at) for at in range(self._first, len(self.parameters))]


@dataclass
class Tangent(Product):
    """From a tangent of each input to one of each result."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._takes(self.like_inputs(), [f"d_{self.parameters[at].name}" for at in self.active])
        self._gives(self.inner.results, self.inner.tree)

    def body(self, unit: Unit) -> list[str]:
        slopes, cleared = self._cleared()
        return [*cleared, *self._request(unit, "fwddiff", self._vector_names(), slopes)]


@dataclass
class Cotangent(Product):
    """From a cotangent of each result to one of each input."""

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [f"cotangent{at or ''}" for at in range(len(self.inner.results))]
        self._takes(self.inner.results, names)
        self._gives(self.like_inputs(), self.per_input(0))

    def body(self, unit: Unit) -> list[str]:
        adjoints, cleared = self._cleared()
        seeds = [f"ad_seed{at}" for at in range(len(self.inner.results))]
        given = zip(seeds, self._vector_names(), self.inner.results, strict=True)
        copies = [copy_array(seed, name, self.size(one)) for seed, name, one in given]
        request = self._request(unit, "autodiff", adjoints, seeds)
        return [*cleared, *self._with_arrays(unit, seeds, [*copies, *request])]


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
