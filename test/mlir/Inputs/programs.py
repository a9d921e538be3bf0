"""Writes random cases that mix tensors, memrefs and scalars in nested control flow.

usage: programs.py FIRST_SEED COUNT
"""

import random
import sys

SCALAR, TENSOR, MEMREF = "f64", "tensor<?x?xf64>", "memref<?x?xf64>"
EACH, TURNED = "affine_map<(i, j) -> (i, j)>", "affine_map<(i, j) -> (j, i)>"


class Program:
    def __init__(self, seed):
        self.random, self.lines = random.Random(seed), []
        self.scope = {SCALAR: ["%s"], TENSOR: ["%t", "%u"], MEMREF: ["%m", "%n"], "index": ["%c1"]}

    def pick(self, kind):
        return self.random.choice(self.scope[kind][-4:] + self.scope[kind][:2])

    def name(self):
        self.lines.append("")
        return f"%v{len(self.lines)}"

    def add(self, text, kind=None):
        name = self.name()
        self.lines.append(f"{name} = {text}" if kind else text)
        self.scope.get(kind, []).append(name)
        return name

    def place(self):
        return f"[{self.pick('index')}, {self.pick('index')}]"

    def structured(self, kind, op, inputs, output, body=""):
        types = ", ".join([kind] * len(inputs))
        text = f"{op} ins({', '.join(inputs)} : {types}) outs({output} : {kind}) {body}"
        self.add(*((f"{text} -> {kind}", kind) if kind == TENSOR else (text,)))

    def elementwise(self, kind):
        """It is in place only where both have one map."""
        a, b, out = (self.pick(kind) for _ in range(3))
        maps = f"[{EACH}, {TURNED if kind == TENSOR else EACH}, {EACH}]"
        op = f'linalg.generic {{indexing_maps = {maps}, iterator_types = ["parallel", "parallel"]}}'
        x, y, z = (self.random.choice(["%a", "%b", "%old", self.pick(SCALAR)]) for _ in range(3))
        body = f"""{{ ^bb0(%a: f64, %b: f64, %old: f64):
            %sum = math.fma {x}, {y}, {z} : f64
            %new = math.sin %sum : f64
            linalg.yield %new : f64 }}"""
        self.structured(kind, op, [a, b], out, body)

    def product(self, kind):
        inputs = [self.pick(kind), self.pick(kind)]
        out = self.pick(kind) if kind == TENSOR else self.buffer()
        self.structured(kind, "linalg.matmul", inputs, out)
        result = self.pick(kind) if kind == MEMREF else self.scope[kind][-1]
        self.structured(kind, "linalg.tanh", [out if kind == MEMREF else result], result)
        if kind == TENSOR:
            del self.scope[kind][-2]
        else:
            self.add(f"memref.dealloc {out} : {kind}")

    def buffer(self):
        name = self.add(f"memref.alloc(%c3, %c3) : {MEMREF}", "own")
        self.add(f"linalg.fill ins({self.pick(SCALAR)} : f64) outs({name} : {MEMREF})")
        return name

    def fold(self, kind):
        start = self.add(f"tensor.from_elements {self.pick(SCALAR)} : tensor<f64>", "own")
        op = self.random.choice(["arith.addf", "arith.mulf"])
        given = f"ins({self.pick(TENSOR)} : {TENSOR}) outs({start} : tensor<f64>)"
        total = self.add(f"linalg.reduce {{ {op} }} {given} dimensions = [0, 1]", "own")
        entry = self.add(f"tensor.extract {total}[] : tensor<f64>", "own")
        self.add(f"math.cos {entry} : f64", SCALAR)

    def access(self, kind):
        array, number = self.pick(kind), self.pick(SCALAR)
        read = "tensor.extract" if kind == TENSOR else "memref.load"
        if self.random.random() < 0.5:
            self.add(f"{read} {array}{self.place()} : {kind}", SCALAR)
        elif kind == TENSOR:
            self.add(f"tensor.insert {number} into {array}{self.place()} : {kind}", kind)
        else:
            self.add(f"memref.store {number}, {array}{self.place()} : {kind}")

    def convert(self, kind):
        tensor, memref = self.pick(TENSOR), self.pick(MEMREF)
        if kind == TENSOR:
            view = self.add(
                f"bufferization.to_tensor {memref} restrict : {MEMREF} to {kind}", "own"
            )
            self.add(f"bufferization.alloc_tensor() copy({view}) : {kind}", kind)
        else:
            self.add(
                f"bufferization.materialize_in_destination {tensor} in writable {memref}"
                f" : ({TENSOR}, {MEMREF}) -> ()"
            )

    def block(self, depth, arguments, kinds):
        """Gives what it may yield. Its own buffer, if it has one, does not leave it."""
        outer = self.scope
        self.scope = {kind: list(names) for kind, names in outer.items()}
        for name, kind in arguments:
            self.scope[kind].append(name)
        own = [self.buffer()] if self.random.random() < 0.4 else []
        self.scope[MEMREF] += own
        simple = [self.elementwise, self.product, self.fold, self.access, self.access, self.convert]
        for _ in range(self.random.randint(2, 5)):
            if depth and self.random.random() < 0.4:
                self.region(depth - 1)
            else:
                self.random.choice(simple)(self.random.choice([TENSOR, MEMREF]))
        self.scope[MEMREF] = outer[MEMREF] + [name for name, kind in arguments if kind == MEMREF]
        values = ", ".join(self.pick(kind) for kind in kinds)
        for name in own:
            self.add(f"memref.dealloc {name} : {MEMREF}")
        self.scope = outer
        return values

    def region(self, depth):
        kinds = self.random.choices([SCALAR, TENSOR, MEMREF], k=self.random.randint(1, 3))
        carried, index, name = [self.name() for _ in kinds], self.name(), self.name()
        arguments, types = list(zip(carried, kinds, strict=True)), ", ".join(kinds)
        first = ", ".join(f"{one} = {self.pick(kind)}" for one, kind in arguments)
        form = self.random.choice(["for", "while", "if"])
        if form == "for":
            bounds = f"{self.pick('index')} to %c3 step %c1"
            self.add(
                f"{name}:{len(kinds)} = scf.for {index} = {bounds}"
                f" iter_args({first}) -> ({types}) {{"
            )
            self.add(
                f"scf.yield {self.block(depth, [*arguments, (index, 'index')], kinds)} : {types} }}"
            )
        elif form == "while":
            all_types, names = f"{types}, index", ", ".join([*carried, index])
            declared = ", ".join(f"{one}: {kind}" for one, kind in [*arguments, (index, "index")])
            self.add(f"""{name}:{len(kinds) + 1} = scf.while ({first}, {index} = %c0)
                : ({all_types}) -> ({all_types}) {{
                %goes = arith.cmpi slt, {index}, %c2 : index
                scf.condition(%goes) {names} : {all_types}
                }} do {{ ^bb0({declared}):""")
            values = self.block(depth, [*arguments, (index, "index")], kinds)
            count = self.add(f"arith.addi {index}, %c1 : index", "own")
            self.add(f"scf.yield {values}, {count} : {all_types} }}")
        else:
            test = self.add(
                f"arith.cmpi eq, {self.pick('index')}, {self.pick('index')} : index", "own"
            )
            self.add(f"{name}:{len(kinds)} = scf.if {test} -> ({types}) {{")
            self.add(f"scf.yield {self.block(depth, [], kinds)} : {types} }} else {{")
            self.add(f"scf.yield {self.block(depth, [], kinds)} : {types} }}")
        for at, kind in enumerate(kinds):
            self.scope[kind].append(f"{name}#{at}")


first_seed, count = map(int, sys.argv[1:])
for seed in range(first_seed, first_seed + count):
    program = Program(seed)
    program.scope["index"] += ["%c0", "%c2"]
    returned = program.block(2, [], [TENSOR, SCALAR])
    print(
        f"func.func @seed_{seed}(%s: f64, %t: {TENSOR}, %u: {TENSOR}, %m: {MEMREF}, %n: {MEMREF})"
    )
    print(
        f"-> ({TENSOR}, f64) {{",
        *(f"%c{n} = arith.constant {n} : index" for n in range(4)),
        sep="\n",
    )
    print(*filter(None, program.lines), f"return {returned} : {TENSOR}, f64\n}}", sep="\n")
