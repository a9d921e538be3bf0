// A kernel's only request gets a version for launches whose buffers are apart.
// RUN: ad-opt %s -ad-version-kernels | FileCheck %s

module attributes {offload.arch = "sm_80"} {
  func.func private @square(%x: !llvm.ptr) {
    %i = offload.thread_id "y"
    %place = llvm.getelementptr %x[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f64
    %0 = llvm.load %place : !llvm.ptr -> f64
    %1 = arith.mulf %0, %0 : f64
    llvm.store %1, %place : f64, !llvm.ptr
    return
  }

  // CHECK: %[[FITS:.*]] = llvm.call @__adlir_launch_fits
  // CHECK: scf.if %[[FITS]]
  // CHECK-NEXT: ad.gradient @[[OWN:[a-z.]*]]({{.*}} offload.apart = 2
  // CHECK-NEXT: else
  // CHECK-NEXT: ad.gradient @square(
  // CHECK: func.func private @[[OWN]]({{.*}}ad.restrict = array<i32: 0>
  func.func @kernel(%x: !llvm.ptr, %dx: !llvm.ptr) {
    ad.gradient @square(%x, %dx) ["dup"] {offload.alone, uniform} : (!llvm.ptr, !llvm.ptr) -> ()
    return
  }
}
