#!/usr/bin/env python3
"""Compares the speed-up of a gradient on several threads with that of its objective."""

import argparse
import os
import shlex
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from run import HERE, TOLERANCE, Case, build, run

CASES = [
    Case("gmm d20 k25 n1000", "mixture", "20 25 1000", "5 3 20"),
    Case("gmm d64 k100 n1000", "mixture", "64 100 1000", "1 1 1"),
    Case("stencil 128x128 s100", "stencil", "128 100", "11 5"),
    Case("stencil 512x512 s100", "stencil", "512 100", "70 3"),
]


def report(case: Case, options: argparse.Namespace, program: Path) -> bool:
    alone = build(f"{options.compiler} -fopenmp", case, program)
    if not alone:
        return False
    team = replace(alone)
    for _ in range(1 if options.small else options.rounds):
        for measurement, threads in ((alone, 1), (team, options.threads)):
            os.environ["OMP_NUM_THREADS"] = str(threads)
            run(measurement, *((case.small, 0) if options.small else (case.sizes, options.seconds)))
    if max(alone.error, team.error) > TOLERANCE:
        print(f"{case.name}: the gradient is wrong", file=sys.stderr)
        return False
    primal, gradient = alone.primal / team.primal, alone.derivative / team.derivative
    print(
        f"| {case.name} | {1e3 * alone.primal:.3g} ms | {alone.derivative / alone.primal:.2f} "
        f"| {primal:.2f} | {gradient:.2f} | {gradient / primal:.0%} |",
        flush=True,
    )
    return True


def main(folder: Path) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--compiler", default=shlex.quote(str(HERE.parent.parent / "build" / "bin" / "ad-cc")))
    add("--threads", type=int, default=2)
    add("--seconds", type=float, default=0.4, help="for each run")
    add("--rounds", type=int, default=7, help="of runs, on one thread and on several in turn")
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
