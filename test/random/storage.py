"""Declarations. Each gives the text that opens a block, the scope inside and the closing text."""

import expressions as e
from scope import Array, N, Scope

Declaration = tuple[str, Scope, str]

RECORDS = {
    "tagged": "struct tagged { int tag; real w; };",
    "pair": "struct pair { real w, u; };",
    "cell": "struct cell { int tag; real w; real v[N]; int count; const real *from; real *to; };",
}


def fill(s: Scope, name: str, rows: int = 1) -> str:
    """Initialises an array that nothing in `s` can alias."""
    if rows == 1 and s.chance(0.25):
        return f"memcpy({name}, {s.array().name}, {s.rng.choice('nN')} * sizeof(real));"
    if s.chance(0.1):
        return f"memset({name}, 0, {rows} * n * sizeof(real));"
    count, j = ("n", "j") if rows == 1 else (f"{rows} * n", "j % n")
    value = f"{s.array().name}[{j}] * {s.rng.choice([e.constant(s), f'cos({e.leaf(s)})'])}"
    return f"for (int j = 0; j < {count}; j++) {name}[j] = {value};"


def new_array(s: Scope, prefix: str) -> Array:
    return Array(s.fresh(prefix), s.depth, rows=s.rng.choice([1, 1, 1, 2, N]))


def scalar(s: Scope) -> Declaration:
    name = s.fresh("t")
    return f"real {name} = {e.storable(s)};", s.adding(reals=(name,)), ""


def stack_array(s: Scope, length: str = "N") -> Declaration:
    a = new_array(s, "a")
    text = f"real {a.name}[{a.rows} * {length}];\n{fill(s, a.name, a.rows)}"
    return text, s.adding(arrays=(a,)), ""


def variable_array(s: Scope) -> Declaration:
    return stack_array(s, s.rng.choice(["n", f"(n + {e.index(s)})"]))


def heap_array(s: Scope) -> Declaration:
    a = new_array(s, "h")
    text = f"malloc({a.rows} * n * sizeof(real));\n{fill(s, a.name, a.rows)}"
    if s.chance(0.3):
        text = f"calloc({a.rows} * n, sizeof(real));"
    elif s.chance(0.3):
        text = f"zeros({a.rows} * n);\n{fill(s, a.name, a.rows)}"
    tail = f"{s.rng.choice(['free', 'free', 'release'])}({a.name});\n"
    return f"real *{a.name} = (real *){text}", s.adding(arrays=(a,)).owning(tail), tail


def pointers(s: Scope) -> Declaration:
    writable = s.chance(0.6)
    kind = "real" if writable else "const real"
    pair = tuple(Array(s.fresh("p"), s.depth, writable, movable=True) for _ in range(2))
    text = "\n".join(f"{kind} *{p.name} = {e.address(s, s.array(writable))};" for p in pair)
    return text, s.adding(arrays=pair), ""


def with_record(s: Scope, kind: str, name: str) -> Scope:
    s = s.adding(records=((kind, name, s.depth),), reals=(f"{name}.w",))
    if kind == "pair":
        return s.adding(reals=(f"{name}.u",))
    s = s.adding(ints=(f"{name}.tag",))
    if kind == "tagged":
        return s
    # No pointer may point into `v`: a copy of the struct can outlive the original.
    source = Array(f"{name}.from", s.depth, writable=False, movable=True)
    target = Array(f"{name}.to", s.depth, movable=True)
    slots = (f"{name}.v[{s.rng.randrange(N)}]", f"{name}.v[{name}.count % N]")
    return s.adding(arrays=(source, target), reals=slots, ints=(f"{name}.count",))


def initialiser(s: Scope, kind: str) -> str:
    if kind == "pair":
        return f"{{{e.leaf(s)}, {e.leaf(s)}}}"
    fields = f"{e.index(s)}, {e.leaf(s)}"
    if kind == "cell":
        values = ", ".join(e.leaf(s) for _ in range(s.rng.choice([1, N])))
        fields += f", {{{values}}}, {e.index(s)}, {s.array().name}, {s.array(writable=True).name}"
    return f"{{{fields}}}"


def records(s: Scope) -> Declaration:
    kind, name = s.rng.choice([*RECORDS, "cell"]), s.fresh("s")
    first, second = initialiser(s, kind), initialiser(s, kind)
    if s.chance(0.5):
        text = f"struct {kind} {name}a = {first};\nstruct {kind} {name}b = {second};"
        return text, with_record(with_record(s, kind, f"{name}a"), kind, f"{name}b"), ""
    text, tail = f"struct {kind} {name}[2] = {{{first}, {second}}};", ""
    if s.chance(0.4):
        text = f"struct {kind} {name}_start[2] = {{{first}, {second}}};\n"
        text += f"struct {kind} *{name} = (struct {kind} *)malloc(sizeof {name}_start);\n"
        text += f"memcpy({name}, {name}_start, sizeof {name}_start);"
        tail = f"free({name});\n"
    for slot in ("0", "1", "k % 2"):
        s = with_record(s, kind, f"{name}[{slot}]")
    return text, s.owning(tail), tail
