// A plain ad.call is inlined, but not a function with no_inline, an ad.borrow or an ad.turn.
// RUN: ad-opt %s -inline | FileCheck %s --implicit-check-not=@plain
// RUN: ad-opt %s -inline | sed '/call @turns/d' | ad-opt -ad-transpose -ad-tape -ad-lower \
// RUN:   | %link -DCLOSED_FORM='x * x * exp(x)' && %t

!d = !ad.linear<f64>

// CHECK-LABEL: func.func private @f(
// CHECK-NEXT: ad.scale
// CHECK-NEXT: ad.call @marked(
// CHECK-NEXT: call @borrows(
func.func private @f(%x: f64, %dx: !d) -> !d {
  %0 = ad.call @plain(%x, %dx) : (f64, !d) -> !d
  %1 = ad.call @marked(%x, %0) : (f64, !d) -> !d
  %exp = call @borrows(%x) : (f64) -> f64
  %2 = ad.scale %1 by %exp : !d
  return %2 : !d
}

func.func private @plain(%x: f64, %dx: !d) -> !d {
  %0 = ad.scale %dx by %x : !d
  return %0 : !d
}

func.func private @marked(%x: f64, %dx: !d) -> !d attributes {no_inline} {
  %0 = ad.scale %dx by %x : !d
  return %0 : !d
}

func.func private @borrows(%x: f64) -> f64 {
  ad.borrow
  %exp = math.exp %x : f64
  return %exp : f64
}

func.func @derivative(%x: f64, %n: i64) -> f64 {
  %one = arith.constant 1.0 : f64
  %seed = ad.wrap %one : !d
  %adjoint = ad.pullback @f(%x, %seed) : (f64, !d) -> !d
  %slope = ad.unwrap %adjoint : !d
  return %slope : f64
}

// Only the inliner sees this call, since a function that is split has other results.
// CHECK-LABEL: func.func @calls_turns
// CHECK-NEXT: ad.call @turns(
func.func @calls_turns() {
  ad.call @turns() : () -> ()
  return
}

func.func private @turns() {
  ad.turn() : () -> ()
  return
}
