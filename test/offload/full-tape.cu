// Under the program's own launch a tape grows in the heap, and one that fills that stops the kernel
// with a message.
// REQUIRES: ptxas
// RUN: %emit-ptx -O3 --ad-disable=ad-checkpoint && %assemble

// RUN: not %build/test/ptx/run-ptx %t.ptx overflow 1 1 1 2>&1 | FileCheck %s
// CHECK: error: a thread's tape is full: it holds {{[0-9]+}} bytes, and needs {{[0-9]+}} more
// CHECK: cuCtxSynchronize: CUDA_ERROR_
__device__ double __enzyme_autodiff(void *, ...);

static __device__ double iterate(double x, int steps) {
  for (int i = 0; i < steps; i++)
    x = 1 - x * x;
  return x;
}

extern "C" __global__ void overflow(int *out) {
  *out = (int)__enzyme_autodiff((void *)iterate, 0.5, *out + (1 << 28));
}
