// A derivative that only one arm uses moves into it.
// RUN: ad-opt %s -ad-sink | FileCheck %s

!d = !ad.linear<f64>

// CHECK: scf.for
// CHECK-NOT: ad.load
// CHECK: scf.if
// CHECK: ad.load
func.func private @near(%p: !llvm.ptr, %dp: !llvm.ptr, %n: i64, %cutoff: f64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %x = llvm.load %p : !llvm.ptr -> f64
    %0 = ad.load %dp : !llvm.ptr -> !d
    %near = arith.cmpf olt, %x, %cutoff : f64
    scf.if %near {
      %1 = ad.scale %0 by %x : !d
      %2 = ad.scale %1 by %x : !d
      %3 = ad.scale %2 by %x : !d
      %4 = ad.scale %3 by %x : !d
      %5 = ad.scale %4 by %x : !d
      %6 = ad.scale %5 by %x : !d
      ad.store %6, %dp : !d, !llvm.ptr
    }
  }
  return
}

func.func @caller(%p: !llvm.ptr, %n: i64, %cutoff: f64) {
  ad.pullback @near(%p, %p, %n, %cutoff) : (!llvm.ptr, !llvm.ptr, i64, f64) -> ()
  return
}
