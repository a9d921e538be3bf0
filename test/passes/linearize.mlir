// The tangent of sin(x) * k is scaled by the partials; the constant k has none.
// RUN: ad-opt %s -ad-linearize | FileCheck %s

// CHECK-LABEL: func.func @caller
// CHECK: ad.pullback @[[LINEAR:[^(]+]](
func.func @caller(%x: f64, %k: f64) -> f64 {
  %0:2 = ad.gradient @f(%x, %k) ["out", "const"] : (f64, f64) -> (f64, f64)
  return %0#1 : f64
}

// CHECK: func.func private @[[LINEAR]](%[[X:[a-z0-9_]+]]: f64, %[[K:[a-z0-9_]+]]: f64,
// CHECK-SAME: %[[DX:[a-z0-9_]+]]: !ad.linear<f64>)
// CHECK: %[[COSINE:[a-z0-9_]+]] = math.cos %[[X]]
// CHECK: %[[DSINE:[a-z0-9_]+]] = ad.scale %[[DX]] by %[[COSINE]]
// CHECK: %[[DY:[a-z0-9_]+]] = ad.scale %[[DSINE]] by %[[K]]
// CHECK: return %{{.*}}, %[[DY]]
func.func private @f(%x: f64, %k: f64) -> f64 {
  %sine = math.sin %x : f64
  %y = arith.mulf %sine, %k : f64
  return %y : f64
}
