// Two restores of one slot give two values, and an observer stays with what only it uses.
// RUN: ad-opt %s -cse | FileCheck %s
// RUN: ad-opt %s -canonicalize | FileCheck %s
// RUN: ad-opt %s -cse -canonicalize -ad-tape -ad-lower \
// RUN:   | %link -DCLOSED_FORM='x * x - x' && %t

// CHECK-LABEL: @derivative
// CHECK: %[[SINE:[a-z0-9_]+]] = math.sin
// CHECK-NEXT: ad.observe "sine"(%[[SINE]])
// CHECK: %[[LAST:[a-z0-9_]+]] = ad.restore
// CHECK-NEXT: %[[FIRST:[a-z0-9_]+]] = ad.restore
// CHECK-NEXT: arith.subf %[[LAST]], %[[FIRST]]
func.func @derivative(%x: f64, %n: i64) -> f64 {
  %sine = math.sin %x : f64
  ad.observe "sine"(%sine) {kind = 0} : f64
  %slot = ad.slot : !ad.slot<f64>
  %square = arith.mulf %x, %x : f64
  ad.save %x in %slot : !ad.slot<f64>
  ad.save %square in %slot : !ad.slot<f64>
  %last = ad.restore %slot : !ad.slot<f64>
  %first = ad.restore %slot : !ad.slot<f64>
  %difference = arith.subf %last, %first : f64
  return %difference : f64
}
