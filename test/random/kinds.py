"""Statements that a run can leave out by name. Each hides values or pointers from the analyses.

A dual number is longer than a double, so sizes are in terms of sizeof(real), and whatever takes one
apart puts all of it together again.
"""

from collections.abc import Callable

import blocks
import expressions as e
import statements
import storage
from scope import Array, N, Scope
from tree import Node

# The text of split_copy, a shifting copy_bytes and rebase.
MAY_BE_TOLD = r"size_t cut|memmove\(raw|- \(size_t\)"


def using(s: Scope, head: str, inner: Scope, tail: str = "") -> Node:
    body = blocks.body(inner, 1, 2) + blocks.observe(s, inner)
    return Node("{\n" + head, body, tail + "}")


def as_reals(s: Scope, block: str) -> Node:
    a = Array(s.fresh("a"), s.depth + 1)
    head = f"real *{a.name} = (real *){block};\n{storage.fill(s, a.name)}"
    return using(s, head, s.nested().adding(arrays=(a,)))


def as_integers(s: Scope, block: str) -> Node:
    name, kind = s.fresh("c"), s.rng.choice(["int", "long", "short", "unsigned char"])
    head = f"{kind} *{name} = ({kind} *){block};\n"
    head += f"for (int j = 0; j < n; j++) {name}[j] = (j * 3 + {e.integer(s)}) % n;"
    use = f"sum += sin({s.array().name}[{name}[j]]) * {s.array().name}[j]"
    counters = tuple(f"(int){name}[{at}]" for at in s.rng.sample(range(N), 2))
    tail = f"for (int j = 0; j < n; j++) {use};\n"
    return using(s, head, s.nested().adding(counters=counters), tail)


def as_pointers(s: Scope, block: str) -> Node:
    name = s.fresh("q")
    head = f"const real **{name} = (const real **){block};\n"
    head += f"{name}[0] = {s.array().name};\n{name}[1] = {s.array().name};"
    arrays = tuple(Array(f"{name}[{at}]", s.depth + 1, writable=False) for at in ("0", "k % 2"))
    return using(s, head, s.nested().adding(arrays=arrays))


def reuse(s: Scope) -> Node:
    """One block of the heap holds several types in turn."""
    block = s.fresh("block")
    tail = f"free({block});\n"
    rounds = s.chance(0.3)
    inner = s.nested(2 if rounds else 1).owning(tail)
    makers = [as_reals, s.rng.choice([as_integers, as_integers, as_pointers])]
    makers += [s.rng.choice([as_reals, as_integers])] * s.chance(0.3)
    s.rng.shuffle(makers)
    phases = [make(inner, block) for make in makers]
    if rounds:
        phases = [Node("for (int round = 0; round < n - 3; round++) {", phases, "}")]
    return Node(f"{{\nvoid *{block} = malloc(n * sizeof(real));", phases, tail + "}")


def ends(s: Scope) -> tuple[str, str, str]:
    """The target, the source and the size of a copy."""
    count = s.rng.choice(["1", "2", "n", "N", f"(1 + {e.index(s)})"])
    return s.array(writable=True).name, s.array().name, f"{count} * sizeof(real)"


def buffered(s: Scope, *steps: str) -> Node:
    size = "N * sizeof(real) + 24"
    if s.chance(0.6):
        return Node("\n".join(["{", f"unsigned char raw[{size}];", *steps, "}"]))
    head = f"unsigned char *raw = (unsigned char *)malloc({size});"
    return Node("\n".join(["{", head, *steps, "free(raw);", "}"]))


def copy_bytes(s: Scope, shifting: bool = False) -> Node:
    """Whole numbers at odd offsets, in copies of odd sizes. `shifting` moves them a little."""
    to, source, size = ends(s)
    at, extra = s.rng.choice([1, 3, 4, 5, 7, 8]), s.rng.choice([1, 3, 6])
    if not shifting and s.chance(0.3):
        text = f"struct packed sent = {{1, {e.leaf(s)}, 2, {e.leaf(s)}}}, got;"
        copy = s.rng.choice(["got = sent;", "memcpy(&got, &sent, sizeof sent - 1);"])
        use = f"real w = got.w, u = got.u;\n{e.place(s)} = sin(w * got.tag) * u;"
        return Node(f"{{\n{text}\n{copy}\n{use}\n}}")
    steps = ["memset(raw, 1, N * sizeof(real) + 24);", f"memcpy(raw + {at}, {source}, {size});"]
    if shifting:
        steps.append(f"memmove(raw + {at + extra}, raw + {at}, {size} + {extra});")
        at += extra
    elif s.chance(0.6):
        steps += ["unsigned char again[N * sizeof(real) + 24];"]
        steps += [f"memcpy(again + {extra}, raw + {at - 1}, {size} + {extra + 1});"]
        return buffered(s, *steps, f"memcpy({to}, again + {extra + 1}, {size});")
    return buffered(s, *steps, f"memcpy({to}, raw + {at}, {size});")


def split_copy(s: Scope) -> Node:
    """Copies whose ends fall inside a number."""
    to, source, size = ends(s)
    cut = s.rng.choice(["1", "3", "4", "7", f"({size} - 3)", f"(1 + {e.index(s)})"])

    def copy(target: str, origin: str, split: bool) -> list[str]:
        if not split:
            return [f"memcpy({target}, {origin}, {size});"]
        rest = f"memcpy((char *){target} + {cut}, (const char *){origin} + {cut}, {size} - {cut});"
        return s.rng.sample([f"memcpy({target}, {origin}, {cut});", rest], 2)

    middle, which = f"(raw + {s.rng.choice([0, 0, 3])})", s.rng.randrange(3)
    # The cut may depend on what the copy overwrites.
    head, cut = f"size_t cut = {cut}, bytes = {size};", "cut"
    size = "bytes"
    return buffered(s, head, *copy(middle, source, which != 0), *copy(to, middle, which != 1))


def slots(s: Scope) -> Node:
    """A number travels as the bits of a pointer, beside a real pointer."""
    words = "sizeof(real) / sizeof(void *)"
    steps = [
        f"real value = {e.storable(s)};",
        f"void *first[1 + {words}], *second[1 + {words}];",
        f"first[0] = (void *){s.array().name};",
        "memcpy(first + 1, &value, sizeof value);",
        f"for (unsigned j = 0; j <= {words}; j++) second[j] = first[j];",
        "value = 0;",
        "memcpy(&value, second + 1, sizeof value);",
        f"{e.place(s)} = sin(value * ((const real *)second[0])[{e.index(s)}]);",
    ]
    if s.chance(0.5):
        steps[4] = f"move_words(second, first, 1 + {words});"
    return Node("\n".join(["{", *steps, "}"]))


def through_integers(s: Scope) -> Node:
    """A pointer that has been an integer, and stays within its own array."""
    source = s.array()
    p = Array(s.fresh("p"), s.depth + 1, source.writable)
    step = f"{e.index(s)} * sizeof(real)"
    value = s.rng.choice(
        [
            f"(real *)(size_t){source.name}",
            f"(real *)(((size_t){source.name} | 1) & ~(size_t)7)",
            f"(real *)((size_t)({source.name} + n) - n * sizeof(real))",
            f"(real *)((char *)((size_t){source.name} + {step}) - {step})",
        ]
    )
    return using(s, f"real *{p.name} = {value};", s.nested().adding(arrays=(p,)))


def rebase(s: Scope) -> Node:
    """A pointer into one array moves to the same place in another, by the distance between them."""
    old, new = s.array().name, s.array(writable=True).name
    p = s.fresh("p")
    value = s.rng.choice(
        [
            f"(size_t){p} - (size_t){old} + (size_t){new}",
            f"(size_t){p} + ((size_t){new} - (size_t){old})",
            f"(size_t){new} + ((size_t){p} - (size_t){old})",
        ]
    )
    head = f"real *{p} = (real *){old} + {e.index(s)};\n{p} = (real *)({value});"
    return using(s, head, s.nested().adding(reals=(f"{p}[0]",) * 3))


def call_pointer(s: Scope) -> Node:
    """Pointers to functions in variables, tables, arguments, results and closures."""
    a, b = s.rng.sample(["sin", "cos", "tanh", "atan", "squash"], 2)
    choice, argument = f"{e.condition(s)} ? first : second", e.real(s, 1)
    forms = [
        (f"unary chosen = {choice};", f"chosen({argument})"),
        ("unary both[2] = {first, second};", f"both[{e.integer(s)} % 2]({argument})"),
        (f"hook = {choice};", f"hook({argument})"),
        ("", f"twice(first, second, {argument})"),
        ("", f"pick({e.condition(s)}, first, second)({argument})"),
        (
            f"struct closure c = {{{choice}, {s.array().name}}};",
            f"invoke(&c, {e.index(s)}, {argument})",
        ),
    ]
    setup, call = s.rng.choice(forms)
    head = f"unary first = {a}, second = {b};\n{setup}".strip()
    return Node(f"{{\n{head}\nreal got = {call};\n{e.place(s)} = got;\n}}")


def tie(s: Scope) -> Node:
    """Neither arm is a shortcut for the other, so the derivative is that of the path."""
    a = e.leaf(s)
    test = f"{a} {s.rng.choice(['==', '!='])} {s.rng.choice(['0', '1', '0.5', '2', e.leaf(s)])}"
    one, other = (f"sum += {e.constant(s)} + sin({a} + {e.leaf(s)} * {i});" for i in (1, 2))
    return Node(f"if ({test}) {one}\nelse {other}")


def resize_vector(s: Scope, v: str) -> str:
    """It has at least n elements before and after."""
    forms = [
        f"{v}.push_back({e.storable(s)});",
        f"{v}.insert({v}.begin() + {e.index(s)}, real({e.leaf(s)}));",
        f"{v}.push_back({e.leaf(s)});\n{v}.erase({v}.begin() + {e.index(s)});",
        f"{v}.resize(n + {e.integer(s)});",
        f"std::vector<real>({v}).swap({v});",
        f"std::reverse({v}.begin(), {v}.end());",
        f"std::sort({v}.begin(), {v}.end());",
    ]
    return s.rng.choice(forms)


def vector(s: Scope) -> Node:
    v, source = s.fresh("v"), s.array().name
    heads = [
        f"std::vector<real> {v}({source}, {source} + n);",
        f"std::vector<real> {v}(n, {e.leaf(s)});",
        f"std::vector<real> {v};\nfor (int j = 0; j < n; j++) {v}.push_back({source}[j]);",
    ]
    inner = s.nested().adding(arrays=(Array(f"{v}.data()", s.depth + 1),))
    inner = inner.adding(reals=(f"{v}.back()", f"{v}[{s.rng.randrange(N)}]"))
    steps = [Node(resize_vector(s, v)) for _ in range(s.rng.randint(1, 2))] + blocks.body(inner)
    s.rng.shuffle(steps)
    return Node("{\n" + s.rng.choice(heads), steps + blocks.observe(s, inner), "}")


def owner(s: Scope) -> Node:
    """A std::array or a std::unique_ptr, which is then copied or moved."""
    name = s.fresh("u")
    if s.chance(0.5):
        head, data, copy = f"std::array<real, N> {name}a;", "data()", f"{name}a"
    else:
        head, data = f"auto {name}a = std::make_unique<real[]>(n);", "get()"
        copy = f"std::move({name}a)"
    head += f"\n{storage.fill(s, f'{name}a.{data}')}\nauto {name} = {copy};"
    return using(s, head, s.nested().adding(arrays=(Array(f"{name}.{data}", s.depth + 1),)))


def mapping(s: Scope) -> Node:
    name, source = s.fresh("m"), s.array().name
    head = f"std::map<int, real> {name};\n"
    head += f"for (int j = 0; j < n; j++) {name}[(j * 3 + {e.integer(s)}) % 4] += {source}[j];"
    if s.chance(0.4):
        head += f"\n{name}.erase({e.index(s)});"
    inner = s.nested().adding(reals=(f"{name}[1]", f"{name}[7]"))
    return using(s, head, inner, f"for (auto &entry : {name}) sum += sin(entry.second);\n")


def function(s: Scope) -> Node:
    name = s.fresh("g")
    a, b = (e.bounded(s.adding(reals=("v", "kept") * 3), 1) for _ in range(2))
    steps = [
        f"real kept = {e.leaf(s)};",
        f"std::function<real(real)> {name} = [&](real v) -> real {{ return {a}; }};",
        f"if ({e.condition(s)}) {name} = [&, kept](real v) -> real {{ return {b} * cos(kept); }};",
        f"kept = {name}({e.leaf(s)});",
        f"real got = {name}(kept);",
        f"{e.place(s)} = got;",
    ]
    return Node("\n".join(["{", *steps, "}"]))


Maker = Callable[[Scope], Node]


def shallow(make: Maker) -> Maker:
    """For a statement that holds others, so that the nest ends."""
    return lambda s: make(s) if s.depth < 2 or s.chance(0.4**s.depth) else statements.assign(s)


STATEMENTS: dict[str, list[Maker]] = {
    "reuse": [shallow(reuse)],
    "bytes": [copy_bytes],
    "shift": [lambda s: copy_bytes(s, shifting=True)],
    "split": [split_copy],
    "slots": [slots],
    "integers": [shallow(through_integers)],
    "rebase": [shallow(rebase)],
    "calls": [call_pointer],
    "ties": [tie],
    "containers": [*map(shallow, [vector, vector, owner, mapping]), function],
}
# The points that a program also starts at, in the order of trials.h.
STARTS = ["zeros", "round", "extremes"]
KINDS = [*STATEMENTS, "globals", *STARTS]

# What these statements name. A program has those that it uses.
DEFINITIONS = {
    "move_words": "OUTLINE void move_words(void **to, void **from, int count) "
    "{ while (count--) to[count] = from[count]; }",
    "hook": "static unary hook;",
    "twice": "OUTLINE real twice(unary a, unary b, real v) { return a(v + b(v)); }",
    "pick": "OUTLINE unary pick(int c, unary a, unary b) { return c ? a : b; }",
    "invoke": "OUTLINE real invoke(const struct closure *c, int i, real v) "
    "{ return c->apply(v * ((const real *)c->context)[i]); }",
    "aim": "static real *aim;",
    "pool": "real *pool;",
    "stored": "static struct pair stored;",
    "per_thread": "static __thread real per_thread;",
}
TYPES = [
    "typedef real (*unary)(real);",
    "struct closure { unary apply; const void *context; };",
    "struct __attribute__((packed)) packed { char tag; real w; short count; real u; char end; };",
]
HEADERS = ["algorithm", "array", "functional", "map", "memory", "vector"]
