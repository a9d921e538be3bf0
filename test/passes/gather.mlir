// The loop no longer reads the shadow. A second launch sums each element's terms over the threads.
// RUN: ad-opt %s -ad-gather | FileCheck %s

!d = !ad.linear<f64>

module attributes {offload.arch = "sm_80"} {
  // CHECK-LABEL: func.func private @total(
  // CHECK: scf.for
  // CHECK-NOT: ad.load
  // CHECK: scf.yield
  func.func private @total(%dx: !llvm.ptr, %dy: !llvm.ptr, %n: i64) {
    %c0 = arith.constant 0 : i64
    %c1 = arith.constant 1 : i64
    %zero = ad.zero : !d
    %sum = scf.for %k = %c0 to %n step %c1 iter_args(%before = %zero) -> (!d) : i64 {
      %place = llvm.getelementptr %dx[%k] : (!llvm.ptr, i64) -> !llvm.ptr, f64
      %term = ad.load %place {contended} : !llvm.ptr -> !d
      %after = ad.add %before, %term : !d
      scf.yield %after : !d
    }
    %i = offload.thread_id "x"
    %own = llvm.getelementptr %dy[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f64
    ad.store %sum, %own {contended} : !d, !llvm.ptr
    return
  }

  // A fixed place is read once.
  // CHECK-LABEL: func.func private @repeated(
  // CHECK: ad.load
  // CHECK: scf.for
  func.func private @repeated(%dx: !llvm.ptr) -> !d {
    %c0 = arith.constant 0 : i64
    %c1 = arith.constant 1 : i64
    %c9 = arith.constant 9 : i64
    %zero = ad.zero : !d
    %sum = scf.for %k = %c0 to %c9 step %c1 iter_args(%before = %zero) -> (!d) : i64 {
      %term = ad.load %dx {contended} : !llvm.ptr -> !d
      %after = ad.add %before, %term : !d
      scf.yield %after : !d
    }
    return %sum : !d
  }

  func.func @other(%dx: !llvm.ptr, %seed: !d) {
    ad.pullback @repeated(%dx, %seed) : (!llvm.ptr, !d) -> ()
    return
  }

  // CHECK: llvm.call @__adlir_launch_gathers
  // CHECK: call @total.gather
  // CHECK: llvm.call @__adlir_end_thread
  // CHECK-LABEL: func.func private @total.gather
  // CHECK: ad.pullback @total.term
  // CHECK: ad.accumulate
  func.func @kernel(%dx: !llvm.ptr, %dy: !llvm.ptr, %n: i64, %fits: i1) {
    scf.if %fits {
      ad.pullback @total(%dx, %dy, %n) {offload.apart = 1} : (!llvm.ptr, !llvm.ptr, i64) -> ()
    }
    return
  }
}
