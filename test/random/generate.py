#!/usr/bin/env python3
"""Prints the random program of a seed.

A program defines `real f(const real *x, real *y, int n)` in the common subset of C and C++. Each
draws from its own random subset of the statements: a few features then meet often, and one common
failure does not hide the rest. Two in five are models, made mostly of the loops in shapes.py.
"""

import argparse
import random
import re
from collections.abc import Callable
from dataclasses import replace

import blocks
import expressions as e
import shapes
import statements as st
import storage
from scope import Array, Helper, Program, Scope
from tree import Node, lines, render

MAX_LINES = 120  # A longer program costs more than several short ones, and is harder to read.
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
ENDINGS = [
    "return sum + t;",
    "return sum + t;",
    "return log(1 + square(sum)) + t;",
    "{ y[0] = sum; return t; }",
    "{ y[1] += sum * t; return 0; }",
]


def function_scope(program: Program, function: Helper, shared: list[Array], leave: str) -> Scope:
    return Scope(program, function, leave, reals=("t",), ints=("k",), arrays=tuple(shared))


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
    nodes = [shapes.shape(s) for _ in range(s.rng.randint(1, most))]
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


def entry(program: Program, shared: list[Array], model: bool) -> Node:
    """Defines f, which first sets the globals so that no call depends on an earlier one."""
    s = wide_scope(program, Helper("f", "entry"), shared, program.rng.choice(ENDINGS))
    head = "static real f(const real *x, real *y, int n) {\nreal sum = 0, t = x[0];\nint k = 2;"
    inputs = replace(s, arrays=tuple(a for a in s.arrays if not a.writable))
    written = tuple(array for array in shared if array.writable)
    for array in written:
        head += "\n" + storage.fill(inputs, array.name)
    if model:
        children, tail = loops(s, 3)
    else:
        declarations, inner, tail = declare_locals(s)
        children = declarations + blocks.body(inner, 4, 6) + blocks.observe(s, inner)
    children += blocks.observe(replace(s, arrays=()), replace(s, arrays=written))
    return Node(head, children, f"{tail}{s.leave}\n}}")


def helper_makers(program: Program) -> list[Callable[[Program, list[Array]], Node]]:
    makers = [kernel] * program.rng.choice([0, 1, 2, 2])
    if makers:
        program.statements += [st.call] * 2
    if st.assign_record in program.statements:
        program.statements.append(st.assign_record)
        makers += [transformer] * 2
    return makers


def draw(rng: random.Random) -> Node:
    chosen = [maker for maker in SOMETIMES if rng.random() < 0.4]
    program = Program(rng, ALWAYS + [m for m in chosen for _ in range(rng.choice([1, 1, 3]))])
    shared = [Array("table", 0, writable=False)]
    shared += [Array(name, 0) for name in ("hidden", "visible") if rng.random() < 0.3]
    model = rng.random() < 0.4
    makers = [part] * rng.choice([0, 0, 1]) if model else helper_makers(program)
    functions = [make(program, shared) for make in makers] + [entry(program, shared, model)]
    return Node("", [Node(line) for line in PRELUDE] + functions)


def generate(seed: int, attempt: int = 0) -> Node:
    rng = random.Random(f"{seed}/{attempt}")
    while len(lines(program := draw(rng))) > MAX_LINES:
        continue
    return program


def join(texts: list[str]) -> str:
    """One header with all the programs. Each has its own names, and its own type of kernel, so
    that its indirect calls cannot reach another's functions."""
    pieces = [*storage.RECORDS.values(), "#define OUTLINE static __attribute__((noinline))"]
    for slot, text in enumerate(texts):
        small = f"typedef {f'_BitInt({32 - slot})' if slot else 'int'} small;\n"
        pieces.append(re.sub(rf"\b({GLOBALS})\d*\b", rf"\g<0>_{slot}", small + text))
    calls = " ".join(f"apply(f_{slot})" for slot in range(len(texts)))
    return "\n".join([*pieces, f"#define EACH_PROGRAM(apply) {calls}\n"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    print(join([render(generate(parser.parse_args().seed))]), end="")
