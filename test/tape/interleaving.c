// Iterations of an outer loop run side by side, unless one needs what the one before gives.
// RUN: %verify
// RUN: ad-cc -O2 --ad-disable=ad-widen --ad-report -S -I%inputs %s -o %t.s 2>%t.report
// RUN: FileCheck %s <%t.report
// RUN: grep 'side by side' %t.report | count 2
#include "verify.h"

static int rows;

// CHECK-DAG: interleaving.c:[[@LINE+3]]:{{.*}} 4 iterations run side by side
static double fit(const double *x, int n) {
  double sum = x[0];
  for (int i = 0; i < rows; i++) {
    double residual = 1, power = 1;
    for (int j = 0; j < n; j++) {
      residual -= x[j] * power;
      power *= 0.1 * i;
    }
    sum += residual * residual;
  }
  return sum;
}

// CHECK-DAG: interleaving.c:[[@LINE+3]]:{{.*}} 4 iterations run side by side
static double layer(const double *x, int n) {
  double out[16] = {x[1]}, level = 0;
  for (int i = 0; i < rows; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++)
      sum += x[j] * x[(i + j) % n];
    level = 0.5 * level + sum;
    out[i / 2] += sin(level);
  }
  return out[0] + out[rows / 3] * level;
}

static double substitute(const double *x, int n) {
  double u[INPUTS];
  memcpy(u, x, n * sizeof *x);
  for (int i = 0; i < rows; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++)
      sum += 0.1 * u[j] * x[j];
    u[i % n] = sum;
  }
  return u[0] * u[n - 1];
}

static double chained(const double *x, int n) {
  double state = x[0];
  for (int i = 0; i < rows; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++)
      sum += 0.2 * state * x[j];
    state = sum;
  }
  return state;
}

// Where the two indices are equal, the update's adjoint is added to twice.
static double updated(const double *x, int n) {
  double u[INPUTS];
  memcpy(u, x, n * sizeof *x);
  for (int i = 0; i < rows; i++)
    u[i % n] += 0.3 * u[3 * i % n] * x[1];
  return u[0] * u[4] + u[1];
}

int main(void) {
  for (rows = 0; rows < 11; rows++) {
    VERIFY(fit);
    VERIFY(layer);
    VERIFY(substitute);
    VERIFY(chained);
    VERIFY(updated);
  }
  return failures;
}
