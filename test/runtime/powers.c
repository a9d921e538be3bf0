// The runtime's vector math against libm's, at random and special arguments and in each rounding
// mode.
// RUN: ad-cc -O2 -march=native -mno-avx512f -frounding-math %s %build/lib/adlir/libadlir_runtime.a -lm -o %t && %t
// RUN: ad-cc -O2 -march=native -frounding-math %s %build/lib/adlir/libadlir_runtime.a -lm -o %t && %t
#define _GNU_SOURCE
#include "../../lib/runtime/core/powers.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };
#ifndef ROUNDS
#define ROUNDS 300000
#endif
static int failures;

static void expect(const char *name, double x, double y, double got, double wanted, double ulps) {
  double ulp = nextafter(fabs(wanted), INFINITY) - fabs(wanted);
  if (got == wanted ? signbit(got) == signbit(wanted)
                    : fabs(got - wanted) <= ulps * ulp || (isnan(got) && isnan(wanted)))
    return;
  if (failures++ < 10)
    printf("%s(%a, %a) is %a, not %a\n", name, x, y, got, wanted);
}

static void compare(Reals x, Reals y, double ulps) {
  Reals powers, logs, exps;
  feclearexcept(FE_ALL_EXCEPT);
  for (int i = 0; i < LANES; i++)
    powers[i] = pow(x[i], y[i]), logs[i] = log(x[i]), exps[i] = exp(y[i]);
  int raised = fetestexcept(TRAPS);
  Reals exact_powers = ENTRY(exact_pow)(x, y), near_powers = ENTRY(near_pow)(x, y),
        exact_exps = ENTRY(exact_exp)(y), near_exps = ENTRY(near_exp)(y),
        near_logs = ENTRY(near_log)(x);
  expect("traps", x[0], y[0], fetestexcept(TRAPS), raised, 0);
  for (int i = 0; i < LANES; i++) {
    expect("exact pow", x[i], y[i], exact_powers[i], powers[i], 0);
    expect("exact exp", y[i], 0, exact_exps[i], exps[i], 0);
    expect("near pow", x[i], y[i], near_powers[i], powers[i], ulps);
    expect("near exp", y[i], 0, near_exps[i], exps[i], ulps);
    expect("near log", x[i], 0, near_logs[i], logs[i], ulps);
  }
}

static double within(double size) { return size * (2 * drand48() - 1); }

static void compare_at_random(int rounds, double ulps) {
  static const double spans[] = {1e-9, 0.01, 0.4, 3, 40, 760};
  for (int round = 0; round < rounds; round++) {
    Reals x, y;
    for (int i = 0; i < LANES; i++)
      x[i] = exp(within(spans[round % 6])), y[i] = within(spans[round / 6 % 6]);
    compare(x, y, ulps);
  }
}

int main(void) {
  static const double special[] = {0,   1,   2,   0.5, 3,    0x1p-1074, DBL_MIN,  1e-200, 700,
                                   709, 710, 745, 746, 1e19, DBL_MAX,   INFINITY, NAN};
  enum { COUNT = sizeof special / sizeof *special };
  for (int i = 0; i < 2 * COUNT; i++)
    for (int j = 0; j < 2 * COUNT; j++) {
      Reals x = 1.7, y = 0.3;
      x[j % LANES] = i % 2 ? -special[i / 2] : special[i / 2];
      y[j % LANES] = j % 2 ? -special[j / 2] : special[j / 2];
      compare(x, y, 4);
    }
  compare_at_random(ROUNDS, 4);
  const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  for (int i = 0; i < 3; i++) {
    fesetround(modes[i]);
    compare_at_random(ROUNDS / 100, 8);
  }
  return failures != 0;
}
