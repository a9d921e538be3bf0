// Values pass between threads through shared memory and barriers.
// REQUIRES: ptxas
// RUN: %check-gradients
// RUN: %emit-ptx -O0 && %assemble && %t %t.ptx
#include "../../tools/ptx-sim/host/gradients.h"

enum { THREADS = 64, COUNT = 2 * THREADS, STEPS = 5, TILE = 4, SIDE = 2 * TILE };

#ifdef __CUDA__

static __device__ void mirror(const float *x, const float *p, float *y) {
  __shared__ float stage[THREADS];
  stage[threadIdx.x] = x[thread_number()];
  __syncthreads();
  y[thread_number()] = *p * stage[threadIdx.x] * stage[THREADS - 1 - threadIdx.x];
}
DERIVATIVE_KERNELS(mirror, float, mirror)

static __device__ void tree(const double *x, const double *p, double *y) {
  __shared__ double terms[THREADS];
  unsigned i = threadIdx.x;
  terms[i] = *p + x[thread_number()];
  for (unsigned half = blockDim.x / 2; half; half /= 2) {
    __syncthreads();
    if (i < half)
      terms[i] *= terms[i + half];
  }
  if (!i)
    y[blockIdx.x] = terms[0];
}
DERIVATIVE_KERNELS(tree, double, tree)

// Threads leave as soon as they have nothing more to do, while others still read their terms.
static __device__ void leaving(const double *x, const double *p, double *y) {
  __shared__ double terms[THREADS];
  unsigned i = threadIdx.x;
  terms[i] = *p + x[thread_number()];
  for (unsigned half = blockDim.x / 2; half; half /= 2) {
    if (i >= half)
      return;
    __syncthreads();
    terms[i] *= terms[i + half];
  }
  y[blockIdx.x] = terms[0];
}
DERIVATIVE_KERNELS(leaving, double, leaving)

static __device__ void diffuse(const double *x, const double *p, double *y) {
  __shared__ double field[THREADS];
  unsigned i = threadIdx.x;
  field[i] = x[thread_number()];
  for (int step = 0; step < STEPS; step++) {
    __syncthreads();
    double flux = field[(i + 1) % THREADS] * field[(i + THREADS - 1) % THREADS];
    __syncthreads();
    field[i] += *p * (flux - field[i]);
  }
  y[thread_number()] = field[i];
}
DERIVATIVE_KERNELS(diffuse, double, diffuse)

static __device__ void product(const float *a, const float *b, float *c) {
  __shared__ float left[TILE][TILE], right[TILE][TILE];
  unsigned row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
  float sum = 0;
  for (unsigned start = 0; start < SIDE; start += TILE) {
    left[threadIdx.y][threadIdx.x] = a[row * SIDE + start + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * SIDE + column];
    __syncthreads();
    for (int k = 0; k < TILE; k++)
      sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  c[row * SIDE + column] = sum;
}
DERIVATIVE_KERNELS(product, float, product)

#else

static void mirror(const double *x, const double *p, double *y) {
  for (int i = 0; i < COUNT; i++)
    y[i] = *p * x[i] * x[i ^ (THREADS - 1)];
}

static void tree(const double *x, const double *p, double *y) {
  y[0] = y[1] = 1;
  for (int i = 0; i < COUNT; i++)
    y[i / THREADS] *= *p + x[i];
}

static void diffuse_ring(double *ring, double rate) {
  double old[THREADS];
  for (int i = 0; i < THREADS; i++)
    old[i] = ring[i];
  for (int i = 0; i < THREADS; i++)
    ring[i] =
        (1 - rate) * old[i] + rate * old[(i + 1) % THREADS] * old[(i + THREADS - 1) % THREADS];
}

static void diffuse(const double *x, const double *p, double *y) {
  for (int i = 0; i < COUNT; i++)
    y[i] = x[i];
  for (int step = 0; step < STEPS; step++)
    for (int start = 0; start < COUNT; start += THREADS)
      diffuse_ring(y + start, *p);
}

static void product(const double *a, const double *b, double *c) {
  for (int i = 0; i < SIDE * SIDE; i++) {
    c[i] = 0;
    for (int k = 0; k < SIDE; k++)
      c[i] += a[i / SIDE * SIDE + k] * b[k * SIDE + i % SIDE];
  }
}

enum { AREA = SIDE * SIDE };
CHECK_CASES({"mirror", sizeof(float), mirror, COUNT, 1, COUNT, {{2}, {THREADS}}},
            {"tree", sizeof(double), tree, COUNT, 1, 2, {{2}, {THREADS}}},
            {"leaving", sizeof(double), tree, COUNT, 1, 2, {{2}, {THREADS}}},
            {"diffuse", sizeof(double), diffuse, COUNT, 1, COUNT, {{2}, {THREADS}}},
            {"product", sizeof(float), product, AREA, AREA, AREA, {{2, 2}, {TILE, TILE}}})

#endif
