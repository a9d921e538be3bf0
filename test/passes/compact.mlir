// A reverse loop is a filter if it does nothing where a saved test fails.
// RUN: ad-opt %s -ad-compact | FileCheck %s
// RUN: sed 's|// ALWAYS: ||' %s | ad-opt -ad-compact | not grep ad.filter

!d = !ad.linear<f64>

// CHECK: {ad.filter, ad.reverse}
func.func @near(%p: !llvm.ptr, %n: i64, %cutoff: f64, %0: !d) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %flags = ad.slot : !ad.slot<i1>
  scf.for %i = %c0 to %n step %c1 : i64 {
    %x = llvm.load %p : !llvm.ptr -> f64
    %near = arith.cmpf olt, %x, %cutoff : f64
    ad.save %near in %flags : !ad.slot<i1>
    scf.if %near {
      llvm.store %cutoff, %p : f64, !llvm.ptr
    }
  }
  scf.for %i = %c0 to %n step %c1 : i64 {
    %near = ad.restore %flags : !ad.slot<i1>
    // ALWAYS: ad.accumulate %0, %p : !d, !llvm.ptr
    scf.if %near {
      %1 = ad.scale %0 by %cutoff : !d
      %2 = ad.scale %1 by %cutoff : !d
      %3 = ad.scale %2 by %cutoff : !d
      %4 = ad.scale %3 by %cutoff : !d
      %5 = ad.scale %4 by %cutoff : !d
      %6 = ad.scale %5 by %cutoff : !d
      %7 = ad.scale %6 by %cutoff : !d
      %8 = ad.scale %7 by %cutoff : !d
      %9 = ad.scale %8 by %cutoff : !d
      %10 = ad.scale %9 by %cutoff : !d
      %11 = ad.scale %10 by %cutoff : !d
      %12 = ad.scale %11 by %cutoff : !d
      %13 = ad.scale %12 by %cutoff : !d
      %14 = ad.scale %13 by %cutoff : !d
      %15 = ad.scale %14 by %cutoff : !d
      ad.accumulate %15, %p : !d, !llvm.ptr
    }
  } {ad.reverse}
  return
}
