#!/usr/bin/env python3
"""Checks Adlir's derivatives of random programs against dual numbers."""

import argparse
import itertools
import random
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from check import Checker, Results, is_usable, optimisations
from generate import generate, join
from reduce import reduce
from tree import Node, render

BATCH = 10  # Seeds 1 to 10 are built together, and so on; the batch decides the flags.
LEVELS = ["-O2", "-O3 -march=native", "-O1 -g", "-O3 -march=native -fno-math-errno", "-Os"]


@dataclass
class Case:
    seed: int
    program: Node
    reference: Results


def usable_cases(checker: Checker, seeds: list[int]) -> list[Case]:
    cases: dict[int, Case] = {}
    for attempt in itertools.count():
        programs = {seed: generate(seed, attempt) for seed in seeds if seed not in cases}
        if not programs:
            break
        references = checker.references([render(program) for program in programs.values()])
        for (seed, program), reference in zip(programs.items(), references, strict=True):
            if is_usable(reference):
                cases[seed] = Case(seed, program, reference)
    return [cases[seed] for seed in seeds]


def builds(batch: int, switches: list[str]) -> list[str]:
    """One with every optimisation, and one without some. The first three batches leave out each
    in turn, a third at a time; later ones also leave out one alone, all, or none."""
    rng, third = random.Random(batch), switches[batch % 3 :: 3]
    alone = [rng.choice(switches)]
    off = third if batch < 3 else rng.choice([third, alone, alone, alone, switches, []])
    level = "-O2" if off and batch % 8 == 7 else "-O0"
    return [LEVELS[batch % len(LEVELS)], " ".join([level, *(f"--ad-disable={s}" for s in off)])]


def flags_of(batch: int, switches: list[str], options: argparse.Namespace) -> list[str]:
    if options.flags:
        return [options.flags]
    optimised, partial = builds(batch, switches)
    return (
        [(optimised, partial, "-O0", partial)[batch % 4]] if options.once else [optimised, partial]
    )


def keep(
    checker: Checker, case: Case, flags: str, failure: str, options: argparse.Namespace
) -> None:
    if options.reduce:
        reduce(checker, case.program, flags, failure)
    options.keep.mkdir(parents=True, exist_ok=True)
    text = f"// {flags}: {failure}\n{join([render(case.program)])}"
    (options.keep / f"seed-{case.seed}.h").write_text(text)


def count_failed(
    checker: Checker, seeds: list[int], all_flags: list[str], options: argparse.Namespace
) -> int:
    cases, failed = usable_cases(checker, seeds), {}
    texts, references = [render(c.program) for c in cases], [c.reference for c in cases]
    for flags in all_flags:
        for case, failure in zip(cases, checker.failures(texts, flags, references), strict=True):
            if failure:
                print(f"seed {case.seed} [{flags}] {failure}", flush=True)
                failed[case.seed] = (case, flags, failure)
    for case, flags, failure in failed.values() if options.keep else ():
        keep(checker, case, flags, failure, options)
    return len(failed)


def seed_range(text: str) -> range:
    first, last = map(int, text.split(":"))
    if last < first:
        raise argparse.ArgumentTypeError("LAST is less than FIRST")
    return range(first, last + 1)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", required=True, help="path of ad-cc")
    parser.add_argument("--cxx", required=True, help="path of clang++")
    parser.add_argument("--seeds", required=True, type=seed_range, help="FIRST:LAST, inclusive")
    parser.add_argument("--flags", help="build once, with these; write --flags='-O2 ...'")
    parser.add_argument("--once", action="store_true", help="one build a batch, mostly at -O0")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write failing programs here")
    parser.add_argument("--reduce", action="store_true", help="shrink the programs that are kept")
    options = parser.parse_args()
    if options.reduce and not options.keep:
        parser.error("--reduce needs --keep")
    return options


def main() -> int:
    options, failed = parse_options(), 0
    switches = optimisations(options.compiler)
    if not switches:
        sys.exit(f"'{options.compiler} --help' lists no optimisations")
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(options.compiler, options.cxx, Path(folder))
        for batch, seeds in itertools.groupby(options.seeds, lambda seed: (seed - 1) // BATCH):
            flags = flags_of(batch, switches, options)
            failed += count_failed(checker, list(seeds), flags, options)
    print(f"{len(options.seeds) - failed} of {len(options.seeds)} programs agreed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
