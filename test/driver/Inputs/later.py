"""Copies bitcode from standard input, and changes its producer from LLVM 22 to LLVM 23."""

import string
import sys

data = sys.stdin.buffer.read()
bits = "".join(f"{byte:08b}"[::-1] for byte in data)
alphabet = string.ascii_lowercase + string.ascii_uppercase + string.digits
old, new = ("".join(f"{alphabet.index(c):06b}"[::-1] for c in f"LLVM{v}") for v in (22, 23))
assert old in bits
bits = bits.replace(old, new, 1)
sys.stdout.buffer.write(bytes(int(bits[at : at + 8][::-1], 2) for at in range(0, len(bits), 8)))
