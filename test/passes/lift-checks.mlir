// One copy of the nest has no bounds check; the other keeps it.
// RUN: ad-opt %s -ad-lift-checks | FileCheck %s

!d = !ad.linear<f64>

// CHECK: scf.if
// CHECK-NOT: ad.abort_if
// CHECK: ad.store
// CHECK: } else {
// CHECK: ad.abort_if
func.func private @rows(%dp: !llvm.ptr, %n: i64, %length: i64, %term: !d) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    scf.for %j = %c0 to %n step %c1 : i64 {
      %row = llvm.mul %i, %n : i64
      %at = llvm.add %row, %j : i64
      %outside = llvm.icmp "uge" %at, %length : i64
      ad.abort_if %outside {
        llvm.call @abort() : () -> ()
        ad.yield
      }
      ad.store %term, %dp : !d, !llvm.ptr
    }
  }
  return
}
llvm.func @abort()
