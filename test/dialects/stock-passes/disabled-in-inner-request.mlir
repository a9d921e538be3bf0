// A pass that the module disables does not run on an inner request either.
// RUN: ad-opt %s -ad-nest | FileCheck %s --check-prefix=SAVED
// RUN: sed 's/"ad-tape-recompute"/""/' %s | ad-opt -ad-nest | FileCheck %s --check-prefix=AGAIN
// RUN: ad-opt %s -ad-differentiate -ad-tape -ad-lower \
// RUN:   | %link -DCLOSED_FORM='n * (n + 1) * (2 * n + 1) / 3' && %t

// The reverse loop loads the factor that the forward loop saves, or converts the index again.
// SAVED: llvm.sitofp
// SAVED: scf.for
// SAVED-NOT: llvm.sitofp
// SAVED: llvm.load {{.*}} -> f64
// SAVED-NOT: llvm.sitofp
// AGAIN: scf.for
// AGAIN: scf.for
// AGAIN-NOT: scf.yield
// AGAIN: llvm.sitofp
module attributes {ad.disabled = "ad-tape-recompute"} {
  // The sum of (k x)^2 for k from 1 to n.
  func.func private @f(%x: f64, %n: i64) -> f64 {
    %c0 = arith.constant 0 : i64
    %c1 = arith.constant 1 : i64
    %zero = arith.constant 0.0 : f64
    %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 : i64 {
      %next = arith.addi %i, %c1 : i64
      %k = llvm.sitofp %next : i64 to f64
      %y = arith.mulf %k, %x : f64
      %square = arith.mulf %y, %y : f64
      %more = arith.addf %sum, %square : f64
      scf.yield %more : f64
    }
    return %total : f64
  }

  func.func private @slope(%x: f64, %n: i64) -> f64 {
    %0:2 = ad.gradient @f(%x, %n) ["out", "const"] : (f64, i64) -> (f64, f64)
    return %0#1 : f64
  }

  func.func @derivative(%x: f64, %n: i64) -> f64 {
    %0:2 = ad.gradient @slope(%x, %n) ["out", "const"] : (f64, i64) -> (f64, f64)
    return %0#1 : f64
  }
}
