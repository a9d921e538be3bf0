// An adjoint that is taken and added straight back is only read, unless something looks between.
// RUN: ad-opt %s -ad-simplify-updates | FileCheck %s

!d = !ad.linear<f64>

// CHECK-LABEL: @update
// CHECK-NEXT: %[[ADJOINT:[a-z0-9_]+]] = ad.load
// CHECK-NEXT: return %[[ADJOINT]]
func.func @update(%p: !llvm.ptr) -> !d {
  %adjoint = ad.take %p {ad.space = 1} : !llvm.ptr -> !d
  ad.accumulate %adjoint, %p {ad.space = 1} : !d, !llvm.ptr
  return %adjoint : !d
}

// CHECK-LABEL: @read_between
// CHECK-NEXT: ad.take
// CHECK: ad.accumulate
func.func @read_between(%p: !llvm.ptr, %q: !llvm.ptr) -> !d {
  %adjoint = ad.take %p {ad.space = 1} : !llvm.ptr -> !d
  %other = ad.load %q {ad.space = 1} : !llvm.ptr -> !d
  ad.accumulate %adjoint, %p {ad.space = 1} : !d, !llvm.ptr
  return %other : !d
}
