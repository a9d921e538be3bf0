// A derivative raises no floating-point trap that its function does not.
// RUN: %verify
#include "verify.h"

#include <adlir.h>
#include <fenv.h>

static void edges(const double *x, double *y) {
  y[0] = x[1] + (x[0] > 0 ? sqrt(x[0]) : 0);
  y[1] = hypot(x[0], x[0]) + fabs(x[0]) + pow(x[0], 2.5) + pow(x[0], x[1]) + x[1];
  y[2] = sqrt(fmax(-x[1], 0)) + tanh(400 * x[1]) + atan(1e200 * x[1]) + erf(1e200 * x[1]) + x[1];
}

static double summed(const double *x) {
  double y[3];
  edges(x, y);
  return y[0] + y[1] + y[2];
}

int main(void) {
  volatile double zero = 0;
  double x[] = {zero, 2 + zero}, y[3], g[2], j[6];
  feclearexcept(FE_ALL_EXCEPT);
  ad_gradient(summed(ad_input(x, 2)), g);
  ad_jacobian(edges(ad_input(x, 2), ad_output(y, 3)), j);
  EXPECT(fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW), 0);
  EXPECT(g[0], 0);
  EXPECT(g[1], 3);
  for (int i = 0; i < 6; i++)
    EXPECT(j[i], i % 2);
  return failures;
}
