/* Flags that change how clang compiles leave the derivative as it is.
 * RUN: rm -rf %t && mkdir %t && cd %t
 * RUN: ad-cc -std=c89 -Wall -Werror %s -lm && ./a.out
 * RUN: ad-cc -O2 -frounding-math -ftrapping-math %s -lm && ./a.out
 * RUN: ad-cc -O2 -ffp-model=strict %s -lm && ./a.out
 * RUN: ad-cc -O2 -save-temps %s -lm && ./a.out
 * RUN: ad-cc -O2 -c %s -o model.o && echo model.o >objects && ad-cc -Wl,@objects -lm && ./a.out
 * RUN: echo 'INPUT(model.o)' >script.ld && ad-cc script.ld -lm && ./a.out
 * RUN: ad-cc -O2 -frounding-math -DUPWARD %s -lm 2>&1 | FileCheck %s
 * CHECK: warning: {{.*}}[ad-rounding]
 */
#include <adlir.h>
#include <fenv.h>
#include <math.h>

static double f(const double *x) {
#ifdef UPWARD
  fesetround(FE_UPWARD);
#endif
  return x[0] < 2 ? x[0] * sin(x[1]) : sqrt(x[0]);
}

int main(void) {
  double x[] = {1.5, 0.5}, g[2];
  ad_gradient(f(ad_input(x, 2)), g);
  return fabs(g[0] - sin(0.5)) + fabs(g[1] - 1.5 * cos(0.5)) > 1e-14;
}
