// A linear function's other arguments must last until the reverse sweep.
// RUN: ad-cc -O0 %s -o %t 2>&1 | FileCheck %s --implicit-check-not=warning && %t
#include <adlir.h>
#include <stdlib.h>

static void weigh(const double *weights, const double *x, double *y) {
  for (int i = 0; i < 2; i++)
    y[i] = weights[i] * x[i];
}
AD_LINEAR_RULE(weigh, weigh, (const double *weights, const double *x, double *y), x, 2, y, 2);

static __attribute__((noinline)) void fill(double *weights, int step) {
  // CHECK: overwrites.c:[[@LINE+1]]:{{.*}} warning: this may change {{.*}} [ad-overwritten]
  weights[0] = weights[1] = step;
}

static double refilled(const double *x, int steps) {
  double weights[2], y[2], sum = 0;
  for (int step = 1; step <= steps; step++) {
    fill(weights, step);
    weigh(weights, x, y);
    sum += y[0];
  }
  return sum;
}

static double one_step(const double *x, int step) {
  double *weights = malloc(2 * sizeof *weights), y[2];
  weights[0] = step, weights[1] = -step;
  weigh(weights, x, y);
  free(weights);
  return y[0] + y[1];
}

static double kept(const double *x, int steps) {
  double *weights = malloc(2 * sizeof *weights), y[2], sum = 0;
  weights[0] = weights[1] = 10 * steps;
  for (int step = 1; step <= steps; step++) {
    weigh(weights, x, y);
    sum += y[0] + one_step(x, step);
  }
  free(weights);
  return sum;
}

int main(int count, char **arguments) {
  double x[] = {1, 2}, slopes[2];
  ad_gradient(refilled(ad_input(x, 2), count + 2), slopes);
  ad_gradient(kept(ad_input(x, 2), count + 2), slopes);
  return slopes[0] != 96 || slopes[1] != -6;
}
