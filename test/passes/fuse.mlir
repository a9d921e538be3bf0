// An iteration of a sum becomes an ad.fused, whose term is added outside it. A recurrence stays.
// RUN: ad-opt %s -ad-fuse | FileCheck %s

!d = !ad.linear<f64>

// CHECK-LABEL: func.func private @sum
// CHECK: scf.for {{.*}} iter_args(%{{.*}} = %{{.*}}, %[[SUM:[a-z0-9_]+]] =
// CHECK: %[[PIECE:[a-z0-9_]+]]:2 = ad.fused(
// CHECK: ad.yield
// CHECK: ad.add %[[SUM]], %[[PIECE]]#
func.func private @sum(%x: f64, %dx: !d, %n: i64) -> !d {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %end:2 = scf.for %i = %c0 to %n step %c1 iter_args(%y = %x, %sum = %dx) -> (f64, !d) : i64 {
    %factor = math.exp %y : f64
    %term = ad.scale %dx by %factor : !d
    %next = ad.add %sum, %term : !d
    scf.yield %factor, %next : f64, !d
  }
  return %end#1 : !d
}

// CHECK-LABEL: func.func private @recurrence
// CHECK-NOT: ad.fused
func.func private @recurrence(%x: f64, %dx: !d, %n: i64) -> !d {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %end:2 = scf.for %i = %c0 to %n step %c1 iter_args(%y = %x, %dy = %dx) -> (f64, !d) : i64 {
    %factor = math.exp %y : f64
    %next = ad.scale %dy by %factor : !d
    scf.yield %factor, %next : f64, !d
  }
  return %end#1 : !d
}

func.func @caller(%x: f64, %n: i64, %seed: !d) {
  %0 = ad.pullback @sum(%x, %n, %seed) : (f64, i64, !d) -> !d
  %1 = ad.pullback @recurrence(%x, %n, %seed) : (f64, i64, !d) -> !d
  return
}
