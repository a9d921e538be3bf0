"""Finishes the release's stored MLIR with the current tools, runs it, and checks its derivatives.

A stored file is named MODULE.STAGE.mlir. It gets the release's passes that come after its stage.
"""

import argparse
import os
import re
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

INPUTS = Path(__file__).resolve().parent / "Inputs"
PASSES = (INPUTS / "passes.txt").read_text().split()
# Each stage, and the last pass that its files have been through.
STAGES = {
    "imported": None,
    "raised": "ad-specialize",
    "linearized": "ad-linearize",
    "linear": "ad-interleave-nests",
    "differentiated": "ad-transpose",
    "laid-out": "ad-tape-layout",
    "taped": "ad-tape-arena",
    "unmasked": "ad-unmask",
    "vector-math": "ad-vector-math",
}


@dataclass
class Program:
    source: str
    host: tuple[str, ...] = ()  # Its modules that become host code.
    device: str | None = None  # The one that becomes PTX.
    caller: bool = False  # The source has a part that calls the modules.
    libraries: tuple[str, ...] = ()
    sides: tuple[str, ...] = ("cpu",)


PROGRAMS = {
    "loops": Program("loops.c", ("loops",)),
    "modes": Program("modes.c", ("modes",)),
    "memory": Program("memory.c", ("memory",)),
    "teams": Program("teams.c", ("teams",), libraries=("-fopenmp",)),
    "waits": Program("waits.c", ("waits",), libraries=("-fopenmp",)),
    "blas": Program("blas.c", ("blas",), libraries=("-fopenmp", "-lopenblas")),
    "debug": Program("debug.c", ("debug",), caller=True),
    "kernels": Program(
        "kernels.c", ("kernels", "kernels-cpu"), "kernels-gpu", caller=True, sides=("gpu", "cpu")
    ),
    "warp": Program("warp.cu", device="warp", caller=True, sides=("gpu",)),
}


class Failure(Exception):
    pass


def run(*command, **environment):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        raise Failure(f"{' '.join(words)}\nexit {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def stored_files(name):
    """The contents of a program's files, by their names."""
    with tarfile.open(INPUTS / "stages" / f"{name}.tar.xz") as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def finish(file, stage, first):
    """Gives the name of a file that is in the llvm and nvvm dialects."""
    start = PASSES.index(STAGES[stage]) + 1 if STAGES[stage] else 0
    passes = ",".join([*first, *PASSES[start:]])
    lowered = Path(f"{file}.lowered")
    # A module that goes on with a listing expects to find it.
    Path("listing.mlir").touch()
    run("ad-opt", f"--pass-pipeline=builtin.module({passes})", file, "-o", lowered)
    # ad-translate would run the whole pipeline on whatever is left, and so hide it.
    if left := re.search(r"^ *(%\S+ = )?(ad\.(?!observe)|offload\.).*", lowered.read_text(), re.M):
        raise Failure(f"the release's passes leave this in {lowered}:\n{left[0]}")
    return lowered


def to_llvm(lowered):
    output = f"{lowered}.ll"
    text = lowered.read_text()
    # ad-translate has no kernels to embed for a launch, and takes observers only with -g.
    tool = "mlir-translate" if "adlir.image" in text else "ad-translate"
    run(tool, *["-g"] * ("ad.observe" in text), "--mlir-to-llvmir", lowered, "-o", output)
    return output


def compile_helpers(name, program, include):
    source = INPUTS / "stages" / program.source
    parts = {"compare": [INPUTS / "compare.c"], "reference": ["-DREFERENCE", source]}
    if program.caller:
        parts["caller"] = ["-DCALLER", source]
    for part, arguments in parts.items():
        run("clang", "-c", f"-I{include}", "-xc", *arguments, "-o", f"{name}.{part}.o")
    return [f"{name}.{part}.o" for part in parts]


def without_positions(lowered):
    """Its code, less the texts of messages, which name lines of the stored file."""
    return re.sub(
        r"^  llvm\.mlir\.global .*\.mlir:\d+:\d+.*\n", "", lowered.read_text(), flags=re.M
    )


def check_stage(name, program, ending, helpers, first, passed):
    """`passed` has the code that has run. Stages often end in the same, which then runs once."""
    stage, executable = ending.split(".")[0], f"./{name}.{ending}.run"
    modules = filter(None, [*program.host, program.device])
    lowered = {module: finish(f"{module}.{ending}", stage, first) for module in modules}
    key = tuple(map(without_positions, lowered.values()))
    if key in passed:
        return
    code = [to_llvm(lowered[module]) for module in program.host]
    environment = {}
    if program.device:
        environment["PTX"] = f"{name}.{ending}.ptx"
        run("ad-translate", "--mlir-to-ptx", lowered[program.device], "-o", environment["PTX"])
    run("ad-cc", "-w", *code, *helpers, *program.libraries, "-lm", "-rdynamic", "-o", executable)
    cases = re.findall(r"(\w+)_reference\0", Path(f"{name}.reference.o").read_text("latin-1"))
    for side in program.sides:
        run(executable, *cases, ADLIR_DEVICE=side, **environment)
    passed.add(key)


def check_program(name, options):
    """Gives the number of stages that fail."""
    program, files, passed, failures = PROGRAMS[name], stored_files(name), set(), 0
    for file, contents in files.items():
        Path(file).write_bytes(contents)
    helpers = compile_helpers(name, program, options.include)
    first = [one.lstrip("-") for one in options.first.split()]
    for ending in dict.fromkeys(file.split(".", 1)[1] for file in files):
        if options.stage in (None, ending.split(".")[0]):
            try:
                check_stage(name, program, ending, helpers, first, passed)
            except Failure as failure:
                print(f"FAILED {name}.{ending}: {failure}")
                failures += 1
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", choices=PROGRAMS)
    parser.add_argument("--include", type=Path, required=True, help="the folder of adlir.h")
    parser.add_argument("--work", type=Path, required=True, help="where to unpack and build")
    parser.add_argument("--first", default="", help="stock passes to run before, as canonicalize")
    parser.add_argument("--stage", choices=STAGES, help="only this one")
    options = parser.parse_args()
    options.include = options.include.resolve()
    options.work.mkdir(parents=True, exist_ok=True)
    os.chdir(options.work)
    return min(1, sum(check_program(name, options) for name in options.programs))


if __name__ == "__main__":
    sys.exit(main())
