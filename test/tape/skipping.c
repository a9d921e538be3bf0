// Reverse loops are skipped where their adjoint is zero, unless they have more to do.
// RUN: %verify
// RUN: ad-cc -O2 --ad-report -S -I%inputs %s -o %t.s 2>%t.report
// RUN: FileCheck %s <%t.report
#include "verify.h"

// CHECK: skipping.c:[[@LINE+5]]:{{.*}} reverse loop skipped where its adjoint is zero
static double nearest(const double *x, int n) {
  double least = INFINITY;
  for (int j = 0; j < n; j++) {
    double distance = 0;
    for (int i = 0; i < n; i++)
      distance += (x[i] - 0.2 * j) * (x[i] - 0.2 * j);
    least = distance < least ? distance : least;
  }
  return least;
}

// The inner loop's stores have adjoints of their own.
// CHECK-NOT: skipping.c:[[@LINE+5]]:{{.*}} skipped
static double nearest_with_stores(const double *x, int n) {
  double least = INFINITY, t[INPUTS * INPUTS] = {0};
  for (int j = 0; j < n; j++) {
    double distance = 0;
    for (int i = 0; i < n; i++)
      distance += t[i * n + j] = (x[i] - 0.2 * j) * (x[i] - 0.2 * j);
    least = fmin(distance, least);
  }
  return least * t[n] * t[n - 1];
}

int main(void) {
  VERIFY(nearest);
  VERIFY(nearest_with_stores);
  return failures;
}
