// RUN: ad-opt --ad-raise-roots %s | FileCheck %s

// CHECK-LABEL: llvm.func @root
// CHECK: scf.for
// CHECK: scf.while
// CHECK: scf.for {{.*}} iter_args(%[[X:.*]] = %{{.*}}) -> (f64)
// CHECK: %[[SQUARE:.*]] = arith.mulf %[[X]], %[[X]]
// CHECK: %[[G:.*]] = arith.subf %[[SQUARE]], %arg0
// CHECK: ad.detach %[[G]]
llvm.func @root(%p: f64) -> f64 {
  %first = llvm.mlir.constant(0 : i64) : i64
  %one = llvm.mlir.constant(1 : i64) : i64
  %count = llvm.mlir.constant(50 : i64) : i64
  %zero = llvm.mlir.constant(0.0 : f64) : f64
  %half = llvm.mlir.constant(0.5 : f64) : f64
  %bounds:2 = scf.for %i = %first to %count step %one iter_args(%low = %zero, %high = %p) -> (f64, f64) : i64 {
    %sum = arith.addf %low, %high : f64
    %middle = arith.mulf %sum, %half : f64
    %square = arith.mulf %middle, %middle : f64
    %below = llvm.fcmp "olt" %square, %p : f64
    %next_low = llvm.select %below, %middle, %low : i1, f64
    %next_high = llvm.select %below, %high, %middle : i1, f64
    scf.yield %next_low, %next_high : f64, f64
  }
  llvm.return %bounds#0 : f64
}

llvm.func @slope(%p: f64) -> f64 {
  %y, %slope = ad.gradient @root(%p) ["out"] : (f64) -> (f64, f64)
  llvm.return %slope : f64
}
