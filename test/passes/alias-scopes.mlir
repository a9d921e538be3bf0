// Each alias space gets a scope, which the others exclude. An access without a space gets none.
// RUN: ad-opt %s -ad-alias-scopes | FileCheck %s

// CHECK-LABEL: func.func @f
// CHECK-NEXT: llvm.load {{.*}} alias_scopes = [#[[ONE:[a-z_0-9]+]]],
// CHECK-SAME: noalias_scopes = [#[[TWO:[a-z_0-9]+]]]
// CHECK-NEXT: llvm.store {{.*}} alias_scopes = [#[[TWO]]], noalias_scopes = [#[[ONE]]]
// CHECK-NOT: alias_scopes
func.func @f(%p: !llvm.ptr, %q: !llvm.ptr) {
  %x = llvm.load %p {ad.space = 1} : !llvm.ptr -> f64
  llvm.store %x, %q {ad.space = 2} : f64, !llvm.ptr
  llvm.store %x, %p : f64, !llvm.ptr
  return
}
