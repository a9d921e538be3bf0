// A vector on the tape is fetched ahead, and one of the program's own is not.
// RUN: ad-opt %s -ad-prefetch | FileCheck %s

// CHECK: llvm.intr.prefetch
// CHECK-NEXT: llvm.load
// CHECK-NEXT: llvm.store
func.func @copy(%tape: !llvm.ptr, %p: !llvm.ptr, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %saved = llvm.load %tape {ad.space = -2} : !llvm.ptr -> vector<4xf64>
    llvm.store %saved, %p {ad.space = 2} : vector<4xf64>, !llvm.ptr
  }
  return
}
