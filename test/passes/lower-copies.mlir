// A short copy of adjoints becomes linear ops, any other a call, and one of tangents a memmove.
// RUN: ad-opt %s -ad-lower-copies | FileCheck %s

// CHECK-LABEL: @f(
// CHECK-SAME: %[[TO:[a-z0-9_]+]]: !llvm.ptr, %[[FROM:[a-z0-9_]+]]: !llvm.ptr,
// CHECK-SAME: %[[N:[a-z0-9_]+]]: i64
func.func @f(%to: !llvm.ptr, %from: !llvm.ptr, %n: i64) {
  %eight = arith.constant 8 : i64
  // CHECK: %[[ADJOINT:[a-z0-9_]+]] = ad.take %[[TO]]
  // CHECK: ad.accumulate %[[ADJOINT]], %[[FROM]]
  ad.copy "adjoints" "|d" %to from %from, %eight
  // CHECK: llvm.call @__adlir_try_copy_adjoints(%[[TO]], %[[FROM]], %[[N]],
  ad.copy "adjoints" "|d" %to from %from, %n
  // CHECK: "llvm.intr.memmove"(%[[TO]], %[[FROM]], %[[N]])
  ad.copy "tangents" "|d" %to from %from, %n
  // CHECK-NEXT: return
  return
}
