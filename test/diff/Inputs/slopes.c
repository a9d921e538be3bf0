/* For each line "rule bits x y", prints the traps that the first derivatives raise and the function
 * does not, the two partials in each mode, and the Hessian by forward over reverse. */
#include "enzyme.h"

#include <adlir/runtime.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };

#define SLOPES(name, Real, formula)                                                                \
  __attribute__((noinline)) static void name(const Real *v, Real *r) {                             \
    Real x = v[0], y = v[1], z = 1;                                                                \
    (void)y, (void)z;                                                                              \
    *r = (Real)(formula);                                                                          \
  }                                                                                                \
  static void name##_gradient(const Real *v, Real *g) {                                            \
    Real r, seed = 1;                                                                              \
    g[0] = g[1] = 0;                                                                               \
    __enzyme_autodiff((void *)name, v, g, &r, &seed);                                              \
  }                                                                                                \
  static void name##_print(double x, double y) {                                                   \
    Real v[] = {(Real)x, (Real)y}, along[][2] = {{1, 0}, {0, 1}}, r, g[2], t[2], h[2][2];          \
    feclearexcept(TRAPS);                                                                          \
    name(v, &r);                                                                                   \
    int own = fetestexcept(TRAPS);                                                                 \
    name##_gradient(v, g);                                                                         \
    for (int i = 0; i < 2; i++)                                                                    \
      __enzyme_fwddiff((void *)name, v, along[i], &r, &t[i]);                                      \
    printf("%d %a %a %a %a", fetestexcept(TRAPS) & ~own, g[0], g[1], t[0], t[1]);                  \
    for (int i = 0; i < 2; i++)                                                                    \
      __enzyme_fwddiff((void *)name##_gradient, v, along[i], g, h[i]);                             \
    printf(" %a %a %a %a\n", h[0][0], h[0][1], h[1][0], h[1][1]);                                  \
  }
#define RULE(name, in_double, in_float, ...)                                                       \
  SLOPES(name##_64, double, in_double) SLOPES(name##_32, float, in_float)
#include "rules-test.inc"
#undef RULE

int main(void) {
  char rule[32], bits[3], x[32], y[32];
  while (scanf("%31s %2s %31s %31s", rule, bits, x, y) == 4) {
#define RULE(name, ...)                                                                            \
  if (strcmp(rule, #name) == 0)                                                                    \
    (*bits == '6' ? name##_64_print : name##_32_print)(strtod(x, NULL), strtod(y, NULL));
#include "rules-test.inc"
  }
}
