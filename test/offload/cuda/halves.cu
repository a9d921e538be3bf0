// Derivatives are kept in half and bfloat16 memory, and pass through the arithmetic of both.
// REQUIRES: cuda-toolkit
// RUN: %compile-cuda -O2 && %t
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math.h>
#include <stdio.h>

enum { N = 16 };
#define T threadIdx.x

template <class Narrow> __global__ void square(const Narrow *x, Narrow *middle) {
  __shared__ Narrow tile[N];
  tile[T] = x[T];
  __syncthreads();
  middle[T] = tile[T] * tile[T ^ 1] + x[0];
}

template <class Narrow> __global__ void reverse(const Narrow *from, Narrow *to) {
  to[N - 1 - T] = from[T];
}

template <class Narrow> __global__ void widen(const Narrow *middle, float *y) {
  y[T] = sinf((float)middle[T]);
}

template <class Narrow> static void stages(const Narrow *x, float *y) {
  Narrow *middle, *other;
  cudaMalloc(&middle, N * sizeof *middle);
  cudaMalloc(&other, N * sizeof *other);
  square<<<1, N>>>(x, middle);
  reverse<<<1, N>>>(middle, other);
  widen<<<1, N>>>(other, y);
  cudaFree(middle);
  cudaFree(other);
}

__global__ void paired(const __half2 *x, float *y) {
  float2 pair = __half22float2(__hfma2(x[T], __lowhigh2highlow(x[T]), __low2half2(x[0])));
  y[N - 1 - 2 * T] = sinf(pair.x);
  y[N - 2 - 2 * T] = sinf(pair.y);
}

static void pairs(const __half *x, float *y) { paired<<<1, N / 2>>>((const __half2 *)x, y); }

void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);
static double input(int i) { return 0.25 + i / 32.; }

// Of output N - 1 - i by input k.
static double partial(int i, int k) {
  return cos(input(i) * input(i ^ 1) + input(0)) *
         ((k == i) * input(i ^ 1) + (k == (i ^ 1)) * input(i) + !k);
}

static int differs(const char *name, double got, double wanted) {
  return !(fabs(got - wanted) < 0.03 * wanted) &&
         printf("%s: got %g, wanted %g\n", name, got, wanted);
}

template <class Narrow, void f(const Narrow *, float *)> static int check(const char *name) {
  struct Arrays {
    Narrow x[N], dx[N];
    float y[N], dy[N];
  } *a;
  cudaMallocManaged(&a, sizeof *a);
  int failures = 0;
  for (int i = 0; i < N; i++)
    a->x[i] = (float)input(i), a->dx[i] = 0.F, a->dy[N - 1 - i] = 1 + i % 3;
  __enzyme_autodiff((void *)f, a->x, a->dx, a->y, a->dy);
  for (int k = 0; k < N; k++) {
    double wanted = 0;
    for (int i = 0; i < N; i++)
      wanted += (1 + i % 3) * partial(i, k);
    failures += differs(name, (float)a->dx[k], wanted);
    a->dx[k] = 1.F + k % 2;
  }
  __enzyme_fwddiff((void *)f, a->x, a->dx, a->y, a->dy);
  cudaDeviceSynchronize();
  for (int i = 0; i < N; i++) {
    double wanted = 0;
    for (int k = 0; k < N; k++)
      wanted += (1 + k % 2) * partial(i, k);
    failures += differs(name, a->dy[N - 1 - i], wanted);
  }
  return failures;
}

int main() {
  return check<__half, stages>("half") + check<__nv_bfloat16, stages>("bfloat16") +
         check<__half, pairs>("pairs");
}
