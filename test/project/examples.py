"""Builds and runs each C example of a page that is followed by its output."""

import re
import subprocess
import sys
from pathlib import Path

EXAMPLE = re.compile(r"```c\n((?:(?!```).)*)```\n```text\n(.*?)```", re.DOTALL)

program, *pages = sys.argv[1:]
for page in pages:
    examples = EXAMPLE.findall(Path(page).read_text())
    assert examples, f"{page} has no example"
    for source, wanted in examples:
        subprocess.run(
            ["ad-cc", "-xc", "-", "-lm", "-o", program], input=source, text=True, check=True
        )
        got = subprocess.run([program], capture_output=True, text=True, check=True).stdout
        assert got == wanted, f"{page}: an example printed\n{got}instead of\n{wanted}"
