// The tree of a pointer lists what the accesses through it say of the memory.
// RUN: ad-opt %s -ad-print-types | FileCheck %s

// CHECK: // f argument 1: {0: double, 8: pointer*{0: float}}
func.func private @f(%p: !llvm.ptr) -> f64 {
  %x = llvm.load %p : !llvm.ptr -> f64
  %member = llvm.getelementptr %p[8] : (!llvm.ptr) -> !llvm.ptr, i8
  %q = llvm.load %member : !llvm.ptr -> !llvm.ptr
  %narrow = llvm.load %q : !llvm.ptr -> f32
  %wide = llvm.fpext %narrow : f32 to f64
  %y = arith.mulf %x, %wide : f64
  return %y : f64
}

func.func @caller(%p: !llvm.ptr, %shadow: !llvm.ptr) {
  %y = ad.gradient @f(%p, %shadow) ["dup"] : (!llvm.ptr, !llvm.ptr) -> f64
  return
}
