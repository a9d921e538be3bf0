// The tangent of a gradient is the same in either order, and that of differences of the gradient.
// RUN: ad-cc -O2 --ad-report -I%inputs %s -lm -o %t 2>&1 | FileCheck %s --implicit-check-not='of a tangent' && %t
// RUN: ad-cc -O0 --ad-disable=ad-commute -I%inputs %s -lm -o %t && %t
#include "verify.h"

#include <adlir.h>

enum { N = INPUTS };

/* It overwrites its input, and reads weights that are constant to the gradient. */
static double smooth(double *x, double *y, const double *weights, int n) {
  double total = 0;
  for (int i = 1; i < n; i++) {
    x[i] = sin(x[i] * x[i - 1]) * weights[i];
    y[i] = x[i] * x[i] * y[i - 1];
    total += exp(x[i]) * y[i];
  }
  return total;
}

/* The arrays are x, its adjoint, y, its adjoint and the weights. */
static double pull_back(double *x, double *dx, double *y, double *dy, const double *weights,
                        int n) {
  // CHECK-DAG: commuted.c:[[@LINE+1]]:{{.*}} as the gradient of a tangent
  return 2 * __enzyme_autodiff((void *)smooth, enzyme_primal_return, enzyme_dup, x, dx, enzyme_dup,
                               y, dy, enzyme_const, weights, n);
}

/* Here x has no tangent, so the order stays. */
static double by_weights(double *dx, const double *weights, int n) {
  double x[N], y[N], dy[N] = {0};
  for (int i = 0; i < n; i++)
    x[i] = y[i] = 0.5 + 0.1 * i;
  __enzyme_autodiff((void *)smooth, enzyme_dup, x, dx, enzyme_dup, y, dy, enzyme_const, weights, n);
  return dx[1];
}

typedef struct {
  double arrays[5][N], value;
} State;

static State start(double step) {
  State s = {0};
  for (int k = 0; k < 5; k++)
    for (int i = 0; i < N; i++)
      s.arrays[k][i] = 0.8 + 0.3 * sin(7 * k + i) + step * cos(3 * k + 2 * i);
  return s;
}

static State run(State s, int both) {
  double (*a)[N] = s.arrays;
  s.value = both ? pull_back(a[0], a[1], a[2], a[3], a[4], N) : by_weights(a[1], a[4], N);
  return s;
}

static void judge_tangent(int both, int n) {
  const double step = 1e-6;
  State s = start(0), t = start(1), above = run(start(step), both), below = run(start(-step), both);
  for (int i = 0; i < 5 * N; i++)
    t.arrays[i / N][i % N] -= s.arrays[i / N][i % N];
  double (*a)[N] = s.arrays, (*d)[N] = t.arrays;
  t.value = both ? __enzyme_fwddiff((void *)pull_back, a[0], d[0], a[1], d[1], a[2], d[2], a[3],
                                    d[3], a[4], d[4], n)
                 : __enzyme_fwddiff((void *)by_weights, a[1], d[1], a[4], d[4], n);
  expect_near("value", t.value, (above.value - below.value) / (2 * step), 1e-6 * fabs(t.value));
  for (int k = 0; k < 5; k++)
    for (int i = 0; i < N; i++) {
      double high = above.arrays[k][i], low = below.arrays[k][i];
      expect_near("array", a[k][i], (high + low) / 2, 1e-8);
      expect_near("tangent", d[k][i], (high - low) / (2 * step), 1e-6);
    }
}

static double chain(const double *x, int n) {
  double total = 0;
  for (int i = 1; i < n; i++)
    total += x[i] * x[i] * x[i - 1];
  return total;
}

int main(int argc, char **argv) {
  (void)argv;
  judge_tangent(1, N + argc - 1);
  judge_tangent(0, N + argc - 1);
  double x[] = {1, 2, 3}, v[] = {5, 7, 11}, product[3];
  // CHECK-DAG: as the gradient of a tangent
  ad_hvp(chain(ad_input(x, 3), 2 + argc), v, product);
  EXPECT(product[0], 2 * x[1] * v[1]);
  EXPECT(product[1], 2 * (x[1] * v[0] + x[0] * v[1] + x[2] * v[2]));
  EXPECT(product[2], 2 * (x[2] * v[1] + x[1] * v[2]));
  return failures;
}
