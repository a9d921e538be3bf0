// Threads of several blocks add to the adjoints of the same parameters and of shared neighbours.
// REQUIRES: ptxas
// RUN: %check-gradients
//
// The comparison notices adjoints that stay away, and the interpreter ones added without an atomic.
// RUN: sed -E '/^\s(atom|red)\./d' %t.ptx > %t.silent.ptx
// RUN: not %t %t.silent.ptx | FileCheck %s --check-prefix=SILENT
// SILENT: polynomial_float_reverse: dp[0] is
// RUN: sed -E 's/^\s(atom|red)\S*\.(f[0-9]+)\s+(%[a-z0-9]+, )?/st.\2 /' %t.ptx > %t.plain.ptx
// RUN: %if ptx-interpreter %{ not %t %t.plain.ptx 2>&1 | FileCheck %s --check-prefix=PLAIN %}
// PLAIN: error: kernel 'polynomial_float_reverse', {{.*}} data race
#include "../../tools/ptx-sim/host/gradients.h"

enum { COUNT = 100, BLOCKS = 3, THREADS = 40 };

#ifdef __CUDA__

template <class Real> static __device__ void polynomial(const Real *x, const Real *p, Real *y) {
  int i = thread_number();
  if (i < COUNT)
    y[i] = (p[2] * x[i] + p[1]) * x[i] + p[0];
}
DERIVATIVE_KERNELS(polynomial_float, float, polynomial<float>)
DERIVATIVE_KERNELS(polynomial_double, double, polynomial<double>)

static __device__ void stencil(const double *x, const double *p, double *y) {
  int i = thread_number();
  if (i >= COUNT)
    return;
  double left = i ? x[i - 1] : p[1], right = i + 1 < COUNT ? x[i + 1] : p[1];
  y[i] = x[i] + p[0] * (left * right - x[i] * x[i]);
}
DERIVATIVE_KERNELS(stencil, double, stencil)

static __device__ void lookup(const float *x, const float *p, float *y) {
  for (int i = thread_number(); i < COUNT; i += (int)(gridDim.x * blockDim.x)) {
    int cell = (int)(x[i] * 8);
    float fraction = x[i] * 8 - (float)cell;
    y[i] = p[cell] + fraction * (p[cell + 1] - p[cell]);
  }
}
DERIVATIVE_KERNELS(lookup, float, lookup)

#else

#include <math.h>

static void polynomial(const double *x, const double *p, double *y) {
  for (int i = 0; i < COUNT; i++)
    y[i] = p[0] + p[1] * x[i] + p[2] * x[i] * x[i];
}

static void stencil(const double *x, const double *p, double *y) {
  double padded[COUNT + 2] = {p[1], [COUNT + 1] = p[1]};
  for (int i = 0; i < COUNT; i++)
    padded[i + 1] = x[i];
  for (int i = 0; i < COUNT; i++)
    y[i] = x[i] + p[0] * padded[i] * padded[i + 2] - p[0] * x[i] * x[i];
}

static void lookup(const double *x, const double *p, double *y) {
  for (int i = 0; i < COUNT; i++) {
    y[i] = 0;
    for (int node = 0; node < 8; node++)
      y[i] += p[node] * fmax(0, 1 - fabs(8 * x[i] - node));
  }
}

CHECK_CASES(
    {"polynomial_float", sizeof(float), polynomial, COUNT, 3, COUNT, {{BLOCKS}, {THREADS}}},
    {"polynomial_double", sizeof(double), polynomial, COUNT, 3, COUNT, {{BLOCKS}, {THREADS}}},
    {"stencil", sizeof(double), stencil, COUNT, 2, COUNT, {{BLOCKS}, {THREADS}}},
    {"lookup", sizeof(float), lookup, COUNT, 8, COUNT, {{2}, {16}}})

#endif
