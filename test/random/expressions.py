"""Random expressions. None has a side effect, so C and C++ cannot differ in evaluation order."""

from scope import Array, N, Scope

# Each maps every finite value into -2 .. 2.
SQUASHES = ["sin({})", "sin({})", "cos({})", "tanh({})", "atan({})", "squash({})", "squash({})"]
ARITHMETIC = ["({} + {})", "({} - {})", "({} * {})", "({} * {})", "({} / (1.5 + square({})))"]
FUNCTIONS = [
    "(-{})",
    "fabs({})",
    "square({})",
    "exp(sin({}))",
    "exp2(squash({}))",
    "expm1(squash({}))",
    "log(1.5 + square({}))",
    "log2(2 + sin({}))",
    "log10(2 + sin({}))",
    "log1p(square({}))",
    "sqrt(0.5 + square({}))",
    "cbrt(2 + sin({}))",
    "tan(squash({}))",
    "asin(squash({}))",
    "acos(squash({}))",
    "sinh(squash({}))",
    "cosh(squash({}))",
    "erf({})",
    "floor(0.37 + {})",
    "pow(2 + sin({}), 1.5)",
    "pow(2 + sin({}), squash({}))",
    "atan2({}, 2 + sin({}))",
    "hypot({}, 2 + sin({}))",
    "fmin({}, {})",
    "fmax({}, {})",
    "fma({}, {}, {})",
]


def constant(s: Scope) -> str:
    return f"{s.rng.uniform(0.1, 1.2):.3f}"


def integer(s: Scope) -> str:
    """A small integer that is not negative."""
    names = s.ints + s.counters * 2 + ("n",)
    a, b = s.rng.choice(names), s.rng.choice(names)
    if s.chance(0.12):
        return f"(int)(4.3 + 4 * sin({s.rng.choice(s.reals)}))"
    if s.chance(0.1):
        return f"({s.rng.choice(s.reals)} > {constant(s)} ? {a} : {b})"
    return s.rng.choice([a, a, f"({a} + {b})", f"({a} * 3 + 1)", f"({a} ^ {b})", f"({a} / 2)"])


def index(s: Scope) -> str:
    """An integer in 0 .. n - 1."""
    if s.counters and s.chance(0.75):
        i = s.rng.choice(s.counters + s.counters[-1:])
        return s.rng.choice([i, i, i, f"(n - 1 - {i})", f"(({i} + 1) % n)", f"({i} / 2)"])
    return str(s.rng.randrange(N)) if s.chance(0.6) else f"({integer(s)} % n)"


def element(s: Scope, array: Array) -> str:
    if array.rows == N:
        return f"{array.name}[{index(s)} * n + {index(s)}]"
    if array.rows == 2:
        return f"{array.name}[{index(s)} + {index(s)}]"
    return f"{array.name}[{index(s)}]"


def address(s: Scope, array: Array) -> str:
    """A pointer to n elements."""
    return f"({array.name} + {index(s)})" if array.rows > 1 else array.name


def place(s: Scope) -> str:
    return s.rng.choice(s.reals) if s.chance(0.4) else element(s, s.array(writable=True))


def leaf(s: Scope) -> str:
    return s.rng.choice(s.reals) if s.chance(s.bias) else element(s, s.array())


def condition(s: Scope) -> str:
    roll = s.rng.random()
    if roll < 0.15:
        return f"({condition(s)} {s.rng.choice(['&&', '||'])} {condition(s)})"
    if roll < 0.55:
        other = constant(s) if s.chance(0.6) else leaf(s)
        return f"{leaf(s)} {s.rng.choice(['<', '>', '<=', '>='])} {other}"
    if roll < 0.8:
        return f"{integer(s)} % {s.rng.randint(2, 3)} == {s.rng.randint(0, 1)}"
    return f"{integer(s)} {s.rng.choice(['<', '>', '!='])} {s.rng.randint(1, N)}"


def real(s: Scope, depth: int = 2) -> str:
    roll = s.rng.random()
    if depth == 0 or roll < 0.2:
        return leaf(s)
    if roll < 0.27:
        return f"({real(s, depth - 1)} * {constant(s)})"
    if roll < 0.31:
        return f"({real(s, depth - 1)} / (1 + {integer(s)}))"
    if roll < 0.39:
        return f"({condition(s)} ? {real(s, depth - 1)} : {real(s, depth - 1)})"
    form = s.rng.choice(ARITHMETIC if roll < 0.85 else FUNCTIONS)
    return form.format(*(real(s, depth - 1) for _ in range(form.count("{}"))))


def bounded(s: Scope, depth: int = 2) -> str:
    return s.rng.choice(SQUASHES).format(real(s, depth))


def storable(s: Scope) -> str:
    """At most a constant more than the largest stored value, so values grow only linearly."""
    roll = s.rng.random()
    if roll < 0.05:
        return constant(s)
    if roll < 0.2:
        return leaf(s)
    if roll < 0.35:
        return f"0.5 * ({leaf(s)} + {leaf(s)})"
    if roll < 0.5:
        return f"{leaf(s)} * cos({real(s, 1)})"
    return bounded(s)
