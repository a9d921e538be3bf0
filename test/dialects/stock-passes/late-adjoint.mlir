// The adjoint of an ad.fused depends on what follows it, so it is an ordinary call: sin(exp(x)).
// RUN: ad-opt %s -ad-transpose | FileCheck %s --implicit-check-not=ad.tape_mark
// RUN: ad-opt %s -ad-transpose -ad-tape -ad-lower \
// RUN:   | %link -DCLOSED_FORM='cos(exp(x)) * exp(x)' && %t

!d = !ad.linear<f64>

// CHECK: ad.forward_call @[[PIECE:[^(]+]](
// CHECK: math.cos
// CHECK: ad.reverse_call @[[PIECE]](
func.func private @f(%x: f64, %dx: !d) -> !d {
  %y, %dy = ad.fused(%x, %dx) : (f64, !d) -> (f64, !d) {
  ^bb0(%u: f64, %du: !d):
    %exp = math.exp %u : f64
    %dexp = ad.scale %du by %exp : !d
    ad.yield %exp, %dexp : f64, !d
  }
  %cosine = math.cos %y : f64
  %dz = ad.scale %dy by %cosine : !d
  return %dz : !d
}

func.func @derivative(%x: f64, %n: i64) -> f64 {
  %one = arith.constant 1.0 : f64
  %seed = ad.wrap %one : !d
  %adjoint = ad.pullback @f(%x, %seed) : (f64, !d) -> !d
  %slope = ad.unwrap %adjoint : !d
  return %slope : f64
}
