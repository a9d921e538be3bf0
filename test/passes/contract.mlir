// A large product goes to the runtime, and the loops stay for the others.
// RUN: ad-opt %s -ad-contract | FileCheck %s

!d = !ad.linear<f64>

// CHECK: scf.if
// CHECK: llvm.call @__adlir_native___adlir_loop_product
// CHECK-NEXT: ad.library "__adlir_loop_product_adjoint"
// CHECK: else
// CHECK-COUNT-3: scf.for
func.func private @product(%n: i64, %a: !llvm.ptr, %b: !llvm.ptr, %c: !llvm.ptr, %da: !llvm.ptr, %dc: !llvm.ptr) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    scf.for %k = %c0 to %n step %c1 : i64 {
      scf.for %j = %c0 to %n step %c1 : i64 {
        %in = llvm.mul %i, %n : i64
        %kn = llvm.mul %k, %n : i64
        %ik = llvm.add %in, %k : i64
        %kj = llvm.add %kn, %j : i64
        %ij = llvm.add %in, %j : i64
        %at_a = llvm.getelementptr inbounds %a[%ik] : (!llvm.ptr, i64) -> !llvm.ptr, f64
        %at_da = llvm.getelementptr inbounds %da[%ik] : (!llvm.ptr, i64) -> !llvm.ptr, f64
        %at_b = llvm.getelementptr inbounds %b[%kj] : (!llvm.ptr, i64) -> !llvm.ptr, f64
        %at_c = llvm.getelementptr inbounds %c[%ij] : (!llvm.ptr, i64) -> !llvm.ptr, f64
        %at_dc = llvm.getelementptr inbounds %dc[%ij] : (!llvm.ptr, i64) -> !llvm.ptr, f64
        %x = llvm.load %at_a : !llvm.ptr -> f64
        %dx = ad.load %at_da : !llvm.ptr -> !d
        %y = llvm.load %at_b : !llvm.ptr -> f64
        %sum = llvm.load %at_c : !llvm.ptr -> f64
        %dsum = ad.load %at_dc : !llvm.ptr -> !d
        %next = llvm.intr.fmuladd(%x, %y, %sum) : (f64, f64, f64) -> f64
        %dterm = ad.scale %dx by %y : !d
        %dnext = ad.add %dterm, %dsum : !d
        llvm.store %next, %at_c : f64, !llvm.ptr
        ad.store %dnext, %at_dc : !d, !llvm.ptr
      }
    }
  }
  return
}

func.func @gradient(%n: i64, %a: !llvm.ptr, %b: !llvm.ptr, %c: !llvm.ptr, %da: !llvm.ptr, %dc: !llvm.ptr) {
  ad.pullback @product(%n, %a, %b, %c, %da, %dc) : (i64, !llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
  return
}
