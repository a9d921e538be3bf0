/* C++17's special functions, as libstdc++ names them. Its bodies have shortcuts at round numbers,
 * and series that end early at whole and half orders, so their own derivatives are wrong there. The
 * elliptic integrals, beta, expint and hermite need no model. */
#include "model.h"
#include "runtime/special/cylinder.h"

/* The slope by x comes from the library's next order, which is far quicker than an integral. */
INLINE double cylinder(int kind, double order, double x, double value, double next) {
  double fixed_order = DETACHED(order), fixed_x = DETACHED(x);
  double slope = fixed_x > 1e-100
                     ? fixed_order / fixed_x * value + (kind == BESSEL_I ? next : -next)
                     : adlir_cylinder(fixed_x, fixed_order, kind + BY_ARGUMENT);
  value = SLOPED(value, VALUED(slope, adlir_cylinder(x, order, kind + BY_ARGUMENT)), x);
  return SLOPED(value, adlir_cylinder(x, order, kind + BY_ORDER), order);
}

/* The slope of the spherical function of this order. Its series keeps the higher ones finite at 0.
 */
INLINE double spherical_slope(int kind, unsigned n, double x) {
  if (kind == BESSEL_Y || DETACHED(x) > 1)
    return sqrt(M_PI_2 / x) * (adlir_cylinder(x, n + 0.5, kind + BY_ARGUMENT) -
                               adlir_cylinder(x, n + 0.5, kind) / (2 * x));
  double term = 1, sum = 0;
  for (unsigned k = 1; k <= n; k++)
    term *= (k > 1 ? x : 1) / (2 * k + 1);
  sum = n * term;
  term *= n ? x * x : x;
  for (unsigned k = 1; k < 12; k++) {
    term *= (k > 1 ? -x * x : -1) / (2.0 * k * (2.0 * (n + k) + 1));
    sum += (n + 2 * k) * term;
  }
  return sum;
}

INLINE double spherical(int kind, unsigned n, double x, double value, double last, double next) {
  double slope = (n * last - (n + 1) * next) / (2.0 * n + 1);
  return SLOPED(value, VALUED(slope, spherical_slope(kind, n, x)), x);
}

/* By Euler and Maclaurin, for an s above -1. */
INLINE double zeta_series(double s) {
  enum { DIRECT = 12 };
  /* The Bernoulli numbers B(2k) over (2k)!, from k = 1 up. */
  static const double series[] = {1.0 / 12,          -1.0 / 720,
                                  1.0 / 30240,       -1.0 / 1209600,
                                  1.0 / 47900160,    -691.0 / 1307674368000,
                                  1.0 / 74724249600, -3617.0 / 10670622842880000.0};
  double last = exp(-s * log(DIRECT)), term = last * s / DIRECT;
  double sum = 1 + last * (DIRECT / (s - 1) + 0.5);
  for (int k = 2; k < DIRECT; k++)
    sum += exp(-s * log(k));
  for (int k = 0; k < 8; k++) {
    sum += series[k] * term;
    term *= (s + 2 * k + 1) * (s + 2 * k + 2) / (DIRECT * DIRECT);
  }
  return sum;
}

INLINE double zeta(double s) {
  bool reflects = DETACHED(s) < -0.5;
  double sum = zeta_series(reflects ? 1 - s : s);
  return reflects ? sum * exp(s * log(2 * M_PI) + lgamma(1 - s)) * sin(M_PI_2 * s) / M_PI : sum;
}

INLINE double laguerre(unsigned n, unsigned m, double x) {
  double value = 1, before = 0;
  for (unsigned k = 0; k < n; k++) {
    double next = ((2.0 * k + 1 + m - x) * value - ((double)k + m) * before) / (k + 1);
    before = value;
    value = next;
  }
  return value;
}

/* Goes from the degree m, whose function is `value`, up to l. */
INLINE double raise_degree(unsigned l, unsigned m, double x, double value) {
  double before = 0;
  for (unsigned k = m; k < l; k++) {
    double next = ((2.0 * k + 1) * x * value - ((double)k + m) * before) / (k + 1 - m);
    before = value;
    value = next;
  }
  return m > l ? 0 : value;
}

/* An even m takes no root, and so is smooth at the ends. */
INLINE double legendre(unsigned l, unsigned m, double x, double phase) {
  double square = (1 - x) * (1 + x), value = m % 2 ? phase * sqrt(square) : 1;
  for (unsigned k = 1; k <= m; k++)
    value *= (2.0 * k - 1) * (k % 2 ? 1 : square);
  return raise_degree(l, m, x, value);
}

/* The norm goes into each factor, so that nothing overflows. */
INLINE double harmonic(unsigned l, unsigned m, double angle) {
  double sine = DETACHED(sin(angle)) < 0 ? -sin(angle) : sin(angle);
  double value = sqrt((2.0 * l + 1) / (4 * M_PI));
  for (unsigned k = 1; k <= m && m <= l; k++)
    value *= -(2.0 * k - 1) * sine / sqrt(((double)l + k) * (l + 1 - k));
  return raise_degree(l, m, cos(angle), value);
}

#define NAME(stem, letter, parameters) _ZNSt8__detail##stem##I##letter##EET_##parameters
/* These expand the name before they paste it. */
#define OWN_OF(name) OWN(name)
#define MODEL_OF(name) MODEL(name)

#define CYLINDER(Real, name, kind)                                                                 \
  PURE Real OWN_OF(name)(Real, Real);                                                              \
  Real MODEL_OF(name)(Real order, Real x) {                                                        \
    Real value = OWN_OF(name)(DETACHED(order), DETACHED(x));                                       \
    Real next = OWN_OF(name)(DETACHED(order) + 1, DETACHED(x));                                    \
    return VALUED(value, cylinder(kind, order, x, value, next));                                   \
  }

#define SPHERICAL(Real, name, kind)                                                                \
  PURE Real OWN_OF(name)(unsigned, Real);                                                          \
  Real MODEL_OF(name)(unsigned n, Real x) {                                                        \
    Real value = OWN_OF(name)(n, DETACHED(x)), next = OWN_OF(name)(n + 1, DETACHED(x));            \
    return VALUED(value, spherical(kind, n, x, value, OWN_OF(name)(n - !!n, DETACHED(x)), next));  \
  }

#define FORMULA(Real, name, parameters, arguments, formula)                                        \
  PURE Real OWN_OF(name) parameters;                                                               \
  Real MODEL_OF(name) parameters { return VALUED(OWN_OF(name) arguments, formula); }

#define SPECIAL_FUNCTIONS(Real, letter)                                                            \
  CYLINDER(Real, NAME(14__cyl_bessel_j, letter, S1_S1_), BESSEL_J)                                 \
  CYLINDER(Real, NAME(15__cyl_neumann_n, letter, S1_S1_), BESSEL_Y)                                \
  CYLINDER(Real, NAME(14__cyl_bessel_i, letter, S1_S1_), BESSEL_I)                                 \
  CYLINDER(Real, NAME(14__cyl_bessel_k, letter, S1_S1_), BESSEL_K)                                 \
  SPHERICAL(Real, NAME(12__sph_bessel, letter, jS1_), BESSEL_J)                                    \
  SPHERICAL(Real, NAME(13__sph_neumann, letter, jS1_), BESSEL_Y)                                   \
  FORMULA(Real, NAME(14__riemann_zeta, letter, S1_), (Real s), (DETACHED(s)), zeta(s))             \
  FORMULA(Real, NAME(10__laguerre, letter, jS1_), (unsigned n, Real x), (n, DETACHED(x)),          \
          laguerre(n, 0, x))                                                                       \
  FORMULA(Real, NAME(16__assoc_laguerre, letter, jjS1_), (unsigned n, unsigned m, Real x),         \
          (n, m, DETACHED(x)), laguerre(n, m, x))                                                  \
  FORMULA(Real, NAME(17__poly_legendre_p, letter, jS1_), (unsigned l, Real x), (l, DETACHED(x)),   \
          raise_degree(l, 0, x, 1))                                                                \
  FORMULA(Real, NAME(18__assoc_legendre_p, letter, jjS1_S1_),                                      \
          (unsigned l, unsigned m, Real x, Real phase), (l, m, DETACHED(x), DETACHED(phase)),      \
          legendre(l, m, x, phase))                                                                \
  FORMULA(Real, NAME(14__sph_legendre, letter, jjS1_), (unsigned l, unsigned m, Real angle),       \
          (l, m, DETACHED(angle)), harmonic(l, m, angle))

SPECIAL_FUNCTIONS(float, f)
SPECIAL_FUNCTIONS(double, d)
SPECIAL_FUNCTIONS(long double, e)
