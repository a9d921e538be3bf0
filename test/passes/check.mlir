// A function without a body is refused only where a derivative goes through it.
// RUN: ad-opt %s -ad-check -verify-diagnostics

llvm.func @unknown(f64) -> f64

// expected-note @+1 {{comes from argument 1 of 'f'}}
func.func private @f(%x: f64, %constant: f64) -> f64 {
  %a = llvm.call @unknown(%constant) : (f64) -> f64
  // expected-error @+2 {{'unknown'}}
  // expected-note @+1 {{give it a rule}}
  %b = llvm.call @unknown(%x) : (f64) -> f64
  %y = arith.mulf %a, %b : f64
  return %y : f64
}

func.func @caller(%x: f64) {
  // expected-note @+1 {{asked for here}}
  %0:2 = ad.gradient @f(%x, %x) ["out", "const"] : (f64, f64) -> (f64, f64)
  return
}
