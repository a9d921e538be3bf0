// Gradients stay within a GPU's limits on registers, shared memory and the stack, and buffers are
// ordinary memory to the system.
// REQUIRES: ptxas
// RUN: %compile-kernels && %both-sides
#include <adlir.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum { BLOCK = 1024, FACTORS = 48, TILE = 5000, DEPTH = 30 };

// Its gradient has more live values than a full block has registers for.
static AD_KERNEL void crowded(const double *x, double *y) {
  double product = 1;
#pragma unroll
  for (int i = 0; i < FACTORS; i++)
    product *= x[ad_thread_id(0)] + 1.0 / (i + 2);
  y[ad_thread_id(0)] = product;
}

static AD_KERNEL void tiled(const double *x, double *y) {
  AD_IN_SHARED double tile[TILE];
  int i = ad_thread_id(0);
  tile[i * 99] = x[i];
  ad_barrier();
  y[i] = x[i] * tile[(i ^ 1) * 99];
}

static double nested(double x, int depth) { return depth ? sin(nested(x, depth - 1)) + x * x : x; }
static AD_KERNEL void recursive(const double *x, double *y, int depth) { *y = nested(*x, depth); }

static void run_crowded(const double *x, double *y) { ad_launch(1, BLOCK, crowded(x, y)); }
static void run_tiled(const double *x, double *y) { ad_launch(1, 32, tiled(x, y)); }
static void run_recursive(const double *x, double *y) { ad_launch(1, 1, recursive(x, y, DEPTH)); }

void __enzyme_autodiff(void *, ...);
static double *x, *dx, *y, *dy;

static int differs(const char *name, double wanted) {
  double got = *dx;
  *dx = 0, *dy = 1;
  return !(fabs(got - wanted) < 1e-7 * fabs(wanted)) &&
         printf("%s: got %g, wanted %g\n", name, got, wanted);
}

int main(void) {
  double **buffers[] = {&x, &dx, &y, &dy}, product = 1, sum = 0;
  for (int i = 0; i < 4; i++)
    *buffers[i] = ad_alloc(sizeof(double[BLOCK]));
  x[0] = 0.9, x[1] = 3, *dy = 1;
  for (int i = 0; i < FACTORS; i++) {
    product *= *x + 1.0 / (i + 2);
    sum += 1 / (*x + 1.0 / (i + 2));
  }
  __enzyme_autodiff((void *)run_crowded, x, dx, y, dy);
  int failures = differs("registers", product * sum);
  __enzyme_autodiff((void *)run_tiled, x, dx, y, dy);
  failures += differs("shared memory", 3);
  __enzyme_autodiff((void *)run_recursive, x, dx, y, dy);
  failures += differs("stack", (nested(*x + 1e-5, DEPTH) - nested(*x - 1e-5, DEPTH)) / 2e-5);

  int ends[2];
  run_tiled(x, y);
  failures += pipe(ends) || write(ends[1], y, sizeof *y) != sizeof *y ||
              read(ends[0], x, sizeof *x) != sizeof *x;
  run_tiled(x, y);
  return failures || *y != 0.9 * 3 * 3;
}
