// Derivatives become floats or vectors. A scale tests for zero unless it is marked finite.
// RUN: ad-opt %s -ad-lower-linear | FileCheck %s

!d = !ad.linear<f64>

// CHECK-LABEL: @masked(
// CHECK-SAME: %[[D:[a-z0-9_]+]]: f64, %{{.*}}: f64) -> f64
// CHECK: fcmp {{.*}}%[[D]],
// CHECK: select
func.func @masked(%d: !d, %x: f64) -> !d {
  %scaled = ad.scale %d by %x : !d
  return %scaled : !d
}

// CHECK-LABEL: @finite
// CHECK-NEXT: %[[PRODUCT:[a-z0-9_]+]] = arith.mulf
// CHECK-NEXT: return %[[PRODUCT]]
func.func @finite(%d: !d, %x: f64) -> !d {
  %scaled = ad.scale %d by %x {ad.finite} : !d
  return %scaled : !d
}

// CHECK-LABEL: @wide
// CHECK-NEXT: arith.addf {{.*}} : vector<4xf32>
func.func @wide(%d: !ad.linear<f32, 4>) -> !ad.linear<f32, 4> {
  %sum = ad.add %d, %d : !ad.linear<f32, 4>
  return %sum : !ad.linear<f32, 4>
}
