// The first lane's shadow grows to hold both lanes, unless its address escapes.
// RUN: ad-opt %s -ad-merge-lanes | FileCheck %s

!d = !ad.linear<f64>

// CHECK-LABEL: @merged
// CHECK: %[[TWO:[a-z0-9_]+]] = {{.*}}constant{{.}}2 : i64
// CHECK: llvm.alloca %[[TWO]] x f64
// CHECK-NOT: ad.unpack
// CHECK: ad.store {{.*}} : !ad.linear<f64, 2>, !llvm.ptr
// CHECK-NOT: ad.store
func.func @merged(%wide: !ad.linear<f64, 2>) {
  %one = arith.constant 1 : i64
  %first = llvm.alloca %one x f64 {ad.lanes} : (i64) -> !llvm.ptr
  %second = llvm.alloca %one x f64 : (i64) -> !llvm.ptr
  %lane:2 = ad.unpack %wide : (!ad.linear<f64, 2>) -> (!d, !d)
  ad.store %lane#0, %first : !d, !llvm.ptr
  ad.store %lane#1, %second : !d, !llvm.ptr
  return
}

// CHECK-LABEL: @escapes
// CHECK: ad.unpack
func.func @escapes(%wide: !ad.linear<f64, 2>, %p: !llvm.ptr) {
  %one = arith.constant 1 : i64
  %first = llvm.alloca %one x f64 {ad.lanes} : (i64) -> !llvm.ptr
  %second = llvm.alloca %one x f64 : (i64) -> !llvm.ptr
  %lane:2 = ad.unpack %wide : (!ad.linear<f64, 2>) -> (!d, !d)
  ad.store %lane#0, %first : !d, !llvm.ptr
  ad.store %lane#1, %second : !d, !llvm.ptr
  llvm.store %first, %p : !llvm.ptr, !llvm.ptr
  return
}
