// A slot that is saved in a loop and restored outside one is a linked stack: last in, first out.
// RUN: ad-opt %s -ad-tape-layout | FileCheck %s
// RUN: ad-opt %s -ad-tape -ad-lower \
// RUN:   | %link -DCLOSED_FORM='pow(x, n + 1) - pow(x, n)' && %t

// CHECK-LABEL: @derivative
// CHECK: scf.for
// CHECK: %[[RECORD:[a-z0-9_]+]] = ad.scratch
// CHECK: llvm.store %[[RECORD]],
// CHECK: scf.yield
func.func @derivative(%x: f64, %n: i64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %slot = ad.slot : !ad.slot<f64>
  %count = arith.addi %n, %c1 : i64
  %end = scf.for %i = %c0 to %count step %c1 iter_args(%y = %x) -> f64 : i64 {
    ad.save %y in %slot : !ad.slot<f64>
    %next = arith.mulf %y, %x : f64
    scf.yield %next : f64
  }
  %last = ad.restore %slot : !ad.slot<f64>
  %before = ad.restore %slot : !ad.slot<f64>
  %difference = arith.subf %last, %before : f64
  return %difference : f64
}
