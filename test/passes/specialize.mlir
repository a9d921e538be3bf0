// Each request gets a private copy of its function, and the original stays.
// RUN: ad-opt %s -ad-specialize | FileCheck %s

// CHECK-LABEL: llvm.func @f(
llvm.func @f(%x: f64) -> f64 {
  llvm.return %x : f64
}

// CHECK-LABEL: llvm.func @caller
// CHECK-NEXT: ad.gradient @[[FIRST:f\.own[^(]*]](
// CHECK-NEXT: ad.tangent @[[SECOND:f\.own[^(]*]](
// CHECK: func.func private @[[FIRST]](
// CHECK: func.func private @[[SECOND]](
llvm.func @caller(%x: f64) {
  %0:2 = ad.gradient @f(%x) ["out"] : (f64) -> (f64, f64)
  %1:2 = ad.tangent @f(%x, %x) ["dup"] : (f64, f64) -> (f64, f64)
  llvm.return
}
