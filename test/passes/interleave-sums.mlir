// Four inner sums run side by side, and the old nest does the rest. A nest that writes stays.
// RUN: ad-opt %s -ad-interleave-sums | FileCheck %s

!d = !ad.linear<f64>

// CHECK-LABEL: @sum
// CHECK: scf.for {{.*}} -> (f64, f64, f64, f64)
// CHECK: scf.for {{.*}} -> (f64)
func.func @sum(%x: f64, %dx: !d, %n: i64) -> !d {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%t = %dx) -> !d : i64 {
    %row = llvm.sitofp %i : i64 to f64
    %sum = scf.for %j = %c0 to %n step %c1 iter_args(%s = %x) -> f64 : i64 {
      %next = arith.addf %s, %row : f64
      scf.yield %next : f64
    }
    %term = ad.scale %dx by %sum : !d
    %next = ad.add %t, %term : !d
    scf.yield %next : !d
  }
  return %total : !d
}

// CHECK-LABEL: @writes
// CHECK-NOT: ad.interleaved
func.func @writes(%x: f64, %dx: !d, %n: i64, %p: !llvm.ptr) {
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
