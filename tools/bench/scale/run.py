"""Prints the processor time and the peak memory that ad-cc takes on large programs."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from programs import KINDS

# A kind of program, its flags, and a size with one that is ten times as large.
CASES = [
    ("statements", "-O0", (3000, 30000)),
    ("loops", "-O0", (200, 2000)),
    ("structs", "-g", (3, 30)),
    ("statements", "-O2", (3000, 30000)),
    ("loops", "-O2", (200, 2000)),
]
MAX_GROWTH = 15  # Of the total time of the statements at -O0.
OWN_STAGES = ("import", "passes", "export")
LLVM_STAGES = ("simplify", "back-end")


@dataclass
class Cost:
    total: float
    own: float
    llvm: float
    megabytes: float

    def row(self, unit: str) -> str:
        times = "".join(f"{t:9.2f}{unit[0]}" for t in (self.total, self.own, self.llvm))
        return f"{times}{self.megabytes:9.{unit[0] == 'x':d}f}{unit[1:]}"

    def over(self, other: "Cost") -> "Cost":
        return Cost(
            *(a / b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


def measure(compiler: str, flags: str, text: str, folder: Path) -> Cost:
    source, program, log = folder / "large.c", folder / "large", folder / "log"
    source.write_text(text)
    with log.open("w") as errors:
        command = [compiler, flags, str(source), "-lm", "-o", str(program)]
        child = subprocess.Popen(command, stderr=errors, env={**os.environ, "ADLIR_TIMING": "1"})
        _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode or subprocess.run([program], check=False).returncode:
        sys.exit(f"the build failed, or the gradient is wrong\n{log.read_text()}")
    stages = dict(re.findall(r"adlir: time: (\S+) (\S+)", log.read_text()))
    own, llvm = (sum(float(stages[s]) for s in names) for names in (OWN_STAGES, LLVM_STAGES))
    return Cost(usage.ru_utime + usage.ru_stime, own, llvm, usage.ru_maxrss / 1024)


def report(compiler: str, kind: str, flags: str, sizes: tuple[int, int], folder: Path) -> Cost:
    costs = []
    for size in sizes:
        costs.append(measure(compiler, flags, KINDS[kind](size), folder))
        print(f"{f'{size} {kind}':17}{flags:4}{costs[-1].row('s MB')}", flush=True)
    growth = costs[1].over(costs[0])
    print(f"{'  growth':21}{growth.row('xx')}", flush=True)
    return growth


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler", help="path of ad-cc")
    parser.add_argument("--quick", action="store_true", help="leave out -O2")
    options = parser.parse_args()
    cases = [case for case in CASES if not options.quick or case[1] != "-O2"]
    print(f"{'':21}{'total':>10}{'Adlir':>10}{'LLVM':>10}{'memory':>12}")
    with tempfile.TemporaryDirectory() as folder:
        growths = [report(options.compiler, *case, Path(folder)) for case in cases]
    if growths[0].total > MAX_GROWTH:
        sys.exit(f"ten times the statements took more than {MAX_GROWTH} times as long")
    return 0


if __name__ == "__main__":
    sys.exit(main())
