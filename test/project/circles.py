"""Checks that no C files of a folder call each other in a circle, from their objects' symbols.

usage: circles.py SOURCES OBJECTS
"""

import graphlib
import subprocess
import sys
from pathlib import Path


def symbols(path, kind):
    command = ["nm", "--extern-only", "--format=just-symbols", kind, path]
    return set(subprocess.check_output(command, text=True).split())


def main(sources, objects):
    # A build folder keeps the objects of files that have moved, so the sources give the list.
    files = sorted(str(path.relative_to(sources)) for path in sources.rglob("*.c"))
    defined = {file: symbols(objects / f"{file}.o", "--defined-only") for file in files}
    used = {file: symbols(objects / f"{file}.o", "--undefined-only") for file in files}
    callees = {file: [other for other in files if used[file] & defined[other]] for file in files}
    try:
        graphlib.TopologicalSorter(callees).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        for caller, callee in zip(circle, circle[1:], strict=False):
            print(f"{caller} calls {callee}: {', '.join(sorted(used[caller] & defined[callee]))}")
        sys.exit("these files call each other in a circle")
    sys.exit(not files)


main(*map(Path, sys.argv[1:]))
