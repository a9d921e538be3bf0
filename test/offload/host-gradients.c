// One request differentiates a time loop of several kernels and host code, in both modes, on both
// sides. The kernels have shared memory, barriers, shuffles, atomics and loops.
// REQUIRES: ptxas
// RUN: %compile-kernels && %both-sides

#include "verify.h"

#include <adlir.h>

enum { CELLS = 72, THREADS = 32, BLOCKS = 3 };

static AD_KERNEL void diffuse(const double *now, double *next, double rate, int n) {
  AD_IN_SHARED double stage[THREADS + 2];
  int i = ad_global_id(0), own = ad_thread_id(0);
  if (i >= n)
    return;
  stage[own + 1] = now[i];
  if (!own)
    stage[0] = now[(i + n - 1) % n];
  if (own == THREADS - 1 || i == n - 1)
    stage[own + 2] = now[(i + 1) % n];
  ad_barrier();
  next[i] = stage[own + 1] + rate * (stage[own] - 2 * sin(stage[own + 1]) + stage[own + 2]);
}

/* In place. With enough rounds its tape outgrows local memory. */
static AD_KERNEL void react(double *u, const double *gain, int rounds, int n) {
  for (int i = ad_global_id(0); i < n; i += ad_block_dim(0) * ad_grid_dim(0))
    for (int k = 0; k < (i == 5 ? rounds : 2); k++)
      u[i] += *gain * u[i] * (1 - u[i]) / rounds;
}

static AD_KERNEL void energy(const double *u, const double *weights, double *sum, int n) {
  int i = ad_global_id(0);
  double term = i < n ? weights[i] * u[i] * u[i] : 0;
  term *= ad_shuffle_xor(term, 1) + ad_shuffle(term, 3) + ad_shuffle_up(term, 2);
  for (int by = 16; by; by /= 2)
    term += ad_shuffle_down(term, by);
  if (!ad_lane_id())
    ad_atomic_add(sum, term);
}

static double *weights;
static int rounds = 2;

static double simulate(const double *x, int n) {
  double *u = ad_alloc(CELLS * sizeof *u), *next = ad_alloc(CELLS * sizeof *u);
  double *scalars = ad_alloc(2 * sizeof *u);
  for (int i = 0; i < CELLS; i++)
    u[i] = x[i % (n - 2)] / 2;
  for (int step = 0; step < 2; step++) {
    scalars[0] = x[n - 1] * u[step];
    ad_launch(BLOCKS, THREADS, diffuse(u, next, x[n - 2] / 4, CELLS));
    ad_launch(1, THREADS, react(next, scalars, rounds, CELLS));
    double *old = u;
    u = next;
    next = old;
  }
  ad_launch(BLOCKS, THREADS, energy(u, weights, scalars + 1, CELLS));
  double result = log(scalars[1]) * u[5];
  ad_free(u);
  ad_free(next);
  ad_free(scalars);
  return result;
}

static double cube(const double *x) { return *x * *x * *x; }

static AD_KERNEL void slopes(double *x) {
  double own = x[ad_thread_id(0)], slope;
  ad_gradient(cube(ad_input(&own, 1)), &slope);
  x[ad_thread_id(0)] = slope;
}

static AD_KERNEL void add_squares(const double *x, double *sum) {
  ad_atomic_add(sum, x[ad_thread_id(0)] * x[ad_thread_id(0)]);
}

static double squares(const double *x) {
  double *sum = ad_alloc(sizeof *sum);
  ad_launch(1, 3, add_squares(x, sum));
  double result = *sum;
  ad_free(sum);
  return result;
}

int main(void) {
  weights = ad_alloc(CELLS * sizeof *weights);
  for (int i = 0; i < CELLS; i++)
    weights[i] = 1 + i % 3;
  VERIFY(simulate);
  EXPECT(__enzyme_fwddiff((void *)squares, weights, weights), 2 * (1 + 4 + 9));

  rounds = 1500;
  Trial trial = begin_trial();
  double gradient[INPUTS], one = 1;
  AdPullback *pullback = ad_vjp(simulate(ad_input(trial.x, INPUTS), INPUTS));
  ad_pullback(pullback, &one, gradient);
  ad_pullback(pullback, &one, gradient);
  ad_free_pullback(pullback);
  expect_near("long tape", gradient[5], slope(simulate, &trial, 5, 1e-5), 1e-6 * fabs(gradient[5]));

  ad_launch(1, 3, slopes(weights));
  EXPECT(weights[2], 27);
  ad_free(weights);
  return failures;
}
