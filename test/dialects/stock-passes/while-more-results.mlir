// An scf.while with a result that it does not carry: sin(x^n).
// RUN: ad-opt %s -ad-differentiate -ad-tape -ad-lower \
// RUN:   | %link -DCLOSED_FORM='cos(pow(x, n)) * n * pow(x, n - 1)' && %t

func.func private @f(%x: f64, %n: i64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %end:3 = scf.while (%i = %c0, %y = %x) : (i64, f64) -> (f64, i64, f64) {
    %sine = math.sin %y : f64
    %product = arith.mulf %y, %x : f64
    %next = arith.addi %i, %c1 : i64
    %more = arith.cmpi slt, %next, %n : i64
    scf.condition(%more) %sine, %next, %product : f64, i64, f64
  } do {
  ^bb0(%sine: f64, %i: i64, %y: f64):
    scf.yield %i, %y : i64, f64
  }
  return %end#0 : f64
}

func.func @derivative(%x: f64, %n: i64) -> f64 {
  %0:2 = ad.gradient @f(%x, %n) ["out", "const"] : (f64, i64) -> (f64, f64)
  return %0#1 : f64
}
