// A lookup in a loop asks the runtime only for an address in another page.
// RUN: ad-opt %s -ad-cache-lookups | FileCheck %s

#pure = #llvm.memory_effects<other = none, argMem = none, inaccessibleMem = none, errnoMem = none,
                             targetMem0 = none, targetMem1 = none>
llvm.func @__adlir_mirror_in(!llvm.ptr, i64, i64) -> !llvm.ptr

// CHECK: scf.for
// CHECK: scf.if
// CHECK: else
// CHECK-NEXT: llvm.call @__adlir_mirror_in
func.func @follow(%p: !llvm.ptr, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %next = llvm.load %p : !llvm.ptr -> !llvm.ptr
    %shadow = llvm.call @__adlir_mirror_in(%next, %c0, %c0) {memory_effects = #pure}
        : (!llvm.ptr, i64, i64) -> !llvm.ptr
    llvm.store %i, %shadow : i64, !llvm.ptr
  }
  return
}

// One that stands in for a missing shadow pointer is made only if that is missing.
// CHECK-LABEL: @fall_back
// CHECK-NOT: llvm.call
// CHECK: scf.if %arg2
// CHECK-NEXT: llvm.call @__adlir_mirror_in
func.func @fall_back(%p: !llvm.ptr, %found: !llvm.ptr, %missing: i1) -> !llvm.ptr {
  %c0 = arith.constant 0 : i64
  %mirror = llvm.call @__adlir_mirror_in(%p, %c0, %c0) {memory_effects = #pure}
      : (!llvm.ptr, i64, i64) -> !llvm.ptr
  %shadow = llvm.select %missing, %mirror, %found : i1, !llvm.ptr
  return %shadow : !llvm.ptr
}
