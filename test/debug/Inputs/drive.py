"""Runs gdb in batch mode, with the commands that follow "PREFIX> " in a test.

usage: drive.py TEST PREFIX PROGRAM [LISTING]

In a command, @name is the line of the test that ends in "// @name", and @{pattern} is the first
line of the listing that matches.
"""

import re
import subprocess
import sys
from pathlib import Path

test, prefix, program, *listing = sys.argv[1:]


def line_of(path, pattern):
    lines = Path(path).read_text().splitlines()
    number = next(i for i, line in enumerate(lines, 1) if re.search(pattern, line))
    return f"{Path(path).name}:{number}"


def place(mark):
    return line_of(listing[0], mark[1]) if mark[1] else line_of(test, rf"// @{mark[2]}$")


command = ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", program]
for text in re.findall(rf"\b{prefix}> (.*)", Path(test).read_text()):
    for one in text.split("; "):
        command += ["-ex", re.sub(r"@\{(.*?)\}|@([a-z]\w*)", place, one)]
sys.exit(subprocess.run(command, cwd="/", stderr=subprocess.STDOUT, timeout=120).returncode)
