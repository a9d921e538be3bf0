"""Checks that includes point only to earlier layers, and that C++ stays in lib/bridge."""

import re
import sys
from pathlib import Path

STAGES = ("import", "raise", "check", "diff", "tape", "offload", "debug", "lower", "emit")
LAYERS = (("adlir",), ("support",), ("bridge",), ("ir",), ("analysis",), STAGES, ("driver",))
RANKS = {folder: rank for rank, layer in enumerate(LAYERS) for folder in layer}


def faults(path):
    own = path.parent.name
    if path.suffix == ".cpp" and own != "bridge":
        yield "C++ outside lib/bridge"
    text = path.read_text()
    if own == "runtime" and re.search(r"#include <(llvm|mlir)", text):
        yield "the runtime includes LLVM"
    for folder in re.findall(r'#include "(\w+)/', text):
        if folder != own and RANKS[folder] >= RANKS.get(own, 1):
            yield f"includes {folder}/"


files = [path for path in Path(sys.argv[1]).glob("lib/*/*") if path.suffix in (".c", ".h", ".cpp")]
found = [f"{path}: {fault}" for path in files for fault in faults(path)]
sys.exit("\n".join(found) or not files)
