// The request is left as a call, for the link to differentiate.
// RUN: ad-opt -ad-lower-for-link %s | FileCheck %s --implicit-check-not=ad.gradient
// CHECK: llvm.call @__enzyme_autodiff
func.func private @elsewhere(f64) -> f64

func.func @slope(%x: f64) -> f64 {
  %value, %slope = ad.gradient @elsewhere(%x) ["out"] : (f64) -> (f64, f64)
  return %slope : f64
}
