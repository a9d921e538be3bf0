// REQUIRES: ptxas
// RUN: ad-c++ -S --offload-device-only --offload-arch=sm_90 %s -o %t.ptx
// RUN: FileCheck %s --implicit-check-not='.extern .func{{.*}}__nv_' < %t.ptx
// RUN: ptxas -arch=sm_90 %t.ptx -o %t.cubin
//
// Without a toolkit's headers, and step by step through the gpu dialect.
// RUN: ad-c++ -O3 --cuda-path=%t.none -S --offload-device-only --offload-arch=sm_75 %s -o %t.ptx
// RUN: ptxas -arch=sm_90 %t.ptx -o %t.cubin
// RUN: %import -nocudainc -nocudalib --cuda-feature=+ptx81 -includeadlir/cuda.h --offload-device-only --offload-arch=sm_90 %s > %t.ll
// RUN: ad-translate --import-llvm %t.ll | tee %t.mlir | FileCheck %s --check-prefix=IMPORT
// RUN: ad-opt %t.mlir -ad-pipeline | tee %t.lowered | FileCheck %s --check-prefix=GPU
// RUN: ad-translate --mlir-to-ptx %t.lowered -o %t.ptx && ptxas -arch=sm_90 %t.ptx -o %t.cubin
//
// RUN: ad-c++ -O3 -S --offload-device-only --offload-arch=sm_90 %inputs/mixture.cu -o %t.ptx
// RUN: ptxas -arch=sm_90 %t.ptx -o %t.cubin
//
// CHECK: .target sm_90
// IMPORT: offload.arch = "sm_90"
// IMPORT-DAG: offload.thread_id "x"
// IMPORT-DAG: offload.barrier
// GPU: gpu.module @kernels [#nvvm.target<chip = "sm_90">]
// GPU-DAG: nvvm.read.ptx.sreg.tid.x
// GPU-DAG: llvm.call @__nv_cos(
#include <adlir.h>

extern __device__ int enzyme_const, enzyme_dup;
__device__ double __enzyme_autodiff(void *, ...);
__device__ double __enzyme_fwddiff(void *, ...);

static __device__ double waves(const double *x, int n) {
  double y = 1;
  for (int i = 0; i < n; i++)
    y = sin(y * x[i]) + pow(x[i], y) + lgamma(y) + fmax(y, ad_detach(x[i])) + rsqrt(y);
  while (y > 1)
    y = log1pf((float)y);
  return y;
}

// Threads may read the same input, so adjoints are added atomically.
// CHECK-DAG: .entry gradient(
// CHECK-DAG: {{atom|red}}{{.*}}.add.f64
extern "C" __global__ void gradient(const double *x, double *dx, int n) {
  __enzyme_autodiff((void *)waves, enzyme_dup, x + threadIdx.x, dx + threadIdx.x, n);
}

// CHECK-DAG: .entry tangent(
extern "C" __global__ void tangent(const double *x, const double *dx, int n, double *out) {
  out[threadIdx.x] = __enzyme_fwddiff((void *)waves, x, dx + threadIdx.x * n, n);
}

static __device__ void neighbours(const float *x, float *y) {
  __shared__ float tile[64];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  y[threadIdx.x] = tile[threadIdx.x] * tile[(threadIdx.x + 1) % 64];
}

// CHECK-DAG: .shared {{.*}}tile{{.*}}shadow[256]
extern "C" __global__ void staged(const float *x, float *dx, float *y, float *dy) {
  __enzyme_autodiff((void *)neighbours, x, dx, y, dy);
}
