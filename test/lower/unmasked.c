// Arithmetic that is first done without tests for zero still keeps a zero from an infinite factor.
// RUN: %verify
// RUN: %import -I%inputs %s | ad-translate --import-llvm | ad-opt -ad-raise -ad-differentiate -ad-tape -ad-unmask | FileCheck %s
// CHECK: ad.scale {{.*}}ad.finite
// CHECK: ad.is_zero
#include "verify.h"

static void model(const double *x, double *y) {
  y[0] = x[1] * x[2] * x[3] * sin(x[1] * x[3]);
  y[1] = sqrt(x[0]) * x[1] * x[2] * cos(x[2] * x[3] * x[1] * x[3]) * x[3] * x[1] * x[2];
}

// The two pointers are the same, which only the running program knows.
static double in_place(const double *x, int n) {
  double u[INPUTS];
  memcpy(u, x, n * sizeof *x);
  double *first = u + n / 4, *second = u + n - 6;
  *first = u[0] * u[1] * u[2] * u[3] * u[4] * u[5] * u[6] * u[1] * u[7];
  *second = *second * *first * u[5] * u[6] * u[7];
  return *first * *second * u[2];
}

int main(void) {
  VERIFY(in_place);
  double x[] = {0, 2, 3, 0.5}, dx[4] = {0}, y[2], dy[] = {1, 0}, along[] = {0, 0, 1, 0};
  __enzyme_autodiff((void *)model, x, dx, y, dy);
  EXPECT(dx[0], 0);
  EXPECT(dx[2], sin(1));
  __enzyme_fwddiff((void *)model, x, along, y, dy);
  EXPECT(dy[0], sin(1));
  EXPECT(dy[1], 0);
  dy[1] = 1;
  __enzyme_autodiff((void *)model, x, dx, y, dy);
  EXPECT(isinf(dx[0]) != 0, 1);
  return failures;
}
