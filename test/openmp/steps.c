// Time steps that hold parallel regions are checkpointed, and sums are fused or replayed.
// RUN: %compare-teams
// RUN: ad-cc -O2 -fopenmp -I%inputs %s -lm -o %t --ad-report --ad-tape-budget=1K 2>&1 | FileCheck %s
// RUN: env OMP_WAIT_POLICY=passive %t <%t.serial
#include "teams.h"

#include <adlir.h>

NOINLINE static double flux(const double *u, int i) {
  double sides[2] = {u[i - 1], u[i + 1]};
  return u[i] * (sides[i % 2] - sides[1 - i % 2]);
}

static double checkpointed(const double *x, int n) {
  double *u = malloc(n * sizeof *u), *next = malloc(n * sizeof *next), total = 0;
  memcpy(u, x, n * sizeof *u);
  memcpy(next, x, n * sizeof *u);
  // CHECK-DAG: steps.c:[[@LINE+1]]:{{.*}} checkpointed
  for (int step = 0; step < 12; step++) {
    ad_checkpoint(0);
    double energy = 0, rate = 0.05 * x[step];
#pragma omp parallel
    {
#pragma omp for schedule(dynamic, 300)
      for (int i = 1; i < n - 1; i++)
        next[i] = u[i] - rate * flux(u, i);
#pragma omp for reduction(max : energy)
      for (int i = 0; i < n; i++) {
        u[i] = sin(next[i]);
        energy = fmax(energy, u[i] + (i == 100 * step));
      }
    }
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < n; i++)
      total += energy * u[i] * u[i];
  }
  free(u);
  free(next);
  return total;
}
DERIVATIVES(checkpointed)

static double budgeted(const double *x, int n) {
  double *u = malloc(n * sizeof *u), sum = 0;
  memcpy(u, x, n * sizeof *u);
  // CHECK-DAG: steps.c:[[@LINE+1]]:{{.*}} checkpointed
  for (int step = 0; step < 9; step++) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
      u[i] = sin(u[i]) + 0.1 * x[n - 1 - i];
  }
  for (int i = 0; i < n; i++)
    sum += u[i] * u[i];
  free(u);
  return sum;
}
DERIVATIVES(budgeted)

static double replayed(const double *x, int n) {
  double sum = 0;
  // CHECK-DAG: steps.c:[[@LINE+1]]:{{.*}} the region is replayed
#pragma omp parallel for reduction(+ : sum) schedule(guided)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n / 100; j++)
      sum += exp(-x[i] * x[j]);
  return log(sum);
}
DERIVATIVES(replayed)

static double fused(const double *x, int n) {
  double sum = 0;
  // CHECK-DAG: steps.c:[[@LINE+2]]:{{.*}} fused with its reverse
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += exp(-x[i] * x[n - 1 - i]);
  return sum + x[0];
}
DERIVATIVES(fused)

int main(void) {
  COMPARE(checkpointed);
  COMPARE(budgeted);
  COMPARE(replayed);
  COMPARE(fused);
  return failures;
}
