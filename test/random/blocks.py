"""Statements that hold other statements: loops, branches and blocks with declarations."""

from collections.abc import Callable
from dataclasses import replace

import expressions as e
import statements
import storage
from scope import N, Scope
from tree import Node

MAX_DEPTH = 4
MAX_TRIPS = N**3


def statement(s: Scope) -> Node:
    s.function.cost += s.trips
    makers, ending = s.program.statements, 0.45 if s.program.brief else 0.15
    if s.depth >= MAX_DEPTH or s.trips >= MAX_TRIPS or s.chance(ending * s.depth):
        makers = [maker for maker in makers if maker not in COMPOUND]
    return s.rng.choice(makers)(s)


def body(s: Scope, least: int = 1, most: int = 3) -> list[Node]:
    if s.program.brief:
        least, most = (least + 1) // 2, (most + 1) // 2
    return [statement(s) for _ in range(s.rng.randint(least, most))]


def observe(outer: Scope, inner: Scope) -> list[Node]:
    """Adds most of what `inner` declares to the result, so that little of it is dead."""
    texts = [f"sum += {e.constant(inner)} * {r};" for r in inner.reals[len(outer.reals) :]]
    for a in inner.arrays[len(outer.arrays) :]:
        texts.append(f"for (int j = 0; j < {a.rows} * n; j++) sum += {a.name}[j] / (j + 2);")
    return [Node(text) for text in texts if inner.chance(0.9)]


def loop_body(s: Scope, counter: str) -> list[Node]:
    inner = s.nested(N).adding(counters=(counter,), jumps=("break;", "continue;"))
    return [Node(statements.checkpoint(s, 0.12)), *body(inner)]


def limit(s: Scope) -> str:
    """A trip count in 0 .. n."""
    return s.rng.choice(["n", "n", "N", "n - N", e.index(s), f"{e.index(s)} + 1"])


def for_loop(s: Scope) -> Node:
    i = s.fresh("i")
    headers = [
        f"int {i} = 0; {i} < n; {i}++",
        f"int {i} = 0; {i} < {limit(s)}; {i}++",
        f"int {i} = {e.index(s)}; {i} < n; {i} += {s.rng.randint(1, 3)}",
        f"int {i} = {limit(s)} - 1; {i} >= 0; {i} -= {s.rng.randint(1, 2)}",
        f"int {i} = n - 1; {i} > {e.index(s)}; {i}--",
        f"long {i} = 0; {i} != n; {i}++",
        f"unsigned {i} = n; {i}-- > 0;",
        f"unsigned {i} = 0; {i} < (unsigned long)n; {i}++",
        f"unsigned long {i} = 0; {i} + 2 <= (unsigned long)n; {i} += 3",
        f"int {i} = 0; {i} + 1 < {limit(s)}; {i} += 2",
        f"int {i} = 0; {i} < n; {i} += {e.index(s)} + 1",
        f"int {i} = 1; {i} < n; {i} *= 2",
    ]
    header = s.rng.choice(headers)
    counter = i if header.startswith("int") else f"(int){i}"
    return Node(f"for ({header}) {{", loop_body(s, counter), "}")


def while_loop(s: Scope) -> Node:
    i = s.fresh("i")
    test = f"++{i} < n && {e.condition(s)}"
    if s.chance(0.5):
        return Node(f"{{\nint {i} = -1;\nwhile ({test}) {{", loop_body(s, i), "}\n}")
    return Node(f"{{\nint {i} = 0;\ndo {{", loop_body(s, i), f"}} while ({test});\n}}")


def walking_loop(s: Scope) -> Node:
    p, start = s.fresh("w"), s.array(writable=True).name
    header = f"real *{p} = {start}, *end = {p} + n; {p} != end; {p}++"
    if s.chance(0.4):
        header = f"real *first = {start}, *{p} = first + n - 1; {p} > first; {p}--"
    inner = s.nested(N).adding(reals=(f"{p}[0]",) * 3, jumps=("break;", "continue;"))
    return Node(f"for ({header}) {{", body(inner), "}")


def goto_loop(s: Scope) -> Node:
    """A loop of labels, which sometimes has a second entry."""
    i, top, middle = s.fresh("i"), s.fresh("top"), s.fresh("middle")
    inner = s.nested(N).adding(counters=(i,))
    entry = f"if ({e.condition(s)}) goto {middle};\n" if s.chance(0.4) else ""
    halves = [Node("{", body(inner, 1, 2), "}"), Node(f"{middle}: {{", body(inner, 1, 2), "}")]
    return Node(f"{{\nint {i} = 0;\n{entry}{top}:;", halves, f"if (++{i} < n) goto {top};\n}}")


def goto_block(s: Scope) -> Node:
    label = s.fresh("done")
    inner = s.nested().adding(jumps=(f"goto {label};",) * 2)
    return Node("{", [*body(inner, 1, 2), statements.jump(inner), *body(inner)], f"}}\n{label}:;")


def branch(s: Scope) -> Node:
    arms = [Node(f"if ({e.condition(s)}) {{", body(s.nested()), "}")]
    if s.chance(0.5):
        arms.append(Node("else {", body(s.nested()), "}"))
    return Node("", arms)


def switch(s: Scope) -> Node:
    labels = [f"case {value}" for value in s.rng.sample(range(4), 3)] + ["default"]
    inner = s.nested().adding(jumps=("break;",))
    cases = [
        Node(f"{label}: {{", body(inner, 1, 1), s.rng.choice(["}", "} break;"]))
        for label in labels[: s.rng.randint(2, 4)]
    ]
    return Node(f"switch ({e.integer(s)} % 4) {{", cases, "}")


def declaring(declare: Callable[[Scope], storage.Declaration]) -> Callable[[Scope], Node]:
    def block(s: Scope) -> Node:
        head, inner, tail = declare(s.nested())
        return Node("{\n" + head, body(inner, 2, 4) + observe(s, inner), tail + "}")

    return block


def reallocating(s: Scope) -> Node:
    """Aliases of the array are declared in inner blocks, so none is live at the realloc."""
    head, inner, tail = storage.heap_array(s.nested())
    a = inner.arrays[-1]
    size = f"({a.rows} * n + {e.integer(s)} * 8) * sizeof(real)"
    resize = Node(f"{a.name} = (real *)realloc({a.name}, {size});")
    steps = [*body(inner, 1, 2), resize, *body(inner, 1, 2)]
    if s.chance(0.4):
        again = replace(inner, trips=inner.trips * 3)
        steps = [Node("for (int round = 0; round < n - 2; round++) {", [resize, *body(again)], "}")]
    return Node("{\n" + head, steps + observe(s, inner), tail + "}")


COMPOUND = [
    for_loop,
    while_loop,
    walking_loop,
    goto_loop,
    goto_block,
    branch,
    switch,
    reallocating,
    declaring(storage.scalar),
    declaring(storage.stack_array),
    declaring(storage.variable_array),
    declaring(storage.heap_array),
    declaring(storage.pointers),
    declaring(storage.records),
]
