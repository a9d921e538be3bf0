// Adjoints that one thread has to itself need no atomics, and the others get them. The interpreter
// would report a race if a proof were wrong.
// REQUIRES: ptxas, ptx-interpreter
// RUN: %compile-kernels && env ADLIR_DEVICE=cpu %t
// RUN: env ADLIR_DEVICE=gpu ADLIR_PTX_STATISTICS=1 %t 2>%t.log
// RUN: grep -A3 _gradient_ %t.log | FileCheck %s
#include <adlir.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SIDE = 8, N = SIDE * SIDE };
#define KERNEL(name) static AD_KERNEL void name(const double *x, double *y, int n)

KERNEL(reversal) {
  int i = ad_global_id(0);
  y[i] = x[n * n - 1 - i] * x[n * n - 1 - i];
}

KERNEL(rotation) {
  int i = ad_global_id(0);
  if (i < n)
    y[i ^ 1] = sin(x[(i + 3) % n]);
}

KERNEL(transposition) {
  int i = ad_global_id(0), j = ad_global_id(1);
  if (i < n && j < n)
    y[j * n + i] = sin(x[i * n + j]);
}

KERNEL(softmax) {
  const double *row = x + ad_global_id(0) * n;
  double sum = 0;
  for (int j = 0; j < n; j++)
    sum += exp(row[j]);
  for (int j = 0; j < n; j++)
    y[ad_global_id(0) * n + j] = exp(row[j]) / sum;
}

KERNEL(block_rows) {
  for (int j = ad_thread_id(0); j < n; j += ad_block_dim(0))
    y[ad_block_id(0) * n + j] = sin(x[ad_block_id(0) * n + j]);
}

KERNEL(cube) {
  int at = (ad_global_id(2) * n + ad_global_id(1)) * n + ad_global_id(0);
  y[at] = sin(x[at]);
}

// Its threads are apart only if there are no more of them than n.
KERNEL(two_planes) {
  int i = ad_global_id(0);
  y[i] = x[i] * x[i + n];
}

KERNEL(long_rows) {
  double sum = 0;
  for (int j = 0; j <= n; j++)
    sum += sin(x[ad_global_id(0) * n + j]);
  y[ad_global_id(0)] = sum;
}

KERNEL(dot) {
  double sum = 0;
  for (int j = 0; j < n; j++)
    sum += x[j] * x[N - 1 - j];
  y[ad_global_id(0)] = sum;
}

KERNEL(one_word) { y[ad_block_id(0)] = x[ad_block_id(0)] * x[n]; }

static double *x, *dx, *y, *dy;
static int failures;
void __enzyme_autodiff(void *, ...);

static double weighted_sum(void) {
  double sum = 0;
  for (int i = 0; i < N; i++)
    sum += y[i] * cos(i);
  return sum;
}

static void compare(const char *name, void (*run)(const double *, double *)) {
  for (int i = 0; i < N; i += 7) {
    double centre = x[i], sides[2];
    for (int side = 0; side < 2; side++) {
      x[i] = centre + (side ? 1e-6 : -1e-6);
      run(x, y);
      sides[side] = weighted_sum();
    }
    x[i] = centre;
    double wanted = (sides[1] - sides[0]) / 2e-6;
    if (!(fabs(dx[i] - wanted) < 1e-7) || (!i && !wanted))
      failures += printf("%s[%d]: got %g, wanted %g\n", name, i, dx[i], wanted);
  }
}

#define CASE(name, kernel, blocks, threads, n)                                                     \
  static void run_##name(const double *x, double *y) {                                             \
    ad_launch(blocks, threads, kernel(x, y, n));                                                   \
  }                                                                                                \
  static void name(void) {                                                                         \
    for (int i = 0; i < N; i++)                                                                    \
      x[i] = 1 + sin(i) / 2, dx[i] = 0, dy[i] = cos(i);                                            \
    __enzyme_autodiff((void *)run_##name, x, dx, y, dy);                                           \
    compare(#name, run_##name);                                                                    \
  }

static volatile int side = SIDE;
CASE(check_reversal, reversal, 2, N / 2, side)
CASE(check_rotation, rotation, 2, N / 2, side * 6)
CASE(check_transposition, transposition, ad_shape(2, 3, 1), ad_shape(5, 3, 1), side)
CASE(check_softmax, softmax, 2, SIDE / 2, side)
CASE(check_block_rows, block_rows, SIDE, 3, side)
CASE(check_cube, cube, ad_shape(2, 1, 2), ad_shape(2, 4, 2), side / 2)
CASE(check_planes_apart, two_planes, 2, SIDE / 2, side)
CASE(check_planes_overlap, two_planes, 2, SIDE, side)
CASE(check_long_rows, long_rows, 1, SIDE - 1, side)
CASE(check_dot, dot, 1, 2, side *SIDE)
CASE(check_one_word, one_word, 2, 40, side)

int main(void) {
  x = ad_alloc(sizeof(double[N])), dx = ad_alloc(sizeof(double[N]));
  y = ad_alloc(sizeof(double[N])), dy = ad_alloc(sizeof(double[N]));
  // CHECK: k_reversal_
  // CHECK-NEXT: global: 0 atomics
  check_reversal();
  // CHECK: k_rotation_
  // CHECK-NEXT: global: 0 atomics
  check_rotation();
  // CHECK: k_transposition_
  // CHECK-NEXT: global: 0 atomics
  check_transposition();
  // CHECK: k_softmax_
  // CHECK-NEXT: global: 0 atomics
  check_softmax();
  // CHECK: k_block_rows_
  // CHECK-NEXT: global: 0 atomics
  check_block_rows();
  // CHECK: k_cube_
  // CHECK-NEXT: global: 0 atomics
  check_cube();
  // CHECK: k_two_planes_
  // CHECK-NEXT: global: 0 atomics
  check_planes_apart();
  // CHECK: k_two_planes_
  // CHECK-NEXT: global: {{[1-9][0-9]*}} atomics
  check_planes_overlap();
  // CHECK: k_long_rows_
  // CHECK-NEXT: global: {{[1-9][0-9]*}} atomics
  check_long_rows();
  // CHECK: k_one_word_
  // CHECK-NEXT: global: {{[1-9][0-9]*}} atomics
  check_one_word();
  // It saves no input, though y may overlap x.
  // CHECK: k_dot_
  // CHECK: local: 0 atomics, {{[0-9]?[0-9]}} bytes loaded
  check_dot();
  return failures;
}
