// The square of a saved value is computed again; its exponential costs more than a save.
// RUN: ad-opt %s -ad-tape-recompute | FileCheck %s

// CHECK-LABEL: @f(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: f64
// CHECK-NOT: arith.mulf
// CHECK: %[[EXP:[a-z0-9_]+]] = math.exp %[[X]]
// CHECK-NEXT: ad.save %[[EXP]]
// CHECK: ad.turn
// CHECK-NEXT: %[[AGAIN:[a-z0-9_]+]] = ad.restore
// CHECK-NEXT: %[[SQUARE:[a-z0-9_]+]] = arith.mulf %[[AGAIN]], %[[AGAIN]]
// CHECK-NEXT: %[[KEPT:[a-z0-9_]+]] = ad.restore
// CHECK-NEXT: return %[[AGAIN]], %[[SQUARE]], %[[KEPT]]
func.func @f(%x: f64) -> (f64, f64, f64) {
  %x_slot = ad.slot : !ad.slot<f64>
  %square_slot = ad.slot : !ad.slot<f64>
  %exp_slot = ad.slot : !ad.slot<f64>
  ad.save %x in %x_slot : !ad.slot<f64>
  %square = arith.mulf %x, %x : f64
  ad.save %square in %square_slot : !ad.slot<f64>
  %exp = math.exp %x : f64
  ad.save %exp in %exp_slot : !ad.slot<f64>
  ad.turn() : () -> ()
  %0 = ad.restore %x_slot : !ad.slot<f64>
  %1 = ad.restore %square_slot : !ad.slot<f64>
  %2 = ad.restore %exp_slot : !ad.slot<f64>
  return %0, %1, %2 : f64, f64, f64
}
