// Adjoints that all threads along an axis would add to are gathered, also through tiles, and long
// loops keep little on the tape. The interpreter would report a race if a sum were not a thread's
// own.
// REQUIRES: ptxas, ptx-interpreter
// RUN: ad-cc -O2 --ad-report --ad-ties=ignore --ad-save-ptx=%t %s -lm -o %t 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: %run-ptxas && env ADLIR_DEVICE=gpu ADLIR_PTX_STATISTICS=1 %t 2>%t.log
// RUN: awk '/^kernel/ { shown = /_gradient_/ } shown || /^case/' %t.log | FileCheck %s
#include <adlir.h>
#include <math.h>
#include <stdio.h>

enum { N = 256, TILE = 5 };
#define KERNEL(name) static AD_KERNEL void name(const double *x, const double *p, double *y, int n)

// The adjoint of its sum is known only after the loop.
KERNEL(layer) {
  int i = ad_global_id(0);
  if (i >= n)
    return;
  double sum = 0;
  // REMARK-DAG: gathers.c:[[@LINE+1]]:{{.*}} gathered along x
  for (int at = i * n, k = 0; at < i * n + n; at++, k++)
    sum += p[at] * x[k];
  y[i] = tanh(sum / 8);
}

// Each body meets itself at a distance of 0, where the slope of the root is infinite.
KERNEL(pairs) {
  int i = ad_global_id(0);
  double sum = 0, charge = cos(p[i]);
  // REMARK-DAG: gathers.c:[[@LINE+1]]:{{.*}} fused with its reverse
  for (int j = 0; j < n; j++) {
    double along = x[2 * i] - x[2 * j], across = x[2 * i + 1] - x[2 * j + 1];
    sum += charge * sqrt(along * along + across * across);
  }
  y[i] = sum;
}

KERNEL(product) {
  AD_IN_SHARED double left[TILE][TILE + 1], right[TILE][TILE];
  int a = ad_thread_id(1), b = ad_thread_id(0), row = ad_global_id(1), column = ad_global_id(0);
  double sum = 0;
  for (int first = 0; first < n; first += TILE) {
    left[a][b] = row < n && first + b < n ? x[row * n + first + b] : 0;
    if (column < n && first + a < n)
      right[a][b] = p[(first + a) * n + column];
    else
      right[a][b] = 0;
    ad_barrier();
#pragma unroll
    for (int k = 0; k < TILE; k++)
      sum += left[a][k] * right[k][b];
    ad_barrier();
  }
  if (row < n && column < n)
    y[row * n + column] = sum;
}

KERNEL(tiled_pairs) {
  AD_IN_SHARED double tile[N];
  int i = ad_global_id(0), threads = ad_block_dim(0);
  double sum = 0;
  for (int first = 0; first < n; first += threads) {
    tile[ad_thread_id(0)] = 2 * x[first + ad_thread_id(0)];
    ad_barrier();
    for (int k = 0; k < threads; k++)
      if (first + k != i)
        sum += sin(tile[k] - x[i]) * p[i];
    ad_barrier();
  }
  y[i] = sum;
}

// Without its guard, its loop's length would be taken for 2^32.
KERNEL(unreached) {
  int i = ad_global_id(0), k = 0;
  double sum = p[i];
  if (i < n)
    do
      sum += x[k] * x[i];
    while (++k != n);
  y[i] = sum;
}

// Its terms are not summed.
KERNEL(horner) {
  double value = 0;
  // REMARK-DAG: gathers.c:[[@LINE+1]]:{{.*}} not gathered along x: what it reads goes into more
  for (int k = 0; k < n; k++)
    value = value * x[ad_global_id(0)] / 2 + p[k];
  y[ad_global_id(0)] = value;
}

KERNEL(pendulum) {
  int i = ad_global_id(0);
  double angle = x[i], speed = 0;
  // REMARK-DAG: gathers.c:[[@LINE+1]]:{{.*}} checkpointed after
  for (int step = 0; step < i * n; step++) {
    speed -= p[i] * sin(angle) / 256;
    angle += speed / 256;
  }
  while (angle < 2)
    angle += (2 + cos(angle * speed)) / 256;
  y[i] = angle;
}

static double *x, *dx, *p, *dp, *y, *dy;
static int failures;
void __enzyme_autodiff(void *, ...);
typedef void Run(const double *, const double *, double *);

static void start_at(double step) {
  for (int i = 0; i < N; i++) {
    x[i] = 1 + sin(i) / 2 + step * cos(3 * i), p[i] = 1 + cos(i) / 2 + step * sin(5 * i + 1);
    y[i] = dx[i] = dp[i] = 0, dy[i] = 2 + cos(i);
  }
}

// Along one direction, in which every element moves differently.
static void compare(const char *name, Run *run, const double *second) {
  double got = 0, wanted = 0;
  for (int i = 0; i < N; i++)
    got += dx[i] * cos(3 * i) + dp[i] * sin(5 * i + 1);
  for (int side = -1; side < 2; side += 2) {
    start_at(side * 1e-6);
    run(x, second, y);
    for (int i = 0; i < N; i++)
      wanted += side * y[i] * dy[i] / 2e-6;
  }
  if (!(fabs(got - wanted) < 1e-6 * fabs(wanted)))
    failures += printf("%s: got %.9g, wanted %.9g\n", name, got, wanted);
}

static AdShape blocks, threads;
static int size;
#define CHECKER(kernel)                                                                            \
  static void run_##kernel(const double *x, const double *p, double *y) {                          \
    ad_launch(blocks, threads, kernel(x, p, y, size));                                             \
  }                                                                                                \
  static void check_##kernel(const char *name, AdShape grid, AdShape block, int n, int aliased) {  \
    fprintf(stderr, "case %s\n", name);                                                            \
    blocks = grid, threads = block, size = n;                                                      \
    start_at(0);                                                                                   \
    __enzyme_autodiff((void *)run_##kernel, x, dx, aliased ? x : p, aliased ? dx : dp, y, dy);     \
    compare(name, run_##kernel, aliased ? x : p);                                                  \
  }
CHECKER(layer)
CHECKER(pairs)
CHECKER(product)
CHECKER(tiled_pairs)
CHECKER(horner)
CHECKER(unreached)
CHECKER(pendulum)

static AdShape row(long length) { return ad_shape(length, 1, 1); }
static AdShape square(long side) { return ad_shape(side, side, 1); }

int main(void) {
  double **buffers[] = {&x, &dx, &p, &dp, &y, &dy};
  for (int i = 0; i < 6; i++)
    *buffers[i] = ad_alloc(sizeof(double[N]));
  // CHECK-LABEL: case guarded
  // CHECK-COUNT-2: global: 0 atomics
  check_layer("guarded", row(2), row(8), 13, 0);
  // CHECK-LABEL: case more elements than threads
  // CHECK-COUNT-2: global: 0 atomics
  check_pairs("more elements than threads", row(2), row(3), 20, 0);
  // CHECK-LABEL: case tiles
  // CHECK: global: 0 atomics
  // CHECK-NEXT: shared: 0 atomics
  // CHECK: global: 0 atomics
  check_product("tiles", square(2), square(TILE), 10, 0);
  // CHECK-LABEL: case tiles of the block's size
  // CHECK-COUNT-2: global: 0 atomics
  check_tiled_pairs("tiles of the block's size", row(3), row(5), 15, 0);
  // Four threads share each of 6 elements.
  // CHECK-LABEL: case threads to spare
  // CHECK: global: 0 atomics
  // CHECK: global: 24 atomics
  check_tiled_pairs("threads to spare", row(4), row(6), 6, 0);
  // CHECK-LABEL: case edges
  check_product("edges", square(2), square(TILE), 8, 0);
  check_product("overlapping", square(2), square(TILE), 8, 1);
  check_pairs("overlapping", row(2), row(4), 8, 1);
  check_tiled_pairs("threads along y too", row(2), ad_shape(4, 2, 1), 8, 0);
  check_pendulum("long loops", row(1), row(3), 500, 0);
  check_unreached("no thread in the loop", row(2), row(4), 0, 0);
  check_horner("no sum", row(2), row(4), 40, 0);
  return failures;
}
