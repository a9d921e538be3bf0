#!/usr/bin/env python3
"""Checks Adlir's derivatives of random programs against dual numbers."""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path

from check import POINT, Checker, Failure, Results, is_usable
from generate import generate
from reduce import reduce
from tree import Node, render

EXTRA_FLAGS = [
    "-O3 -march=native",
    "-O2 --ad-disable=ad-raise-loops",
    "-O2 --ad-disable=ad-tape-recompute",
    "-O2 --ad-disable=ad-alias-scopes",
]
HEADER = "#include <math.h>\n#include <stdlib.h>\n#include <string.h>\n\ntypedef double real;\n"


def usable_program(checker: Checker, seed: int) -> tuple[Node, Results]:
    for attempt in itertools.count():
        program = generate(seed, attempt)
        reference = checker.reference(render(program))
        if is_usable(reference):
            break
    return program, reference


def keep(path: Path, checker: Checker, program: Node, note: str) -> None:
    """Writes the program as a case that gradcheck.h can check alone."""
    text = render(program)
    gradient = ", ".join(map(repr, checker.reference(text)["gradient"]))
    footer = f'#define POINT {POINT}\n#define EXPECT {{{gradient}}}\n#include "gradcheck.h"\n'
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"// {note}\n{HEADER}{text}\n{footer}")


def agrees(checker: Checker, seed: int, options: argparse.Namespace) -> bool:
    program, reference = usable_program(checker, seed)
    failures = []
    for flags in ("-O0", "-O2", EXTRA_FLAGS[seed % len(EXTRA_FLAGS)]):
        if failure := checker.failure(render(program), flags, reference):
            print(f"seed {seed} [{flags}] {failure}", flush=True)
            failures.append((flags, failure))
    if failures and options.keep:
        flags, failure = failures[0]
        if options.reduce:
            reduce(checker, program, flags, failure)
        keep(options.keep / f"seed-{seed}.c", checker, program, f"{flags}: {failure}")
    return not failures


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
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write failing programs here")
    parser.add_argument("--reduce", action="store_true", help="shrink the programs that are kept")
    options = parser.parse_args()
    if options.reduce and not options.keep:
        parser.error("--reduce needs --keep")
    return options


def main() -> int:
    options = parse_options()
    agreed = 0
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(options.compiler, options.cxx, Path(folder) / "program.h")
        for seed in options.seeds:
            try:
                agreed += agrees(checker, seed, options)
            except Failure as failure:
                print(f"seed {seed} [reference] {failure}", flush=True)
    print(f"{agreed} of {len(options.seeds)} programs agreed")
    return 0 if agreed == len(options.seeds) else 1


if __name__ == "__main__":
    sys.exit(main())
