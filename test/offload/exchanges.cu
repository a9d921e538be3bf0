// CUDA's shuffles and atomics carry derivatives, and adjoints take no more atomics than they must.
// REQUIRES: ptxas
// RUN: %emit-ptx -O3 && %assemble && %compile-reference
// RUN: env ADLIR_PTX_STATISTICS=1 %t %t.ptx 2> %t.counts
// RUN: %if ptx-interpreter %{ FileCheck %s < %t.counts %}
#include "../../tools/ptx-sim/host/gradients.h"

enum { THREADS = 64, COUNT = 2 * THREADS };

#ifdef __CUDA__

// One for each of the 4 warps for the parameter. The 128 threads also add to dx atomically, since
// only ad_launch can tell them that it does not overlap dp.
// CHECK-LABEL: kernel 'mirrored_reverse'
// CHECK-NEXT: global: 132 atomics
static __device__ void mirrored(const float *x, const float *p, float *y) {
  __shared__ float stage[THREADS];
  float own = x[thread_number()];
  stage[threadIdx.x] = own;
  __syncthreads();
  y[thread_number()] = *p * own * stage[THREADS - 1 - threadIdx.x];
}
DERIVATIVE_KERNELS(mirrored, float, mirrored)

template <class Real> static __device__ void groups(const Real *x, const Real *p, Real *y) {
  __shared__ Real sums[3];
  int i = thread_number();
  if (threadIdx.x < 3)
    sums[threadIdx.x] = 0;
  __syncthreads();
  Real own = x[i] * *p;
  Real sum = own * __shfl_up_sync(~0U, own, 1, 8) * __shfl_sync(~0U, own, 10, 8);
  sum += __shfl_xor_sync(~0U, sum, 4);
  for (int by = 2; by; by /= 2)
    sum += __shfl_down_sync(~0U, sum, by, 8);
  if (i % 8 == 0)
    atomicAdd(sums + i / 8 % 3, sum);
  __syncthreads();
  if (threadIdx.x < 3)
    y[3 * blockIdx.x + threadIdx.x] = sums[threadIdx.x];
}
DERIVATIVE_KERNELS(groups_float, float, groups<float>)
DERIVATIVE_KERNELS(groups_double, double, groups<double>)

#else

static void mirrored(const double *x, const double *p, double *y) {
  for (int i = 0; i < COUNT; i++)
    y[i] = *p * x[i] * x[i ^ (THREADS - 1)];
}

static void groups(const double *x, const double *p, double *y) {
  for (int i = 0; i < 6; i++)
    y[i] = 0;
  for (int i = 0; i < COUNT; i++)
    y[i / THREADS * 3 + i / 8 % 3] += *p * *p * *p * x[i] * x[i % 8 ? i - 1 : i] * x[i / 8 * 8 + 2];
}

CHECK_CASES({"mirrored", sizeof(float), mirrored, COUNT, 1, COUNT, {{2}, {THREADS}}},
            {"groups_float", sizeof(float), groups, COUNT, 1, 6, {{2}, {THREADS}}},
            {"groups_double", sizeof(double), groups, COUNT, 1, 6, {{2}, {THREADS}}})

#endif
