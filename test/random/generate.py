#!/usr/bin/env python3
"""Prints the random program of a seed.

A program defines `real f(const real *x, real *y, int n)` in the common subset of C and C++. Each
draws from its own random subset of the statements: a few features then meet often, and one common
failure does not hide the rest. About two in five are models, made mostly of the loops in shapes.py.
A brief program has a few statements, most of them of one or two of the kinds in kinds.py.
"""

import argparse
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import blocks
import expressions as e
import kinds
import nests
import shapes
import statements as st
import storage
from scope import Array, Helper, Program, Scope
from tree import Node, lines, render

MAX_LINES = 120  # A longer program costs more than several short ones, and is harder to read.
MAX_BRIEF_LINES = 45
CXX_RUN, CXX_PERIOD = 20, 23  # One run of 20 seeds in 23 is C++, from seed 61 on.
ALWAYS = [st.assign] * 4 + [st.accumulate] + [blocks.for_loop] * 2
SOMETIMES = [
    *blocks.COMPOUND,
    st.assign_integer,
    st.jump,
    st.early_return,
    st.move_pointer,
    st.move_memory,
    st.stencil,
    st.call_indirectly,
    st.assign_record,
    shapes.shape,
]
LOCALS = [storage.stack_array, storage.variable_array, storage.heap_array]
LINKAGES = ["static", "static", "static __attribute__((noinline))", "__attribute__((noinline))"]
PRELUDE = [
    "typedef real (*kernel)(real *, const real *, real, small, int);",
    "static const real table[N] = {0.9, -0.4, 0.65, 1.1, 0.25};",
    "static real hidden[N];",
    "real visible[N];",
    "static real square(real v) { return v * v; }",
    "static real squash(real v) { return v / (1 + v * v); }",
    "OUTLINE real *zeros(int count) { return (real *)calloc(count, sizeof(real)); }",
    "OUTLINE void release(real *p) { free(p); }",
    "OUTLINE real *either(int c, const real *a, const real *b) { return (real *)(c ? a : b); }",
]
GLOBALS = r"f|kernel|change|part|table|hidden|visible|square|squash|zeros|release|either|small"
GLOBALS += "".join(f"|{name}" for name in kinds.DEFINITIONS)
ENDINGS = [
    "return sum + t;",
    "return sum + t;",
    "return log(1 + square(sum)) + t;",
    "{ y[0] = sum; return t; }",
    "{ y[1] += sum * t; return 0; }",
]


@dataclass(frozen=True)
class Style:
    brief: bool = False
    nests: bool = False  # Every program is a model, made of the loops in nests.py.
    without: frozenset[str] = frozenset()  # Of kinds.KINDS.

    def is_cxx(self, seed: int) -> bool:
        chosen = (seed - 1) // CXX_RUN % CXX_PERIOD == 3
        return chosen and "containers" not in self.without and not self.nests


def function_scope(program: Program, function: Helper, shared: list[Array], leave: str) -> Scope:
    reals = ("t", *program.variables)
    return Scope(program, function, leave, reals=reals, ints=("k",), arrays=tuple(shared))


def define(s: Scope, head: str, children: list[Node], tail: str = "") -> Node:
    s.program.helpers.append(s.function)
    return Node(f"{s.rng.choice(LINKAGES)} {head}", children, f"{tail}{s.leave}\n}}")


def kernel(program: Program, shared: list[Array]) -> Node:
    """A helper that writes `out`, which may alias `in`. It may recurse `level` deep."""
    name = f"kernel{next(program.serials)}"
    s = function_scope(program, Helper(name, "kernel"), shared, "return squash(sum + t);")
    s = s.adding(arrays=(Array("in", 0, writable=False), Array("out", 0))).nested()
    children = blocks.body(s, 1, 3)
    if s.chance(0.3):
        arguments = f"{s.array(writable=True).name}, {s.array().name}, {e.leaf(s)}, level - 1, n"
        recursion = Node(f"if (level > 0) t = {name}({arguments});")
        children += [st.assign(s), recursion, *blocks.body(s, 0, 1)]
        s.function.cost *= 3
    head = f"real {name}(real *out, const real *in, real t, small level, int n) {{"
    return define(s, f"{head}\nreal sum = 0;\nint k = level;", children)


def transformer(program: Program, shared: list[Array]) -> Node:
    """A helper that takes and returns a struct by value."""
    kind = program.rng.choice(list(storage.RECORDS))
    name = f"change{next(program.serials)}"
    s = function_scope(program, Helper(name, kind), shared, "return s;")
    s = storage.with_record(s.nested(), kind, "s")
    head = f"struct {kind} {name}(struct {kind} s, real t, int n) {{\n"
    if not any(a.writable for a in s.arrays):
        head += "real own[N] = {t, s.w};\n"
        s = s.adding(arrays=(Array("own", s.depth),))
    children = [*blocks.body(s, 1, 2), Node("s.w = sin(s.w + sum + t);")]
    return define(s, head + "real sum = 0;\nint k = 1;", children)


def declare_locals(s: Scope) -> tuple[list[Node], Scope, str]:
    declarations = [storage.scalar, s.rng.choice(LOCALS)]
    declarations = [one for one in declarations if not s.program.brief or s.chance(0.4)]
    if st.move_pointer in s.program.statements:
        declarations.append(storage.pointers)
    if st.assign_record in s.program.statements:
        declarations.append(storage.records)
    nodes, tails = [], ""
    for declare in declarations:
        head, s, tail = declare(s)
        nodes.append(Node(head))
        tails += tail
    return nodes, s, tails


def wide_scope(program: Program, function: Helper, shared: list[Array], leave: str) -> Scope:
    x, y = Array("x", 0, writable=False, wide=True), Array("y", 0, wide=True)
    return function_scope(program, function, shared, leave).adding(arrays=(y, x, x))


def loops(s: Scope, most: int) -> tuple[list[Node], str]:
    """A model's statements, and the text that ends them."""
    head, s, tail = shapes.wide_array(s) if s.chance(0.5) else ("", s, "")
    nodes = [
        (nests.nest if s.program.nests else shapes.shape)(s) for _ in range(s.rng.randint(1, most))
    ]
    for helper in s.program.helpers:
        call = f"sum += {helper.name}(x, y, {e.leaf(s)}, n)"
        forms = [f"{call};", f"{call} * t;", f"for (int j = 0; j < n - 3; j++) {call};"]
        if helper.kind == "part" and s.chance(0.9):
            nodes.append(Node(s.rng.choice(forms)))
    if s.chance(0.3):
        nodes.append(blocks.statement(s))
    if s.function.kind == "entry" and s.chance(0.02):
        nodes.append(shapes.long_sum(s))
    s.rng.shuffle(nodes)
    return [Node(head), *nodes], tail


def part(program: Program, shared: list[Array]) -> Node:
    """A helper of a model."""
    name = f"part{next(program.serials)}"
    s = wide_scope(program, Helper(name, "part"), shared, "return sum;")
    head = f"real {name}(const real *x, real *y, real t, int n) {{\nreal sum = 0;\nint k = 1;"
    return define(s, head, *loops(s, 2))


def fill_global(inputs: Scope, name: str) -> str:
    """`aim` may be y, and so x, which a memcpy must not overlap."""
    return storage.fill(inputs, name).replace("memcpy", "memmove" if name == "aim" else "memcpy")


def entry(
    program: Program, shared: list[Array], model: bool, required: list[list[kinds.Maker]]
) -> Node:
    """Defines f, which first sets the globals so that no call depends on an earlier one."""
    s = wide_scope(program, Helper("f", "entry"), shared, program.rng.choice(ENDINGS))
    head = "static real f(const real *x, real *y, int n) {\nreal sum = 0, t = x[0];\nint k = 2;"
    inputs = replace(s, arrays=tuple(a for a in s.arrays if not a.writable), reals=("t",))
    written = tuple(array for array in shared if array.writable)
    for name in program.variables:
        head += f"\n{name} = {e.element(inputs, inputs.array())};"
    for array in written:
        if array.name == "aim":
            head += f"\naim = {e.condition(inputs)} ? y : hidden;"
        if array.name == "pool":
            head += "\nif (!pool) pool = (real *)malloc(N * sizeof(real));"
        head += "\n" + fill_global(inputs, array.name)
    if model:
        children, tail = loops(s, 1 if program.brief else 3)
    else:
        declarations, inner, tail = declare_locals(s)
        body = blocks.body(inner, 2, 4) if program.brief else blocks.body(inner, 4, 6)
        body += [s.rng.choice(makers)(inner) for makers in required]
        s.rng.shuffle(body)
        children = declarations + body + blocks.observe(s, inner)
    children += blocks.observe(replace(s, arrays=(), reals=("t",)), replace(s, arrays=written))
    return Node(head, children, f"{tail}{s.leave}\n}}")


def helper_makers(program: Program) -> list[Callable[[Program, list[Array]], Node]]:
    makers = [kernel] * program.rng.choice([0, 0, 0, 1] if program.brief else [0, 1, 2, 2])
    if makers:
        program.statements += [st.call] * 2
    if st.assign_record in program.statements:
        program.statements.append(st.assign_record)
        makers += [transformer] * (1 if program.brief else 2)
    return makers


def choose_kinds(rng: random.Random, style: Style, cxx: bool) -> list[str]:
    names = [n for n in [*kinds.STATEMENTS, "globals"] if n not in {*style.without, "containers"}]
    count = rng.choice([0, 1, 1, 1, 2] if style.brief else [0, 0, 1, 2]) * (not style.nests)
    return rng.sample(names, min(max(count - cxx, 0), len(names))) + ["containers"] * cxx


def add_globals(program: Program, shared: list[Array]) -> None:
    """A pointer to an argument, heap memory that outlives the request, a struct, a thread's own."""
    chosen = program.rng.sample(["aim", "pool", "stored", "per_thread"], 2)
    shared += [Array(name, 0) for name in ("aim", "pool") if name in chosen]
    program.variables += ("stored.w", "stored.u") * ("stored" in chosen)
    program.variables += ("per_thread",) * ("per_thread" in chosen)


def draw(rng: random.Random, style: Style, names: list[str]) -> Node:
    chosen = [maker for maker in SOMETIMES if rng.random() < (0.2 if style.brief else 0.4)]
    statements = ALWAYS + [m for m in chosen for _ in range(rng.choice([1, 1, 3]))]
    required = [kinds.STATEMENTS[name] for name in names if name != "globals"]
    statements += [rng.choice(makers) for makers in required]
    program = Program(rng, statements, style.brief, nests=style.nests)
    shared = [Array("table", 0, writable=False)]
    shared += [Array(name, 0) for name in ("hidden", "visible") if rng.random() < 0.3]
    if "globals" in names:
        add_globals(program, shared)
    model = style.nests or (not required and rng.random() < (0.4 if style.brief else 0.6))
    makers = [part] * rng.choice([0, 0, 1]) if model else helper_makers(program)
    functions = [make(program, shared) for make in makers]
    functions.append(entry(program, shared, model, required))
    used = set(re.findall(r"\w+", "\n".join(lines(Node("", functions)))))
    extra = [text for name, text in kinds.DEFINITIONS.items() if name in used]
    return Node("", [Node(line) for line in PRELUDE + extra] + functions)


def generate(seed: int, style: Style, attempt: int = 0) -> Node:
    """The kinds stay the same while a program is drawn again, so long ones keep their share."""
    names = choose_kinds(random.Random(seed), style, style.is_cxx(seed))
    rng = random.Random(f"{seed}/{attempt}")
    limit = MAX_BRIEF_LINES + 8 * max(len(names) - 1, 0) if style.brief else MAX_LINES
    while len(lines(program := draw(rng, style, names))) > limit:
        continue
    return program


def is_cxx(texts: list[str]) -> bool:
    return any("std::" in text for text in texts)


def join(texts: list[str]) -> str:
    """One header with all the programs. Each has its own names, and its own type of kernel, so
    that its indirect calls cannot reach another's functions."""
    pieces = [f"#include <{header}>" for header in kinds.HEADERS if is_cxx(texts)]
    pieces += [*storage.RECORDS.values(), *kinds.TYPES]
    pieces.append("#define OUTLINE static __attribute__((noinline))")
    for slot, text in enumerate(texts):
        small = f"typedef {f'_BitInt({32 - slot % 24})' if slot else 'int'} small;\n"
        pieces.append(re.sub(rf"\b({GLOBALS})\d*\b", rf"\g<0>_{slot}", small + text))
    calls = " ".join(f"apply(f_{slot})" for slot in range(len(texts)))
    return "\n".join([*pieces, f"#define EACH_PROGRAM(apply) {calls}\n"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--brief", action="store_true")
    parser.add_argument("--nests", action="store_true")
    options = parser.parse_args()
    print(join([render(generate(options.seed, Style(options.brief, options.nests)))]), end="")
