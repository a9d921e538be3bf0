/* Complex arithmetic and functions. A value is the library's own, so that a request returns what
 * the plain call does, on the cuts too. Its first two derivatives each have a formula, since
 * differentiating the first one's would cancel; higher orders differentiate the second. The
 * formulas are in double for both precisions, and overflow only where their results do. */
#include "model.h"

typedef double _Complex Complex;
typedef float _Complex Single;

#define RE(z) (__real__(z))
#define IM(z) (__imag__(z))

INLINE Complex pair(double re, double im) { return __builtin_complex(re, im); }
INLINE Complex detached(Complex z) { return pair(DETACHED(RE(z)), DETACHED(IM(z))); }
INLINE Complex turned(Complex z) { return pair(-IM(z), RE(z)); }
INLINE Complex plus(Complex z, double x) { return pair(RE(z) + x, IM(z)); }
INLINE bool is_zero(Complex z) { return DETACHED(RE(z)) == 0 && DETACHED(IM(z)) == 0; }

INLINE Complex times(Complex z, Complex w) {
  return pair(RE(z) * RE(w) - IM(z) * IM(w), RE(z) * IM(w) + IM(z) * RE(w));
}

INLINE Complex valued(Complex value, Complex formula) {
  return pair(VALUED(RE(value), RE(formula)), VALUED(IM(value), IM(formula)));
}

INLINE Complex sloped(Complex value, Complex slope, Complex z) {
  return pair(SLOPED(SLOPED(RE(value), RE(slope), RE(z)), -IM(slope), IM(z)),
              SLOPED(SLOPED(IM(value), IM(slope), RE(z)), RE(slope), IM(z)));
}

/* A function of z, from its value and its first two derivatives. */
INLINE Complex analytic(Complex value, Complex first, Complex second, Complex z) {
  return sloped(value, sloped(detached(first), second, z), z);
}

INLINE double scale_of(Complex z) {
  double x = fabs(DETACHED(RE(z))), y = fabs(DETACHED(IM(z)));
  return x > y ? x : y;
}

INLINE double squared_size(Complex z) { return RE(z) * RE(z) + IM(z) * IM(z); }

INLINE Complex reciprocal(Complex z) {
  double scale = scale_of(z);
  Complex unit = z / scale;
  return pair(RE(unit), -IM(unit)) / squared_size(unit) / scale;
}

/* Of the principal root. The sign of a zero says which side of the cut z is on. */
INLINE Complex reciprocal_root(Complex z) {
  double scale = scale_of(z), side = copysign(1, DETACHED(IM(z)));
  Complex unit = z / scale;
  bool left = DETACHED(RE(z)) < 0;
  double size = sqrt(squared_size(unit));
  double large = sqrt((size + (left ? -RE(unit) : RE(unit))) / 2), small = IM(unit) / (2 * large);
  return (left ? side * pair(small, -large) : pair(large, -small)) / (size * sqrt(scale));
}

INLINE Complex exponential(Complex z) { return exp(RE(z)) * pair(cos(IM(z)), sin(IM(z))); }

INLINE Complex hyperbolic_sine(Complex z) {
  return pair(sinh(RE(z)) * cos(IM(z)), cosh(RE(z)) * sin(IM(z)));
}

INLINE Complex hyperbolic_cosine(Complex z) {
  return pair(cosh(RE(z)) * cos(IM(z)), sinh(RE(z)) * sin(IM(z)));
}

#define DECLARE(name) PURE Complex OWN(name)(Complex)
DECLARE(csinh);
DECLARE(ccosh);
DECLARE(csin);
DECLARE(ccos);
DECLARE(clog);
PURE Complex OWN(cpow)(Complex, Complex);

/* Each of these gives the library's value w at z its derivatives. */

INLINE Complex derive_cexp(Complex w, Complex z) {
  return analytic(w, w, valued(w, exponential(z)), z);
}

INLINE Complex derive_clog(Complex w, Complex z) {
  Complex first = reciprocal(z);
  return analytic(w, first, -times(first, first), z);
}

INLINE Complex derive_csqrt(Complex w, Complex z) {
  Complex first = reciprocal_root(z) / 2;
  return analytic(w, first, times(-2 * first, times(first, first)), z);
}

INLINE Complex derive_csinh(Complex w, Complex z) {
  return analytic(w, OWN(ccosh)(detached(z)), valued(w, hyperbolic_sine(z)), z);
}

INLINE Complex derive_ccosh(Complex w, Complex z) {
  return analytic(w, OWN(csinh)(detached(z)), valued(w, hyperbolic_cosine(z)), z);
}

INLINE Complex derive_csin(Complex w, Complex z) {
  return analytic(w, OWN(ccos)(detached(z)), valued(-w, turned(hyperbolic_sine(turned(z)))), z);
}

INLINE Complex derive_ccos(Complex w, Complex z) {
  return analytic(w, -OWN(csin)(detached(z)), -valued(w, hyperbolic_cosine(turned(z))), z);
}

/* sinh and cosh are taken over exp |x| / 2, so that neither overflows. */
INLINE Complex derive_ctanh(Complex w, Complex z) {
  double sign = copysign(1, DETACHED(RE(z))), x = sign * RE(z), y = IM(z), decay = exp(-x);
  double even = 1 + decay * decay, odd = -sign * expm1(-2 * x);
  Complex over = reciprocal(pair(even * cos(y), odd * sin(y))), secant = 2 * decay * over;
  Complex tangent = times(pair(odd * cos(y), even * sin(y)), over), first = times(secant, secant);
  return analytic(w, first, -2 * times(tangent, first), z);
}

INLINE Complex derive_ctan(Complex w, Complex z) {
  return -turned(derive_ctanh(turned(w), turned(z)));
}

/* The inverse functions have a factor for each branch point, as in Kahan's formulas. */
INLINE Complex derive_by_root(Complex w, Complex first, double sign, Complex z) {
  return analytic(w, first, times(times(sign * times(z, first), first), first), z);
}

INLINE Complex arcsine_slope(Complex z) {
  return times(reciprocal_root(plus(-z, 1)), reciprocal_root(plus(z, 1)));
}

INLINE Complex derive_casin(Complex w, Complex z) {
  return derive_by_root(w, arcsine_slope(z), 1, z);
}

INLINE Complex derive_cacos(Complex w, Complex z) {
  return derive_by_root(w, -arcsine_slope(z), 1, z);
}

INLINE Complex derive_casinh(Complex w, Complex z) {
  return derive_by_root(w, arcsine_slope(turned(z)), -1, z);
}

INLINE Complex derive_cacosh(Complex w, Complex z) {
  return derive_by_root(w, times(reciprocal_root(plus(z, -1)), reciprocal_root(plus(z, 1))), -1, z);
}

INLINE Complex derive_catanh(Complex w, Complex z) {
  Complex first = times(reciprocal(plus(-z, 1)), reciprocal(plus(z, 1)));
  return analytic(w, first, 2 * times(times(z, first), first), z);
}

INLINE Complex derive_catan(Complex w, Complex z) {
  return -turned(derive_catanh(turned(w), turned(z)));
}

#define FUNCTION(name)                                                                             \
  DECLARE(name);                                                                                   \
  PURE Single OWN(name##f)(Single);                                                                \
  Complex MODEL(name)(Complex z) { return derive_##name(OWN(name)(detached(z)), z); }              \
  Single MODEL(name##f)(Single z) {                                                                \
    return (Single)derive_##name(OWN(name##f)((Single)detached(z)), z);                            \
  }
FUNCTION(cexp)
FUNCTION(clog)
FUNCTION(csqrt)
FUNCTION(csinh)
FUNCTION(ccosh)
FUNCTION(ctanh)
FUNCTION(csin)
FUNCTION(ccos)
FUNCTION(ctan)
FUNCTION(casinh)
FUNCTION(cacosh)
FUNCTION(catanh)
FUNCTION(casin)
FUNCTION(cacos)
FUNCTION(catan)

/* At 0 it only ever multiplies a power that is 0, or whose derivative does not exist. */
INLINE Complex logarithm(Complex z) {
  Complex away = is_zero(z) ? 1 : z;
  return derive_clog(OWN(clog)(detached(away)), away);
}

/* z to a detached power, as a detached number. Where it would be infinite at 0, and its factor
 * `by` is 0, it is 0. */
INLINE Complex fixed_power(Complex z, Complex exponent, Complex by) {
  return is_zero(exponent) ? 1 : is_zero(by) && is_zero(z) ? 0 : OWN(cpow)(detached(z), exponent);
}

/* z to a detached power, for the third order and beyond. */
INLINE Complex power_formula(Complex z, Complex exponent) {
  enum { HIGHEST_ORDER = 64 };
  if (!is_zero(z))
    return exponential(times(exponent, logarithm(z)));
  if (IM(exponent) != 0 || RE(exponent) != floor(RE(exponent)))
    return reciprocal(z);
  Complex product = 1;
  for (int k = 0; k < HIGHEST_ORDER && k < RE(exponent); k++)
    product = times(product, z);
  return product;
}

/* z^w over z to the value that w has: 1, with the derivatives that w brings. */
INLINE Complex drift(Complex z, Complex w) {
  return exponential(valued(0, times(valued(0, w), logarithm(z))));
}

/* z^w from its value, with a first derivative that needs no division by z. */
INLINE Complex power_from(Complex value, Complex z, Complex w) {
  Complex fixed = detached(w), less = plus(fixed, -1);
  Complex lower = valued(fixed_power(z, less, fixed), power_formula(z, less));
  return valued(value, times(sloped(value, times(fixed, lower), z), drift(z, w)));
}

INLINE Complex derive_cpow(Complex value, Complex z, Complex w) {
  Complex less = plus(w, -1);
  Complex lower = power_from(fixed_power(z, detached(less), w), z, less);
  Complex by_exponent = times(power_from(value, z, w), logarithm(z));
  return sloped(sloped(value, times(w, lower), z), by_exponent, w);
}

INLINE Complex derive_quotient(Complex value, Complex numerator, Complex denominator) {
  Complex over = reciprocal(denominator);
  Complex quotient = valued(value, times(numerator, over));
  return sloped(sloped(value, over, numerator), -times(quotient, over), denominator);
}

/* clang calls __mul only to recover an infinity from a product that came out as NaN. That is left
 * out, since it would put a branch and a call into every product.
 *
 * libstdc++ takes a real power for a positive base with no imaginary part, which would lose the
 * derivative by that part. The model has its value. */
#define ARITHMETIC(Real, f, mode, letter)                                                          \
  PURE Real _Complex OWN(__div##mode##c3)(Real, Real, Real, Real);                                 \
  PURE Real _Complex OWN(cpow##f)(Real _Complex, Real _Complex);                                   \
  Real _Complex MODEL(__mul##mode##c3)(Real a, Real b, Real c, Real d) {                           \
    return __builtin_complex(a * c - b * d, a * d + b * c);                                        \
  }                                                                                                \
  Real _Complex MODEL(__div##mode##c3)(Real a, Real b, Real c, Real d) {                           \
    Complex value = OWN(__div##mode##c3)(DETACHED(a), DETACHED(b), DETACHED(c), DETACHED(d));      \
    return (Real _Complex)derive_quotient(value, pair(a, b), pair(c, d));                          \
  }                                                                                                \
  Real MODEL(cabs##f)(Real _Complex z) { return hypot##f(RE(z), IM(z)); }                          \
  Real MODEL(carg##f)(Real _Complex z) { return atan2##f(IM(z), RE(z)); }                          \
  Real _Complex MODEL(cpow##f)(Real _Complex z, Real _Complex w) {                                 \
    Complex value = OWN(cpow##f)((Real _Complex)detached(z), (Real _Complex)detached(w));          \
    return (Real _Complex)derive_cpow(value, z, w);                                                \
  }                                                                                                \
  INLINE Complex real_power##f(Real _Complex z, Real y) {                                          \
    if (IM(z) == 0 && RE(z) > 0)                                                                   \
      return pow##f(RE(z), y);                                                                     \
    Real _Complex l = OWN(clog##f)(z);                                                             \
    Real size = exp##f(y * RE(l)), angle = y * IM(l);                                              \
    return pair(size * cos##f(angle), size * sin##f(angle));                                       \
  }                                                                                                \
  Real _Complex MODEL(_ZSt3powI##letter##ESt7complexIT_ERKS2_RKS1_)(const Real _Complex *z,        \
                                                                    const Real *y) {               \
    Complex value = real_power##f((Real _Complex)detached(*z), DETACHED(*y));                      \
    return (Real _Complex)derive_cpow(value, *z, *y);                                              \
  }
ARITHMETIC(double, , d, d)
ARITHMETIC(float, f, s, f)
