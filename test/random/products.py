"""Matrix products and convolutions in one block of memory, whose slices sometimes overlap."""

from scope import Scope
from tree import Node

SLICE = 600


def entry(s: Scope, name: str, row: str, column: str) -> str:
    return f"{name}[" + s.rng.choice(
        [f"{row} * side + {column}]"] * 4
        + [f"{column} * side + {row}]"] * 2
        + [f"{row} + {column}]"]
    )


def factor(s: Scope, name: str, row: str, column: str) -> str:
    read = entry(s, name, row, column)
    return s.rng.choice([read] * 5 + [f"({read} - 0.05)", f"(b[5] * {read})", f"(0.1 * {column})"])


def heads(s: Scope) -> dict[str, str]:
    ranges = {index: ("0", s.rng.choice(["side", "side", "side - 1"])) for index in "ijk"}
    if s.chance(0.35):
        ranges[s.rng.choice("jk")] = s.rng.choice([("0", "i + 1"), ("i", "side"), ("0", "i")])
    return {v: f"for (int {v} = {a}; {v} < {b}; {v}++)" for v, (a, b) in ranges.items()}


def row_work(s: Scope) -> str:
    """Before or after the sums of row i."""
    name, shift = s.rng.choice("acccb"), s.rng.choice(["", "", "", " + 1"])
    row, each = f"{name}[i * side + l{shift}]", "for (int l = 0; l < side; l++)"
    forms = [f"{each} {row} = 0;", f"{each} {row} = squash({row});", f"{each} sum += 0.01 * {row};"]
    return s.rng.choice([*forms, "", "", ""])


def carried(s: Scope, loops: dict[str, str], c: str, term: str) -> str:
    first = s.rng.choice(["0", "0", "b[j]", c])
    ends = [f"{c} = z;"] * 3 + [f"{c} = squash(z);", f"{c} = z - 0.5 * {c};", f"{c} = z + old;"]
    end = s.rng.choice([*ends, "sum += 0.01 * z * z;", f"if (z > 0.1) {c} = z;"])
    return f"{loops['j']} {{ real old = {c}, z = {first}; {loops['k']} z += {term};\n{end} }}"


def product(s: Scope) -> str:
    loops, c = heads(s), entry(s, "c", "i", "j")
    term = f"{factor(s, 'a', 'i', 'k')} * {factor(s, 'b', 'k', 'j')}"
    if s.chance(0.15):
        loops = {v: f"for (int {v} = 0; {v} < {n}; {v}++)" for v, n in (("j", 300), ("k", "side"))}
        return carried(s, loops, "c[j]", "a[k] * b[j + k]")
    if s.chance(0.15) and all(
        "i" not in loops[v].replace("int", "").replace("side", "") for v in "jk"
    ):
        return " ".join(loops[v] for v in s.rng.sample("ijk", 3)) + f" {c} += {term};"
    inner = " ".join(loops[v] for v in s.rng.sample("jk", 2)) + f" {c} += {term};"
    core = carried(s, loops, c, term) if s.chance(0.5) else inner
    return f"{loops['i']} {{\n{row_work(s)}\n{core}\n{row_work(s)}\n}}"


def products(s: Scope) -> Node:
    source = s.rng.choice([a.name for a in s.arrays if a.wide])
    steps = []
    for _ in range(s.rng.randint(1, 2)):
        starts = [SLICE * at for at in s.rng.sample(range(3), 3)]
        if s.chance(0.2):
            starts[s.rng.randrange(3)] = s.rng.choice(starts) + s.rng.choice([0, 1, 20])
        names = ", ".join(f"*{name} = block + {at}" for name, at in zip("abc", starts, strict=True))
        times = s.rng.choice(["", "", "for (int round = 0; round < n - 3; round++)"])
        steps.append(Node(f"{times} {{ real {names};\n{product(s)}\n}}"))
    each = f"for (int l = 0; l < 3 * {SLICE}; l++)"
    head = (
        f"{{\nint side = 15 + n;\nreal *block = (real *)malloc(3 * {SLICE} * sizeof(real));\n"
        f"{each} block[l] = 0.2 * sin({source}[l % 23] + l);"
    )
    return Node(head, steps, f"{each} sum += 0.01 * sin(block[l] + l);\nfree(block);\n}}")
