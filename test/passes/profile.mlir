// Allocations are counted and reverse loops name their line, if the module asks for that.
// RUN: ad-opt %s -ad-profile | FileCheck %s
// RUN: sed 's/{ad.profile}/{}/' %s | ad-opt -ad-profile | not grep __adlir_profile

// CHECK: llvm.call @__adlir_profile_bytes
// CHECK-NEXT: ad.scratch
// CHECK: llvm.call @__adlir_profile_line
// CHECK: scf.for
module attributes {ad.profile} {
func.func @sweeps(%n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %bytes = ad.scratch %n align 8
  scf.for %i = %c0 to %n step %c1 : i64 {
    llvm.store %i, %bytes : i64, !llvm.ptr
  } {ad.reverse}
  return
}
}
