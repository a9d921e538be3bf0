"""Writes a case for each float op of arith and math, on scalars or on tensors."""

import sys

UNARY = """arith.negf math.absf math.acos math.asin math.asinh math.atan math.atanh math.cbrt
    math.cos math.cosh math.erf math.erfc math.exp math.exp2 math.expm1 math.log math.log10
    math.log1p math.log2 math.rsqrt math.sin math.sinh math.sqrt math.tan math.tanh math.ceil
    math.floor math.round math.roundeven math.trunc"""
BINARY = """arith.addf arith.subf arith.mulf arith.divf arith.remf arith.maximumf arith.minimumf
    arith.maxnumf arith.minnumf math.atan2 math.copysign math.powf"""
OTHERS = {
    "acosh": "%e = math.exp %x : T\n%y = math.acosh %e : T",
    "fma": "%y = math.fma %x, %w, %x : T",
    "clampf": "%low = arith.mulf %w, %w : T\n%y = math.clampf %x to [%low, %w] : T",
    "sincos": "%s, %c = math.sincos %x : T\n%y = arith.divf %s, %c : T",
    "fpowi": "%n = arith.constant N : I\n%y = math.fpowi %x, %n : T, I",
    "extf": "%l = arith.extf %x : T to L\n%s = math.exp %l : L\n%y = arith.truncf %s : L to T",
}
TYPES = {
    "scalars": {"T": "f64", "I": "i32", "L": "f80", "N": "3"},
    "tensors": {"T": "tensor<2xf64>", "I": "tensor<2xi32>", "L": "tensor<2xf80>", "N": "dense<3>"},
}


def real_case(name, body):
    """The product keeps the slope of a rounding from being zero."""
    text = f"func.func @real_{name}(%x: T, %w: T) -> T {{\n{body}\n"
    text += "%r = math.fma %y, %w, %x : T\nreturn %r : T\n}"
    for word, spelling in TYPES[sys.argv[1]].items():
        text = text.replace(f" {word}", f" {spelling}")
    print(text)


for op in UNARY.split():
    real_case(op.split(".")[1], f"%y = {op} %x : T")
for op in BINARY.split():
    real_case(op.split(".")[1], f"%y = {op} %x, %w : T")
for name, body in OTHERS.items():
    real_case(name, body)
