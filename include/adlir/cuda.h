/* What a kernel needs of CUDA's headers, for machines that have libdevice but no toolkit. ad-c++
 * includes it by itself there. The functions come from clang's own headers. */
#ifndef ADLIR_CUDA_H
#define ADLIR_CUDA_H
#pragma clang system_header

#define __CUDACC__ 1
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __align__(bytes) __attribute__((aligned(bytes)))

#include <__clang_cuda_math_forward_declares.h>

#include <climits>
#include <cmath>
#include <cstdlib>
#include <cstring>

struct uint3 {
  unsigned x, y, z;
};
struct dim3 {
  unsigned x, y, z;
  __host__ __device__ dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

extern "C" {
__device__ void *malloc(size_t bytes) noexcept;
__device__ void free(void *block) noexcept;
__device__ int printf(const char *format, ...);
__device__ void __assertfail(const char *message, const char *file, unsigned line,
                             const char *function, size_t character_size);
__device__ inline void __assert_fail(const char *message, const char *file, unsigned line,
                                     const char *function) noexcept {
  __assertfail(message, file, line, function, 1);
}
/* Host code is parsed too, so a launch has to have its usual meaning. */
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, void *stream = 0);
int cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0, void *stream = 0);
}

#pragma push_macro("CUDA_VERSION")
#define CUDA_VERSION 12000
/* Each of these needs the one before it. */
#include <__clang_cuda_builtin_vars.h>

#include <__clang_cuda_libdevice_declares.h>

#include <__clang_cuda_device_functions.h>

#include <__clang_cuda_math.h>

#include <__clang_cuda_cmath.h>
#pragma pop_macro("CUDA_VERSION")

/* The last operand of the instruction tells the groups of `width` lanes apart, and ends them. */
#define ADLIR_SHUFFLE(name, Amount, mode, last)                                                    \
  __device__ inline int name(unsigned lanes, int value, Amount by, int width = 32) {               \
    return __nvvm_shfl_sync_##mode##_i32(lanes, value, by, (32 - width) << 8 | (last));            \
  }                                                                                                \
  __device__ inline float name(unsigned lanes, float value, Amount by, int width = 32) {           \
    return __nvvm_shfl_sync_##mode##_f32(lanes, value, by, (32 - width) << 8 | (last));            \
  }                                                                                                \
  __device__ inline double name(unsigned lanes, double value, Amount by, int width = 32) {         \
    return __hiloint2double(name(lanes, __double2hiint(value), by, width),                         \
                            name(lanes, __double2loint(value), by, width));                        \
  }
ADLIR_SHUFFLE(__shfl_sync, int, idx, 31)
ADLIR_SHUFFLE(__shfl_up_sync, unsigned, up, 0)
ADLIR_SHUFFLE(__shfl_down_sync, unsigned, down, 31)
ADLIR_SHUFFLE(__shfl_xor_sync, int, bfly, 31)
#undef ADLIR_SHUFFLE

__device__ inline void __syncwarp(unsigned lanes = ~0U) { __nvvm_bar_warp_sync(lanes); }
__device__ inline int atomicAdd(int *sum, int term) { return __iAtomicAdd(sum, term); }
__device__ inline float atomicAdd(float *sum, float term) { return __fAtomicAdd(sum, term); }
__device__ inline double atomicAdd(double *sum, double term) { return __dAtomicAdd(sum, term); }

#endif
