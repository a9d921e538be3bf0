// Complex functions return the plain call's value, and have three right derivatives: on the cuts,
// near 0 and far out. The references are closed forms in long double.
// RUN: ad-cc -O2 -I%inputs %s -lm -o %t && %t
#include "verify.h"

#include <adlir.h>
#include <complex.h>

typedef long double complex Wide;
#define AT(x) __builtin_complex((x)[0], (x)[1])

static Wide turned(Wide z) { return __builtin_complex(-cimagl(z), creall(z)); }
static Wide plus(Wide z, long double x) { return __builtin_complex(creall(z) + x, cimagl(z)); }
static Wide arcsine_slope(Wide z) { return 1 / (csqrtl(plus(-z, 1)) * csqrtl(plus(z, 1))); }

static double complex squared(double complex z) { return cpow(z, 2); }
static double complex to_itself(double complex z) { return cpow(z + 3, z); }
static double complex inverse(double complex z) { return __builtin_complex(2.0, 3.0) / z; }

// A function, its derivative d, and its second derivative.
// clang-format off
#define FUNCTIONS(F)                                                                               \
  F(cexp, cexpl(z), d) F(clog, 1 / z, -d * d) F(csqrt, 0.5L / csqrtl(z), -d / (2 * z))             \
  F(csin, ccosl(z), -csinl(z)) F(ccos, -csinl(z), -ccosl(z))                                       \
  F(csinh, ccoshl(z), csinhl(z)) F(ccosh, csinhl(z), ccoshl(z))                                    \
  F(ctan, 1 / (ccosl(z) * ccosl(z)), 2 * ctanl(z) * d)                                             \
  F(ctanh, 1 / (ccoshl(z) * ccoshl(z)), -2 * ctanhl(z) * d)                                        \
  F(casin, arcsine_slope(z), z * d * d * d) F(cacos, -arcsine_slope(z), z * d * d * d)             \
  F(casinh, arcsine_slope(turned(z)), -z * d * d * d)                                              \
  F(cacosh, 1 / (csqrtl(plus(z, -1)) * csqrtl(plus(z, 1))), -z * d * d * d)                        \
  F(catan, 1 / (1 + z * z), -2 * z * d * d) F(catanh, 1 / (1 - z * z), 2 * z * d * d)              \
  F(squared, 2 * z, 2) F(inverse, -(2 + 3 * I) / (z * z), -2 * d / z)
// clang-format on

static void expect_complex(const char *what, const double *x, Wide got, Wide wanted) {
  if (!(cabsl(wanted) < 1e300) || cabsl(got - wanted) <= 1e-13 * cabsl(wanted) + 1e-305)
    return;
  printf("%s at %g%+gi: got %Lg%+Lgi, wanted %Lg%+Lgi\n", what, x[0], x[1], creall(got),
         cimagl(got), creall(wanted), cimagl(wanted));
  failures++;
}

// The gradient of the imaginary part is the derivative with its parts swapped.
#define DEFINE(name, first, second)                                                                \
  static double name##_part(const double *x) { return cimag(name(AT(x))); }                        \
  static void check_##name(const double *x) {                                                      \
    double g[2], h[4], plain = name##_part(x);                                                     \
    if (!isfinite(cabs(name(AT(x)))))                                                              \
      return;                                                                                      \
    expect_near(#name, ad_gradient(name##_part(ad_input(x, 2)), g), plain, 0);                     \
    ad_hessian(name##_part(ad_input(x, 2)), h);                                                    \
    Wide z = AT(x), d = first;                                                                     \
    expect_complex(#name "'", x, __builtin_complex(g[1], g[0]), d);                                \
    expect_complex(#name "''", x, __builtin_complex(h[1], h[0]), second);                          \
    expect_complex(#name "''", x, __builtin_complex(h[2], -h[3]), second);                         \
  }
FUNCTIONS(DEFINE)

static double both_vary(const double *x, int n) {
  double complex z = AT(x), w = AT(x + 2);
  return creal(cpow(z, w) / (AT(x + 4) + n)) + cimag(to_itself(AT(x + 6)));
}

static double single(const double *x, int n) {
  float complex z = (float complex)AT(x), w = (float complex)AT(x + 2);
  return crealf(cpowf(z, w) / csqrtf(w + (float)n) + casinf(z) * ctanhf(w));
}

static double power(double x, double n) { return creal(cpow(x, n)); }
static double slope_of(double x, double n) { return __enzyme_fwddiff((void *)power, x, 1., n, 0.); }
static double bend_of(double x, double n) {
  return __enzyme_fwddiff((void *)slope_of, x, 1., n, 0.);
}
static double third(double x, double n) { return __enzyme_fwddiff((void *)bend_of, x, 1., n, 0.); }
static double mixed(double x, double n) { return __enzyme_fwddiff((void *)slope_of, x, 0., n, 1.); }

int main(void) {
  static const double points[][2] = {{0.3, 0.7},  {2, 0},     {2, -0.0},   {-2, 0},
                                     {-2, -0.0},  {0, 2},     {-0.0, 2},   {-0.0, -2},
                                     {-1e9, 1},   {30, -0.4}, {0.2, -400}, {1e-14, -3e-14},
                                     {1e-140, 0}, {0, 0},     {1e140, 3}};
  for (size_t i = 0; i < sizeof points / sizeof *points; i++) {
#define CHECK(name, first, second) check_##name(points[i]);
    FUNCTIONS(CHECK)
  }
  VERIFY(both_vary);
  VERIFY_SINGLE(single);
  for (int n = 1; n < 5; n++) {
    EXPECT(slope_of(0, n), n == 1);
    EXPECT(bend_of(0, n), 2 * (n == 2));
    EXPECT(third(0, n), 6 * (n == 3));
  }
  EXPECT(third(4, 2.5), 2.5 * 1.5 * 0.5 / 2);
  EXPECT(mixed(4, 2.5), 8 * (1 + 2.5 * log(4)));
  return failures;
}
