// Only a power that may be approximate becomes products.
// RUN: ad-opt %s -ad-expand-powers | FileCheck %s

// CHECK: %[[SQUARE:.*]] = arith.mulf %[[X:.*]], %[[X]]
// CHECK: %[[CUBE:.*]] = arith.mulf %[[SQUARE]], %[[X]]
// CHECK: math.powf %[[CUBE]]
func.func @f(%x: f64) -> f64 {
  %three = arith.constant 3.0 : f64
  %cube = math.powf %x, %three {ad.approximate} : f64
  %exact = math.powf %cube, %three : f64
  return %exact : f64
}
