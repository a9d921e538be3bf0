// Constant powers, which are multiplied out, against the slopes from libm's pow.
// RUN: %verify
// RUN: ad-cc -O3 -march=x86-64-v3 -S -I%inputs %s -o %t.s && not grep '_ZGV\|__adlir_near_pow' %t.s
#include "verify.h"

#include <adlir.h>

enum { COUNT = 19 };
static volatile int count = COUNT;

static void compare(const double *x, const double *slopes, double exponent, double tolerance) {
  volatile double lower = exponent - 1;
  for (int i = 0; i < COUNT; i++)
    expect_near("slope", slopes[i] / (exponent * pow(x[i], lower)), 1, tolerance);
}

#define EACH_POWER(DO)                                                                             \
  DO(square, pow(x[i], 2), 2, 1e-15)                                                               \
  DO(seventh, pow(x[i], 7), 7, 2e-15)                                                              \
  DO(root, pow(x[i], 0.5), 0.5, 1e-15)                                                             \
  DO(root_cubed, pow(x[i], 1.5), 1.5, 1e-15)                                                       \
  DO(inverse_square, pow(x[i], -2), -2, 2e-15)                                                     \
  DO(force, pow(x[i], -1.5), -1.5, 2e-15)                                                          \
  DO(whole, __builtin_powi(x[i], 3), 3, 1e-15)                                                     \
  DO(whole_inverse, __builtin_powi(x[i], -3), -3, 2e-15)                                           \
  DO(single, powf((float)x[i], 2.5F), 2.5, 1e-6)

#define DEFINE(name, term, exponent, tolerance)                                                    \
  static double name(const double *x, int n) {                                                     \
    double sum = 0;                                                                                \
    for (int i = 0; i < n; i++)                                                                    \
      sum += (term);                                                                               \
    return sum;                                                                                    \
  }
EACH_POWER(DEFINE)

#define CHECK(name, term, exponent, tolerance)                                                     \
  expect_near(#name, ad_gradient(name(ad_input(x, COUNT), count), slopes) / name(x, count), 1,     \
              tolerance);                                                                          \
  compare(x, slopes, exponent, tolerance);

static double distance(const double *x) {
  return sqrt(pow(x[0], 2) + __builtin_powi(x[1], 2)) + x[1];
}

int main(void) {
  double x[COUNT], slopes[COUNT];
  for (int i = 0; i < COUNT; i++)
    x[i] = exp(0.7 * i - 6);
  EACH_POWER(CHECK)

  x[3] = -x[3];
  CHECK(seventh, , 7, 2e-15)
  CHECK(whole_inverse, , -3, 2e-15)
  x[3] = -0.0;
  ad_gradient(root_cubed(ad_input(x, COUNT), count), slopes);
  EXPECT(slopes[3], 0);
  ad_gradient(root(ad_input(x, COUNT), count), slopes);
  EXPECT(slopes[3] == INFINITY, 1);
  // The squares' zeros meet the root's infinite slope.
  x[0] = x[1] = 0;
  ad_gradient(distance(ad_input(x, 2)), slopes);
  EXPECT(slopes[0], 0);
  EXPECT(slopes[1], 1);
  return failures;
}
