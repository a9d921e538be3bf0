// The linear ops run in reverse: a store becomes a take, and a load an accumulation.
// RUN: ad-opt %s -ad-transpose | FileCheck %s

!d = !ad.linear<f64>

// CHECK-LABEL: func.func @caller
// CHECK-NEXT: call @f.gradient(
func.func @caller(%x: f64, %in: !llvm.ptr, %out: !llvm.ptr) {
  ad.pullback @f(%x, %in, %out) : (f64, !llvm.ptr, !llvm.ptr) -> ()
  return
}

// CHECK-LABEL: func.func private @f.gradient(
// CHECK: ad.save
// CHECK: %[[ADJOINT:[a-z0-9_]+]] = ad.take
// CHECK: %[[FACTOR:[a-z0-9_]+]] = ad.restore %{{.*}} : !ad.slot<f64>
// CHECK: %[[SCALED:[a-z0-9_]+]] = ad.scale %[[ADJOINT]] by %[[FACTOR]]
// CHECK: ad.accumulate %[[SCALED]],
func.func private @f(%x: f64, %in: !llvm.ptr, %out: !llvm.ptr) {
  %tangent = ad.load %in : !llvm.ptr -> !d
  %scaled = ad.scale %tangent by %x : !d
  ad.store %scaled, %out : !d, !llvm.ptr
  return
}
