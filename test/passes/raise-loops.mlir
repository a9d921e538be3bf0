// A loop that counts up to a bound becomes an scf.for; one that asks whether to go on does not.
// RUN: ad-opt %s -ad-raise-loops | FileCheck %s

// CHECK-LABEL: llvm.func @f
// CHECK-NOT: scf.while
// CHECK: scf.for
// CHECK: scf.while
// CHECK-NEXT: llvm.call @more
llvm.func @f(%n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %one = llvm.mlir.constant(1 : i64) : i64
  %counted:2 = scf.while (%index = %c0, %i = %c0) : (i64, i64) -> (i64, i64) {
    %ignored = llvm.call @more() : () -> i1
    %next = llvm.add %i, %one overflow<nsw> : i64
    %more = llvm.icmp "slt" %next, %n : i64
    %count = arith.addi %index, %c1 : i64
    scf.condition(%more) %count, %next : i64, i64
  } do {
  ^bb0(%index: i64, %i: i64):
    scf.yield %index, %i : i64, i64
  }
  %open = scf.while (%index = %c0) : (i64) -> i64 {
    %more = llvm.call @more() : () -> i1
    %count = arith.addi %index, %c1 : i64
    scf.condition(%more) %count : i64
  } do {
  ^bb0(%index: i64):
    scf.yield %index : i64
  }
  llvm.return
}
llvm.func @more() -> i1

llvm.func @caller(%n: i64) {
  ad.gradient @f(%n) ["const"] : (i64) -> ()
  llvm.return
}
