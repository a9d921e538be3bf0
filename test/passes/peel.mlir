// The middle of the loop has no test of its index.
// RUN: ad-opt %s -ad-peel | FileCheck %s

!d = !ad.linear<f64>

// CHECK: scf.for
// CHECK: scf.if
// CHECK: scf.for
// CHECK-NOT: scf.if
// CHECK: ad.store
// CHECK: scf.for
// CHECK: scf.if
func.func private @inside(%dp: !llvm.ptr, %n: i64, %term: !d) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %later = llvm.icmp "sgt" %i, %c0 : i64
    scf.if %later {
      ad.store %term, %dp : !d, !llvm.ptr
    }
  }
  return
}
