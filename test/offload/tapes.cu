// Loops and calls whose values go on the tape, which is in local memory.
// REQUIRES: ptxas
// RUN: %emit-ptx -O3 --ad-tape-bytes=32768 && %assemble && %compile-reference && %t %t.ptx
#include "../../tools/ptx-sim/host/gradients.h"

enum { THREADS = 20, COUNT = 2 * THREADS, STATES = 6 };

#ifdef __CUDA__

template <class Real> static __device__ void orbit(const Real *x, const Real *p, Real *y) {
  int i = thread_number();
  Real angle = x[i];
  for (int step = 0; step < 15 * i; step++)
    angle += *p * cos(angle) / 256;
  y[i] = angle;
}
DERIVATIVE_KERNELS(orbit_float, float, orbit<float>)
DERIVATIVE_KERNELS(orbit_double, double, orbit<double>)

static __device__ void growth(const double *x, const double *p, double *y) {
  double size = x[thread_number()];
  while (size < 3)
    size += *p * sqrt(size);
  y[thread_number()] = size;
}
DERIVATIVE_KERNELS(growth, double, growth)

static __device__ double fraction(double x, const double *p, int depth) {
  return depth ? x / (p[depth % 2] + fraction(x, p, depth - 1)) : x;
}
static __device__ void recursion(const double *x, const double *p, double *y) {
  y[thread_number()] = fraction(x[thread_number()], p, thread_number() % 4);
}
DERIVATIVE_KERNELS(recursion, double, recursion)

static __device__ __attribute__((noinline)) void mix(double *state, const double *p, int first) {
  for (int k = 0; k < STATES; k++)
    state[(first + k) % STATES] *= *p + state[(first + k + 1) % STATES];
}
static __device__ void fill_and_mix(double *state, const double *x, const double *p, double *y) {
  int i = thread_number();
  for (int k = 0; k < STATES; k++)
    state[k] = x[(i + k) % COUNT];
  mix(state, p, i);
  mix(state, p, 0);
  y[i] = state[i % STATES];
}
static __device__ void on_stack(const double *x, const double *p, double *y) {
  double state[STATES];
  fill_and_mix(state, x, p, y);
}
DERIVATIVE_KERNELS(on_stack, double, on_stack)

static __device__ void on_heap(const double *x, const double *p, double *y) {
  double *state = (double *)malloc(STATES * sizeof *state);
  fill_and_mix(state, x, p, y);
  free(state);
}
DERIVATIVE_KERNELS(on_heap, double, on_heap)

#else

#include <math.h>

static void orbit(const double *x, const double *p, double *y) {
  for (int i = 0; i < COUNT; i++) {
    y[i] = x[i];
    for (int step = 15 * i; step; step--)
      y[i] += *p / 256 * cos(y[i]);
  }
}

static void growth(const double *x, const double *p, double *y) {
  for (int i = 0; i < COUNT; i++)
    for (y[i] = x[i]; y[i] < 3;)
      y[i] += *p * sqrt(y[i]);
}

static void recursion(const double *x, const double *p, double *y) {
  for (int i = 0; i < COUNT; i++) {
    y[i] = x[i];
    for (int depth = 1; depth <= i % 4; depth++)
      y[i] = x[i] / (p[depth % 2] + y[i]);
  }
}

static void mixing(const double *x, const double *p, double *y) {
  for (int i = 0; i < COUNT; i++) {
    double state[STATES];
    for (int k = 0; k < STATES; k++)
      state[k] = x[(i + k) % COUNT];
    for (int turn = 0; turn < 2 * STATES; turn++) {
      int k = (turn < STATES ? i + turn : turn) % STATES;
      state[k] *= *p + state[(k + 1) % STATES];
    }
    y[i] = state[i % STATES];
  }
}

CHECK_CASES({"orbit_float", sizeof(float), orbit, COUNT, 1, COUNT, {{2}, {THREADS}}},
            {"orbit_double", sizeof(double), orbit, COUNT, 1, COUNT, {{2}, {THREADS}}},
            {"growth", sizeof(double), growth, COUNT, 1, COUNT, {{2}, {THREADS}}},
            {"recursion", sizeof(double), recursion, COUNT, 2, COUNT, {{2}, {THREADS}}},
            {"on_stack", sizeof(double), mixing, COUNT, 1, COUNT, {{2}, {THREADS}}},
            {"on_heap", sizeof(double), mixing, COUNT, 1, COUNT, {{2}, {THREADS}}})

#endif
