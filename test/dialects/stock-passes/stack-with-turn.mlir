// The first iteration is peeled off the forward loop only, so the stack has to cross the turn.
// RUN: ad-opt %s -ad-tape -ad-lower \
// RUN:   | %link -DCLOSED_FORM='pow(2, n) * pow(x, pow(2, n) - 1)' && %t

!d = !ad.linear<f64>

// Squares x, n times.
func.func private @f(%x: f64, %n: i64) -> !d {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %slot = ad.slot : !ad.slot<f64>
  ad.save %x in %slot : !ad.slot<f64>
  %rest = arith.subi %n, %c1 : i64
  %end = scf.for %i = %c0 to %rest step %c1 iter_args(%y = %x) -> f64 : i64 {
    %square = arith.mulf %y, %y : f64
    ad.save %square in %slot : !ad.slot<f64>
    scf.yield %square : f64
  }
  %seed = ad.turn() : () -> !d
  %adjoint = scf.for %i = %c0 to %n step %c1 iter_args(%dy = %seed) -> !d : i64 {
    %y = ad.restore %slot : !ad.slot<f64>
    %half = ad.scale %dy by %y : !d
    %next = ad.add %half, %half : !d
    scf.yield %next : !d
  }
  return %adjoint : !d
}

func.func @derivative(%x: f64, %n: i64) -> f64 {
  %one = arith.constant 1.0 : f64
  %seed = ad.wrap %one : !d
  %frame = ad.forward_call @f(%x, %n) : (f64, i64) -> !llvm.ptr
  %adjoint = ad.reverse_call @f(%frame, %seed) : (!llvm.ptr, !d) -> !d
  %slope = ad.unwrap %adjoint : !d
  return %slope : f64
}
