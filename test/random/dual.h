/* Dual numbers: the reference for the random programs, which shares nothing with Adlir.
 *
 * `spread` is the tangent with every term taken as positive. It bounds the rounding error of any
 * order of summation, so it shows when cancellation makes a comparison meaningless. A value that
 * is not finite ends the run. <cmath> is left out, as it takes longer to compile than a program. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ad_checkpoint(bytes)

struct real {
  double value, tangent, spread;
  real() = default;
  constexpr real(double v, double t = 0, double s = 0) : value(v), tangent(t), spread(s) {}
  explicit operator int() const { return (int)value; }
};

static real chain(double value, real a, double by_a, real b = 0, double by_b = 0) {
  if (!__builtin_isfinite(value))
    exit(1);
  return real(value, by_a * a.tangent + by_b * b.tangent,
              __builtin_fabs(by_a) * a.spread + __builtin_fabs(by_b) * b.spread);
}

static real operator-(real a) { return chain(-a.value, a, -1); }
static real operator+(real a, real b) { return chain(a.value + b.value, a, 1, b, 1); }
static real operator-(real a, real b) { return chain(a.value - b.value, a, 1, b, -1); }
static real operator*(real a, real b) { return chain(a.value * b.value, a, b.value, b, a.value); }
static real operator/(real a, real b) {
  return chain(a.value / b.value, a, 1 / b.value, b, -a.value / b.value / b.value);
}
static void operator+=(real &a, real b) { a = a + b; }
static void operator-=(real &a, real b) { a = a - b; }
static void operator*=(real &a, real b) { a = a * b; }
static bool operator==(real a, real b) { return a.value == b.value; }
static bool operator!=(real a, real b) { return a.value != b.value; }
static bool operator<(real a, real b) { return a.value < b.value; }
static bool operator>(real a, real b) { return a.value > b.value; }
static bool operator<=(real a, real b) { return a.value <= b.value; }
static bool operator>=(real a, real b) { return a.value >= b.value; }

/* A factor near 1, which shows whether a result hangs on the last bit of a function of libm. */
static double rounding = 1;

/* The slope is in terms of the argument x and the result y. */
#define UNARY(name, slope)                                                                         \
  static real name(real a) {                                                                       \
    double x = a.value, y = __builtin_##name(x);                                                   \
    return chain(y * rounding, a, slope);                                                          \
  }
UNARY(sin, __builtin_cos(x))
UNARY(cos, -__builtin_sin(x))
UNARY(tan, 1 + y * y)
UNARY(asin, 1 / __builtin_sqrt(1 - x * x))
UNARY(acos, -1 / __builtin_sqrt(1 - x * x))
UNARY(atan, 1 / (1 + x * x))
UNARY(sinh, __builtin_cosh(x))
UNARY(cosh, __builtin_sinh(x))
UNARY(tanh, 1 / __builtin_cosh(x) / __builtin_cosh(x))
UNARY(exp, y)
UNARY(exp2, __builtin_log(2) * y)
UNARY(expm1, y + 1)
UNARY(log, 1 / x)
UNARY(log2, 1 / (x * __builtin_log(2)))
UNARY(log10, 1 / (x * __builtin_log(10)))
UNARY(log1p, 1 / (1 + x))
UNARY(sqrt, 0.5 / y)
UNARY(cbrt, y / (3 * x))
UNARY(erf, __builtin_exp(-x *x) / __builtin_sqrt(__builtin_atan(1)))

static real floor(real a) { return __builtin_floor(a.value); }

static real pow(real a, real b) {
  double y = __builtin_pow(a.value, b.value);
  return chain(y, a, y * b.value / a.value, b, y * __builtin_log(a.value));
}

static real atan2(real a, real b) {
  double norm = a.value * a.value + b.value * b.value;
  return chain(__builtin_atan2(a.value, b.value), a, b.value / norm, b, -a.value / norm);
}

static real hypot(real a, real b) {
  double y = __builtin_hypot(a.value, b.value);
  return chain(y, a, a.value / y, b, b.value / y);
}

static real fma(real a, real b, real c) {
  real sum = a * b + c;
  return real(__builtin_fma(a.value, b.value, c.value), sum.tangent, sum.spread);
}

/* At a kink either slope is right, so an infinite spread discards the program. */
static real fmax(real a, real b) {
  if (a.value == b.value && a.tangent != b.tangent)
    return real(a.value, a.tangent, __builtin_inf());
  return a > b ? a : b;
}
static real fmin(real a, real b) { return -fmax(-a, -b); }
static real fabs(real a) { return fmax(a, -a); }
