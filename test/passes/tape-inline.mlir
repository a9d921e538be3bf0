// A fused iteration goes back into its loop, unless it allocates on the tape.
// RUN: ad-opt %s -ad-tape-inline | FileCheck %s

// CHECK-LABEL: func.func @loop
// CHECK: scf.for
// CHECK-NOT: call @flat
// CHECK: llvm.store
// CHECK: call @allocates
func.func @loop(%n: i64, %p: !llvm.ptr) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %first:2 = ad.tape_mark
    func.call @flat(%i, %p) : (i64, !llvm.ptr) -> ()
    ad.tape_rewind %first#0, %first#1
    %second:2 = ad.tape_mark
    func.call @allocates(%i) : (i64) -> ()
    ad.tape_rewind %second#0, %second#1
  }
  return
}

// CHECK-NOT: @flat
func.func private @flat(%i: i64, %p: !llvm.ptr) {
  ad.borrow
  llvm.store %i, %p : i64, !llvm.ptr
  return
}

func.func private @allocates(%bytes: i64) {
  ad.borrow
  %memory = ad.scratch %bytes align 8
  return
}
