#!/usr/bin/env python3
"""Times derivatives against their objectives, checks them, and draws a chart."""

import argparse
import math
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from chart import draw

HERE = Path(__file__).resolve().parent
FLAGS = ["-O3", "-march=native", "-fno-math-errno"]
TOLERANCE = 1e-6


@dataclass
class Case:
    name: str
    source: str
    sizes: str
    small: str
    target: float | None = None  # GradBench's objectives have one, and make up the mean.
    alone: bool = False  # A tape of every iteration would take gigabytes.


CASES = [
    Case("gmm d20 k25 n1000", "mixture", "20 25 1000", "5 3 20", 2.5),
    Case("gmm d64 k100 n1000", "mixture", "64 100 1000", "1 1 1", 2.5),
    Case("lstm l4 c4096", "lstm", "4 4096 14", "2 9 14", 1.5),
    Case("det 9", "det", "9", "5", 3),
    Case("lse n160000", "lse", "160000", "23", 1),
    Case("llsq n4096 m128", "llsq", "4096 128", "20 9", 1),
    Case("ode n10000 s100", "ode", "10000 100", "11 5", 2.5),
    Case("kmeans k100 n10000 d16", "kmeans", "100 10000 16", "3 40 5", 1.5),
    Case("ht 3200 points", "ht", "544 3200", "9 10", 15),
    Case("ba 204472 observations", "ba", "161 48126 204472", "3 5 20", 12),
    Case("stencil 128x128 s100", "stencil", "128 100", "11 5"),
    Case("network 256-128-128-10", "network", "256 128 10 200", "7 6 5 9"),
    Case("cholesky 200", "cholesky", "200", "11"),
    Case("product 400", "product", "400", "17"),
    Case("charges 1000", "charges", "1000", "19"),
    Case("rays 4000x50", "rays", "4000 50", "21 4"),
    Case("splash 1728 particles s20", "splash", "12 20", "6 3"),
    Case("flood 64x64 s100", "flood", "64 100", "7 4"),
    Case("mixer 64x128 l6", "mixer", "64 128 6", "5 6 2"),
    Case("sum of 100 million", "quadrature", "100000000", "2000000", alone=True),
    Case("burgers 1 MB s10000", "burgers", "131072 10000", "19 50", alone=True),
]


@dataclass
class Measurement:
    program: Path
    compile_time: float
    primal: float = math.inf
    derivative: float = math.inf
    memory: float = 0
    error: float = 0


def children_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(command: str, case: Case, program: Path) -> Measurement | None:
    sources = [HERE / "objectives" / f"{name}.c" for name in (case.source, "harness")]
    if case.source == "mixture":
        sources += [HERE / "gmm.c", HERE / "gmm_by_hand.c"]
    words = [*shlex.split(command), *FLAGS, *map(str, sources), "-lm", "-o", str(program)]
    start = children_time()
    uncached = {**os.environ, "ADLIR_CACHE_DIR": ""}
    done = subprocess.run(words, capture_output=True, text=True, check=False, env=uncached)
    if done.returncode:
        print(f"{case.name}: {command} failed: {done.stderr[:300]}", file=sys.stderr)
        return None
    return Measurement(program, children_time() - start)


def run(measurement: Measurement, sizes: str, seconds: float) -> None:
    words = [str(measurement.program), str(seconds), *sizes.split()]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode:
        measurement.error = math.inf
        return
    error, primal, derivative, memory = map(float, done.stdout.split())
    measurement.error = max(measurement.error, math.inf if math.isnan(error) else error)
    measurement.primal = min(measurement.primal, primal)
    measurement.derivative = min(measurement.derivative, derivative)
    measurement.memory = max(measurement.memory, memory)


def measure(case: Case, options: argparse.Namespace, folder: Path) -> list[Measurement]:
    """Adlir's, then that of the fastest peer that is right. Empty if Adlir's is not."""
    commands = [options.compiler, *([] if case.alone else options.peer)]
    built = [build(command, case, folder / str(at)) for at, command in enumerate(commands)]
    for _ in range(1 if options.small or case.alone else options.rounds):
        for one in filter(None, built):
            run(one, *((case.small, 0) if options.small else (case.sizes, options.seconds)))
    for command, one in zip(commands, built, strict=True):
        if one and one.error > TOLERANCE:
            print(f"{case.name}: {command} is wrong, by {one.error:.1e}", file=sys.stderr)
    own, *peers = [one if one and one.error <= TOLERANCE else None for one in built]
    if not own:
        return []
    return [own, *sorted(filter(None, peers), key=lambda one: one.derivative)[:1]]


def table_row(case: Case, sides: list[Measurement], with_peer: bool) -> str:
    own = sides[0]
    cells = [case.name, f"{float(f'{1e3 * own.primal:.3g}'):g} ms", f"{case.target or ''}"]
    for one in sides:
        cells += [
            f"{one.derivative / own.primal:.2f}",
            f"{one.memory / 1e6:.0f} MB",
            f"{one.compile_time:.1f} s",
        ]
    if with_peer:
        cells += [f"{sides[1].derivative / own.derivative:.2f}"] if sides[1:] else [""] * 4
    return "| " + " | ".join(cells) + " |"


def table_head(peer: str | None) -> str:
    cells = ["Objective", "Primal", "Target", "Adlir", "Memory", "Compile"]
    cells += [peer, "Memory", "Compile", "Speed-up"] if peer else []
    return "| " + " | ".join(cells) + " |\n" + "|---" * len(cells) + "|"


def print_means(results: list[tuple[Case, list[Measurement]]]) -> None:
    paired = [(case, sides) for case, sides in results if sides[1:]]
    for title, rows in (("with a target", [r for r in paired if r[0].target]), ("in all", paired)):
        if rows:
            mean = statistics.geometric_mean(s[1].derivative / s[0].derivative for _, s in rows)
            print(f"Geometric mean of the speed-up over {len(rows)} objectives {title}: {mean:.2f}")


def one_mixture(compiler: str, sizes: list[str], folder: Path) -> int:
    sources = [str(HERE / f"{name}.c") for name in ("main", "gmm", "gmm_by_hand", "measure")]
    program = str(folder / "gmm")
    command = [*shlex.split(compiler), *FLAGS, *sources, "-lm", "-o", program]
    return subprocess.call(command) or subprocess.call([program, *sizes])


def build_commit(commit: str) -> tuple[str, str]:
    """Builds Adlir as it was then, once. Gives the commit's short name, and its compiler."""
    root = HERE.parent.parent
    found = subprocess.run(
        ["git", "-C", str(root), "rev-parse", "--short", "--verify", "-q", f"{commit}^{{commit}}"],
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if found.returncode:
        sys.exit(f"error: no commit is named '{commit}'")
    name = found.stdout.strip()
    folder = root / "build" / "commits" / name
    if not folder.exists():
        subprocess.run(["git", "clone", "-q", "--shared", str(root), str(folder)], check=True)
    for command in (
        ["git", "checkout", "-q", name],
        ["cmake", "-G", "Ninja", "-B", "build", "-DBUILD_TESTING=OFF"],
        ["cmake", "--build", "build"],
    ):
        subprocess.run(command, cwd=folder, stdout=sys.stderr, check=True)
    return name, shlex.quote(str(folder / "build" / "bin" / "ad-cc"))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    build_folder = HERE.parent.parent / "build"
    add("names", nargs="*", help="objectives; or D K N, for gmm beside a hand-written gradient")
    add("--compiler", default=shlex.quote(str(build_folder / "bin" / "ad-cc")), metavar="COMMAND")
    add(
        "--peer", action="append", default=[], metavar="COMMAND", help="of several, the best counts"
    )
    add("--peer-name", default="Peer", metavar="NAME")
    add("--against", metavar="COMMIT", help="takes that commit's build as the peer")
    add("--chart", type=Path, default=build_folder / "speed.svg", metavar="FILE")
    add("--seconds", type=float, default=0.4, help="for each run")
    add("--rounds", type=int, default=5, help="of runs, one by each compiler in turn")
    add("--small", action="store_true", help="only check the results, at small sizes")
    options = parser.parse_args()
    known = {case.name.split()[0] for case in CASES}
    if not all(name in known or options.names[0].isdigit() for name in options.names):
        parser.error(f"the objectives are {', '.join(sorted(known))}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.against and options.peer:
        parser.error("--against takes the place of --peer")
    if options.against:
        options.peer_name, compiler = build_commit(options.against)
        options.peer = [compiler]
    return options


def main(options: argparse.Namespace, folder: Path) -> int:
    if options.names and options.names[0].isdigit():
        return one_mixture(options.compiler, options.names, folder)
    cases = [c for c in CASES if not options.names or c.name.split()[0] in options.names]
    print(table_head(options.peer_name if options.peer else None))
    results = []
    for case in cases:
        if sides := measure(case, options, folder):
            print(table_row(case, sides, bool(options.peer)), flush=True)
            results.append((case, sides))
    print_means(results)
    rows = [
        (c.name, [one.derivative / s[0].primal for one in s]) for c, s in results if not c.alone
    ]
    if rows and not options.small:
        options.chart.write_text(draw(["Adlir", options.peer_name][: 1 + bool(options.peer)], rows))
        print(f"Drew {options.chart}")
    return int(len(results) < len(cases))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(parse_options(), Path(temporary)))
