// The tangent is finished first, and the gradient is then asked of it, with the shadows crossed.
// RUN: ad-opt %s -ad-raise -ad-commute | FileCheck %s

// CHECK-NOT: ad.tangent
// CHECK: func.func private @slope{{.*}}(%[[X:.*]]: !llvm.ptr, %[[A:.*]]: !llvm.ptr, %{{.*}}: i64, %[[DX:.*]]: !llvm.ptr, %[[DA:.*]]: !llvm.ptr)
// CHECK: ad.gradient @{{.*}}(%[[X]], %[[DA]], %{{.*}}, %[[DX]], %[[A]]) ["dup", "const", "dup"]
llvm.func internal @squares(%x: !llvm.ptr, %n: i64) -> f64 {
  %c0 = llvm.mlir.constant(0 : i64) : i64
  %c1 = llvm.mlir.constant(1 : i64) : i64
  %zero = llvm.mlir.constant(0.0 : f64) : f64
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (f64) : i64 {
    %place = llvm.getelementptr %x[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %value = llvm.load %place : !llvm.ptr -> f64
    %square = arith.mulf %value, %value : f64
    %next = arith.addf %sum, %square : f64
    scf.yield %next : f64
  }
  llvm.return %total : f64
}

llvm.func internal @slope(%x: !llvm.ptr, %a: !llvm.ptr, %n: i64) {
  %y = ad.gradient @squares(%x, %a, %n) ["dup", "const"] : (!llvm.ptr, !llvm.ptr, i64) -> f64
  llvm.return
}

llvm.func @product(%x: !llvm.ptr, %dx: !llvm.ptr, %a: !llvm.ptr, %da: !llvm.ptr, %n: i64) {
  ad.tangent @slope(%x, %dx, %a, %da, %n) ["dup", "dup", "const"] : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, i64) -> ()
  llvm.return
}
