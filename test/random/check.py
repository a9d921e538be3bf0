"""Builds programs with Adlir and with dual numbers, and compares the results.

Starting the compilers costs as much as a program does, so several share one translation unit.
"""

import math
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from generate import join

HERE = Path(__file__).resolve().parent
TOLERANCE = 1e-9
MAX_CANCELLATION = 1e5
BUILD_SECONDS = 600
RUN_SECONDS = 60

Results = dict[str, list[float]]


class Failure(Exception):
    """A build or a run went wrong. The message is one line."""


def execute(stage: str, command: list[str], seconds: int) -> str:
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=seconds, check=False
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"{stage}: timeout") from None
    if done.returncode == 0:
        return done.stdout
    lines = done.stderr.splitlines()
    first = next(iter([line for line in lines if "error" in line.lower()] + lines), "")
    raise Failure(f"{stage}: status {done.returncode}: {first}")


def optimisations(compiler: str) -> list[str]:
    """What --ad-disable takes."""
    text = execute("help", [compiler, "--help"], BUILD_SECONDS)
    return re.findall(r"^ +(ad-[\w-]+) ", text, re.MULTILINE)


def results_of(binary: Path, slot: int) -> Results:
    results: Results = {"value": [], "forward": [], "reverse": []}
    for line in execute("run", [str(binary), str(slot)], RUN_SECONDS).splitlines():
        name, number = line.split()
        results.setdefault(name, []).append(float(number))
    return results


def is_usable(reference: Results) -> bool:
    """Whether the derivatives are finite, not zero, and not mostly rounding error."""
    if not all(math.isfinite(number) for numbers in reference.values() for number in numbers):
        return False
    size = max(reference["size"])
    return size > 1e-2 and max(reference["spread"]) < MAX_CANCELLATION * size


def difference(name: str, got: Results, reference: Results) -> str | None:
    scale = max(map(abs, reference["value" if name == "value" else "size"]))
    if len(got[name]) != len(reference[name]):
        return f"{len(got[name])} numbers, expected {len(reference[name])}"
    for i, (a, b) in enumerate(zip(got[name], reference[name], strict=True)):
        if not abs(a - b) <= TOLERANCE * scale:
            return f"{name}[{i}] is {a!r}, expected {b!r}"
    return None


def compare(got: Results, reference: Results) -> None:
    found = {name: difference(name, got, reference) for name in ("value", "forward", "reverse")}
    wrong = [name for name in found if found[name]]
    if wrong:
        raise Failure(f"wrong {' and '.join(wrong)}: {found[wrong[0]]}")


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

    def references(self, texts: list[str]) -> list[Results]:
        binary = self.build([self.cxx], "reference.cpp", texts)
        return [results_of(binary, slot) for slot in range(len(texts))]

    def failures(self, texts: list[str], flags: str, references: list[Results]) -> list[str | None]:
        """One entry a program. If they fail to build together, each is built alone."""
        try:
            binary = self.build([self.compiler, *shlex.split(flags)], "driver.c", texts)
        except Failure as failure:
            if len(texts) == 1:
                return [str(failure)]
            alone = [
                self.failures([t], flags, [r])[0] for t, r in zip(texts, references, strict=True)
            ]
            return alone if any(alone) else [f"only in its batch: {failure}"] * len(texts)
        return [run_failure(binary, slot, reference) for slot, reference in enumerate(references)]


def run_failure(binary: Path, slot: int, reference: Results) -> str | None:
    try:
        compare(results_of(binary, slot), reference)
    except Failure as failure:
        return str(failure)
    return None
