"""usage: damage.py COUNT FILE COMMAND...

Runs the command on COUNT damaged copies of the file, each named like it with "bad-" in front.
Each run must succeed, or fail with a short message that names the copy and leave "out" as it was.
"""

import random
import subprocess
import sys
from pathlib import Path

count, original, command = int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
copy, output = Path(f"bad-{original}"), Path("out")
faults, refusals = [], 0
for seed in range(count):
    rng, data = random.Random(seed), bytearray(original.read_bytes())
    at = rng.randrange(len(data))
    if seed % 4 == 0:
        del data[at:]
    else:
        data[at] ^= 1 << rng.randrange(8)
    copy.write_bytes(data)
    output.write_text("kept")
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
    refusals += run.returncode != 0
    clear = copy.name in run.stderr and "Stack dump" not in run.stderr
    if run.returncode and not (run.returncode == 1 and clear and output.read_text() == "kept"):
        faults.append(f"seed {seed}: status {run.returncode}: {run.stderr[:300]}")
sys.exit("\n".join(faults) or (refusals < count // 4 and "hardly any copy was refused") or 0)
