// A recursive call tests for the end of the stack. Another call does not.
// RUN: ad-opt %s -ad-guard-stacks | FileCheck %s

// CHECK-LABEL: func.func @deep(
// CHECK: scf.if
// CHECK-NEXT: call @deep(
// CHECK: else
// CHECK-NEXT: call @deep.
func.func @deep(%x: f64) -> f64 {
  %y = func.call @deep(%x) : (f64) -> f64
  return %y : f64
}

// CHECK-LABEL: func.func @caller(
// CHECK-NEXT: call @deep(
func.func @caller(%x: f64) -> f64 {
  %y = func.call @deep(%x) : (f64) -> f64
  return %y : f64
}
