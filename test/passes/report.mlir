// The module is marked, so that a later pass says what it does to a loop.
// RUN: ad-opt %s -ad-report | FileCheck %s
// RUN: ad-opt %s -ad-report -ad-skip-zeros 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: ad-opt %s -ad-skip-zeros 2>&1 | not grep remark

!d = !ad.linear<f64>

// CHECK: module attributes {ad.report
func.func @f(%adjoint: !d, %p: !llvm.ptr, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  // REMARK: report.mlir:[[#@LINE+1]]:3: remark: reverse loop skipped
  scf.for %i = %c0 to %n step %c1 : i64 {
    ad.accumulate %adjoint, %p : !d, !llvm.ptr
  } {ad.reverse}
  return
}
