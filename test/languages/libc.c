// The edges of the C library's modelled functions, and the gamma function's derivatives.
// RUN: %verify
#include "verify.h"

#include <adlir.h>
#include <errno.h>
#include <stdbool.h>

#define BOTH(f, at, wanted)                                                                        \
  EXPECT(__enzyme_autodiff((void *)(f), (double)(at)), wanted);                                    \
  EXPECT(__enzyme_fwddiff((void *)(f), (double)(at), 1.0), wanted)

static double fraction(double x) {
  double whole, part = modf(x, &whole);
  return whole + (signbit(part) ? 3 : 5) * part;
}

static double signed_size(double x) {
  double size = lgamma(x);
  return signgam * size;
}

static double reentrant(double x) {
  int sign;
  float size = lgammaf_r((float)x, &sign);
  return (float)sign * size;
}

static double low_bits(double x) {
  int quotient;
  double rest = remquo(x, 3, &quotient);
  return rest * (quotient % 8);
}

static double allocations(double x) {
  void *block = &x;
  int status = posix_memalign(&block, 24, 8);
  bool refused = status == EINVAL && block == &x;
  // NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI)
  void *shrunk = realloc(malloc(8), 0);
  double slope = refused + (shrunk ? 0 : 2);
  free(shrunk);
  return x * slope;
}

static double log_gamma(const double *x) { return lgamma(*x); }
static double over_gamma(double x) { return 1 / tgamma(x); }

int main(void) {
  BOTH(fraction, -2, 3);
  BOTH(fraction, 2, 5);
  BOTH(fraction, -2.5, 3);
  BOTH(signed_size, -0.5, -0.03648997397857652);
  BOTH(signed_size, -1.5, 0.7031566406452432);
  expect_near("lgammaf_r", __enzyme_autodiff((void *)reentrant, -0.5), -0.036489974, 1e-8);
  BOTH(low_bits, 0x1p70, 5);
  BOTH(allocations, 1, 3);
  BOTH(over_gamma, -3e-13, 1 - 6e-13 * 0.5772156649015329);

  // x, then digamma and trigamma there, from mpmath.
  static const double table[][3] = {
      {-1e-14, 99999999999999.42, 1e+28},
      {1e-100, -1e+100, 1e+200},
      {-3.0000000001, 9999999173.852476, 9.999998345192786e+19},
      {-6.9999999999, -9999999170.580717, 9.999998345192786e+19},
      {-40.5, 3.713596850957925, 9.845215366049105},
      {-2.25, 4.158583564657972, 19.37941051186914},
      {1.4616321449683622, -9.241265521729427e-17, 0.9676722454476212},
      {0.9, -0.7549269499470513, 1.9225399594772035},
      {11.5, 2.3982391295357814, 0.09084666127454623},
      {1e+200, 460.51701859880916, 1e-200}};
  for (size_t i = 0; i < sizeof table / sizeof *table; i++) {
    double first, second;
    ad_gradient(log_gamma(ad_input(table[i], 1)), &first);
    ad_hessian(log_gamma(ad_input(table[i], 1)), &second);
    expect_near("digamma", first, table[i][1], 1e-15 * fabs(table[i][1]));
    expect_near("trigamma", second, table[i][2], 1e-15 * table[i][2]);
  }
  return failures;
}
