"""Checks that the stored MLIR has all that Inputs/vocabulary.txt lists. It reads only text."""

import re
import sys
from collections import defaultdict

from stages import INPUTS, PROGRAMS, STAGES, stored_files

OP = re.compile(r" *(?:%[^=]* = )?(\w+\.[\w.]+|call)")


def words_of(line, teams):
    """An op alone and with each of its attributes, the marks, and how a team is called."""
    line = re.sub(r'(ad\.sharing|offload\.arch) = "(\w+)"', r"\1=\2", line)
    line = re.sub(r'"[^"]*"', '""', line)
    dictionaries = "".join(re.findall(r" \{.*\}", line))
    names = re.findall(r"(?:\{|, )([a-z][\w.=]*)(?= =|,|\})", dictionaries)
    marks = [name for name in names if name.startswith(("ad.", "offload."))]
    yield from (f"{{{mark}}}" for mark in marks)
    op = match[1] if (match := OP.match(line)) else ""
    yield op
    yield from (f"{op}{{{name}}}" for name in names if op)
    if "offload.barrier lanes" in line:
        yield "offload.barrier{lanes}"
    if "= offload.launch" in line:
        yield "offload.launch{task}"
    if (callee := re.search(r"@([\w.]+)\(", line)) and callee[1] in teams and "call" in op:
        op = "func.call" if op == "call" else op
        yield f"{op}(team)"
        yield from (f"{op}(team){{{mark}}}" for mark in marks)
        if ".step.team" in callee[1]:
            yield "checkpointed(team)"


def found_words():
    """The stages at which each word occurs."""
    found = defaultdict(set)
    for program in PROGRAMS:
        for name, contents in stored_files(program).items():
            _, stage, suffix = name.split(".")
            if suffix == "mlirbc":
                found["bytecode"].add(stage)
                continue
            text = contents.decode()
            functions = re.split(r"^  (?=(?:func|llvm)\.func )", text, flags=re.M)[1:]
            teams = {re.search(r"@([\w.]*)", one)[1] for one in functions if " ad.team" in one}
            for line in text.splitlines():
                if "ad." in line or "offload." in line or "call @" in line:
                    for word in words_of(line, teams):
                        found[word].add(stage)
    return found


def wanted_words():
    order = list(STAGES)
    for line in (INPUTS / "vocabulary.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            span, *words = line.split()
            first, _, last = span.partition("..")
            stages = order[order.index(first) : order.index(last or first) + 1]
            # Only one program is stored right after ad-linearize.
            stages = [stage for stage in stages if stage != "linearized" or not last]
            yield from ((word, stage) for word in words for stage in stages)


if __name__ == "__main__":
    found = found_words()
    missing = [
        f"no {word} at {stage}" for word, stage in wanted_words() if stage not in found[word]
    ]
    sys.exit("\n".join(missing) or 0)
