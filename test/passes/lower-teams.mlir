// The region becomes a function that the runtime runs in each thread, and the results are summed.
// RUN: ad-opt %s -ad-lower-teams | FileCheck %s

// CHECK-LABEL: func.func @f(
// CHECK-NEXT: call @[[FORK:[^(]+]](
// CHECK: func.func private @[[FORK]](
// CHECK: llvm.mlir.addressof @[[MEMBER:[^ ]*member[^ ]*]]
// CHECK: llvm.call @__adlir_team_run(
// CHECK: scf.for
// CHECK: arith.addf
// CHECK: llvm.func {{.*}}@[[MEMBER]](
// CHECK: llvm.call @__adlir_team_barrier()
func.func @f(%threads: i32, %x: f64) -> f64 {
  %sum = ad.parallel(%threads, %x) : (i32, f64) -> f64 {
  ^bb0(%size: i32, %term: f64):
    ad.barrier
    ad.yield %term : f64
  }
  return %sum : f64
}
