// RUN: %verify
#include "verify.h"

#include <adlir.h>

static double guarded_root(double x) {
  double root = sqrt(x);
  return x + (x > 0 ? root : 0);
}

static double entropy(double x) {
  double term = x * log(x);
  return 2 * x + (x > 0 ? term : 0);
}

static double power(double x) { return pow(x, 2.5) + pow(0, x + 1) + pow(x, 0) + 3 * x; }
static double kinks(double x) { return fabs(x) + 2 * fmax(x, 0) + 4 * fmin(x, 1) + hypot(x, x); }

/* An optimiser may put 2 for x here, since the two are equal. Their derivatives are not. */
static double at_a_constant(double x) { return x == 2 ? x * x * x : 0; }

static double rounded(double x) { return x * ((x + 0x1.8p52) - 0x1.8p52); }

/* Large constants that do not undo each other are no rounding. */
static double offset_twice(double x) { return ((x + 5e15) - 6e15) * 2; }
static double offset_alike(double x) { return (x + 0x1p52) + 0x1p52; }
static double offset_floats(double x) { return ((float)x + 1e7F) - 9e6F; }

static double clamped_root(double x) { return sqrt(fmax(x, 0)) + x; }
static double logistic(double x) { return 1 / (1 + exp(-x)) + x; }
static double root_of_square(double x) { return sqrt(x * x) + x; }
/* The partial by the divisor underflows, and the adjoint that it meets is huge. */
static double log_of_quotient(double x) { return log(1e-200 / x); }

static double detached(double x) { return x * ad_detach(x * x); }
static double detached_float(double x) { return x * ad_detach((float)x); }

#define BOTH(f, at, wanted)                                                                        \
  EXPECT(__enzyme_autodiff((void *)(f), (double)(at)), wanted);                                    \
  EXPECT(__enzyme_fwddiff((void *)(f), (double)(at), 1.0), wanted)

int main(void) {
  BOTH(guarded_root, 0, 1);
  BOTH(entropy, 0, 2);
  BOTH(power, 0, 3);
  BOTH(kinks, 0, 6);
  BOTH(at_a_constant, 2, 12);
  BOTH(rounded, 3.25, 3);
  BOTH(offset_twice, 3, 2);
  BOTH(offset_alike, 3, 1);
  BOTH(offset_floats, 3, 1);
  BOTH(clamped_root, -2, 1);
  BOTH(logistic, -800, 1);
  BOTH(root_of_square, 0, 1);
  EXPECT(__enzyme_autodiff((void *)log_of_quotient, 1e100), -1e-100);
  BOTH(detached, 3, 9);
  BOTH(detached_float, 3, 3);
  EXPECT(detached(3), 27);
  return failures;
}
