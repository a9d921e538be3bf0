"""Compares what slopes.c prints with mpmath's differences, in units in the last place."""

import random
import subprocess
import sys

import mpmath as mp
import numpy as np

FIRST_ULPS, SECOND_ULPS = 8, 16
TYPES = {64: np.float64, 32: np.float32}

# Each rule's function, and the largest size of x that is tried. Those whose slope is a difference
# stop short of its zeros, where no relative accuracy can be had.
UNARY = {
    "Acos": (mp.acos, 1),
    "Acosh": (mp.acosh, None),
    "Asin": (mp.asin, 1),
    "Asinh": (mp.asinh, None),
    "Atan": (mp.atan, None),
    "Atanh": (mp.atanh, 1),
    "Cbrt": (lambda x: mp.sign(x) * mp.cbrt(abs(x)), None),
    "Cos": (mp.cos, None),
    "Cosh": (mp.cosh, 800),
    "Erf": (mp.erf, 30),
    "Erfc": (mp.erfc, 30),
    "Exp": (mp.exp, 800),
    "Exp10": (lambda x: 10**x, 400),
    "Exp2": (lambda x: 2**x, 1100),
    "Expm1": (mp.expm1, 800),
    "Gamma": (mp.gamma, 0.3),
    "J0": (mp.j0, 1),
    "J1": (mp.j1, 1),
    "Log": (mp.log, None),
    "Log10": (mp.log10, None),
    "Log1p": (mp.log1p, None),
    "Log2": (lambda x: mp.log(x, 2), None),
    "LogGamma": (lambda x: mp.log(abs(mp.gamma(x))), 0.3),
    "Sin": (mp.sin, None),
    "Sinh": (mp.sinh, 800),
    "Sqrt": (mp.sqrt, None),
    "Tan": (mp.tan, None),
    "Tanh": (mp.tanh, 400),
    "Y0": (lambda x: mp.bessely(0, x), 0.5),
    "Y1": (lambda x: mp.bessely(1, x), 0.5),
}
# And the largest size of y.
BINARY = {
    "Atan2": (mp.atan2, None),
    "Div": (lambda x, y: x / y, None),
    "Hypot": (mp.hypot, None),
    "Ldexp": (lambda x, y: mp.ldexp(x, int(y)), 1100),
    "Mul": (lambda x, y: x * y, None),
    "Pow": (mp.power, 20),
}
# These cost too much at the precision that the smallest arguments need.
LEAST = {"Y0": 1e-6, "Y1": 1e-6, "Gamma": 1e-30, "LogGamma": 1e-30}


def draw(real, most, least=0.0):
    """From the whole range, from around 1, or from the edge of the range."""
    info = np.finfo(real)
    most = min(most or np.inf, float(info.max))
    low, high = np.log10(max(least, float(info.tiny))), np.log10(most)
    size = random.choice(
        [
            10 ** random.uniform(low, high),
            min(10 ** random.uniform(-2, 2), most * random.random()),
            min(1 + random.choice([-1, 1]) * 10 ** random.uniform(-7, -1), most * 0.999),
            most * random.random(),
        ]
    )
    return float(real(random.choice([-1, 1]) * size))


def derivatives(function, x, y):
    """The value and the partials in the order that slopes.c prints them, or None off the domain."""
    sizes = [abs(v) for v in (x, y) if v]
    with mp.workprec(1600 + 4 * sum(abs(int(mp.log(size, 2))) for size in sizes)):
        x, y = mp.mpf(x), mp.mpf(y)
        h, k = (mp.ldexp(min(abs(v) or 1, mp.inf if y else 1), -100) for v in (x, y))

        def f(i, j):
            return function(x + i * h, y + j * k)

        value = f(0, 0)
        if isinstance(value, mp.mpc) or not mp.isfinite(value):
            return None
        right, left = f(1, 0), f(-1, 0)
        up, down = (f(0, 1), f(0, -1)) if y else (value, value)
        first = [(right - left) / (2 * h), (up - down) / (2 * k)]
        mixed = (f(1, 1) - f(1, -1) - f(-1, 1) + f(-1, -1)) / (4 * h * k) if y else 0
        bends = [a + b - 2 * value for a, b in ((right, left), (up, down))]
        bends = [mp.chop(bend, abs(value) * mp.eps * 1024) if value else bend for bend in bends]
        second = [bends[0] / h**2, mixed, mixed, bends[1] / k**2]
        return value, first * 2 + second


def faults_in(real, wanted, printed):
    info = np.finfo(real)
    traps, *got = printed.split()
    fits = [abs(one) < float(info.max) / 16 for one in wanted]
    if int(traps) and all(fits[:4]):
        yield f"raises the exceptions {traps}"
    for at, (one, right) in enumerate(zip(map(float.fromhex, got), wanted, strict=True)):
        # A second derivative goes through the first, which has to be a normal number too.
        if not fits[at] or (at >= 4 and not all(fits[:2])):
            continue
        if at >= 4 and any(0 < abs(first) < float(info.tiny) for first in wanted[:2]):
            continue
        # A mixed derivative may be a difference of terms as large as the other two.
        terms = mp.sqrt(abs(wanted[4] * wanted[7])) if at in (5, 6) else 0
        ulp = max(abs(right), terms, float(info.tiny)) * float(info.eps)
        if not abs(one - right) <= (FIRST_ULPS if at < 4 else SECOND_ULPS) * ulp:
            yield f"derivative {at} is {one!r}, not {mp.nstr(right, 17)}"


def cases(count):
    for bits, real in TYPES.items():
        for name, (function, most) in (UNARY | BINARY).items():
            for _ in range(count):
                if name in UNARY:
                    x, y = draw(real, most, LEAST.get(name, 0)), 0.0
                else:
                    x, y = draw(real, None), draw(real, most)
                if name == "Ldexp":
                    y = int(y) + 0.5
                found = derivatives(function if y else lambda x, _, f=function: f(x), x, y)
                if found and abs(found[0]) <= float(np.finfo(real).max):
                    yield name, bits, x, y, found[1]


def main():
    random.seed(1)
    chosen = list(cases(int(sys.argv[2]) if sys.argv[2:] else 12))
    lines = "".join(f"{name} {bits} {x.hex()} {y.hex()}\n" for name, bits, x, y, _ in chosen)
    printed = subprocess.check_output([sys.argv[1]], input=lines, text=True).splitlines()
    faults = [
        f"{name} in {bits} bits at {x!r}, {y!r}: {fault}"
        for (name, bits, x, y, wanted), line in zip(chosen, printed, strict=True)
        for fault in faults_in(TYPES[bits], wanted, line)
    ]
    print(*faults, f"{len(faults)} faults at {len(chosen)} points", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
