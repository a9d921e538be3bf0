"""Nests whose outer loop may run in lanes. Their subscripts often make iterations meet."""

import expressions as e
from products import products
from scope import Scope
from shapes import fill_scratch, over, read_scratch
from tree import Node


def subscript(s: Scope, inner: bool) -> str:
    """For i below 20 and j below 3, it is at most 69."""
    shift = s.rng.choice([0, 0, 0, 1, 2])
    flat = ["i"] * 4 + [
        "i + 22",
        "i + 8 * n",
        "2 * i",
        "3 * i",
        "25 - i",
        "i * 7 % 23",
        "i / 2",
        "4",
    ]
    flat += ["(i > 0 ? i - 1 : 20)", "(i == 4 * n - 1 ? 0 : i + 1)"]
    nested = [
        "3 * i + j",
        "i + 22 * j",
        "i + 4 * n * j",
        "i + n * j",
        "i + j",
        "j",
        "(n - 2) * i + j",
    ]
    return f"{s.rng.choice(nested if inner and s.chance(0.7) else flat)} + {shift}"


def value(s: Scope, arrays: list[str], known: list[str], inner: bool) -> str:
    reads = [f"{s.rng.choice(arrays)}[{subscript(s, inner)}]" for _ in range(2)]
    if s.chance(0.15):
        reads = [f"{s.rng.choice(arrays)}[2 * i + {k}]" for k in range(s.rng.randint(2, 4))]
    scope = over(s, *reads, *known[-2:])
    return f"sin({' * '.join(reads)} + {e.bounded(scope, 1)}) * cos({s.rng.choice(known)})"


def test(s: Scope, known: list[str]) -> str:
    return s.rng.choice(
        [f"{s.rng.choice(known)} > 0.1"] * 3 + ["i % 3 != 1", "i < 11", "n > 2", "i > 1"]
    )


def store(s: Scope, to: str, arrays: list[str], known: list[str], inner: bool) -> str:
    if s.chance(0.2):
        step = s.rng.choice([2, 3])
        members = s.rng.sample(range(step), s.rng.choice([step, step, 2]))
        return "\n".join(
            f"{to}[{step} * i + {k}] += 0.2 * {value(s, arrays, known, inner)};" for k in members
        )
    if s.chance(0.15):
        way = s.rng.choice(["i", "i", "25 - i"])
        places = [f"{to}[{way} + {s.rng.randint(0, 2)}]" for _ in range(3)]
        return f"{places[0]} = sin({places[1]} * {places[2]} + {s.rng.choice(known)});"
    update = s.rng.choice(["=", "=", "+= 0.2 *"])
    return f"{to}[{subscript(s, inner)}] {update} {value(s, arrays, known, inner)};"


def step(s: Scope, to: str, arrays: list[str], known: list[str], scratch: str) -> Node:
    d, count = s.fresh("d"), s.rng.choice(["n - 2", "n - 2", "n - 3", "i % 3", "n - 5"])
    loop, term = f"for (int j = 0; j < {count}; j++)", value(s, arrays, [*known, d], True)
    plain, guard = value(s, arrays, known, False), f"if ({test(s, known)})"
    forms = [
        f"{d} = {plain};",
        f"{loop} {d} += {term};",
        f"{loop} {d} = 0.5 * {d} + {term};",
        f"{loop} {guard} {d} += {term};",
        f"{guard} {d} = {plain};",
        f"for (int j = 0; j < 3 * n; j++) if (j {s.rng.choice(['!=', '>', '<', '=='])} i - 2)"
        f" {d} += 0.1 * {plain} * (j + 1);",
        f"{guard} {{ {loop} {d} += {term}; }} else if ({test(s, known)}) {d} = {plain};",
        f"if ({known[-1]} > 0.2) {d} = log({known[-1]}) * sqrt({known[-1]} - 0.1) / 9;",
        store(s, to, arrays, known, False),
        store(s, to, arrays, known, False),
        f"{guard} {{ {store(s, to, arrays, known, False)} }}",
        f"{loop} {{ {store(s, to, arrays, known, True)} }}",
        f"sum += {plain};",
        f"for (int l = 0; l < n - 1; l++) {{ real z = 0; {loop} z += "
        f"{s.rng.choice(arrays)}[3 * i + j] * {s.rng.choice(arrays)}[l * n + j] * cos(z);"
        f" {d} += squash(z); }}",
        f"{guard} {{ {d} = {plain}; if ({test(s, [d])}) sum += {d} * {plain}; }}",
        f"for (int j = 0; j < 3 && {d} < 0.4; j++) {d} += 0.3 + 0.2 * {term};",
        f"{{ real v[n]; {fill_scratch(s, 'v', known[-1:], '')}\n"
        f"{read_scratch(s, 'v', 'r')}\n{d} = squash(r); }}",
        f"{{ real *v = (real *)calloc(n, sizeof(real)); {loop} v[j + 1] += {term};\n"
        f"{read_scratch(s, 'v', 'r')}\n{d} = squash(r); free(v); }}",
        f"t = fmax(0.9 * t, {known[-1]});",
        f"{{ {fill_scratch(s, scratch, known[-1:], s.rng.choice(['', '', '', 'stale', 'late']))}\n"
        f"{read_scratch(s, scratch, 'r')}\n{d} = squash(r); }}",
    ]
    text = f"real {d} = {known[-1]};\n{s.rng.choice(forms)}"
    known.append(d)
    return Node(text)


def nest(s: Scope) -> Node:
    if s.chance(0.2):
        return products(s)
    wide = [a for a in s.arrays if a.wide]
    to, scratch = s.rng.choice([a.name for a in wide if a.writable]), s.fresh("w")
    arrays = [a.name for a in wide if not a.writable or s.chance(0.3)]
    known = ["first"]
    steps = [step(s, to, arrays, known, scratch) for _ in range(s.rng.randint(1, 4))]
    ends = [f"sum += {known[-1]} * {s.rng.choice(known)};", store(s, to, arrays, known[-1:], False)]
    count = s.rng.choice(["4 * n", "4 * n - 1", "3 * n + 1", "20"])
    head = f"for (int i = 0; i < {count}; i++) {{\nreal first = {arrays[0]}[i];"
    loop = Node(head, [*steps, Node(s.rng.choice(ends))], "}")
    if s.chance(0.25):
        loop = Node("for (int round = 0; round < n - 2; round++) {", [loop], "}")
    stack, heap = f"real {scratch}[N];", f"real *{scratch} = (real *)malloc(n * sizeof(real));"
    before, after = s.rng.choice([(stack, ""), (heap, f"free({scratch});\n")])
    start = f"for (int j = 0; j < n; j++) {scratch}[j] = 0.1 * j;"
    return Node(f"{{\n{before}\n{start}", [loop], after + "}")
