// The store that may change what an inner loop reads is logged. One of another class is not.
// RUN: ad-opt %s -ad-undo | FileCheck %s

!d = !ad.linear<f64>

// CHECK: ad.reload
// CHECK-NOT: ad.undo %
// CHECK: %[[OLD:[a-z0-9_]+]] = llvm.load %arg0
// CHECK: llvm.store {{.*}}, %arg0
// CHECK-NEXT: ad.undo %[[OLD]]
func.func private @steps(%p: !llvm.ptr, %q: !llvm.ptr, %dp: !llvm.ptr, %n: i64, %y: f64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %step = %c0 to %n step %c1 : i64 {
    scf.for %i = %c0 to %n step %c1 : i64 {
      %at = llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
      %x = llvm.load %at {ad.space = 2, ad.undoable, ad.writers = 1} : !llvm.ptr -> f64
      %dx = ad.load %dp : !llvm.ptr -> !d
      %scaled = ad.scale %dx by %x : !d
      ad.store %scaled, %dp : !d, !llvm.ptr
      llvm.store %x, %q {ad.space = 2, ad.hidden, ad.writers = 2} : f64, !llvm.ptr
    }
    llvm.store %y, %p {ad.space = 2, ad.hidden, ad.writers = 1} : f64, !llvm.ptr
  }
  return
}

func.func @caller(%p: !llvm.ptr, %n: i64, %y: f64) {
  ad.pullback @steps(%p, %p, %p, %n, %y) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, i64, f64) -> ()
  return
}
