// A first derivative does not compute the second, which here would overflow.
// RUN: ad-cc -O0 -I%inputs %s -lm -o %t && %t
// RUN: ad-cc -O2 --ad-trap-nan -I%inputs %s -lm -o %t && %t
#include "verify.h"

#include <complex.h>
#include <fenv.h>

static double f(double x) { return creal(clog(__builtin_complex(x, x))); }

int main(void) {
  feclearexcept(FE_ALL_EXCEPT);
  EXPECT(__enzyme_autodiff((void *)f, 1e-200), 1e200);
  EXPECT(__enzyme_fwddiff((void *)f, 1e-200, 1.0), 1e200);
  EXPECT(fetestexcept(FE_OVERFLOW | FE_INVALID), 0);
  return failures;
}
