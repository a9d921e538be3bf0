// What version 1 says in attributes becomes ops and their own attributes.
// RUN: ad-opt %s -ad-upgrade | FileCheck %s

!d = !ad.linear<f64>

// CHECK: module attributes {ad.version = 2 : i64}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: ad.borrow
// CHECK-NEXT: ad.abort_if
// CHECK: ad.store {{.*}} {early, sharing = "team"}
// CHECK-NEXT: ad.fused() {keeps_tape}
// CHECK-NEXT: ad.call @g() :
func.func @f(%bad: i1, %d: !d, %p: !llvm.ptr) attributes {ad.borrows} {
  scf.if %bad {
    llvm.call @abort() : () -> ()
  } {ad.doomed}
  ad.store %d, %p {ad.early, ad.sharing = "team"} : !d, !llvm.ptr
  ad.call @g() {ad.joint} : () -> ()
  return
}
func.func private @g()
llvm.func @abort()
