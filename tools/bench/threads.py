#!/usr/bin/env python3
"""Compares the speed-up of a gradient on several threads with that of its objective."""

import argparse
import os
import shlex
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from run import HERE, TOLERANCE, Case, Measurement, build, run

CASES = [
    Case("gmm d20 k25 n1000", "mixture", "20 25 1000", "5 3 20"),
    Case("gmm d64 k100 n1000", "mixture", "64 100 1000", "1 1 1"),
    Case("stencil 128x128 s100", "stencil", "128 100", "11 5"),
    Case("stencil 512x512 s100", "stencil", "512 100", "70 3"),
]


def run_on(
    threads: int, built: Measurement, case: Case, options: argparse.Namespace
) -> Measurement:
    os.environ["OMP_NUM_THREADS"] = str(threads)
    fresh = replace(built)
    run(fresh, *((case.small, 0) if options.small else (case.sizes, options.seconds)))
    return fresh


def figures(alone: Measurement, team: Measurement) -> list[float]:
    primal, gradient = alone.primal / team.primal, alone.derivative / team.derivative
    return [alone.primal, alone.derivative / alone.primal, primal, gradient, gradient / primal]


def report(case: Case, options: argparse.Namespace, program: Path) -> bool:
    """Only runs that follow each other are compared, since a shared machine's speed drifts."""
    built = build(f"{options.compiler} -fopenmp", case, program)
    if not built:
        return False
    rounds = [
        [run_on(threads, built, case, options) for threads in (1, options.threads)]
        for _ in range(1 if options.small else options.rounds)
    ]
    if any(one.error > TOLERANCE for pair in rounds for one in pair):
        print(f"{case.name}: the gradient is wrong", file=sys.stderr)
        return False
    columns = zip(*(figures(*pair) for pair in rounds), strict=True)
    time, cost, primal, gradient, share = map(statistics.median, columns)
    print(
        f"| {case.name} | {1e3 * time:.3g} ms | {cost:.2f} "
        f"| {primal:.2f} | {gradient:.2f} | {share:.0%} |",
        flush=True,
    )
    return True


def main(folder: Path) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--compiler", default=shlex.quote(str(HERE.parent.parent / "build" / "bin" / "ad-cc")))
    add("--threads", type=int, default=2)
    add("--seconds", type=float, default=0.4, help="for each run")
    add("--rounds", type=int, default=15, help="of runs, on one thread and on several in turn")
    add("--small", action="store_true", help="only check the results, at small sizes")
    options = parser.parse_args()
    if min(options.rounds, options.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    print(
        f"| Objective | Primal | Gradient, over primal | Primal's speed-up on {options.threads} "
        "threads | Gradient's | Share (target 90%) |\n" + "|---" * 6 + "|"
    )
    return int(not all([report(case, options, folder / "program") for case in CASES]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
