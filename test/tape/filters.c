// The reverse of a loop with a cutoff visits only the iterations that pass it.
// RUN: %verify
// RUN: ad-cc -O2 --ad-report --ad-tape-budget=1 -I%inputs %s -lm -o %t 2>%t.report
// RUN: FileCheck %s <%t.report
// RUN: not grep 'filters.c:\(9[0-9]\|1[0-9][0-9]\):.*visits only' %t.report
// RUN: %t 2>/dev/null
#include "verify.h"

#include <adlir.h>

static double potential(double r) { return exp(-r) / (1 + r * r) + sin(r) * r; }

// CHECK-DAG: filters.c:[[@LINE+6]]:{{.*}} visits only the iterations that pass
static double pairs(const double *x, int n) {
  double u[INPUTS], energy = 0;
  memcpy(u, x, sizeof u);
  for (int step = 0; step < n / 2; step++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        double gap = u[i] - u[j], square = gap * gap;
        if (i == j || square > 0.1)
          continue;
        energy += potential(square) * x[j];
        u[j] += 0.01 * gap * potential(gap);
      }
  return energy * u[0];
}

// A list has no trip count, and the arm has a loop and a call of its own.
NOINLINE static double weight(const double *x, int i) { return potential(x[i]) * x[i / 2]; }
// CHECK-DAG: filters.c:[[@LINE+10]]:{{.*}} visits only the iterations that pass
NOINLINE static double visit(const double *x, const int *next, double centre, int n) {
  double product = 1;
  int j = 0;
  do
    if (fabs(x[j] - centre) < 0.3) {
      for (int k = j; k < n; k++)
        product = sin(product * x[k]) + centre;
      product *= weight(x, j);
    }
  while ((j = next[j]) > 0);
  return product;
}

// The last call passes no test.
static double lists(const double *x, int n) {
  int next[INPUTS];
  for (int i = 0; i < n; i++)
    next[i] = (i + 3) % n;
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum = 0.5 * sum + visit(x, next, x[i], n);
  return sum * visit(x, next, 9 * x[0], n);
}

// Two tests in a row, the second of which has work before it.
static double two_cutoffs(const double *x, int n) {
  double best = 0, sum = 0;
  for (int i = 0; i < n * n; i++) {
    double a = x[i % n] * x[i / n];
    if (a < 0.5)
      continue;
    sum = sum * 0.9 + potential(a);
    if (a > 0.9)
      best = potential(sin(best + a)) * cos(sum);
  }
  return best + sum;
}

static void check_split_mode(void) {
  Trial trial = begin_trial();
  double seed = 1;
  AdPullback *pullback = ad_vjp(lists(ad_input(trial.x, INPUTS), INPUTS));
  for (int run = 0; run < 2; run++) {
    ad_pullback(pullback, &seed, trial.forward);
    for (int i = 0; i < INPUTS; i++)
      trial.reverse[i] += trial.forward[i];
  }
  ad_free_pullback(pullback);
  judge("split", lists, &trial, 1e-4, 1e-8);
}

// In these an iteration that fails the test still has something to reverse.
#line 90
static double decays(const double *x, int n) {
  double sum = x[0];
  for (int i = 0; i < n; i++) {
    sum *= 0.9;
    if (x[i] > 0.7)
      sum += potential(x[i] * sum);
  }
  return sum;
}

static double swaps(const double *x, int n) {
  double a = x[0], b = x[1];
  for (int i = 0; i < n; i++) {
    double old = a;
    a = b, b = old;
    if (x[i] > 0.7)
      a += potential(x[i] * b);
  }
  return a + 2 * b;
}

static double overwrites(const double *x, int n) {
  double u[INPUTS];
  memcpy(u, x, sizeof u);
  for (int i = 0; i < n; i++) {
    u[i * 3 % n] = 1;
    if (x[i] > 0.7)
      u[i] += potential(x[i] * u[(i + 1) % n]);
  }
  return u[0] * u[2] + u[4] * u[7] + u[6];
}

int main(void) {
  VERIFY(pairs);
  VERIFY(lists);
  VERIFY(two_cutoffs);
  VERIFY(decays);
  VERIFY(swaps);
  VERIFY(overwrites);
  check_split_mode();
  return failures;
}
