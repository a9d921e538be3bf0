// A primitive becomes an intrinsic if it has one, or else a call of libm. ad.detach goes.
// RUN: ad-opt %s -ad-lower-primitives | FileCheck %s

// CHECK-LABEL: func.func @f(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: f32
// CHECK-NEXT: %[[SINE:[a-z0-9_]+]] = llvm.call_intrinsic "llvm.sin"(%[[X]])
// CHECK-NEXT: llvm.call @expm1f(%[[SINE]])
// CHECK-NEXT: arith.mulf
func.func @f(%x: f32) -> f32 {
  %detached = ad.detach %x : f32
  %sine = math.sin %detached : f32
  %less_one = math.expm1 %sine : f32
  %y = arith.mulf %less_one, %x : f32
  return %y : f32
}
