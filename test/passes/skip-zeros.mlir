// A reverse loop that only spreads an adjoint is guarded by it; one that also takes is not.
// RUN: ad-opt %s -ad-skip-zeros | FileCheck %s

!d = !ad.linear<f64>

// CHECK-LABEL: @spreads(
// CHECK-SAME: %[[ADJOINT:[a-z0-9_]+]]: !ad.linear<f64>
// CHECK: ad.is_zero %[[ADJOINT]]
// CHECK: scf.if
// CHECK-NEXT: scf.for
func.func @spreads(%adjoint: !d, %p: !llvm.ptr, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    ad.accumulate %adjoint, %p : !d, !llvm.ptr
  } {ad.reverse}
  return
}

// CHECK-LABEL: @takes
// CHECK-NOT: scf.if
func.func @takes(%adjoint: !d, %p: !llvm.ptr, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %taken = ad.take %p : !llvm.ptr -> !d
    ad.accumulate %adjoint, %p : !d, !llvm.ptr
  } {ad.reverse}
  return
}
