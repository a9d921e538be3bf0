/* The functions of math.h that have the derivatives of others. Each takes its value from the
 * library.
 */
#include "model.h"

#define UNARY(Result, Real, name, formula)                                                         \
  PURE Result OWN(name)(Real);                                                                     \
  Result MODEL(name)(Real x) { return VALUED(OWN(name)(DETACHED(x)), formula); }

#define BINARY(Result, Real, Other, name, formula)                                                 \
  PURE Result OWN(name)(Real, Other);                                                              \
  Result MODEL(name)(Real x, Other y) {                                                            \
    Result value = OWN(name)(DETACHED(x), DETACHED(y));                                            \
    return VALUED(value, formula);                                                                 \
  }

/* At a tie, the derivative is that of x. */
#define CHOICE(Real, name) BINARY(Real, Real, Real, name, value == DETACHED(x) ? x : y)
#define EXTREMES(Real, stem, f)                                                                    \
  CHOICE(Real, stem##mag##f)                                                                       \
  CHOICE(Real, stem##imum##f)                                                                      \
  CHOICE(Real, stem##imum_num##f)                                                                  \
  CHOICE(Real, stem##imum_mag##f)                                                                  \
  CHOICE(Real, stem##imum_mag_num##f)

#define FUNCTIONS(Real, f)                                                                         \
  EXTREMES(Real, fmax, f)                                                                          \
  EXTREMES(Real, fmin, f)                                                                          \
  UNARY(Real, Real, nextup##f, x)                                                                  \
  UNARY(Real, Real, nextdown##f, x)                                                                \
  BINARY(Real, Real, long double, nexttoward##f, x)                                                \
  BINARY(Real, Real, Real, scalb##f, x *exp2##f(DETACHED(y)))                                      \
  UNARY(Real, Real, significand##f, DETACHED(x) == 0 ? x : ldexp##f(x, -ilogb##f(DETACHED(x))))    \
  Real MODEL(drem##f)(Real x, Real y) { return remainder##f(x, y); }                               \
  int MODEL(canonicalize##f)(Real * to, const Real *from) {                                        \
    *to = *from;                                                                                   \
    return 0;                                                                                      \
  }
FUNCTIONS(float, f)
FUNCTIONS(double, )
FUNCTIONS(long double, l)

/* These round once, to a narrower type. */
#define NARROWING(Result, Real, prefix, f)                                                         \
  BINARY(Result, Real, Real, prefix##add##f, x + y)                                                \
  BINARY(Result, Real, Real, prefix##sub##f, x - y)                                                \
  BINARY(Result, Real, Real, prefix##mul##f, x *y)                                                 \
  BINARY(Result, Real, Real, prefix##div##f, x / y)                                                \
  UNARY(Result, Real, prefix##sqrt##f, sqrt##f(x))                                                 \
  PURE Result OWN(prefix##fma##f)(Real, Real, Real);                                               \
  Result MODEL(prefix##fma##f)(Real x, Real y, Real z) {                                           \
    return VALUED(OWN(prefix##fma##f)(DETACHED(x), DETACHED(y), DETACHED(z)), x * y + z);          \
  }
NARROWING(float, double, f, )
NARROWING(float, long double, f, l)
NARROWING(double, long double, d, l)

void MODEL(sincosl)(long double x, long double *sine, long double *cosine) {
  *sine = sinl(x);
  *cosine = cosl(x);
}
