"""Adds requests for each public function of an MLIR file, or writes their table for compare.c.

usage: cases.py (requests | table) FILE

A function takes and gives f64s, and tensors and memrefs of them; each `?` is 3.
"""

import math
import re
import sys

BYTES = "memref<?xi8>"
SIGNATURE = re.compile(r"^func\.func @(\w+)\((.*?)\)\s*(?:->\s*(.*?))?\s*\{", re.M | re.S)
TYPE = re.compile(r"(?:tensor|memref)<[\dx?]*f64>|\bf64\b")


def extents(kind):
    return [3 if one == "?" else int(one) for one in re.findall(r"([\d?]+)x", kind)]


def size(kinds):
    return sum(math.prod(extents(one)) for one in kinds)


class Wrapper:
    """A function of flat buffers, in which the values lie one after another."""

    def __init__(self, name, buffers):
        parameters = ", ".join(f"%{one}: {BYTES}" for one in buffers)
        self.lines = [f"func.func @{name}({parameters}) attributes {{llvm.emit_c_interface}} {{"]
        self.three = self.add("arith.constant 3 : index")

    def add(self, text, count=1):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"  {name}:{count} = {text}" if count else f"  {text}")
        return name

    def views(self, buffer, kinds):
        for at, kind in enumerate(kinds):
            own = "memref<f64>" if kind == "f64" else kind.replace("tensor", "memref")
            shift = self.add(f"arith.constant {8 * size(kinds[:at])} : index")
            sizes = ", ".join([self.three] * kind.count("?"))
            yield self.add(f"memref.view %{buffer}[{shift}][{sizes}] : {BYTES} to {own}"), own, kind

    def read(self, buffer, kinds):
        forms = {
            "f": "memref.load {}[] : {}",
            "t": "bufferization.to_tensor {} restrict : {} to {}",
        }
        return [
            self.add(forms[kind[0]].format(view, own, kind)) if kind[0] in forms else view
            for view, own, kind in list(self.views(buffer, kinds))
        ]

    def write(self, buffer, kinds, values):
        for view, own, kind in list(self.views(buffer, kinds)):
            if kind == "f64":
                self.add(f"memref.store {next(values)}, {view}[] : {own}", 0)
            elif kind != own:
                self.add(
                    f"bufferization.materialize_in_destination {next(values)} in writable {view}"
                    f" : ({kind}, {own}) -> ()",
                    0,
                )

    def call(self, op, inputs, outputs, activities=None):
        listed = f"[{', '.join(activities)}]" if activities else ""
        values, kinds = zip(*inputs, strict=True)
        types = f"({', '.join(kinds)}) -> ({', '.join(outputs)})"
        name = self.add(f"{op}({', '.join(values)}) {listed} : {types}", len(outputs))
        return (f"{name}#{at}" for at in range(len(outputs)))

    def __str__(self):
        return "\n".join([*self.lines, "  return\n}"])


def value(name, inputs, outputs):
    w = Wrapper(f"{name}_value", ["x", "y"])
    given = zip(w.read("x", inputs), inputs, strict=True)
    w.write("y", outputs, w.call(f"func.call @{name}", given, outputs))
    return w


def forward(name, inputs, outputs):
    w = Wrapper(f"{name}_forward", ["x", "y", "dx", "dy"])
    pairs = zip(w.read("x", inputs), w.read("dx", inputs), inputs, strict=True)
    given = [(one, kind) for *both, kind in pairs for one in both]
    values = w.call(f"ad.tangent @{name}", given, 2 * outputs, ['"dup"'] * len(inputs))
    w.write("y", outputs, values)
    w.write("dy", outputs, values)
    return w


def reverse(name, inputs, outputs):
    w = Wrapper(f"{name}_reverse", ["x", "y", "dx", "dy"])
    given, outs = [], [one for one in inputs if one[0] != "m"]
    for own, shadow, kind in zip(w.read("x", inputs), w.read("dx", inputs), inputs, strict=True):
        given += [(own, kind)] if kind in outs else [(own, kind), (shadow, kind)]
    given += zip(w.read("dy", outputs), outputs, strict=True)
    activities = ['"out"' if one in outs else '"dup"' for one in inputs]
    values = w.call(f"ad.gradient @{name}", given, outputs + outs, activities)
    w.write("y", outputs, values)
    w.write("dx", inputs, values)
    return w


mode, path = sys.argv[1:]
with open(path) as stream:
    source = stream.read()
cases = [(name, *map(TYPE.findall, sides)) for name, *sides in SIGNATURE.findall(source)]
if mode == "table":
    for name, inputs, outputs in cases:
        kinds = "".join(one[0] * size([one]) for one in inputs)
        print(f'CASE({name}, "{kinds}", {size(outputs)})')
else:
    end = source.rindex("}") if re.search("^module", source, re.M) else len(source)
    wrappers = [make(*case) for case in cases for make in (value, forward, reverse)]
    print(source[:end], *wrappers, source[end:], sep="\n")
