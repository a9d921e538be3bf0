// A loop that calls libmvec's exp runs on vectors, with a scalar loop for the rest.
// RUN: ad-opt %s -ad-vectorize | FileCheck %s

// CHECK-LABEL: func.func @marked
// CHECK: scf.for
// CHECK: llvm.call @_ZGVbN2v_exp({{.*}} -> vector<2xf64>
// CHECK: scf.for
// CHECK: math.exp {{.*}} : f64
func.func @marked(%p: !llvm.ptr, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %at = llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %x = llvm.load %at {ad.space = 1} : !llvm.ptr -> f64
    %y = math.exp %x {ad.vector} : f64
    llvm.store %y, %at {ad.space = 1} : f64, !llvm.ptr
  }
  return
}

// CHECK-LABEL: func.func @left_to_llvm
// CHECK-NOT: vector<
// CHECK: return
func.func @left_to_llvm(%p: !llvm.ptr, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %at = llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %x = llvm.load %at {ad.space = 1} : !llvm.ptr -> f64
    %y = arith.mulf %x, %x : f64
    llvm.store %y, %at {ad.space = 1} : f64, !llvm.ptr
  }
  return
}
