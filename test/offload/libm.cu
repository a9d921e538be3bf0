// Each math function, from libdevice on the device and from the C library on the host.
// REQUIRES: ptxas
// RUN: %check-gradients
#include "../../tools/ptx-sim/host/gradients.h"

// clang-format off
#define FUNCTIONS(F)                                                                               \
  F(acos(a)) F(acosh(a + 1)) F(asin(a)) F(asinh(a)) F(atan(a)) F(atan2(a, b)) F(atanh(a))          \
  F(cbrt(a)) F(copysign(a, -b)) F(cos(a)) F(cosh(a)) F(erf(a)) F(erfc(a)) F(exp(a)) F(exp10(-a))   \
  F(exp2(a)) F(expm1(a)) F(fabs(a - b)) F(fdim(a + 1, b)) F(fma(a, b, a)) F(fmax(a, b))            \
  F(fmin(a, b)) F(fmod(a + 2, b)) F(hypot(a, b)) F(j0(a)) F(j1(a)) F(ldexp(a, 2)) F(lgamma(a))     \
  F(log(a)) F(log10(a)) F(log1p(a)) F(log2(a)) F(pow(a, b)) F(remainder(a + 2, b)) F(sin(a))       \
  F(sinh(a)) F(sqrt(a)) F(tan(a)) F(tanh(a)) F(tgamma(a + 1)) F(y0(a + 1)) F(y1(a + 1))            \
  F(a * floor(4 * b))
// clang-format on
#define COUNT_ONE(expression) +1
enum { COUNT = 0 FUNCTIONS(COUNT_ONE), THREADS = 4 };

// Output `i` is of input `i` alone, so a wrong partial shows in the index.
#define APPLY(expression)                                                                          \
  a = x[i];                                                                                        \
  y[i++] = expression;

#ifdef __CUDA__

template <class Real> static __device__ void library(const Real *x, const Real *p, Real *y) {
  int i = thread_number() * COUNT;
  Real a, b = *p;
  FUNCTIONS(APPLY)
}
DERIVATIVE_KERNELS(library_float, float, library<float>)
DERIVATIVE_KERNELS(library_double, double, library<double>)

#else

#include <math.h>

static void library(const double *x, const double *p, double *y) {
  double a, b = *p;
  for (int i = 0; i < THREADS * COUNT;) {
    FUNCTIONS(APPLY)
  }
}

enum { ALL = THREADS * COUNT };
CHECK_CASES({"library_float", sizeof(float), library, ALL, 1, ALL, {{1}, {THREADS}}},
            {"library_double", sizeof(double), library, ALL, 1, ALL, {{1}, {THREADS}}})

#endif
