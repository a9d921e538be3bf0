// An arith.select, as canonicalization makes of a trivial scf.if, of floats and then of tangents.
// RUN: ad-opt %s -ad-differentiate -ad-tape -ad-lower \
// RUN:   | %link -DCLOSED_FORM='x > 0 ? 2 * x : cos(x)' && %t
// RUN: ad-opt %s -ad-linearize | sed 's/ad\.select/arith.select/' > %t.mlir
// RUN: grep 'arith.select.*!ad.linear' %t.mlir
// RUN: ad-opt %t.mlir -ad-transpose -ad-tape -ad-lower \
// RUN:   | %link -DCLOSED_FORM='x > 0 ? 2 * x : cos(x)' && %t

func.func private @f(%x: f64, %n: i64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %positive = llvm.fcmp "ogt" %x, %zero : f64
  %square = arith.mulf %x, %x : f64
  %sine = math.sin %x : f64
  %y = arith.select %positive, %square, %sine : f64
  return %y : f64
}

func.func @derivative(%x: f64, %n: i64) -> f64 {
  %0:2 = ad.gradient @f(%x, %n) ["out", "const"] : (f64, i64) -> (f64, f64)
  return %0#1 : f64
}
