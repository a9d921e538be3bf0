// A load is repeated in the reverse sweep if the later stores to its array all miss what it read.
// RUN: %verify
// RUN: ad-cc -O2 --ad-report --ad-disable=ad-undo -S -I%inputs %s -o %t.s 2>%t.report
// RUN: FileCheck %s <%t.report
#include "verify.h"

static void fill(double *a, const double *x, int n) {
  for (int i = 0; i < n * n; i++)
    a[i] = 0.2 * x[i * i % n] + (i % (n + 1) ? 0 : 3);
}

// CHECK-DAG: reloading.c:[[@LINE+7]]:{{.*}} saves 0 values (0 bytes), reloads 2
static double cholesky(const double *x, int n) {
  double a[INPUTS * INPUTS];
  fill(a, x, n);
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) {
      double sum = a[i * n + j];
      for (int k = 0; k < j; k++)
        sum -= a[i * n + k] * a[j * n + k];
      a[i * n + j] = i == j ? sqrt(sum) : sum / a[j * n + j];
    }
  return a[n * n - 1] * a[n * n - 2];
}

// CHECK-DAG: reloading.c:[[@LINE+6]]:{{.*}} saves 0 values (0 bytes), reloads 2
static double back_substitution(const double *x, int n) {
  double a[INPUTS * INPUTS], y[INPUTS];
  fill(a, x, n);
  for (int i = n - 1; i >= 0; i--) {
    double sum = x[i];
    for (int k = i + 1; k < n; k++)
      sum -= a[i * n + k] * y[k];
    y[i] = sum / a[i * n + i];
  }
  return y[0];
}

// The last element that it reads is the next to be written.
// CHECK-DAG: reloading.c:[[@LINE+6]]:{{.*}} saves 1 values
static double one_too_far(const double *x, int n) {
  double y[INPUTS];
  memcpy(y, x, n * sizeof *x);
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int k = 0; k <= i; k++)
      sum += y[k] * x[k];
    y[i] = 0.5 * sum;
  }
  return y[n - 1];
}

static double swept_twice(const double *x, int n) {
  double y[INPUTS];
  memcpy(y, x, n * sizeof *x);
  for (int round = 0; round < n / 4; round++)
    for (int i = 2; i < n; i++)
      y[i] = y[i - 2] * x[i] + 0.1 * y[i - 1] * y[i - 1];
  return y[n - 1];
}

static double overwritten_at_the_end(const double *x, int n) {
  double y[INPUTS] = {x[0], x[1]}, sum = 0;
  for (int i = 2; i < n; i++)
    y[i] = y[i - 2] * x[i];
  for (int i = n / 2; i >= 0; i--)
    y[i] = x[i];
  for (int i = 0; i < n; i++)
    sum += y[i] * y[n - 1 - i];
  return sum;
}

int main(void) {
  VERIFY(cholesky);
  VERIFY(back_substitution);
  VERIFY(one_too_far);
  VERIFY(swept_twice);
  VERIFY(overwritten_at_the_end);
  return failures;
}
