// Checkpointed loops give the same gradients and leave the same state, whatever the budget.
// RUN: %verify
// RUN: ad-cc -O2 --ad-report -I%inputs %s -lm -o %t 2>&1 | FileCheck %s
// RUN: ad-cc -O2 --ad-report -I%inputs %s -lm -o %t -DBY_FLAG --ad-tape-budget=1K 2>&1 | FileCheck %s --check-prefix=FLAG
// RUN: %t
// RUN: not ad-cc --ad-tape-budget=1X %s 2>&1 | grep 'not a size'
#include "verify.h"

#include <adlir.h>

#ifdef BY_FLAG
#undef ad_checkpoint
#define ad_checkpoint(bytes)
#endif

static int steps;
static size_t budget;

NOINLINE static void diffuse(double *to, const double *from, int n, double rate) {
  to[0] = from[n - 1];
  for (int i = 1; i < n; i++)
    to[i] = from[i] + rate * sin(from[i - 1] - from[i]);
}

// CHECK-DAG: checkpoints.c:[[@LINE+5]]:{{.*}} remark: checkpointed
// FLAG-DAG: checkpoints.c:[[@LINE+4]]:{{.*}} remark: checkpointed
NOINLINE static double swapped(const double *x, int n) {
  double a[INPUTS], b[INPUTS], *u = a, *v = b, time = 0, loss = 0;
  memcpy(u, x, n * sizeof *x);
  for (int step = 0; step < steps; step++) {
    ad_checkpoint(budget);
    diffuse(v, u, n, 0.1 * x[0] * cos(time));
    double *old = u;
    u = v;
    v = old;
    time += 0.01 * x[1];
    loss += u[step % n] * time;
  }
  return loss + u[2] * u[3];
}

// It does not know its count, allocates, writes new places as it goes, and its input is
// overwritten.
// CHECK-DAG: checkpoints.c:[[@LINE+2]]:{{.*}} remark: checkpointed
NOINLINE static void wander(double *u, const double *gain, int n) {
  for (unsigned seed = 1, step = 0; seed % 1000 != 999 && step < (unsigned)steps; step++) {
    ad_checkpoint(budget);
    double *change = malloc(n * sizeof *change);
    for (int i = 0; i < n; i++)
      change[i] = gain[i] * sin(u[2 * i]);
    seed = (seed * 1103515245 + 12345) >> 3;
    u[seed % (4 * n)] += 0.1 * change[seed % n];
    for (int i = 0; i < n; i++)
      u[2 * i] += 0.01 * change[n - 1 - i] * u[seed % (4 * n)];
    free(change);
  }
}

static double wandering(const double *x, int n) {
  double u[4 * INPUTS], gain[INPUTS], sum = 0;
  for (int i = 0; i < 4 * n; i++)
    gain[i % n] = u[i] = x[i % n];
  for (int round = 0; round < n / 4; round++) {
    wander(u, gain, n);
    gain[round] *= u[round];
  }
  for (int i = 0; i < 4 * n; i++)
    sum += u[i] * gain[i % n];
  return sum;
}

// CHECK-DAG: checkpoints.c:[[@LINE+4]]:{{.*}} remark: checkpointed
static double noisy(const double *x, int n) {
  double state = x[0];
  srand48(1);
  for (int step = 0; step < steps; step++) {
    ad_checkpoint(budget);
    state += 0.1 * sin(state * x[step % n]) * drand48();
  }
  return state;
}

static void decay(double *u, int n) {
  for (int step = 0; step < steps; step++) {
    ad_checkpoint(budget);
    u[0] *= 0.99;
    for (int i = 1; i < n; i++)
      u[i] *= u[0];
  }
}

static double squared(const double *x, int n) { return pow(swapped(x, n), 2); }

int main(void) {
  static const size_t budgets[] = {0, 1, 1000, 1 << 20};
  for (int i = 0; i < 4; i++)
    for (budget = budgets[i], steps = 0; steps < 130; steps += 1 + steps / 3) {
      VERIFY_WITH(squared, 1e-4, 1e-7);
      VERIFY_WITH(wandering, 1e-5, 1e-7);
      VERIFY_WITH(noisy, 1e-4, 1e-7);
    }
  double u[] = {1.5, 2, 3}, du[] = {0, 1, 0};
  budget = 0;
  steps = 100;
  __enzyme_autodiff((void *)decay, u, du, 3);
  double factor = pow(1.5, 100) * pow(0.99, 5050);
  EXPECT(u[2], 3 * factor);
  EXPECT(du[1], factor);
  EXPECT(du[0], 2 * 100 / 1.5 * factor);
  return failures;
}
