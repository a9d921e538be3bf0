// A nest reads from one copy the array that is overwritten after it, and the other array in place.
// RUN: ad-opt %s -ad-save-arrays | FileCheck %s

!d = !ad.linear<f64>

// CHECK-LABEL: func.func private @f(
// CHECK-SAME: %[[A:[a-z0-9_]+]]: !llvm.ptr, %[[B:[a-z0-9_]+]]: !llvm.ptr
// CHECK: %[[COPY:[a-z0-9_]+]] = ad.scratch
// CHECK: "llvm.intr.memcpy"(%[[COPY]],
// CHECK-COUNT-2: scf.for
// CHECK: %[[AT:[a-z0-9_]+]] = llvm.getelementptr {{.*}}%[[COPY]][
// CHECK-NEXT: %[[SAVED:[a-z0-9_]+]] = llvm.load %[[AT]] {{.*}}ad.stable
// CHECK: ad.scale %{{.*}} by %[[SAVED]]
// CHECK-NEXT: %[[IN_PLACE:[a-z0-9_]+]] = llvm.getelementptr %[[B]][
// CHECK-NEXT: %[[READ:[a-z0-9_]+]] = llvm.load %[[IN_PLACE]]
// CHECK-NEXT: ad.scale %{{.*}} by %[[READ]]
func.func private @f(%a: !llvm.ptr, %b: !llvm.ptr, %x: f64, %dx: !d, %n: i64, %out: !llvm.ptr) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    scf.for %j = %c0 to %n step %c1 : i64 {
      %at_a = llvm.getelementptr %a[%j] : (!llvm.ptr, i64) -> !llvm.ptr, f64
      %aj = llvm.load %at_a {ad.space = 1} : !llvm.ptr -> f64
      %half = ad.scale %dx by %aj : !d
      %at_b = llvm.getelementptr %b[%j] : (!llvm.ptr, i64) -> !llvm.ptr, f64
      %bj = llvm.load %at_b {ad.space = 2} : !llvm.ptr -> f64
      %term = ad.scale %half by %bj : !d
      ad.accumulate %term, %out {ad.space = 3} : !d, !llvm.ptr
    }
  }
  llvm.store %x, %a {ad.space = 1} : f64, !llvm.ptr
  return
}

func.func @caller(%a: !llvm.ptr, %b: !llvm.ptr, %x: f64, %n: i64, %out: !llvm.ptr) {
  %0 = ad.pullback @f(%a, %b, %x, %n, %out) : (!llvm.ptr, !llvm.ptr, f64, i64, !llvm.ptr) -> !d
  return
}
