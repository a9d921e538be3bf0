// C++17's special functions, at the round numbers where their library takes shortcuts. The
// reference is differences of their long double forms, and for the Hessian of the gradient.
// RUN: ad-c++ -std=c++17 -O1 -I%inputs %s -o %t && %t 2>&1 | count 0
#include "verify.h"

#include <adlir.h>
#include <cmath>
#include <initializer_list>

enum Kind { J, Y, I, K, SMALL_J, SMALL_Y, ZETA, LAGUERRE, LEGENDRE, ASSOCIATED, HARMONIC };

template <class Real> static Real special(const Real *v, Kind kind, unsigned n) {
  switch (kind) {
  case J:
    return std::cyl_bessel_j(v[1], v[0]);
  case Y:
    return std::cyl_neumann(v[1], v[0]);
  case I:
    return std::cyl_bessel_i(v[1], v[0]);
  case K:
    return std::cyl_bessel_k(v[1], v[0]);
  case SMALL_J:
    return std::sph_bessel(n, v[0]);
  case SMALL_Y:
    return std::sph_neumann(n, v[0]);
  case ZETA:
    return std::riemann_zeta(v[0]);
  case LAGUERRE:
    return std::laguerre(n, v[0]) * std::assoc_laguerre(n, 2, v[0]);
  case LEGENDRE:
    return std::legendre(n, v[0]);
  case ASSOCIATED:
    return std::assoc_legendre(5, n, v[0]);
  default:
    return std::sph_legendre(4, n, v[0]);
  }
}

struct Case {
  Kind kind;
  unsigned n;
  double x, order;
};

/* From above, since many points are at the lower end of a domain. */
template <class Function> static double slope_of(Function f, long double step) {
  return (-25 * f(0) + 48 * f(step) - 36 * f(2 * step) + 16 * f(3 * step) - 3 * f(4 * step)) /
         (12 * step);
}

static double gradient(const Case &c, const double *at, double *slopes) {
  return ad_gradient(special<double>(ad_input(at, 2), c.kind, c.n), slopes);
}

static void check(const Case &c) {
  double at[] = {c.x, c.order}, slopes[2], hessian[4];
  char what[80];
  snprintf(what, sizeof what, "kind %d, %u at %g, order %g", c.kind, c.n, c.x, c.order);
  double value = gradient(c, at, slopes);
  expect_near(what, value, special(at, c.kind, c.n), 0);
  ad_hessian(special<double>(ad_input(at, 2), c.kind, c.n), hessian);
  int count = c.kind <= K && c.x > 0 ? 2 : 1;
  for (int i = 0; i < count; i++) {
    double size = fabs(value) + fabs(slopes[i]) + fabs(hessian[3 * i]);
    auto moved = [&](long double by) {
      long double there[] = {c.x, c.order};
      there[i] += by;
      return special(there, c.kind, c.n);
    };
    expect_near(what, slopes[i], slope_of(moved, 1e-4), 1e-9 * size);
    for (int j = 0; j < count; j++) {
      auto partial = [&](double by) {
        double there[] = {c.x, c.order}, found[2];
        there[i] += by;
        gradient(c, there, found);
        return (long double)found[j];
      };
      expect_near(what, hessian[2 * i + j], slope_of(partial, 1e-3), 1e-7 * size);
    }
  }
}

static double in_three_types(const double *x, int) {
  return std::cyl_bessel_kf(0.5F, x[0]) * (double)std::cyl_neumannl(x[1], x[2]) +
         std::ellint_3(x[3], x[5], x[4]) * std::beta(x[6], x[7]) + std::expint(x[0]);
}

int main() {
  for (Kind kind : {J, Y, I, K})
    for (double order : {0.0, 0.5, 1.0, 1.5, 2.3, 40.0})
      for (double x : {0.5, 2.0, 3.0, 30.0})
        if (order < 40 || x > 1)
          check({kind, 0, x, order});
  for (unsigned n = 0; n < 3; n++) {
    for (Kind kind : {J, I})
      check({kind, 0, 0, (double)n});
    for (double x : {0.0, 0.7, 5.0}) {
      check({SMALL_J, n, x});
      check({SMALL_Y, n, x + 1});
      check({LAGUERRE, n + 1, x});
      check({HARMONIC, n, x});
    }
    for (double x : {-1.0, 0.0, 0.3}) {
      check({LEGENDRE, n + 2, x});
      check({ASSOCIATED, x < 0 ? 2 * n : n + 1, x});
    }
  }
  for (double s : {-7.5, -2.0, -1.0, 0.0, 0.5, 2.0, 25.0})
    check({ZETA, 0, s});
  VERIFY_SINGLE(in_three_types);
  return failures != 0;
}
