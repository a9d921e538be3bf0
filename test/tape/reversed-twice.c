// A gradient of a gradient must outlast the inner request's tape, and the blocks that this frees.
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

static double shuffle(const double *x, int n) {
  long *order = malloc(sizeof *order * n);
  double total = 0;
  for (int i = 0; i < n; i++)
    order[i] = (3 * i + 2) % n;
  if (x[0] > 100) {
    free(order);
    return 0;
  }
  for (int i = 0; i < n; i++)
    total += sin(x[order[i]]) * x[i];
  free(order);
  return total;
}

static double shuffled_slope(const double *x, int n) {
  double slope[INPUTS] = {0};
  __enzyme_autodiff((void *)shuffle, enzyme_dup, x, slope, n);
  return slope[0] * slope[1] + slope[2];
}

int main(void) {
  VERIFY(shuffled_slope);
  VERIFY(steepness);
  VERIFY(descend);
  return failures;
}
