// A fused piece's result is saved after the rewind, which would give back a save that came before.
// RUN: ad-opt %s -ad-transpose | FileCheck %s
// RUN: ad-opt %s -ad-transpose -ad-tape -ad-lower \
// RUN:   | %link -DCLOSED_FORM='2 * exp(x)' && %t

!d = !ad.linear<f64>

// CHECK-LABEL: func.func private @f.gradient
// CHECK: %[[TOP:[a-z0-9_]+]], %[[END:[a-z0-9_]+]] = ad.tape_mark
// CHECK-NEXT: %[[RESULTS:[a-z0-9_]+]]:2 = call
// CHECK-NEXT: ad.tape_rewind %[[TOP]], %[[END]]
// CHECK: ad.save %[[RESULTS]]#0
func.func private @f(%x: f64, %dx: !d) -> !d {
  %y, %dy = ad.fused(%x, %dx) : (f64, !d) -> (f64, !d) {
  ^bb0(%u: f64, %du: !d):
    %exp = math.exp %u : f64
    %dexp = ad.scale %du by %exp : !d
    ad.yield %exp, %dexp : f64, !d
  }
  %term = ad.scale %dx by %y : !d
  %sum = ad.add %dy, %term : !d
  return %sum : !d
}

func.func @derivative(%x: f64, %n: i64) -> f64 {
  %one = arith.constant 1.0 : f64
  %seed = ad.wrap %one : !d
  %adjoint = ad.pullback @f(%x, %seed) : (f64, !d) -> !d
  %slope = ad.unwrap %adjoint : !d
  return %slope : f64
}
