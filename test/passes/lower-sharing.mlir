// An addition to a team's shadow claims its place, and a read gathers it. A private one stays.
// RUN: ad-opt %s -ad-lower-sharing | FileCheck %s

!d = !ad.linear<f64>

// CHECK-LABEL: func.func @f(
// CHECK-SAME: %[[P:[a-z0-9_]+]]: !llvm.ptr, %[[Q:[a-z0-9_]+]]: !llvm.ptr
func.func @f(%p: !llvm.ptr, %q: !llvm.ptr) {
  // CHECK: llvm.call @__adlir_gather(%[[P]],
  // CHECK-NEXT: %[[ADJOINT:[a-z0-9_]+]] = ad.take %[[P]] :
  %adjoint = ad.take %p {sharing = "team"} : !llvm.ptr -> !d
  // CHECK: llvm.call @__adlir_claim(
  // CHECK: %[[CLAIMED:[a-z0-9_]+]] = llvm.inttoptr
  // CHECK-NEXT: ad.accumulate %[[ADJOINT]], %[[CLAIMED]] :
  ad.accumulate %adjoint, %q {sharing = "team"} : !d, !llvm.ptr
  // CHECK-NEXT: ad.accumulate %[[ADJOINT]], %[[Q]] :
  ad.accumulate %adjoint, %q : !d, !llvm.ptr
  return
}
