// The outermost function opens the arena, and one that borrows it gets it as a last argument.
// RUN: ad-opt %s -ad-tape-arena | FileCheck %s

// CHECK-LABEL: func.func @outer
// CHECK: llvm.call @__adlir_tape_open(%[[ARENA:[a-z0-9_]+]],
// CHECK: call @inner(%{{.*}}, %[[ARENA]])
// CHECK: llvm.call @__adlir_tape_close(%[[ARENA]])
func.func @outer(%bytes: i64) {
  call @inner(%bytes) : (i64) -> ()
  return
}

// CHECK-LABEL: func.func private @inner(
// CHECK-SAME: %[[ARENA:[a-z0-9_]+]]: !llvm.ptr)
// CHECK-NOT: @__adlir_tape_open
// CHECK: llvm.call @__adlir_tape_grow(%[[ARENA]],
// CHECK-NOT: ad.scratch
func.func private @inner(%bytes: i64) {
  ad.borrow
  %memory = ad.scratch %bytes align 8
  return
}
