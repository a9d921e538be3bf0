/* The example that docs/walkthrough.md follows. */
#include "enzyme.h"

#include <math.h>

double product(const double *x, int n) {
  double p = 1;
  for (int i = 0; i < n; i++)
    p *= sin(x[i]);
  return p;
}

int main(void) {
  double x[] = {1, 2}, dx[] = {0, 0};
  __enzyme_autodiff((void *)product, enzyme_dup, x, dx, 2);
  return fabs(dx[0] - cos(1) * sin(2)) + fabs(dx[1] - sin(1) * cos(2)) > 1e-14;
}
