// Hints and facts go, and ad.abort_if becomes an scf.if. A user's attribute stays.
// RUN: ad-opt %s -ad-remove-marks | FileCheck %s

llvm.func @abort()

// CHECK-LABEL: func.func @f
// CHECK-NOT: ad.restrict
// CHECK-NEXT: scf.if
// CHECK-NEXT: llvm.call @abort
// CHECK: llvm.load %{{.*}} {mine} :
func.func @f(%p: !llvm.ptr, %bad: i1) -> f64 attributes {ad.restrict = array<i32: 0>} {
  ad.abort_if %bad {
    llvm.call @abort() : () -> ()
    ad.yield
  }
  %x = llvm.load %p {ad.space = 1, ad.stable, ad.muted, mine} : !llvm.ptr -> f64
  return %x : f64
}
