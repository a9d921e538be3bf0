// What ordinary CUDA kernels are made of, with requests in kernels and in the host's code.
// REQUIRES: cuda-toolkit
// RUN: %compile-cuda -O2 -std=c++17 && %t
// RUN: not %t cramped 2>&1 | FileCheck %s --check-prefix=CRAMPED
// CRAMPED: error: with its shadows, this kernel needs 2 times its dynamic shared memory
#include <assert.h>
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math.h>
#include <stdio.h>

enum { N = 32, BYTES = N * sizeof(float) };
typedef void Body(const float *, float *);
#define BODY(name) __device__ void name(const float *x, float *y)
#define T threadIdx.x

BODY(dynamic_shared) {
  extern __shared__ float tile[];
  tile[T] = x[T] * x[T];
  cooperative_groups::this_thread_block().sync();
  y[T] = tile[(T + 5) % N] * tile[T];
}

// What a request adds to the old values' adjoints must not reach the next.
__device__ float carried[N];
BODY(variable) {
  carried[T] = 0 * carried[T] + sinf(x[T]);
  __syncthreads();
  y[T] = carried[T ^ 3] * x[T];
}

BODY(tiles) {
  auto tile = cooperative_groups::tiled_partition<8>(cooperative_groups::this_thread_block());
  double wide = tile.shfl_down((double)x[T] * x[T], 1);
  y[T] = wide * __int_as_float(__shfl_up_sync(~0U, __float_as_int(x[T]), 2));
}

// The inputs have few enough bits for differences to see through the rounding.
BODY(rounding) {
  y[T] = __half2float(__float2half(x[T])) * __bfloat162float(__float2bfloat16(x[N - 1 - T]));
}

BODY(hints_and_assembly) {
  float product;
  assert(x[T] > 0);
  asm("fma.rn.f32 %0, %1, %2, %1;" : "=f"(product) : "f"(__ldcs(x + T)), "f"(__ldg(x)));
  asm volatile("st.global.cg.f32 [%0], %1;" : : "l"(y + T), "f"(product) : "memory");
}

BODY(library) {
  y[T] = __fdividef(__expf(x[T]), rcbrtf(x[T])) + sinpif(x[T] / 8) + erfcinvf(x[T] / 3) +
         norm3df(x[T], 1, x[0]) + __fmul_ru(x[T], __fsqrt_rn(x[T]));
}

// Its tape outgrows local memory.
BODY(long_chain) {
  float value = x[T];
  for (int i = 0; i < 200 + x[0] * 0; i++)
    value += 0.004F * sinf(value);
  y[T] = value;
}

struct Tape {
  char bytes[24];
};
__device__ void __enzyme_autodiff(Body *, const float *, float *, float *, float *);
__device__ void __enzyme_fwddiff(Body *, const float *, float *, float *, float *);
__device__ Tape __enzyme_augmentfwd(Body *, const float *, float *, float *, float *);
__device__ void __enzyme_reverse(Body *, const float *, float *, float *, float *, Tape);
void __enzyme_autodiff(void *, const float *, float *, float *, float *);

#define DERIVATIVE(name)                                                                           \
  template <Body f> __global__ void name(float *x, float *dx, float *y, float *dy)
template <Body f> __global__ void plain(const float *x, float *y) { f(x, y); }
DERIVATIVE(reverse) { __enzyme_autodiff(f, x, dx, y, dy); }
DERIVATIVE(forward) { __enzyme_fwddiff(f, x, dx, y, dy); }
__device__ Tape tapes[N];
DERIVATIVE(first_half) { tapes[T] = __enzyme_augmentfwd(f, x, dx, y, dy); }
DERIVATIVE(second_half) { __enzyme_reverse(f, x, dx, y, dy, tapes[T]); }

template <Body f> static void launch(const float *x, float *y) { plain<f><<<1, N, BYTES>>>(x, y); }

static float *x, *dx, *y, *dy;
static int failures;
static float direction(int i) { return i % 3 ? 1 : -1; }
static float weight(int i) { return 1 + i % 5; }

static double dot(const float *values, float (*by)(int)) {
  double sum = 0;
  failures += cudaDeviceSynchronize() != cudaSuccess;
  for (int i = 0; i < N; i++)
    sum += values[i] * by(i);
  return sum;
}

static void start(float shift, bool reverses) {
  for (int i = 0; i < N; i++) {
    x[i] = 1 + i * 7 % 13 / 16.F + shift * direction(i);
    dx[i] = reverses ? 0 : direction(i);
    dy[i] = reverses ? weight(i) : 0;
  }
}

template <Body f> static double slope() {
  double sides[2];
  for (int side = 0; side < 2; side++) {
    start((side ? 1 : -1) / 64.F, false);
    launch<f>(x, y);
    sides[side] = dot(y, weight);
  }
  start(0, true);
  return (sides[1] - sides[0]) * 32;
}

static void expect(const char *name, const char *mode, double got, double wanted) {
  if (!(fabs(got - wanted) < 3e-3 * fabs(wanted)))
    failures += printf("%s, %s: got %g, wanted %g\n", name, mode, got, wanted);
}

template <Body f> static void check(const char *name) {
  double wanted = slope<f>();
  reverse<f><<<1, N, 2 * BYTES>>>(x, dx, y, dy);
  expect(name, "reverse", dot(dx, direction), wanted);
  start(0, false);
  forward<f><<<1, N, 2 * BYTES>>>(x, dx, y, dy);
  expect(name, "forward", dot(dy, weight), wanted);
  start(0, true);
  __enzyme_autodiff((void *)launch<f>, x, dx, y, dy);
  expect(name, "from the host", dot(dx, direction), wanted);
}
#define CHECK(f) check<f>(#f)

int main(int argc, char **) {
  float **buffers[] = {&x, &dx, &y, &dy};
  for (float **buffer : buffers)
    cudaMallocManaged(buffer, BYTES);
  if (argc > 1) {
    reverse<dynamic_shared><<<1, N, BYTES>>>(x, dx, y, dy);
    return cudaDeviceSynchronize() != cudaSuccess;
  }
  CHECK(dynamic_shared);
  CHECK(variable);
  CHECK(tiles);
  CHECK(rounding);
  CHECK(hints_and_assembly);
  CHECK(library);
  CHECK(long_chain);

  double wanted = slope<long_chain>();
  first_half<long_chain><<<1, N>>>(x, dx, y, dy);
  cudaMemset(x, 0, BYTES);
  second_half<long_chain><<<1, N>>>(x, dx, y, dy);
  expect("long_chain", "split", dot(dx, direction), wanted);
  return failures;
}
