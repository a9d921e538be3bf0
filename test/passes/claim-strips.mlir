// A team's loop is cut into strips, and each strip claims its part of the shadow once.
// RUN: ad-opt %s -ad-claim-strips | FileCheck %s

!d = !ad.linear<f64>

// CHECK-LABEL: func.func @f
// CHECK: scf.for
// CHECK: llvm.call @__adlir_claim(
// CHECK: scf.for
// CHECK-NOT: llvm.call
// CHECK: ad.accumulate %{{[a-z0-9]+}}, %{{[a-z0-9]+}} :
func.func @f(%threads: i32, %d: !d, %p: !llvm.ptr, %n: i64) {
  ad.parallel(%threads, %d, %p, %n) : (i32, !d, !llvm.ptr, i64) -> () {
  ^bb0(%size: i32, %adjoint: !d, %shadow: !llvm.ptr, %count: i64):
    %c0 = arith.constant 0 : i64
    %c1 = arith.constant 1 : i64
    scf.for %i = %c0 to %count step %c1 : i64 {
      %at = llvm.getelementptr %shadow[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
      ad.accumulate %adjoint, %at {sharing = "team"} : !d, !llvm.ptr
    }
    ad.yield
  }
  return
}
