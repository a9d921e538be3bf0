// Values pass between the lanes of a warp, with only __syncwarp() to order them.
// REQUIRES: ptxas
// RUN: %check-gradients
// RUN: not %emit-ptx -DCOUNTING 2>&1 | FileCheck %s
#include "../../tools/ptx-sim/host/gradients.h"

enum { THREADS = 64 };

#ifdef __CUDA__

static __device__ void pairs(const double *x, const double *p, double *y) {
  __shared__ double stage[THREADS];
  unsigned i = threadIdx.x;
  stage[i] = x[i];
#ifdef COUNTING
  // CHECK: warps.cu:[[@LINE+1]]:{{.*}} error: the reverse sweep cannot wait at this kind of barrier
  __syncthreads_count(1);
#endif
  __syncwarp(3U << (i & 30));
  y[i] = *p * stage[i] * stage[i ^ 1];
}
DERIVATIVE_KERNELS(pairs, double, pairs)

#else

static void pairs(const double *x, const double *p, double *y) {
  for (int i = 0; i < THREADS; i += 2)
    y[i] = y[i + 1] = *p * x[i] * x[i + 1];
}

CHECK_CASES({"pairs", sizeof(double), pairs, THREADS, 1, THREADS, {{1}, {THREADS}}})

#endif
