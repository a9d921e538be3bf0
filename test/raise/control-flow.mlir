// RUN: ad-opt %s -split-input-file -verify-diagnostics -ad-raise-control-flow -ad-raise-loops | FileCheck %s

// A path that only aborts does not hide the trip count. %product leaves the loop directly, not as
// a block argument.
// CHECK-LABEL: llvm.func @power
// CHECK: scf.for
// CHECK: ad.abort_if
// CHECK-NEXT: llvm.call @abort
// CHECK: llvm.fmul
llvm.func @abort()
llvm.func @power(%x: f64, %n: i32, %bad: i1) -> f64 {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %one = llvm.mlir.constant(1 : i32) : i32
  llvm.br ^loop(%zero, %x : i32, f64)
^loop(%i: i32, %p: f64):
  llvm.cond_br %bad, ^stop, ^body
^stop:
  llvm.call @abort() : () -> ()
  llvm.unreachable
^body:
  %product = llvm.fmul %p, %x : f64
  %next = llvm.add %i, %one : i32
  %more = llvm.icmp "slt" %next, %n : i32
  llvm.cond_br %more, ^loop(%next, %product : i32, f64), ^done
^done:
  llvm.return %product : f64
}

// CHECK-LABEL: llvm.func @halve
// CHECK: scf.while
// CHECK: %[[MORE:.*]] = llvm.fcmp
// CHECK: scf.condition(%[[MORE]])
llvm.func @halve(%x: f64) -> f64 {
  %half = llvm.mlir.constant(0.5 : f64) : f64
  llvm.br ^loop(%x : f64)
^loop(%y: f64):
  %next = llvm.fmul %y, %half : f64
  %more = llvm.fcmp "ogt" %next, %half : f64
  llvm.cond_br %more, ^loop(%next : f64), ^done(%next : f64)
^done(%result: f64):
  llvm.return %result : f64
}

llvm.func @requests(%x: f64, %n: i32, %bad: i1) {
  %0:2 = ad.gradient @power(%x, %n, %bad) ["out", "const", "const"] : (f64, i32, i1) -> (f64, f64)
  %1:2 = ad.gradient @halve(%x) ["out"] : (f64) -> (f64, f64)
  llvm.return
}

// -----

// expected-error @+1 {{a loop of this function has several entries}}
llvm.func @irreducible(%c: i1) {
  llvm.cond_br %c, ^a, ^b
^a:
  llvm.br ^b
^b:
  llvm.cond_br %c, ^a, ^done
^done:
  llvm.return
}

llvm.func @request(%c: i1) {
  ad.gradient @irreducible(%c) ["const"] : (i1) -> ()
  llvm.return
}
