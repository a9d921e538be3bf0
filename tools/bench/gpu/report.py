"""Builds the GPU benchmark and checks it. Prints its times, or without a GPU its counts."""

import ctypes
import math
import os
import re
import subprocess
import sys
from pathlib import Path

VERSIONS = {"primal": "kernel", "adlir": "Adlir", "hand": "by hand"}
NAME = r"k_([a-z]+)_(primal|adlir|hand)_"
Rows = dict[tuple[str, str], list[int]]


def run(*command: object, **variables: str) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    done = subprocess.run(
        words, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{words[0]} failed:\n{done.stdout}{done.stderr}")
    return done


def has_real_gpu() -> bool:
    if "stand-in" in os.environ.get("LD_LIBRARY_PATH", ""):
        return False
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def assembled(build: Path, ptx: Path) -> Rows:
    """Registers, and bytes spilled."""
    path = f"{os.environ['PATH']}:{build}/cuda/bin"
    log = run("env", "ptxas", "-v", "-arch=sm_90", ptx, "-o", os.devnull, PATH=path).stderr
    pattern = rf"entry function '{NAME}.*?(\d+) bytes spill stores.*?Used (\d+) registers"
    found = re.findall(pattern, log, re.DOTALL)
    return {(case, version): [int(used), int(spilled)] for case, version, spilled, used in found}


def executed(log: str) -> Rows:
    """Instructions, global and shared atomics, and bytes moved in global and in local memory."""
    rows: Rows = {}
    for case, version, counts in re.findall(rf"{NAME}\w+': (.*\n.*\n.*\n.*)", log):
        n = [int(number) for number in re.findall(r"\d+", counts)]
        row = [n[0], n[1], n[4], n[2] + n[3], n[8] + n[9]]
        earlier = rows.get((case, version), [0] * len(row))  # A gradient may launch twice.
        rows[case, version] = [a + b for a, b in zip(earlier, row, strict=True)]
    return rows


def compare_sides(on_gpu: str, on_cpu: str) -> None:
    for first, second in zip(on_gpu.splitlines(), on_cpu.splitlines(), strict=True):
        sums = float(first.split()[1]), float(second.split()[1])
        if not sums[0] or not math.isclose(*sums, rel_tol=1e-5):
            sys.exit(f"the GPU gives '{first}', and the CPU '{second}'")


def print_counts(static: Rows, dynamic: Rows) -> None:
    print("No time was measured: there is no GPU, so an interpreter ran the PTX.\n")
    print(
        "| Case | Version | Registers | Spilled bytes | Instructions | Global atomics "
        "| Shared atomics | Global bytes | Local bytes | Instructions over the kernel's |\n"
        + "|---" * 10
        + "|"
    )
    for key, counts in dynamic.items():
        cells = [key[0], VERSIONS[key[1]], *(f"{number:,}" for number in static[key] + counts)]
        print(f"| {' | '.join(cells)} | {counts[0] / dynamic[key[0], 'primal'][0]:.2f} |")


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    program, source = build / "gpu-bench", Path(__file__).with_name("main.c")
    flags = ["-O3", "-fno-math-errno", f"--ad-save-ptx={program}"]
    run(build / "bin/ad-cc", *flags, source, "-lm", "-o", program)
    real = has_real_gpu()
    driver = {} if real else {"LD_LIBRARY_PATH": f"{build}/test/ptx/stand-in"}
    on_gpu = run(program, ADLIR_DEVICE="gpu", ADLIR_PTX_STATISTICS="1", **driver)
    compare_sides(on_gpu.stdout, run(program, ADLIR_DEVICE="cpu").stdout)
    if real:
        print(run(program, "time", ADLIR_DEVICE="gpu").stdout, end="")
    else:
        print_counts(assembled(build, build / "gpu-bench.sm_75.ptx"), executed(on_gpu.stderr))


if __name__ == "__main__":
    main()
