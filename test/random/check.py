"""Builds one program with Adlir and with dual numbers, and compares the results."""

import math
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
POINT = "{0.437, 1.055, 0.673, 1.291, -0.909}"
TOLERANCE = 1e-9
MAX_CANCELLATION = 1e5
BUILD_SECONDS = 60
RUN_SECONDS = 10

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


def evaluate(command: list[str], main: str, program: Path) -> Results:
    binary = str(program.with_suffix(".bin"))
    macros = [f'-DPROGRAM="{program}"', f"-DPOINT={POINT}"]
    arguments = ["-w", "-ffp-contract=off", *macros, str(HERE / main), "-lm", "-o", binary]
    execute("build", command + arguments, BUILD_SECONDS)
    results: Results = {}
    for line in execute("run", [binary], RUN_SECONDS).splitlines():
        name, number = line.split()
        results.setdefault(name, []).append(float(number))
    return results


def gradient_size(reference: Results) -> float:
    return max(map(abs, reference["gradient"]))


def is_usable(reference: Results) -> bool:
    """Whether the gradient is finite, not zero, and not mostly rounding error."""
    if not all(math.isfinite(number) for numbers in reference.values() for number in numbers):
        return False
    size = gradient_size(reference)
    return size > 1e-4 and max(reference["spread"]) < MAX_CANCELLATION * size


def compare(name: str, got: list[float], want: list[float], size: float) -> None:
    if len(got) != len(want):
        raise Failure(f"wrong {name}: {len(got)} numbers, expected {len(want)}")
    for i, (a, b) in enumerate(zip(got, want, strict=True)):
        if not abs(a - b) <= TOLERANCE * size:
            raise Failure(f"wrong {name}: [{i}] is {a!r}, expected {b!r}")


@dataclass(frozen=True)
class Checker:
    compiler: str
    cxx: str
    program: Path  # Where the text under test is written.

    def reference(self, text: str) -> Results:
        self.program.write_text(text)
        return evaluate([self.cxx], "reference.cpp", self.program)

    def failure(self, text: str, flags: str, reference: Results) -> str | None:
        self.program.write_text(text)
        size = gradient_size(reference)
        try:
            got = evaluate([self.compiler, *flags.split()], "driver.c", self.program)
            value = reference["value"]
            compare("value", got.get("value", []), value, max(size, abs(value[0])))
            for mode in ("forward", "reverse"):
                compare(mode, got.get(mode, []), reference["gradient"], size)
        except Failure as failure:
            return str(failure)
        return None
