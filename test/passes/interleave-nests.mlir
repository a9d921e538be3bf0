// Four inner sums run side by side, and their stores keep their order. A triangular nest stays.
// RUN: ad-opt %s -ad-interleave-nests | FileCheck %s

!d = !ad.linear<f64>

// CHECK-LABEL: @square
// CHECK: %[[SUMS:[a-z0-9_]+]]:4 = scf.for
// CHECK: %[[FIRST:[a-z0-9_]+]] = ad.scale %{{.*}} by %[[SUMS]]#0
// CHECK: %[[LAST:[a-z0-9_]+]] = ad.scale %{{.*}} by %[[SUMS]]#3
// CHECK: ad.store %[[FIRST]],
// CHECK: ad.store %[[LAST]],
func.func @square(%x: f64, %dx: !d, %n: i64, %p: !llvm.ptr) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %row = llvm.sitofp %i : i64 to f64
    %sum = scf.for %j = %c0 to %n step %c1 iter_args(%s = %x) -> f64 : i64 {
      %next = arith.addf %s, %row : f64
      scf.yield %next : f64
    }
    %term = ad.scale %dx by %sum : !d
    ad.store %term, %p {ad.space = 1} : !d, !llvm.ptr
  }
  return
}

// CHECK-LABEL: @triangle
// CHECK-NOT: ad.interleaved
func.func @triangle(%x: f64, %dx: !d, %n: i64, %p: !llvm.ptr) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %sum = scf.for %j = %c0 to %i step %c1 iter_args(%s = %x) -> f64 : i64 {
      %next = arith.addf %s, %x : f64
      scf.yield %next : f64
    }
    %term = ad.scale %dx by %sum : !d
    ad.store %term, %p {ad.space = 1} : !d, !llvm.ptr
  }
  return
}
