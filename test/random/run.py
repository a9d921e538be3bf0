#!/usr/bin/env python3
"""Checks Adlir's derivatives of random programs against dual numbers."""

import argparse
import itertools
import random
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from check import Checker, References, optimisations, starts_of
from generate import Style, generate, join
from kinds import KINDS, MAY_BE_TOLD, STARTS
from reduce import reduce
from tree import Node, render

BATCH = 10  # Seeds 1 to 10 are built together, and so on; the batch decides the flags.
BRIEF_BATCH = 20
LEVELS = ["-O2", "-O3 -march=native", "-O1 -g", "-O3 -march=native -fno-math-errno", "-Os"]


@dataclass
class Case:
    seed: int
    program: Node
    references: References


def special_starts(seed: int, style: Style) -> list[int]:
    kinds = [kind for kind in STARTS if kind not in style.without]
    return list(starts_of(kinds[seed % len(kinds)]))[seed // 3 % 2 :] if kinds else []


def usable_cases(checker: Checker, seeds: list[int], style: Style) -> list[Case]:
    """A build costs more than a program in it, so a seed that is drawn again is drawn thrice."""
    cases: dict[int, Case] = {}
    attempts = range(1)
    while drawn := [(s, generate(s, style, a)) for s in seeds if s not in cases for a in attempts]:
        texts = [render(program) for _, program in drawn]
        found = checker.references(texts, [special_starts(seed, style) for seed, _ in drawn])
        for (seed, program), references in zip(drawn, found, strict=True):
            if references:
                cases.setdefault(seed, Case(seed, program, references))
        attempts = range(attempts.stop, attempts.stop + 3)
    return [cases[seed] for seed in seeds]


def builds(batch: int, switches: list[str]) -> list[str]:
    """One with every optimisation, and one without some. The first three batches leave out each
    in turn, a third at a time; later ones also leave out one alone, all, or none."""
    rng, third = random.Random(batch), switches[batch % 3 :: 3]
    alone = [rng.choice(switches)]
    off = third if batch < 3 else rng.choice([third, alone, alone, alone, switches, []])
    level = "-O2" if off and batch % 8 == 7 else "-O0"
    budget = " --ad-tape-budget=1" if batch % 2 else ""  # Every loop that can be is checkpointed.
    level += " -DWIDE" * (batch % 5 == 4)
    partial = " ".join([level, *(f"--ad-disable={s}" for s in off)])
    return [LEVELS[batch % len(LEVELS)] + budget, partial + ("" if batch % 3 else budget)]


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
        reduce(checker, case.program, flags, failure, [s for s in case.references if s])
    options.keep.mkdir(parents=True, exist_ok=True)
    text = f"// {flags}: {failure}\n{join([render(case.program)])}"
    (options.keep / f"seed-{case.seed}.h").write_text(text)


def is_told(case: Case, failure: str) -> bool:
    """A number that is taken apart, or a pointer that changes objects, may get a located error."""
    located = re.search(r"\.[ch]:\d+:\d+: error: .*\[ad-(bit-manipulation|unknown-type)\]", failure)
    return bool(located and re.search(MAY_BE_TOLD, render(case.program)))


def count_failed(
    checker: Checker, seeds: list[int], all_flags: list[str], options: argparse.Namespace
) -> int:
    cases, failed = usable_cases(checker, seeds, options.style), {}
    texts, references = [render(c.program) for c in cases], [c.references for c in cases]
    for flags in all_flags:
        for case, failure in zip(cases, checker.failures(texts, flags, references), strict=True):
            if is_told(case, failure):
                options.told.add(case.seed)
            elif failure:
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


def kind_list(text: str) -> frozenset[str]:
    kinds = frozenset(text.split(","))
    if not kinds <= set(KINDS):
        raise argparse.ArgumentTypeError(f"the kinds are {','.join(KINDS)}")
    return kinds


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", required=True, help="path of ad-cc")
    parser.add_argument("--cxx", required=True, help="path of clang++")
    parser.add_argument("--seeds", required=True, type=seed_range, help="FIRST:LAST, inclusive")
    parser.add_argument("--flags", help="build once, with these; write --flags='-O2 ...'")
    parser.add_argument("--once", action="store_true", help="one build a batch, mostly at -O0")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write failing programs here")
    parser.add_argument("--reduce", action="store_true", help="shrink the programs that are kept")
    parser.add_argument("--brief", action="store_true", help="short programs, for a long search")
    parser.add_argument("--nests", action="store_true", help="only loops that may run in lanes")
    parser.add_argument(
        "--without", type=kind_list, default=frozenset(), help=f"some of {','.join(KINDS)}"
    )
    options = parser.parse_args()
    options.style, options.told = Style(options.brief, options.nests, options.without), set()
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
        size = BRIEF_BATCH if options.brief else BATCH
        for batch, seeds in itertools.groupby(options.seeds, lambda seed: (seed - 1) // size):
            flags = flags_of(batch, switches, options)
            failed += count_failed(checker, list(seeds), flags, options)
    count, told = len(options.seeds), len(options.told)
    print(f"{count - failed - told} of {count} programs agreed, and {told} got a located error")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
