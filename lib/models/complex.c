#include "model.h"

/* The helpers of complex arithmetic, without C's recovery of infinities, and libm's functions. */
#define COMPLEX_MODELS(Real, f, mode)                                                              \
  INLINE Real _Complex pair##f(Real re, Real im) { return __builtin_complex(re, im); }             \
  Real _Complex MODEL(__mul##mode##c3)(Real a, Real b, Real c, Real d) {                           \
    return pair##f(a * c - b * d, a * d + b * c);                                                  \
  }                                                                                                \
  Real _Complex MODEL(__div##mode##c3)(Real a, Real b, Real c, Real d) {                           \
    Real size = hypot##f(c, d), x = c / size, y = d / size;                                        \
    return pair##f((a * x + b * y) / size, (b * x - a * y) / size);                                \
  }                                                                                                \
  Real MODEL(cabs##f)(Real _Complex z) { return hypot##f(__real__ z, __imag__ z); }                \
  Real MODEL(carg##f)(Real _Complex z) { return atan2##f(__imag__ z, __real__ z); }                \
  Real _Complex MODEL(cexp##f)(Real _Complex z) {                                                  \
    Real size = exp##f(__real__ z);                                                                \
    return pair##f(size * cos##f(__imag__ z), size * sin##f(__imag__ z));                          \
  }                                                                                                \
  Real _Complex MODEL(clog##f)(Real _Complex z) {                                                  \
    return pair##f(log##f(adlir_model_cabs##f(z)), adlir_model_carg##f(z));                        \
  }                                                                                                \
  Real _Complex MODEL(cpow##f)(Real _Complex z, Real _Complex w) {                                 \
    if (z == 0)                                                                                    \
      return w == 0;                                                                               \
    Real _Complex l = adlir_model_clog##f(z);                                                      \
    return adlir_model_cexp##f(                                                                    \
        adlir_model___mul##mode##c3(__real__ l, __imag__ l, __real__ w, __imag__ w));              \
  }                                                                                                \
  Real _Complex MODEL(csqrt##f)(Real _Complex z) {                                                 \
    Real size = sqrt##f(adlir_model_cabs##f(z)), angle = adlir_model_carg##f(z) / 2;               \
    return pair##f(size * cos##f(angle), size * sin##f(angle));                                    \
  }                                                                                                \
  Real _Complex MODEL(csinh##f)(Real _Complex z) {                                                 \
    Real x = __real__ z, y = __imag__ z;                                                           \
    return pair##f(sinh##f(x) * cos##f(y), cosh##f(x) * sin##f(y));                                \
  }                                                                                                \
  Real _Complex MODEL(ccosh##f)(Real _Complex z) {                                                 \
    Real x = __real__ z, y = __imag__ z;                                                           \
    return pair##f(cosh##f(x) * cos##f(y), sinh##f(x) * sin##f(y));                                \
  }                                                                                                \
  Real _Complex MODEL(csin##f)(Real _Complex z) {                                                  \
    Real x = __real__ z, y = __imag__ z;                                                           \
    return pair##f(sin##f(x) * cosh##f(y), cos##f(x) * sinh##f(y));                                \
  }                                                                                                \
  Real _Complex MODEL(ccos##f)(Real _Complex z) {                                                  \
    Real x = __real__ z, y = __imag__ z;                                                           \
    return pair##f(cos##f(x) * cosh##f(y), -sin##f(x) * sinh##f(y));                               \
  }

/* These follow from the ones above, by the identities of C's Annex G. */
#define DERIVED_MODELS(Real, f, mode)                                                              \
  INLINE Real _Complex turned##f(Real _Complex z, Real by) {                                       \
    return pair##f(-by * __imag__ z, by * __real__ z);                                             \
  }                                                                                                \
  INLINE Real _Complex times##f(Real _Complex z, Real _Complex w) {                                \
    return adlir_model___mul##mode##c3(__real__ z, __imag__ z, __real__ w, __imag__ w);            \
  }                                                                                                \
  Real _Complex MODEL(ctanh##f)(Real _Complex z) {                                                 \
    Real t = tanh##f(__real__ z), u = tan##f(__imag__ z);                                          \
    return adlir_model___div##mode##c3(t, u, 1, t * u);                                            \
  }                                                                                                \
  Real _Complex MODEL(ctan##f)(Real _Complex z) {                                                  \
    return turned##f(adlir_model_ctanh##f(turned##f(z, 1)), -1);                                   \
  }                                                                                                \
  Real _Complex MODEL(cacosh##f)(Real _Complex z) {                                                \
    return adlir_model_clog##f(                                                                    \
        z + times##f(adlir_model_csqrt##f(z + 1), adlir_model_csqrt##f(z - 1)));                   \
  }                                                                                                \
  Real _Complex MODEL(casinh##f)(Real _Complex z) {                                                \
    Real sign = __real__ z < 0 ? -1 : 1;                                                           \
    return sign * adlir_model_clog##f(sign * z + adlir_model_csqrt##f(times##f(z, z) + 1));        \
  }                                                                                                \
  Real _Complex MODEL(catanh##f)(Real _Complex z) {                                                \
    return (adlir_model_clog##f(1 + z) - adlir_model_clog##f(1 - z)) / 2;                          \
  }                                                                                                \
  Real _Complex MODEL(casin##f)(Real _Complex z) {                                                 \
    return turned##f(adlir_model_casinh##f(turned##f(z, 1)), -1);                                  \
  }                                                                                                \
  Real _Complex MODEL(catan##f)(Real _Complex z) {                                                 \
    return turned##f(adlir_model_catanh##f(turned##f(z, 1)), -1);                                  \
  }                                                                                                \
  Real _Complex MODEL(cacos##f)(Real _Complex z) { return (Real)M_PI_2 - adlir_model_casin##f(z); }

COMPLEX_MODELS(double, , d)
COMPLEX_MODELS(float, f, s)
DERIVED_MODELS(double, , d)
DERIVED_MODELS(float, f, s)
