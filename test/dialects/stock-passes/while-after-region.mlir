// An scf.while that tests first and works in its second region, which may never run: x^n.
// RUN: ad-opt %s -ad-differentiate -ad-tape -ad-lower \
// RUN:   | %link -DCLOSED_FORM='n * pow(x, n - 1)' && %t

func.func private @f(%x: f64, %n: i64) -> f64 {
  %c1 = arith.constant 1 : i64
  %end:2 = scf.while (%y = %x, %i = %c1) : (f64, i64) -> (f64, i64) {
    %more = arith.cmpi slt, %i, %n : i64
    scf.condition(%more) %y, %i : f64, i64
  } do {
  ^bb0(%y: f64, %i: i64):
    %product = arith.mulf %y, %x : f64
    %next = arith.addi %i, %c1 : i64
    scf.yield %product, %next : f64, i64
  }
  return %end#0 : f64
}

func.func @derivative(%x: f64, %n: i64) -> f64 {
  %0:2 = ad.gradient @f(%x, %n) ["out", "const"] : (f64, i64) -> (f64, f64)
  return %0#1 : f64
}
