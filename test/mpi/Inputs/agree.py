"""Fails unless the files end with the same gradient, to rounding."""

import sys
from pathlib import Path

first, *others = [list(map(float, Path(p).read_text().splitlines()[2:])) for p in sys.argv[1:]]
size = max(map(abs, first[1:]))
assert size > 0
for other in others:
    assert all(abs(a - b) <= 1e-12 * max(size, abs(a)) for a, b in zip(first, other, strict=True))
