// An inner request becomes ordinary arithmetic, and the outer one stays a request.
// RUN: ad-opt %s -ad-nest | FileCheck %s --implicit-check-not=ad.gradient \
// RUN:   --implicit-check-not='!ad.linear'

// CHECK-LABEL: func.func @caller
// CHECK-NEXT: ad.tangent
// CHECK: math.cos
func.func @caller(%x: f64) {
  %0:2 = ad.tangent @slope(%x, %x) ["dup"] : (f64, f64) -> (f64, f64)
  return
}

func.func private @slope(%x: f64) -> f64 {
  %0:2 = ad.gradient @f(%x) ["out"] : (f64) -> (f64, f64)
  return %0#1 : f64
}

func.func private @f(%x: f64) -> f64 {
  %y = math.sin %x : f64
  return %y : f64
}
