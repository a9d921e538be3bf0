// An array that a nest reads many times is saved once, unless the nest itself may change it.
// RUN: %verify
// RUN: ad-cc -O2 --ad-report -S -I%inputs %s -o %t.s 2>%t.report
// RUN: FileCheck %s <%t.report
// RUN: grep 'saved once' %t.report | count 1
#include "verify.h"

static int rows;

// CHECK-DAG: arrays.c:[[@LINE+7]]:{{.*}} an array that it reads many times is saved once
// CHECK-DAG: arrays.c:[[@LINE+9]]:{{.*}} each iteration saves 0 values
static double powers(const double *x, int n) {
  double a[INPUTS * INPUTS], b[INPUTS * INPUTS] = {0};
  for (int i = 0; i < n * n; i++)
    a[i] = 0.2 * x[i * i % n];
  for (int round = 0; round < n / 2; round++) {
    for (int i = 0; i < rows; i++)
      for (int j = 0; j < n; j++) {
        double sum = 0;
        for (int k = 0; k < n; k++)
          sum += a[i * n + k] * a[k * n + j];
        b[i * n + j] = sum;
      }
    for (int i = 0; i < rows * n; i++)
      a[i] = sin(b[i]);
  }
  return a[1] + a[n + 2];
}

static double in_place(const double *x, int n) {
  double u[INPUTS];
  memcpy(u, x, n * sizeof *x);
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int k = 0; k < n; k++)
      sum += u[k] * x[(i + k) % n];
    u[i] = sin(sum);
  }
  return u[n - 1];
}

int main(void) {
  for (rows = 0; rows <= INPUTS; rows += 4)
    VERIFY(powers);
  VERIFY_WITH(in_place, 1e-5, 1e-7);
  return failures;
}
