// A function of 12,000 ops is cut into pieces that LLVM may not inline. A short one stays whole.
// RUN: %python -c "print(open('%s').read().replace('  llvm.store %%x, %%p : f64, !llvm.ptr\n', \
// RUN:   '  llvm.store %%x, %%p : f64, !llvm.ptr\n' * 12000))" > %t.mlir
// RUN: ad-opt %t.mlir -ad-limit-effort | FileCheck %s
// RUN: ad-opt %s -ad-limit-effort | not grep piece

// CHECK-LABEL: func.func @f(
// CHECK: call @[[PIECE:f\.piece[^(]*]](
// CHECK: func.func private @[[PIECE]]({{.*}}no_inline
// CHECK-NEXT: llvm.store
func.func @f(%x: f64, %p: !llvm.ptr) {
  llvm.store %x, %p : f64, !llvm.ptr
  return
}
