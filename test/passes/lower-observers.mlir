// A check for NaN becomes a call. The debugger's observer stays, unless it is still backward.
// RUN: ad-opt %s -ad-lower-observers | FileCheck %s

module attributes {ad.debug = 3} {
  // CHECK-LABEL: func.func @f
  // CHECK: llvm.call @__adlir_watch(
  // CHECK-NEXT: ad.observe "x"
  // CHECK-NEXT: return
  func.func @f(%x: f64, %partial: f64) {
    ad.observe "a product"(%x, %partial) {kind = 4} : f64, f64
    ad.observe "x"(%x) {kind = 0} : f64
    ad.observe "d_x"(%x) {kind = 0, backward} : f64
    return
  }
}
