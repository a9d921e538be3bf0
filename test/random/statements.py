"""Statements that hold no other statement."""

import expressions as e
from scope import Helper, N, Scope
from tree import Node

MAX_COST = 1500


def assign(s: Scope) -> Node:
    roll = s.rng.random()
    if roll < 0.55:
        return Node(f"{e.place(s)} = {e.storable(s)};")
    if roll < 0.85:
        return Node(f"{e.place(s)} {s.rng.choice(['+=', '-='])} 0.3 * {e.bounded(s)};")
    return Node(f"{e.place(s)} *= cos({e.real(s, 1)});")


def accumulate(s: Scope) -> Node:
    """`sum` only reaches the result, so it may take values of any size."""
    return Node(f"sum += {e.real(s)};")


def assign_integer(s: Scope) -> Node:
    return Node(f"{s.rng.choice(s.ints)} = ({e.integer(s)} + {s.rng.randrange(4)}) % 11;")


def checkpoint(s: Scope, probability: float) -> str:
    """For a loop's body. The budgets hold no snapshot, a few, or all."""
    budget = s.rng.choice([0, 0, 1, 400, 4000, 1000000])
    return f"ad_checkpoint({budget});" if s.chance(probability) else ""


def jump(s: Scope) -> Node:
    return Node(f"if ({e.condition(s)}) {s.rng.choice(s.jumps)}") if s.jumps else assign(s)


def early_return(s: Scope) -> Node:
    return Node(f"if ({e.condition(s)} && {e.condition(s)}) {s.leave}")


def move_pointer(s: Scope) -> Node:
    pointers = [a for a in s.arrays if a.movable]
    if not pointers:
        return assign(s)
    p = s.rng.choice(pointers)
    peers = [q for q in pointers if q != p and (q.depth, q.writable) == (p.depth, p.writable)]
    if peers and s.chance(0.5):
        q = s.rng.choice(peers).name
        kind = "real" if p.writable else "const real"
        return Node(f"{{ {kind} *swap = {p.name}; {p.name} = {q}; {q} = swap; }}")
    a, b = (e.address(s, s.array(p.writable, outliving=p.depth)) for _ in range(2))
    if s.chance(0.3):
        return Node(f"{p.name} = either({e.condition(s)}, {a}, {b});")
    return Node(f"{p.name} = {e.condition(s)} ? {a} : {b};")


def move_memory(s: Scope) -> Node:
    target = s.array(writable=True)
    to, source = target.name, (target if s.chance(0.4) else s.array()).name
    skip = s.rng.randint(1, 2)
    size = f"({s.rng.choice(['n', 'N'])} - {skip}) * sizeof(real)"
    forms = [
        f"memmove({to} + {skip}, {source}, {size});",
        f"memmove({to}, {source} + {skip}, {size});",
        f"memmove({to}, {source}, {e.index(s)} * sizeof(real));",
        f"memcpy({to}, {to} + {N - 2}, {skip} * sizeof(real));",
        f"memset({to} + {skip}, 0, {size});",
    ]
    return Node(s.rng.choice(forms))


def stencil(s: Scope) -> Node:
    to, a, b = s.array(writable=True).name, s.array().name, s.array().name
    header = s.rng.choice(["int j = 1; j < n - 1; j++", "int j = n - 2; j > 0; j--"])
    return Node(f"for ({header}) {to}[j] = 0.5 * {a}[j - 1] + squash({a}[j] * {b}[j + 1]);")


def affordable(s: Scope, kind: str) -> list[Helper]:
    helpers = [h for h in s.program.helpers if h.kind == kind and h.cost * s.trips <= MAX_COST]
    chosen = s.rng.sample(helpers, min(2, len(helpers)))
    s.function.cost += s.trips * max((h.cost for h in chosen), default=0)
    return chosen


def call_through(s: Scope, callee: str) -> str:
    out, source = e.address(s, s.array(writable=True)), e.address(s, s.array())
    call = f"{callee}({out}, {source}, {e.leaf(s)}, {e.integer(s)} % 3, n)"
    return f"{call};" if s.chance(0.2) else f"{{ real got = {call}; {e.place(s)} = got; }}"


def call(s: Scope) -> Node:
    helpers = affordable(s, "kernel")
    return Node(call_through(s, helpers[0].name)) if helpers else assign(s)


def call_indirectly(s: Scope) -> Node:
    helpers = affordable(s, "kernel")
    if not helpers:
        return assign(s)
    a, b = helpers[0].name, helpers[-1].name
    choice, callee = f"kernel chosen = {e.condition(s)} ? {a} : {b};", "chosen"
    if s.chance(0.5):
        storage = s.rng.choice(["", "static const "])
        choice, callee = f"{storage}kernel both[2] = {{{a}, {b}}};", f"both[{e.integer(s)} % 2]"
    return Node(f"{{\n{choice}\n{call_through(s, callee)}\n}}")


def assign_record(s: Scope) -> Node:
    """Copies only towards shorter lives, since a struct may hold pointers."""
    if not s.records:
        return assign(s)
    kind, name, depth = s.rng.choice(s.records)
    source = s.rng.choice([n for k, n, d in s.records if k == kind and d <= depth])
    helpers = affordable(s, kind)
    if helpers and s.chance(0.7):
        source = f"{helpers[0].name}({source}, {e.leaf(s)}, n)"
    return Node(f"{name} = {source};")
