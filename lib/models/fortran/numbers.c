/* The elemental intrinsics that flang does not take from libm. */
#include "adlir/checkpoint.h"
#include "arrays.h"

#include <float.h>
#include <limits.h>

INLINE int short_exponent(int64_t n) {
  return n > INT_MAX ? INT_MAX : n < INT_MIN ? INT_MIN : (int)n;
}

/* exp(x^2) erfc(x), whose factors overflow where the asymptotic series is exact. */
INLINE double scaled_erfc(double x) {
  if (DETACHED(x) < 12)
    return exp(x * x) * erfc(x);
  double sum = 1;
  for (int k = 12; k > 0; k--)
    sum = 1 - sum * (2 * k - 1) / (2 * x * x);
  return sum * M_2_SQRTPI / (2 * x);
}

/* A model cannot call another, as a complex division would. */
INLINE double _Complex reciprocal(double _Complex z) {
  double scale = DETACHED(fabs(__real__ z) + fabs(__imag__ z));
  double re = __real__ z / scale, im = __imag__ z / scale, size = (re * re + im * im) * scale;
  return __builtin_complex(re / size, -im / size);
}

#define POWER(name, Number, Integer, inverted)                                                     \
  Number MODEL(name)(Number base, Integer exponent) {                                              \
    Number result = 1;                                                                             \
    for (uint64_t left = exponent < 0 ? -(uint64_t)exponent : (uint64_t)exponent; left;) {         \
      if (left & 1)                                                                                \
        result *= base;                                                                            \
      if (left >>= 1)                                                                              \
        base *= base;                                                                              \
    }                                                                                              \
    return exponent < 0 ? inverted : result;                                                       \
  }
POWER(_FortranAcpowi, float _Complex, int32_t, reciprocal(result))
POWER(_FortranAcpowk, float _Complex, int64_t, reciprocal(result))
POWER(_FortranAzpowi, double _Complex, int32_t, reciprocal(result))
POWER(_FortranAzpowk, double _Complex, int64_t, reciprocal(result))

#define NUMBERS(Real, kind, f, digits)                                                             \
  POWER(_FortranAFPow##kind##i, Real, int32_t, 1 / result)                                         \
  POWER(_FortranAFPow##kind##k, Real, int64_t, 1 / result)                                         \
  Real MODEL(_FortranAModReal##kind)(Real x, Real p, WHERE) {                                      \
    if (DETACHED(p) == 0)                                                                          \
      STOP("MOD with P==0");                                                                       \
    return fmod##f(x, p);                                                                          \
  }                                                                                                \
  Real MODEL(_FortranAModuloReal##kind)(Real x, Real p, WHERE) {                                   \
    if (DETACHED(p) == 0)                                                                          \
      STOP("MODULO with P==0");                                                                    \
    Real rest = fmod##f(x, p);                                                                     \
    return DETACHED(rest) != 0 && (DETACHED(rest) < 0) != (DETACHED(p) < 0) ? rest + p : rest;     \
  }                                                                                                \
  Real MODEL(_FortranAScale##kind)(Real x, int64_t n) { return ldexp##f(x, short_exponent(n)); }   \
  INLINE Real fraction##kind(Real x) {                                                             \
    Real size = DETACHED(x);                                                                       \
    return size == 0 ? x : __builtin_isfinite(size) ? ldexp##f(x, -1 - ilogb##f(size)) : x - x;    \
  }                                                                                                \
  Real MODEL(_FortranAFraction##kind)(Real x) { return fraction##kind(x); }                        \
  Real MODEL(_FortranASetExponent##kind)(Real x, int64_t n) {                                      \
    return ldexp##f(fraction##kind(x), short_exponent(n));                                         \
  }                                                                                                \
  Real MODEL(_FortranARRSpacing##kind)(Real x) {                                                   \
    return ldexp##f(fabs##f(fraction##kind(x)), digits);                                           \
  }                                                                                                \
  PURE Real OWN(_FortranAErfcScaled##kind)(Real);                                                  \
  Real MODEL(_FortranAErfcScaled##kind)(Real x) {                                                  \
    return VALUED(OWN(_FortranAErfcScaled##kind)(DETACHED(x)), (Real)scaled_erfc(x));              \
  }
NUMBERS(float, 4, f, FLT_MANT_DIG)
NUMBERS(double, 8, , DBL_MANT_DIG)

/* The module's ad_checkpoint. */
void MODEL(adlir_checkpoint)(int64_t bytes) { ad_checkpoint(bytes); }
void MODEL(adlir_checkpoint_within)(int32_t bytes) { ad_checkpoint(bytes); }
void MODEL(adlir_checkpoint_by_default)(void) { ad_checkpoint(0); }
