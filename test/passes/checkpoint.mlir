// A time-stepping loop runs in chunks. Without a budget, it keeps a plain copy for short runs.
// RUN: ad-opt %s -ad-checkpoint | FileCheck %s
// RUN: sed 's/ad.budget = 1024//' %s | ad-opt -ad-checkpoint | grep -c math.exp | grep -x 2

!d = !ad.linear<f64>

module attributes {ad.budget = 1024} {
  // CHECK-LABEL: func.func private @steps
  // CHECK: %[[LOOP:[a-z0-9_]+]] = llvm.call @__adlir_loop_open
  // CHECK: scf.while (%[[CHUNK:[a-z0-9_]+]] =
  // CHECK: ad.steps(%[[LOOP]], %[[CHUNK]],
  // CHECK: scf.for
  // CHECK: math.exp
  // CHECK: ad.yield
  func.func private @steps(%x: f64, %dx: !d, %n: i64) -> (f64, !d) {
    %c0 = arith.constant 0 : i64
    %c1 = arith.constant 1 : i64
    %end:2 = scf.for %i = %c0 to %n step %c1 iter_args(%y = %x, %dy = %dx) -> (f64, !d) : i64 {
      %next = math.exp %y : f64
      %dnext = ad.scale %dy by %next : !d
      scf.yield %next, %dnext : f64, !d
    }
    return %end#0, %end#1 : f64, !d
  }

  func.func @caller(%x: f64, %n: i64, %seed: !d) {
    %0:2 = ad.pullback @steps(%x, %n, %seed) : (f64, i64, !d) -> (f64, !d)
    return
  }
}
