"""Loops of the shapes that the optimisations look for. About half have one flaw that forbids it."""

from dataclasses import dataclass, replace

import expressions as e
import statements
from scope import LONG, Array, N, Scope
from tree import Node

MAX_TRIPS = N  # A shape that ran more often than this would be slow to check.


@dataclass(frozen=True)
class Span:
    """A trip count, and the arrays that have that many elements."""

    length: str
    sources: list[str]
    targets: list[str]


def span(s: Scope) -> Span:
    wide = [a for a in s.arrays if a.wide]
    long = any(a.writable for a in wide) and s.trips == 1 and s.chance(0.8)
    arrays = wide if long else s.arrays
    length = s.rng.choice([f"{LONG} * n", f"{LONG} * n", "M", "13 * n + 2"] if long else "nnN")
    s.function.cost += s.trips * (LONG * N if long else N) * N
    inputs = [a.name for a in arrays if not a.writable and s.chance(0.8)]
    return Span(length, inputs or [a.name for a in arrays], [a.name for a in arrays if a.writable])


def over(s: Scope, *terms: str) -> Scope:
    """A scope for expressions that mostly read these terms."""
    inputs = tuple(a for a in s.arrays if not a.writable)
    return replace(
        s, reals=terms * 3 + s.reals[:1], arrays=s.arrays if s.chance(0.2) else inputs, bias=0.85
    )


def pick_flaw(s: Scope, flaws: list[str]) -> str:
    return s.rng.choice(flaws) if s.chance(0.5) else ""


def header(s: Scope, i: str, length: str) -> str:
    upwards = f"int {i} = 0; {i} < {length}; {i}++"
    others = [f"int {i} = {length} - 1; {i} >= 0; {i}--", f"long {i} = 1; {i} < {length}; {i} += 2"]
    if s.chance(0.1):
        return f"for (int {i} = 0; {i} < {length} && {s.array().name}[{i} % n] < 1.3; {i}++) {{"
    return f"for ({upwards if s.chance(0.75) else s.rng.choice(others)}) {{"


def fill_scratch(s: Scope, w: str, terms: list[str], flaw: str) -> str:
    """Writes all n elements of `w` before it reads them, but for the flaw."""
    ranges = {
        "late": "j = 1; j < n; j++",
        "short": "j = 0; j < n - 1; j++",
        "gaps": "j = 0; j < n; j += 2",
    }
    loop = f"for (int {ranges.get(flaw, 'j = 0; j < n; j++')})"
    value = e.bounded(over(s, *terms, f"{s.array().name}[j]"), 1)
    flawed = {
        "guarded": f"{loop} if ({terms[0]} > 0.1 * j) {w}[j] = {value};",
        "stale": f"{loop} {w}[j] = 0.5 * {w}[j] + {value};",
        "ahead": f"{loop} {w}[j] = {value} * (j + 1 < n ? cos({w}[j + 1]) : 1);",
        "rows": f"{loop} {{ for (int l = 0; l < j; l++) {w}[l] = {value}; }}",
    }
    sound = [
        f"{loop} {w}[j] = {value};",
        f"{loop} {{ {w}[j] = 0; for (int l = 0; l <= j; l++) {w}[j] += 0.2 * {value} * x0[l]; }}",
        f"memset({w}, 0, n * sizeof(real));\n{loop} {w}[j] += {value};",
        f"{w}[0] = {terms[0]};\nfor (int j = 1; j < n; j++) {w}[j] = sin({w}[j - 1] + {value});",
    ]
    text = flawed.get(flaw) or (sound[0] if flaw in ranges else s.rng.choice(sound))
    return text.replace("x0[", f"{s.array().name}[")


def read_scratch(s: Scope, w: str, d: str) -> str:
    dot = f"real {d} = 0;\nfor (int j = 0; j < n; j++) {d} += {e.real(over(s, f'{w}[j]'), 1)};"
    top = f"real {d} = {w}[0];\nfor (int j = 1; j < n; j++) if ({w}[j] > {d}) {d} = {w}[j];"
    total = f"real {d}s = 0;\nfor (int j = 0; j < n; j++) {d}s += exp({w}[j] - {d});"
    return s.rng.choice([dot, dot, top, f"{top}\n{total}\n{d} += log({d}s);"])


def declare_scratch(s: Scope, w: str) -> tuple[str, str]:
    stack, heap = (
        f"real {w}[{s.rng.choice('nN')}];",
        f"real *{w} = (real *)malloc(n * sizeof(real));",
    )
    return s.rng.choice([(stack, ""), (heap, f"free({w});\n")])


SCRATCH_FLAWS = [
    "late",
    "short",
    "gaps",
    "guarded",
    "stale",
    "ahead",
    "rows",
    "early",
    "kept",
    "shared",
]
SUM_FLAWS = [
    "scaled",
    "negated",
    "read",
    "reset",
    "break",
    "return",
    "overwrite",
    "output",
    "other",
    "later",
]


def add_term(s: Scope, acc: str, term: str, flaw: str) -> str:
    flawed = {
        "scaled": f"{acc} = 0.9 * {acc} + {term};",
        "negated": f"{acc} = {term} - {acc};",
        "read": f"{acc} += squash({term}) * cos(0.1 * {acc}) / 9;",
        "reset": f"{acc} = {e.condition(s)} ? {term} : {acc} + {term};",
        "break": f"{acc} += {term};\nif ({acc} > 3) break;",
        "return": f"{acc} += {term};\nif ({acc} > 9) {s.leave}",
    }
    sound = [f"{acc} += {term};", f"{acc} -= {term};", f"if ({e.condition(s)}) {acc} += {term};"]
    return flawed.get(flaw, s.rng.choice([sound[0], *sound]))


def use_sum(s: Scope, acc: str) -> str:
    """Some uses give it an adjoint that is known before the loop, and some only afterwards."""
    early = [acc, f"{acc} * {e.constant(s)}", f"{acc} / n", f"{acc} * {s.array().name}[1]"]
    late = [f"log(1 + square({acc}))", f"{acc} * squash({acc})", f"({acc} > 1 ? {acc} : 2 * {acc})"]
    return f"sum += {s.rng.choice(s.rng.choice([early, late]))};"


def side_effect(s: Scope, where: Span, i: str, term: str, flaw: str) -> list[Node]:
    target = s.rng.choice(where.targets)
    if flaw == "other":
        return [
            s.rng.choice([statements.assign, statements.call, statements.move_memory])(
                s.nested(LONG * N)
            )
        ]
    texts = {
        "overwrite": f"{target}[{i} / 2] *= cos({term});",
        "output": f"{target}[{i}] = squash({term});",
    }
    return [Node(texts[flaw])] if flaw in texts else []


def sum_loop(s: Scope) -> Node:
    """A loop that carries only a sum, perhaps with a scratch array inside or outside it."""
    where, (i, acc, w, d) = span(s), (s.fresh(p) for p in ("i", "acc", "w", "d"))
    scratch = s.chance(0.7)
    flaw = pick_flaw(s, SUM_FLAWS + SCRATCH_FLAWS * scratch)
    sources = where.targets if flaw in ("overwrite", "later") else where.sources
    terms = [f"{s.rng.choice(sources)}[{i}]", f"{s.rng.choice(where.sources)}[{i} / 2]"]
    before, after, work, end = "", "", f"real {d} = {e.real(over(s, *terms))};", ""
    if scratch:
        before, after = declare_scratch(s, w)
        work = f"{fill_scratch(s, w, terms, flaw)}\n{read_scratch(s, w, d)}"
    if scratch and flaw not in [*SCRATCH_FLAWS, "break"] and s.chance(0.4):
        before, after, work, end = "", "", f"{before}\n{work}", after
    elif flaw == "shared":
        before, after = f"real *{w} = {s.array(writable=True).name};", ""
    elif flaw in SCRATCH_FLAWS:
        before += f"\nfor (int j = 0; j < n; j++) {w}[j] = 0.5 * {s.array().name}[j];"
    if flaw == "early":
        work = f"{acc} += sin({w}[{s.rng.randrange(N)}]);\n{work}"
    term = e.real(over(s, d, d, terms[0]), 1)
    steps = [
        Node(add_term(s.owning(after + end), acc, term, flaw)),
        *side_effect(s, where, i, d, flaw),
    ]
    children = [
        Node(f"{header(s, i, where.length)}\n{work}", steps, end + "}"),
        Node(use_sum(s, acc)),
    ]
    if flaw in ("kept", "later"):
        kept = f"sum += square({w}[2]);"
        children.append(
            Node(kept if flaw == "kept" else f"{terms[0].replace(i, '2')} = squash({acc});")
        )
    return Node(
        f"{{\nreal {acc} = {s.rng.choice(['0', e.leaf(s)])};\n{before}", children, after + "}"
    )


def long_sum(s: Scope) -> Node:
    """So many iterations that a tape for them is not small."""
    step = f"real d = {s.array().name}[j % n] + 1e-6 * j; acc += sin(d) * d;"
    loop = f"for (int j = 0; j < 110000 * n; j++) {{ {step} }}"
    return Node(f"{{\nreal acc = 0;\n{loop}\nacc *= 1e-6;\n{use_sum(s, 'acc')}\n}}")


def nearest(s: Scope) -> Node:
    """Each round takes the least of n distances, so the others have no adjoint."""
    where, i = span(s), s.fresh("i")
    a, b = s.rng.choice(where.sources), s.array().name
    inner = (
        f"for (int l = 0; l < n; l++) d += square({a}[({i} + l) / 2] - {b}[(c + l) % n] * (c + 1));"
    )
    choices = ["if (d < best) best = d;", "best = fmin(best, d);", "best = best < d ? best : d;"]
    flaws = [
        "sum += 0.01 * d;",
        "best += 0.01 * d;",
        f"{s.rng.choice(where.targets)}[c] = squash(d);",
    ]
    steps = [Node(s.rng.choice(choices)), Node(pick_flaw(s, flaws))]
    rounds = Node(f"for (int c = 0; c < n; c++) {{\nreal d = 0;\n{inner}", steps, "}")
    return Node(
        f"{header(s, i, where.length)}\nreal best = 1e9;",
        [rounds],
        f"{use_sum(s, 'squash(best)')}\n}}",
    )


def stencil(s: Scope, to: str, source: str, length: str) -> str:
    """Its weights add up to at most 1, so values stay bounded however often it runs."""
    flaw = pick_flaw(s, ["in place", "periodic", "indirect", "guarded", "half", "mirrored"])
    source = to if flaw == "in place" else source
    left = {
        "periodic": f"(j + {length} - 2) % ({length})",
        "indirect": "j * 3 % n",
        "half": "j / 2",
    }
    indices = [left.get(flaw, "j - 1"), "j", f"{length} - j" if flaw == "mirrored" else "j + 1"]
    taps = [f"{source}[{index}]" for index in indices]
    linear = f"0.2 * {taps[0]} + 0.45 * {taps[1]} + 0.3 * {taps[2]}"
    curved = f"0.9 * {taps[1]} + 0.1 * {e.bounded(over(s, *taps))}"
    value = s.rng.choice([linear, curved, f"0.4 * ({taps[0]} + {taps[2]}) * cos({taps[1]})"])
    steps = [f"j = 1; j < {length} - 1; j++"] * 3
    steps += [f"j = {length} - 2; j > 0; j--", f"j = 1; j < {length} - 1; j += 2"]
    guard = f"if ({taps[1]} > 0.2) " if flaw == "guarded" else ""
    update = s.rng.choice(["= ", "= ", f"= 0.5 * {to}[j] + 0.5 * "])
    return f"for (int {s.rng.choice(steps)}) {guard}{to}[j] {update}({value});"


def sweep(s: Scope) -> Node:
    where = span(s)
    return Node(stencil(s, s.rng.choice(where.targets), s.rng.choice(where.sources), where.length))


def time_steps(s: Scope) -> Node:
    """Steps a state in two buffers."""
    where, (u, v, step) = span(s), (s.fresh(p) for p in ("u", "v", "step"))
    size, state = f"({where.length}) * sizeof(real)", s.rng.choice(where.targets)
    head = f"real *{v}0 = (real *)malloc({size}), *{u} = {state}, *{v} = {v}0;"
    head += f"\nmemcpy({v}, {u}, {size});"
    returns = [
        f"{{ real *swap = {u}; {u} = {v}; {v} = swap; }}",
        f"memcpy({u}, {v}, {size});",
        stencil(s, u, v, where.length),
    ]
    extras = [
        f"sum += 0.1 * square({u}[2]);",
        f"t = 0.9 * t + 0.1 * {u}[1];",
        f"if ({u}[2] < 0.1) break;",
    ]
    extras += [f"{u}[{step} % n] += 0.1 * sin(t);", statements.assign(s).head, "k = (k + 1) % 7;"]
    steps = [stencil(s, v, u, where.length), s.rng.choice(returns), pick_flaw(s, extras)]
    steps.insert(0, statements.checkpoint(s, 0.6))
    count = s.rng.choice(["n", "3 * n + 2", "20", "n - N", "n - 4"])
    loop = Node(f"for (int {step} = 0; {step} < {count}; {step}++) {{", list(map(Node, steps)), "}")
    observe = Node(f"for (int j = 0; j < {where.length}; j++) sum += {u}[j] * {v}[j] / (j + 2);")
    return Node("{\n" + head, [loop, observe], f"free({v}0);\n}}")


def elementwise(s: Scope) -> Node:
    """A loop to vectorise, unless its iterations turn out to share elements."""
    where = span(s)
    to, plain = s.rng.choice(where.targets), s.chance(0.5)
    indices = (
        ["j"] if plain else ["j", "j", "j + 1", "j + 2", "j / 2", "2", f"{where.length} - 1 - j"]
    )
    arrays = where.sources + [to] * s.chance(0.4)
    terms = [f"{s.rng.choice(arrays)}[{s.rng.choice(indices)}]" for _ in range(3)]
    inner = over(s, *terms)
    stores = [f"= {e.storable(inner)}", f"+= 0.1 * {e.bounded(inner)}", f"*= cos({terms[0]})"]
    steps = [f"{to}[{s.rng.choice(indices)}] {s.rng.choice(stores)};", f"sum += {e.real(inner)};"]
    chosen = s.rng.sample(steps, s.rng.randint(1, 2))
    return Node(f"for (int j = 0; j < {where.length} - 2; j++) {{", list(map(Node, chosen)), "}")


def product(s: Scope) -> Node:
    """A matrix, perhaps triangular or banded, times a vector."""
    where = span(s)
    to, a, b = s.rng.choice(where.targets), *(s.rng.choice(where.sources) for _ in range(2))
    rows, cell = ("n", "(i + j) / 2") if len(where.length) == 1 else ("3", "i * 4 * n + j")
    columns = s.rng.choice(["n", "i + 1"] if rows == "n" else ["4 * n", "4 * n - i", "6 * n"])
    term = f"0.05 * squash({a}[{cell}]) * {b}[j]"
    outer, inner = f"for (int i = 0; i < {rows}; i++)", f"for (int j = 0; j < {columns}; j++)"
    forms = [
        f"{outer} {inner} {to}[i] += {term};",
        f"{outer} {inner} {to}[j] += {term};",
        f"{outer} {{ real dot = 0; {inner} dot += {term}; {to}[i] = tanh(dot); }}",
    ]
    return Node(s.rng.choice(forms))


def wide_array(s: Scope) -> tuple[str, Scope, str]:
    a, source = Array(s.fresh("b"), s.depth, wide=True), s.array()
    fill = f"{source.name}[{'j' if source.wide else 'j % n'}] * cos(0.1 * j)"
    stack, heap = (
        f"real {a.name}[WIDTH];",
        f"real *{a.name} = (real *)malloc(WIDTH * sizeof(real));",
    )
    head, tail = s.rng.choice([(stack, ""), (heap, f"free({a.name});\n")])
    return (
        f"{head}\nfor (int j = 0; j < WIDTH; j++) {a.name}[j] = {fill};",
        s.adding(arrays=(a,)).owning(tail),
        tail,
    )


SHAPES = [sum_loop] * 5 + [nearest, sweep, time_steps, elementwise, elementwise, product]


def shape(s: Scope) -> Node:
    return s.rng.choice(SHAPES)(s) if s.trips <= MAX_TRIPS else statements.assign(s)
