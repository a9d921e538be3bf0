// The less common functions of math.h.
// RUN: ad-cc -O2 -D_GNU_SOURCE -I%inputs %s -lm -o %t && %t
#include "Inputs/orders.h"

static double bessels(const double *x, int n) {
  return jn(2, x[0]) * yn(n / 2, 3 * x[1]) +
         jn(-3, 5 * x[2]) * (double)(jnl(0, x[3]) * ynl(1, x[4]));
}
ORDERS(bessels)

static double choices(const double *x, int n) {
  return fmaxmag(x[0], -x[2]) * fminmag(x[1], x[3]) + fmaximum(x[4], x[5]) * fminimum(x[6], x[7]) +
         fmaximum_num(NAN, x[0]) * fminimum_num(x[1], NAN) + fmaximum_mag(x[2], -x[3]) * n +
         (double)fminimum_mag_numl(x[4], -x[5]) * fmaximum_mag_num(x[6], x[7]);
}

static double scalings(const double *x, int n) {
  double copy;
  long double sine, cosine;
  int sign, quotient;
  canonicalize(&copy, x + 7);
  sincosl(x[6], &sine, &cosine);
  return significand(n * x[0]) * scalb(x[1], 3) + drem(5 * x[2], x[3]) * nextup(x[4]) +
         nextdown(x[5]) * nexttoward(copy, 9) + gamma(x[0]) + (double)(sine * cosine) +
         (double)(lgammal_r(-x[1], &sign) * remquol(7 * x[2], x[4], &quotient) *
                  scalblnl(x[3], 2)) +
         dmull(x[0], x[1]) * daddl(x[2], x[3]) + dsqrtl(x[4]) * ddivl(x[5], x[6]) +
         dfmal(x[7], x[0], dsubl(x[1], x[2])) + x[3] * (llogb(x[2]) + totalorder(x + 1, x) + sign);
}

static double singles(const double *x, int n) {
  return jnf(n / 4, x[0]) * ynf(2, x[2]) + fadd(x[1], x[3]) * fdiv(x[4], x[5]) +
         fsqrt(x[6]) * fmaxmagf(x[7], x[0]) + significandf(x[5]) * isinff(x[1]);
}

static double first_kind(const double *x) { return j1(*x); }

int main(void) {
  check_bessels();
  VERIFY(choices);
  VERIFY(scalings);
  VERIFY_SINGLE(singles);
  double small = 1e-7, second;
  ad_hessian(first_kind(ad_input(&small, 1)), &second);
  EXPECT(second, -3 * small / 8);
  return failures != 0;
}
