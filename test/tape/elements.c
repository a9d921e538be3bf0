// An element saves nothing, through its calls and its short loops, and a pair that fails its cutoff
// saves a byte. Long stretches lose their tests for zero, but not what those promise.
// RUN: %verify
// RUN: ad-cc -O2 --ad-report -I%inputs %s -lm -o %t 2>&1 | FileCheck %s
// RUN: env ADLIR_TAPE_BUDGET=400K %t 2>&1 | not grep .
#define _GNU_SOURCE
#include "verify.h"

#include <fenv.h>

NOINLINE static void gather(const double *x, int n, int cell, double corners[8]) {
  for (int k = 0; k < 8; k++)
    corners[k] = x[(cell + k * k) % n] + k;
}

NOINLINE static double twist(const double corners[8], double turned[8]) {
  double square = 0;
  for (int k = 0; k < 8; k++) {
    turned[k] = corners[k] * corners[(k + 3) % 8] - corners[7 - k];
    square += turned[k] * turned[k];
  }
  return square;
}

// CHECK-DAG: elements.c:[[@LINE+3]]:{{.*}} saves 0 values (0 bytes)
static double cells(const double *x, int n) {
  double *force = calloc(n, sizeof *force), sum = 0;
  for (int cell = 0; cell < 3 * n; cell++) {
    double corners[8], turned[8];
    gather(x, n, cell, corners);
    double square = twist(corners, turned);
    for (int k = 0; k < 8; k++)
      force[(cell + k) % n] += 1e-4 * turned[k] * square;
  }
  for (int i = 0; i < n; i++)
    sum += force[i] * force[i];
  free(force);
  return sum;
}

enum { PARTICLES = 400 };

// With a record for each of its 160,000 candidates, the tape would pass the budget.
static double pairs(const double *x, int n) {
  double place[PARTICLES][2], density[PARTICLES] = {0}, sum = 0;
  for (int i = 0; i < PARTICLES; i++)
    for (int a = 0; a < 2; a++)
      place[i][a] = (a ? i / 20 : i % 20) + 0.1 * x[(i + a) % n];
  for (int i = 0; i < PARTICLES; i++)
    for (int j = 0; j < PARTICLES; j++) {
      double along = place[i][0] - place[j][0], across = place[i][1] - place[j][1];
      along -= along > 10 ? 20 : 0;
      double square = along * along + across * across;
      if (square > 1.5 || i == j)
        continue;
      density[j] += exp(-square) * along * along + across * sqrt(square);
      density[i] *= 0.9;
    }
  for (int i = 0; i < PARTICLES; i++)
    sum += density[i] * density[i];
  return sum;
}

// Where the speeds are zero, the root's infinite slope meets each of them.
static double at_rest(const double *x, const double *gain, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double square = 0;
#pragma unroll
    for (int k = 0; k < 16; k++) {
      double speed = (x[(i * k) % n] - x[0]) * gain[k];
      square += speed * speed * x[k % 7];
    }
    sum += i % 2 ? sqrt(square) : 0;
    sum += sqrt(square) * x[i];
  }
  return sum;
}

// The infinite product is not the least, so its adjoint is zero.
static double clamped(const double *x, double wall, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double product = i % 3 ? 1 : wall;
#pragma unroll
    for (int k = 0; k < 16; k++)
      product *= x[(i * k) % n];
    sum += product < 1e6 ? product : 0;
  }
  return sum;
}

static double walled(const double *x, int n) { return clamped(x, 1e300, n); }

static void check_zero_times_infinity(void) {
  double x[INPUTS], dx[INPUTS] = {0}, gain[16];
  for (int i = 0; i < 16; i++)
    gain[i] = x[i % INPUTS] = 1;
  feenableexcept(FE_INVALID);
  __enzyme_autodiff((void *)at_rest, enzyme_dup, x, dx, enzyme_const, gain, INPUTS);
  fedisableexcept(FE_INVALID);
  for (int i = 0; i < INPUTS; i++)
    expect_near("at rest", dx[i], 0, 0);
  Trial trial = begin_trial(), finite = trial;
  __enzyme_autodiff((void *)clamped, enzyme_dup, trial.x, trial.reverse, enzyme_const,
                    (double)INFINITY, INPUTS);
  __enzyme_autodiff((void *)walled, enzyme_dup, finite.x, finite.reverse, INPUTS);
  for (int i = 0; i < INPUTS; i++)
    EXPECT(trial.reverse[i], finite.reverse[i]);
}

int main(void) {
  VERIFY(cells);
  VERIFY(pairs);
  VERIFY(walled);
  check_zero_times_infinity();
  return failures;
}
