"""Writes each op of the complex dialect with its derivatives, for complex.c."""

UNARY = "neg conj exp expm1 log log1p sqrt rsqrt sin cos tan tanh sign"
BINARY = "add sub mul div pow atan2"
OPS = {name: f"%y = complex.{name} %z : C" for name in UNARY.split()}
OPS |= {name: f"%y = complex.{name} %z, %w : C" for name in BINARY.split()}
OPS |= {n: f"%x = complex.{n} %z : C\n%y = complex.create %x, %x : C" for n in ("abs", "angle")}
OPS["powi"] = "%n = arith.constant 3 : i32\n%y = complex.powi %z, %n : C, i32"

for name, op in OPS.items():
    text = f"""
func.func private @{name}_of(%a: f64, %b: f64) -> f64 {{
  %z = complex.create %a, %b : C
  %shift = complex.constant [0.3, 0.0] : C
  %w = complex.add %z, %shift : C
  {op}
  %re = complex.re %y : C
  %im = complex.im %y : C
  %r = math.fma %im, %a, %re : f64
  return %r : f64
}}
func.func @{name}_check(%a: f64, %b: f64, %out: !llvm.ptr) {{
  %one = arith.constant 1.0 : f64
  %value = call @{name}_of(%a, %b) : (f64, f64) -> f64
  %g:3 = ad.gradient @{name}_of(%a, %b) ["out", "out"] : (f64, f64) -> (f64, f64, f64)
  %t:2 = ad.tangent @{name}_of(%a, %one, %b, %one) ["dup", "dup"]
    : (f64, f64, f64, f64) -> (f64, f64)
  %all = vector.from_elements %value, %g#1, %g#2, %t#1 : vector<4xf64>
  llvm.store %all, %out {{alignment = 8}} : vector<4xf64>, !llvm.ptr
  return
}}"""
    print(text.replace(": C", ": complex<f64>"))
