#include "verify.h"

#include <adlir.h>

Objective allocated_twice, extremes, rounding, cancelling;
double length(const double *x);

#define SAME_VALUE(f)                                                                              \
  expect_near(#f, ad_gradient(f(ad_input(x, INPUTS), INPUTS), g), f(x, INPUTS), 0)

int main(void) {
  VERIFY(allocated_twice);
  VERIFY(extremes);
  VERIFY(rounding);
  double x[INPUTS], g[INPUTS], h[9];
  for (int trial = 1; trial < 20; trial++) {
    for (int i = 0; i < INPUTS; i++)
      x[i] = 1.1 + sin(trial * (i + 1));
    SAME_VALUE(allocated_twice);
    SAME_VALUE(extremes);
    SAME_VALUE(rounding);
    SAME_VALUE(cancelling);
  }
  double on_axis[] = {0, 0, 4};
  ad_hessian(length(ad_input(on_axis, 3)), h);
  EXPECT(h[0], 0.25);
  EXPECT(h[4], 0.25);
  return failures;
}
