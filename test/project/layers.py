"""Checks that includes point only to earlier layers, and that C++ stays in lib/bridge."""

import re
import sys
from pathlib import Path

STAGES = "arrays import raise check diff schedule loops tape debug lower emit"
# The folders of one layer do not include each other. "adlir" is the public headers.
LAYERS = (
    "adlir",
    "support",
    "bridge",
    "ir",
    "analysis",
    STAGES,
    "parallel offload",
    "pipeline",
    "driver",
    "embed",
)
RANKS = {folder: rank for rank, layer in enumerate(LAYERS) for folder in layer.split()}
EXCEPTIONS = {("import", "parallel/openmp.h")}
# What goes into users' programs, with the other folders that it may include.
LINKED = {"runtime": ("adlir",), "models": ("adlir", "runtime")}


def may_include(own, header):
    folder = header.split("/")[0]
    if folder == own or (own, header) in EXCEPTIONS:
        return True
    if own in LINKED:
        return folder in LINKED[own]
    return folder in RANKS and RANKS[folder] < RANKS[own]


def faults(path, own):
    if own not in RANKS and own not in LINKED:
        yield f"{own} is in no layer"
        return
    if path.suffix == ".cpp" and own != "bridge":
        yield "C++ outside lib/bridge"
    for mark, header in re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', path.read_text(), re.M):
        folder, slash, _ = header.partition("/")
        if folder.startswith(("llvm", "mlir")):
            if own in LINKED:
                yield "includes LLVM"
        elif slash and (mark == '"' or folder in RANKS | LINKED) and not may_include(own, header):
            yield f"includes {header}"


lib = Path(sys.argv[1]) / "lib"
files = sorted(path for path in lib.rglob("*") if path.suffix in (".c", ".h", ".cpp", ".def"))
found = [
    f"{path}: {fault}" for path in files for fault in faults(path, path.relative_to(lib).parts[0])
]
sys.exit("\n".join(found) or not files)
