// A relink takes its derivatives from the cache, with their warnings, while nothing has changed.
// RUN: rm -rf %t && mkdir %t && cd %t && export ADLIR_CACHE_DIR=%t/cache
// RUN: ad-cc -O2 -frounding-math -c %s -o model.o
// RUN: ad-cc model.o -lm -o first 2>first.log && ./first | grep -x 6 && grep ad-rounding first.log
// RUN: ls -i cache/llvmcache-* >entries
// RUN: ad-cc model.o -lm -o again 2>again.log && cmp first again && cmp first.log again.log
// RUN: ls -i cache/llvmcache-* | cmp - entries
//
// A damaged entry is made anew.
// RUN: truncate -s -100 cache/llvmcache-* && ad-cc model.o -lm -o again && cmp first again
//
// Other options and other code have other entries.
// RUN: ad-cc --ad-ties=trap model.o -lm && not --crash ./a.out
// RUN: ad-cc -O2 -frounding-math -DPOWER=3 -c %s -o model.o && ad-cc model.o -lm && ./a.out | grep -x 27
//
// A folder that cannot be made is no error.
// RUN: env ADLIR_CACHE_DIR=%t/first/cache ad-cc model.o -lm && ./a.out | grep -x 27
#include <adlir.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>

#ifndef POWER
#define POWER 2
#endif

static double f(const double *x) {
  fesetround(FE_TONEAREST);
  return *x == 3 ? pow(*x, POWER) : exp(*x);
}

int main(void) {
  double x = 3, g;
  ad_gradient(f(ad_input(&x, 1)), &g);
  printf("%g\n", g);
}
