/* The functions of CUDA's libdevice that have no rule. Each keeps the library's own value, and
 * takes its derivatives from a formula. */
#include "model.h"

#ifdef __NVPTX__
#pragma clang diagnostic ignored "-Wredundant-decls"

#define NV(name) __nv_##name
#define LIBRARY(name) __adlir_own___nv_##name
#define DECLARE(Real, f)                                                                           \
  PURE Real NV(exp##f)(Real), NV(log##f)(Real), NV(sqrt##f)(Real), NV(rsqrt##f)(Real),             \
      NV(cbrt##f)(Real), NV(tan##f)(Real), NV(tanh##f)(Real), NV(erfc##f)(Real),                   \
      NV(sinpi##f)(Real), NV(cospi##f)(Real), NV(rint##f)(Real), NV(pow##f)(Real, Real),           \
      NV(hypot##f)(Real, Real), NV(exp10##f)(Real), NV(remainder##f)(Real, Real), NV(j0##f)(Real), \
      NV(j1##f)(Real), NV(y0##f)(Real), NV(y1##f)(Real), adlir_bessel##f(Real, Real),              \
      adlir_neumann##f(Real, Real);
DECLARE(float, f)
DECLARE(double, )

#define ONE(Real, name, formula)                                                                   \
  PURE Real LIBRARY(name)(Real);                                                                   \
  Real MODEL(name)(Real x) { return VALUED(LIBRARY(name)(DETACHED(x)), (Real)(formula)); }
#define TWO(Real, name, formula)                                                                   \
  PURE Real LIBRARY(name)(Real, Real);                                                             \
  Real MODEL(name)(Real x, Real y) {                                                               \
    return VALUED(LIBRARY(name)(DETACHED(x), DETACHED(y)), formula);                               \
  }
#define THREE(Real, name, formula)                                                                 \
  PURE Real LIBRARY(name)(Real, Real, Real);                                                       \
  Real MODEL(name)(Real x, Real y, Real z) {                                                       \
    return VALUED(LIBRARY(name)(DETACHED(x), DETACHED(y), DETACHED(z)), formula);                  \
  }
#define FOUR(Real, name, formula)                                                                  \
  PURE Real LIBRARY(name)(Real, Real, Real, Real);                                                 \
  Real MODEL(name)(Real x, Real y, Real z, Real w) {                                               \
    return VALUED(LIBRARY(name)(DETACHED(x), DETACHED(y), DETACHED(z), DETACHED(w)), formula);     \
  }

/* The operations with a rounding mode of their own. */
#define ROUNDED(KIND, Real, name, formula)                                                         \
  KIND(Real, name##_rn, formula)                                                                   \
  KIND(Real, name##_rz, formula) KIND(Real, name##_rd, formula) KIND(Real, name##_ru, formula)
#define ARITHMETIC(Real, letter, f)                                                                \
  ROUNDED(TWO, Real, letter##add, x + y)                                                           \
  ROUNDED(TWO, Real, letter##sub, x - y)                                                           \
  ROUNDED(TWO, Real, letter##mul, (x) * (y))                                                       \
  ROUNDED(TWO, Real, letter##div, x / y)                                                           \
  ROUNDED(ONE, Real, letter##rcp, 1 / x)                                                           \
  ROUNDED(ONE, Real, letter##sqrt, NV(sqrt##f)(x))                                                 \
  ROUNDED(THREE, Real, fma##f, (x) * (y) + z)
ARITHMETIC(float, f, f)
ARITHMETIC(double, d, )
ROUNDED(THREE, float, fmaf_ieee, (x) * (y) + z)
ONE(float, frsqrt_rn, NV(rsqrtf)(x))

#define NARROWING(Real, name, formula)                                                             \
  PURE float LIBRARY(name)(double);                                                                \
  float MODEL(name)(double x) { return VALUED(LIBRARY(name)(DETACHED(x)), (float)x); }
ROUNDED(NARROWING, float, double2float, x)

PURE float NV(fast_logf)(float), NV(fast_sinf)(float), NV(fast_cosf)(float);
ONE(float, fast_log2f, NV(fast_logf)(x) * 1.44269504F)
ONE(float, fast_log10f, NV(fast_logf)(x) * 0.434294482F)
ONE(float, fast_exp10f, NV(exp10f)(x))
ONE(float, fast_tanf, NV(tanf)(x))
ONE(float, fast_tanhf, NV(tanhf)(x))
TWO(float, fast_powf, NV(powf)(x, y))
ONE(float, saturatef, x > 0 && x < 1 ? x : 0)

void MODEL(fast_sincosf)(float x, float *sine, float *cosine) {
  *sine = NV(fast_sinf)(x);
  *cosine = NV(fast_cosf)(x);
}

/* A function whose slope is a formula of x and of its own value r. Each use of the formula makes
 * one more order right. */
#define BY_SLOPE(Real, name, slope)                                                                \
  PURE Real LIBRARY(name)(Real);                                                                   \
  Real MODEL(name)(Real x) {                                                                       \
    Real value = LIBRARY(name)(DETACHED(x)), r = value;                                            \
    r = SLOPED(value, (Real)(slope), x);                                                           \
    r = SLOPED(value, (Real)(slope), x);                                                           \
    return SLOPED(value, (Real)(slope), x);                                                        \
  }

#define ROOT_PI 1.7724538509055160273
#define ROOT_TWO 1.4142135623730950488

#define SPECIAL(Real, f)                                                                           \
  TWO(Real, rhypot##f, 1 / NV(hypot##f)(x, y))                                                     \
  THREE(Real, norm3d##f, NV(hypot##f)(NV(hypot##f)(x, y), z))                                      \
  THREE(Real, rnorm3d##f, 1 / NV(hypot##f)(NV(hypot##f)(x, y), z))                                 \
  FOUR(Real, norm4d##f, NV(hypot##f)(NV(hypot##f)(x, y), NV(hypot##f)(z, w)))                      \
  FOUR(Real, rnorm4d##f, 1 / NV(hypot##f)(NV(hypot##f)(x, y), NV(hypot##f)(z, w)))                 \
  ONE(Real, rcbrt##f, 1 / NV(cbrt##f)(x))                                                          \
  ONE(Real, normcdf##f, NV(erfc##f)(-x / (Real)ROOT_TWO) / 2)                                      \
  BY_SLOPE(Real, erfinv##f, (Real)ROOT_PI / 2 * NV(exp##f)(r * r))                                 \
  BY_SLOPE(Real, erfcinv##f, -(Real)ROOT_PI / 2 * NV(exp##f)(r * r))                               \
  BY_SLOPE(Real, normcdfinv##f, (Real)(ROOT_PI * ROOT_TWO) * NV(exp##f)(r * r / 2))                \
  BY_SLOPE(Real, erfcx##f, 2 * x * r - 2 / (Real)ROOT_PI)                                          \
                                                                                                   \
  void MODEL(sincospi##f)(Real x, Real * sine, Real * cosine) {                                    \
    *sine = NV(sinpi##f)(x);                                                                       \
    *cosine = NV(cospi##f)(x);                                                                     \
  }                                                                                                \
                                                                                                   \
  Real MODEL(norm##f)(int count, const Real *entries) {                                            \
    Real length = 0;                                                                               \
    for (int i = 0; i < count; i++)                                                                \
      length = NV(hypot##f)(length, entries[i]);                                                   \
    return length;                                                                                 \
  }                                                                                                \
  Real MODEL(rnorm##f)(int count, const Real *entries) {                                           \
    return 1 / adlir_model_norm##f(count, entries);                                                \
  }                                                                                                \
                                                                                                   \
  /* I0' = I1 and I1' = I0 - I1 / x. */                                                            \
  PURE Real LIBRARY(cyl_bessel_i0##f)(Real), LIBRARY(cyl_bessel_i1##f)(Real);                      \
  INLINE Real modified_bessel##f(Real x, int order) {                                              \
    Real values[] = {LIBRARY(cyl_bessel_i0##f)(DETACHED(x)),                                       \
                     LIBRARY(cyl_bessel_i1##f)(DETACHED(x))};                                      \
    Real first = values[0], second = values[1];                                                    \
    for (int round = 0; round < 3; round++) {                                                      \
      Real slope = first - (DETACHED(x) == 0 ? (Real)0.5 : second / x);                            \
      first = SLOPED(values[0], second, x);                                                        \
      second = SLOPED(values[1], slope, x);                                                        \
    }                                                                                              \
    return order ? second : first;                                                                 \
  }                                                                                                \
  Real MODEL(cyl_bessel_i0##f)(Real x) { return modified_bessel##f(x, 0); }                        \
  Real MODEL(cyl_bessel_i1##f)(Real x) { return modified_bessel##f(x, 1); }
SPECIAL(float, f)
SPECIAL(double, )

/* Casts of bits, and integer functions, are plain operations to the analyses. */
#define CAST(To, name, From)                                                                       \
  To MODEL(name)(From x) { return __builtin_bit_cast(To, x); }
CAST(int, float_as_int, float)
CAST(unsigned, float_as_uint, float)
CAST(float, int_as_float, int)
CAST(float, uint_as_float, unsigned)
CAST(long long, double_as_longlong, double)
CAST(double, longlong_as_double, long long)

int MODEL(double2loint)(double x) { return (int)__builtin_bit_cast(uint64_t, x); }
int MODEL(double2hiint)(double x) { return (int)(__builtin_bit_cast(uint64_t, x) >> 32); }
double MODEL(hiloint2double)(unsigned high, unsigned low) {
  return __builtin_bit_cast(double, (uint64_t)high << 32 | low);
}

#define EXTREMES(Integer, prefix)                                                                  \
  Integer MODEL(prefix##min)(Integer x, Integer y) { return __builtin_elementwise_min(x, y); }     \
  Integer MODEL(prefix##max)(Integer x, Integer y) { return __builtin_elementwise_max(x, y); }
EXTREMES(int, )
EXTREMES(unsigned, u)
EXTREMES(long long, ll)
EXTREMES(unsigned long long, ull)
#endif
