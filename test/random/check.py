"""Builds programs with Adlir and with dual numbers, and compares the results.

Starting the compilers costs as much as a program does, so several share one translation unit.
"""

import contextlib
import math
import os
import re
import shlex
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from generate import is_cxx, join
from kinds import STARTS

HERE = Path(__file__).resolve().parent
TOLERANCE = 1e-9
MAX_CANCELLATION = 1e5
BUILD_SECONDS = 600
RUN_SECONDS = 60

ENVIRONMENT = os.environ | {"TRIALS_RAW": "1", "ADLIR_CACHE_DIR": ""}
NAMES = {ord(name[0]): name for name in ("value", "forward", "reverse", "spread", "magnitude")}
RARITIES = 4  # Of special numbers in a start; see trials.h.

Results = dict[str, list[float]]
References = dict[int, Results]  # By start. A program is usable if it has start 0.


class Failure(Exception):
    """A build or a run went wrong. The message is one line."""


def execute(stage: str, command: list[str], seconds: int) -> bytes:
    try:
        done = subprocess.run(
            command, capture_output=True, timeout=seconds, check=False, env=ENVIRONMENT
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"{stage}: timeout") from None
    if done.returncode == 0:
        return done.stdout
    messages = done.stderr.decode(errors="replace").splitlines()
    lines = [line for line in messages if not line.endswith("[ad-tie]")]
    first = next(iter([line for line in lines if "error" in line.lower()] + lines), "")
    raise Failure(f"{stage}: status {done.returncode}: {first}")


def optimisations(compiler: str) -> list[str]:
    """What --ad-disable takes."""
    text = execute("help", [compiler, "--help"], BUILD_SECONDS).decode()
    return re.findall(r"^ +(ad-[\w-]+) ", text, re.MULTILINE)


def results_of(binary: Path, *arguments: int) -> Results:
    output = execute("run", [str(binary), *map(str, arguments)], RUN_SECONDS)
    results: Results = {name: [] for name in NAMES.values()}
    numbers, at = memoryview(output).cast("d"), 0
    while at < len(numbers):
        start, at = at + 2, at + 2 + int(numbers[at + 1])
        results[NAMES[int(numbers[start - 2])]] += numbers[start:at].tolist()
    return results


def starts_of(kind: str) -> range:
    """From the one with the most special numbers."""
    return range(1 + STARTS.index(kind), 1 + RARITIES * len(STARTS), len(STARTS))


def is_usable(reference: Results, start: int) -> bool:
    """Whether the derivatives are finite, not zero, and not mostly rounding error."""
    if not all(all(map(math.isfinite, numbers)) for numbers in reference.values()):
        return False
    size = max(reference["magnitude"])
    cancels = max(reference["spread"]) >= MAX_CANCELLATION * size
    return size > 1e-2 and (start in starts_of("extremes") or not cancels)


def scales(name: str, reference: Results, start: int) -> list[float]:
    """Among extremes each number has its own, since the largest would hide all others."""
    count = len(reference[name])
    if start not in starts_of("extremes"):
        return [max(map(abs, reference["value" if name == "value" else "magnitude"]))] * count
    if name == "reverse":
        return [max(1, *reference["spread"])] * count
    return [max(1, abs(one)) for one in reference["value" if name == "value" else "spread"]]


def difference(name: str, got: Results, reference: Results, start: int, tolerance: float) -> str:
    if got[name] == reference[name]:
        return ""
    if len(got[name]) != len(reference[name]):
        return f"{len(got[name])} numbers, expected {len(reference[name])}"
    rows = zip(got[name], reference[name], scales(name, reference, start), strict=True)
    for i, (a, b, scale) in enumerate(rows):
        if not abs(a - b) <= tolerance * scale:
            return f"{name}[{i}] is {a!r}, expected {b!r}"
    return ""


def compare(got: Results, reference: Results, start: int, tolerance: float = TOLERANCE) -> None:
    names = ("value", "forward", "reverse")
    found = {name: difference(name, got, reference, start, tolerance) for name in names}
    wrong = [name for name in found if found[name]]
    if wrong:
        raise Failure(f"wrong {' and '.join(wrong)}: {found[wrong[0]]}")


def first_usable(binary: Path, slot: int, starts: Iterable[int]) -> References:
    for start in starts:
        with contextlib.suppress(Failure):
            reference = results_of(binary, slot, start)
            if not is_usable(reference, start):
                continue
            if start in starts_of("extremes"):
                compare(results_of(binary, slot, start, 1), reference, start, TOLERANCE / 100)
            return {start: reference}
    return {}


@dataclass(frozen=True)
class Checker:
    compiler: str
    cxx: str
    folder: Path  # For the files under test.

    def build(self, command: list[str], main: str, texts: list[str]) -> Path:
        programs, binary = self.folder / "programs.h", self.folder / "programs"
        programs.write_text(join(texts))
        arguments = ["-w", "-ffp-contract=off", f'-DPROGRAMS="{programs}"', str(HERE / main)]
        execute("build", [*command, *arguments, "-lm", "-o", str(binary)], BUILD_SECONDS)
        return binary

    def references(self, texts: list[str], starts: list[Iterable[int]]) -> list[References]:
        """At start 0, and at the first of each program's other `starts` that is usable."""
        binary = self.build([self.cxx, "-fuse-ld=lld"], "reference.cpp", texts)
        found = [first_usable(binary, slot, [0]) for slot in range(len(texts))]
        return [one and one | first_usable(binary, at, starts[at]) for at, one in enumerate(found)]

    def failures(self, texts: list[str], flags: str, references: list[References]) -> list[str]:
        """One entry a program. If they fail to build together, each half is built alone."""
        language = ["-xc++", "-lstdc++"] if is_cxx(texts) else []
        try:
            binary = self.build([self.compiler, *shlex.split(flags), *language], "driver.c", texts)
        except Failure as failure:
            if len(texts) == 1:
                return [str(failure)]
            halves = slice(len(texts) // 2), slice(len(texts) // 2, None)
            alone = [one for h in halves for one in self.failures(texts[h], flags, references[h])]
            return alone if any(alone) else [f"only in its batch: {failure}"] * len(texts)
        return [run_failure(binary, slot, reference) for slot, reference in enumerate(references)]


def run_failure(binary: Path, slot: int, references: References) -> str:
    for start, reference in references.items():
        try:
            compare(results_of(binary, slot, start), reference, start)
        except Failure as failure:
            return f"{failure}, at start {start}"
    return ""
