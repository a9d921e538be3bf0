// Each primitive gets its one spelling, but only in the functions that a request reaches.
// RUN: ad-opt %s -ad-raise-primitives | FileCheck %s

llvm.func @sin(f64) -> f64
llvm.func @hypot(f64, f64) -> f64

// CHECK-LABEL: llvm.func @f
// CHECK-NEXT: %[[SQUARE:[a-z0-9_]+]] = arith.mulf
// CHECK-NEXT: %[[SINE:[a-z0-9_]+]] = math.sin %[[SQUARE]]
// CHECK-NEXT: ad.apply "hypot"(%[[SINE]],
llvm.func @f(%x: f64) -> f64 {
  %square = llvm.fmul %x, %x : f64
  %sine = llvm.call @sin(%square) : (f64) -> f64
  %y = llvm.call @hypot(%sine, %x) : (f64, f64) -> f64
  llvm.return %y : f64
}

// CHECK-LABEL: llvm.func @caller
// CHECK-NEXT: llvm.call @sin
llvm.func @caller(%x: f64) {
  %sine = llvm.call @sin(%x) : (f64) -> f64
  %y:2 = ad.gradient @f(%sine) ["out"] : (f64) -> (f64, f64)
  llvm.return
}
