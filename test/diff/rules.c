// Every row of the rule table, in both modes and both precisions, against differences.
// RUN: ad-cc -I%root/include -O0 -D_GNU_SOURCE -I%inputs -I%build/generated %s -lm -o %t && %t
// RUN: ad-cc -I%root/include -O2 -fno-math-errno -D_GNU_SOURCE -I%inputs -I%build/generated %s -lm -o %t && %t
#include "verify.h"

#include <adlir/runtime.h>

#define RULE(name, in_double, in_float, x0, y0, z0)                                                \
  static double name##_double(const double *v, int n) {                                            \
    double x = v[0], y = v[1], z = v[2];                                                           \
    (void)y, (void)z, (void)n;                                                                     \
    return in_double;                                                                              \
  }                                                                                                \
  static float name##_float(const float *v) {                                                      \
    float x = v[0], y = v[1], z = v[2];                                                            \
    (void)y, (void)z;                                                                              \
    return (float)(in_float);                                                                      \
  }
#include "rules-test.inc"
#undef RULE

typedef struct {
  double at[3], reverse[3], forward[3];
  float at_float[3], reverse_float[3];
} Point;

static void compare(const char *name, Objective *f, Point *p) {
  for (int i = 0; i < 3; i++) {
    double slopes[2];
    for (int k = 0; k < 2; k++) {
      double step = 1e-4 * (k + 1), moved[3];
      memcpy(moved, p->at, sizeof moved);
      moved[i] += step;
      double above = f(moved, 0);
      moved[i] -= 2 * step;
      slopes[k] = (above - f(moved, 0)) / (2 * step);
    }
    double wanted = (4 * slopes[0] - slopes[1]) / 3;
    expect_near(name, p->reverse[i], wanted, 1e-8 * fabs(wanted));
    expect_near(name, p->forward[i], wanted, 1e-8 * fabs(wanted));
    expect_near(name, p->reverse_float[i], wanted, 1e-5 * fabs(wanted));
  }
}

int main(void) {
#define RULE(name, in_double, in_float, x0, y0, z0)                                                \
  {                                                                                                \
    Point p = {{x0, y0, z0}, {0}, {0}, {x0, y0, z0}, {0}};                                         \
    __enzyme_autodiff((void *)name##_double, p.at, p.reverse, 0);                                  \
    __enzyme_autodiff((void *)name##_float, p.at_float, p.reverse_float);                          \
    for (int i = 0; i < 3; i++)                                                                    \
      p.forward[i] =                                                                               \
          __enzyme_fwddiff((void *)name##_double, p.at, (double[]){i == 0, i == 1, i == 2}, 0);    \
    compare(#name, name##_double, &p);                                                             \
  }
#include "rules-test.inc"
  return failures;
}
