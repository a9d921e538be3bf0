// adlir/cuda.h, which ad-c++ includes where it finds no toolkit.
// REQUIRES: ptxas
// RUN: ad-c++ --cuda-path=%t.none -S --offload-device-only --offload-arch=sm_75 %s -o %t.ptx
// RUN: ptxas -O0 -arch=sm_75 %t.ptx -o %t.cubin
#include <adlir/cuda.h>

static_assert(__CUDACC__ && sizeof(uint3) == 12 && sizeof(dim3) == 12);
__constant__ __align__(16) double weight = 2;

template <class T> static __host__ __device__ __forceinline__ T twice(T value) { return 2 * value; }

template <class T> static __device__ void mix(T *sum) {
  T value = __shfl_sync(~0U, *sum, 1) + __shfl_up_sync(~0U, *sum, 1U, 16);
  atomicAdd(sum, twice(value) + __shfl_down_sync(~0U, value, 1U) + __shfl_xor_sync(~0U, value, 1));
}

__global__ void __launch_bounds__(64) everything(int *whole, float *single, double *wide) {
  __shared__ double stage[64];
  stage[threadIdx.x] = weight * sqrt(wide[blockIdx.x * blockDim.x + gridDim.y]);
  __syncwarp();
  __syncwarp(3);
  __syncthreads();
  mix(whole), mix(single), mix(wide);
  void *block = malloc(dim3(2, 3).y);
  printf("%p %f\n", block, stage[1]);
  free(block);
  if (*whole == 1)
    __assert_fail("one", __FILE__, __LINE__, "everything");
  if (*whole == 2)
    __assertfail("two", __FILE__, __LINE__, "everything", 1);
}

void launch() { everything<<<dim3(1, 2, 3), 64>>>(nullptr, nullptr, nullptr); }
unsigned (*const push)(dim3, dim3, size_t, void *) = __cudaPushCallConfiguration;
int (*const configure)(dim3, dim3, size_t, void *) = cudaConfigureCall;
