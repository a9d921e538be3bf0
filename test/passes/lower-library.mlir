// An ad.library calls its routine with a record of the matrices, and what a model describes goes.
// RUN: ad-opt %s -ad-lower-library | FileCheck %s

llvm.func @__adlir_reads(!llvm.ptr, i64)

// CHECK-LABEL: func.func @f(
// CHECK-SAME: %[[A:[a-z0-9_]+]]: !llvm.ptr, %[[N:[a-z0-9_]+]]: i64
// CHECK: %[[RECORD:[a-z0-9_]+]] = llvm.alloca
// CHECK: llvm.store %[[A]],
// CHECK: llvm.call @routine_tangent(%[[RECORD]], %[[N]])
// CHECK-NEXT: return
func.func @f(%a: !llvm.ptr, %n: i64) {
  ad.library "routine_tangent" "u"(%a, %n, %n, %n, %n, %n, %a, %a, %n)
      : !llvm.ptr, i64, i64, i64, i64, i64, !llvm.ptr, !llvm.ptr, i64
  llvm.call @__adlir_reads(%a, %n) : (!llvm.ptr, i64) -> ()
  return
}
