// A matrix is copied to the tape only if it is overwritten afterwards.
// RUN: ad-opt %s -ad-tape-keep | FileCheck %s

// CHECK-LABEL: @overwritten(
// CHECK-SAME: %[[A:[a-z0-9_]+]]: !llvm.ptr
// CHECK: %[[ROOM:[a-z0-9_]+]] = ad.scratch
// CHECK: %[[COPY:[a-z0-9_]+]] = llvm.call @__adlir_keep(%[[ROOM]], %[[A]],
// CHECK: return %[[COPY]]
func.func @overwritten(%a: !llvm.ptr, %n: i64, %x: f64) -> !llvm.ptr {
  %copy = ad.keep %a, %n, %n, %n, %n, %n {ad.space = 1}
  llvm.store %x, %a {ad.space = 1} : f64, !llvm.ptr
  return %copy : !llvm.ptr
}

// CHECK-LABEL: @unchanged
// CHECK-NEXT: %[[NULL:[a-z0-9_]+]] = llvm.mlir.zero
// CHECK-NEXT: return %[[NULL]]
func.func @unchanged(%a: !llvm.ptr, %n: i64) -> !llvm.ptr {
  %copy = ad.keep %a, %n, %n, %n, %n, %n {ad.space = 1}
  return %copy : !llvm.ptr
}
