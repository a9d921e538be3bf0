// A function is split at its turn, and its halves share a frame that holds the slot.
// RUN: ad-opt %s -ad-tape-layout | FileCheck %s

!d = !ad.linear<f64>

// CHECK-LABEL: func.func @f(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: f64) -> (f64, !llvm.ptr)
// CHECK: %[[FRAME:[a-z0-9_]+]] = ad.scratch
// CHECK: llvm.store %[[X]], %[[FRAME]]
// CHECK: return %[[X]], %[[FRAME]]
// CHECK-LABEL: func.func private @f.reverse(
// CHECK-SAME: %[[FRAME:[a-z0-9_]+]]: !llvm.ptr, %[[SEED:[a-z0-9_]+]]: !ad.linear<f64>)
// CHECK: %[[SAVED:[a-z0-9_]+]] = llvm.load %[[FRAME]]
// CHECK: ad.scale %[[SEED]] by %[[SAVED]]
func.func @f(%x: f64) -> !d {
  %slot = ad.slot : !ad.slot<f64>
  ad.save %x in %slot : !ad.slot<f64>
  %seed = ad.turn(%x) : (f64) -> !d
  %saved = ad.restore %slot : !ad.slot<f64>
  %adjoint = ad.scale %seed by %saved : !d
  return %adjoint : !d
}
