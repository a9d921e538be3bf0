// Branches become scf.if and scf.while, but only in the functions that a request reaches.
// RUN: ad-opt %s -ad-raise-control-flow | FileCheck %s

// CHECK-LABEL: llvm.func @f(
// CHECK-SAME: %[[C:[a-z0-9_]+]]: i1
// CHECK: scf.if %[[C]]
// CHECK: scf.while
// CHECK-NOT: llvm.cond_br
llvm.func @f(%c: i1) {
  llvm.cond_br %c, ^loop, ^done
^loop:
  %more = llvm.call @more() : () -> i1
  llvm.cond_br %more, ^loop, ^done
^done:
  llvm.return
}
llvm.func @more() -> i1

// CHECK-LABEL: llvm.func @caller
// CHECK-NEXT: llvm.cond_br
llvm.func @caller(%c: i1) {
  llvm.cond_br %c, ^ask, ^done
^ask:
  ad.gradient @f(%c) ["const"] : (i1) -> ()
  llvm.br ^done
^done:
  llvm.return
}
