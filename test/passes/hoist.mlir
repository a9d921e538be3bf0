// A load under a test of the index is made before the loop, if some iteration would make it.
// RUN: ad-opt %s -ad-hoist | FileCheck %s

!d = !ad.linear<f64>

// CHECK: scf.for
// CHECK: llvm.or
// CHECK: %[[LOADED:.*]] = scf.if
// CHECK-NEXT: ad.load
// CHECK: scf.for
// CHECK-NOT: ad.load
// CHECK: ad.add %{{.*}}, %[[LOADED]]
func.func private @pairs(%dp: !llvm.ptr, %first: !d) -> !d {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %n = arith.constant 100 : i64
  %all = scf.for %i = %c0 to %n step %c1 iter_args(%outer = %first) -> (!d) : i64 {
    %row = scf.for %j = %c0 to %n step %c1 iter_args(%sum = %outer) -> (!d) : i64 {
      %other = llvm.icmp "ne" %i, %j : i64
      %next = scf.if %other -> (!d) {
        %term = ad.load %dp : !llvm.ptr -> !d
        %more = ad.add %sum, %term : !d
        scf.yield %more : !d
      } else {
        scf.yield %sum : !d
      }
      scf.yield %next : !d
    }
    scf.yield %row : !d
  }
  return %all : !d
}
