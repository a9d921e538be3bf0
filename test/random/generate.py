#!/usr/bin/env python3
"""Prints the random program of a seed.

A program defines `real f(const real *x, int n)` in the common subset of C and C++. Each one draws
from its own random subset of the statements: a few features then meet often, and one common failure
does not hide the rest.
"""

import argparse
import random
from dataclasses import replace

import blocks
import expressions as e
import statements as st
import storage
from scope import Array, Helper, N, Program, Scope
from tree import Node, render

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
]
LOCALS = [storage.stack_array, storage.variable_array, storage.heap_array]
LINKAGES = ["static", "static", "static __attribute__((noinline))", "__attribute__((noinline))"]
PRELUDE = [
    *storage.RECORDS.values(),
    "typedef real (*kernel)(real *, const real *, real, int, int);",
    "static const real table[N] = {0.9, -0.4, 0.65, 1.1, 0.25};",
    "static real hidden[N];",
    "real visible[N];",
    "static real square(real v) { return v * v; }",
    "static real squash(real v) { return v / (1 + v * v); }",
    "#define OUTLINE static __attribute__((noinline))",
    "OUTLINE real *zeros(int count) { return (real *)calloc(count, sizeof(real)); }",
    "OUTLINE void release(real *p) { free(p); }",
    "OUTLINE real *either(int c, const real *a, const real *b) { return (real *)(c ? a : b); }",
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
    head = f"real {name}(real *out, const real *in, real t, int level, int n) {{"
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


def entry(program: Program, shared: list[Array]) -> Node:
    """Defines f, which first sets the globals so that no call depends on an earlier one."""
    s = function_scope(program, Helper("f", "entry"), shared, "return sum + t;")
    s = s.adding(arrays=(Array("x", 0, writable=False),) * 2)
    head = "real f(const real *x, int n) {\nreal sum = 0, t = x[0];\nint k = 2;"
    inputs = replace(s, arrays=tuple(a for a in s.arrays if not a.writable))
    for array in shared:
        if array.writable:
            head += "\n" + storage.fill(inputs, array.name)
    declarations, inner, tail = declare_locals(s)
    children = declarations + blocks.body(inner, 3, 5) + blocks.observe(inputs, inner)
    return Node(head, children, f"{tail}{s.leave}\n}}")


def generate(seed: int, attempt: int = 0) -> Node:
    rng = random.Random(f"{seed}/{attempt}")
    chosen = [maker for maker in SOMETIMES if rng.random() < 0.4]
    program = Program(rng, ALWAYS + [m for m in chosen for _ in range(rng.choice([1, 1, 3]))])
    shared = [Array("table", 0, writable=False)]
    shared += [Array(name, 0) for name in ("hidden", "visible") if rng.random() < 0.3]
    makers = [kernel] * rng.choice([0, 1, 2, 2])
    if makers:
        program.statements += [st.call] * 2
    if st.assign_record in program.statements:
        program.statements.append(st.assign_record)
        makers += [transformer] * 2
    functions = [make(program, shared) for make in [*makers, entry]]
    return Node(f"#define N {N}", [Node(line) for line in PRELUDE] + functions)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    print(render(generate(parser.parse_args().seed)), end="")
