// Past the budget, a gradient of a gradient checkpoints only steps that hold a whole inner request.
// RUN: ad-cc -O1 --ad-tape-budget=1 --ad-report -I%inputs %s -lm -o %t 2>&1 | FileCheck %s && %t
#include "verify.h"

static double mix(const double *x, int n) {
  double w[INPUTS];
  memcpy(w, x, sizeof w);
  // CHECK-DAG: twice.c:[[@LINE+1]]:{{.*}} not checkpointed: a step adds to the tape of an inner
  for (int step = 0; step < n; step++)
    for (int i = 0; i < n; i++)
      w[i] += 0.05 * sin(w[(i + 1) % n]) * x[i];
  return w[0] * w[1] + w[n - 1];
}

static double descend(const double *x, int n) {
  double w[INPUTS];
  memcpy(w, x, sizeof w);
  // CHECK-DAG: twice.c:[[@LINE+1]]:{{.*}} remark: checkpointed
  for (int step = 0; step < n / 2; step++) {
    double slope[INPUTS] = {0};
    __enzyme_autodiff((void *)mix, enzyme_dup, w, slope, n);
    for (int i = 0; i < n; i++)
      w[i] -= 0.01 * slope[i];
  }
  return w[0] * w[n - 1];
}

static double steepness(const double *x, int n) {
  double slope[INPUTS] = {0};
  __enzyme_autodiff((void *)mix, enzyme_dup, x, slope, n);
  return slope[0] * slope[1] + slope[2];
}

int main(void) {
  VERIFY(steepness);
  VERIFY(descend);
  return failures;
}
