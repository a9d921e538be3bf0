// Stores to an enzyme_dupnoneed argument are left out, unless the function may read them.
// RUN: %verify
#include "verify.h"

static void square_sum(const double *x, int n, double *out) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * x[i];
  *out = sum;
}

static void products(const double *x, int n, double *y) {
  y[0] = x[0];
  for (int i = 1; i < n; i++)
    y[i] = y[i / 2] * x[i];
}

int main(void) {
  double x[] = {2, 3, 5}, dx[3] = {0}, out = -1, seed = 0.5;
  __enzyme_autodiff((void *)square_sum, x, dx, 3, enzyme_dupnoneed, &out, &seed);
  EXPECT(dx[2], 5);
  EXPECT(out, -1);
  __enzyme_fwddiff((void *)square_sum, x, x, 3, enzyme_dupnoneed, &out, &seed);
  EXPECT(seed, 76);
  EXPECT(out, -1);
  __enzyme_autodiff((void *)square_sum, x, dx, 3, enzyme_dup, &out, &seed);
  EXPECT(out, 38);

  double y[3] = {0}, dy[] = {0, 0, 1}, gradient[3] = {0};
  __enzyme_autodiff((void *)products, x, gradient, 3, enzyme_dupnoneed, y, dy);
  EXPECT(gradient[0], 15);
  EXPECT(gradient[2], 6);
  return failures;
}
