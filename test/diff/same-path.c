// A request takes the path of the plain call, though libmvec's last bits differ from libm's.
// RUN: %verify
// RUN: ad-cc -O3 -march=x86-64-v3 -S -I%inputs %s -o %t.s && grep -q __adlir_exact_pow %t.s
#include "verify.h"

#include <adlir.h>

enum { COUNT = 512 };

NOINLINE static double exponential(double x) { return exp(x); }

/* Sums the inputs whose two exponentials agree, which all do. */
static double agreeing(const double *x, int n) {
  double table[COUNT], sum = 0;
  for (int i = 0; i < n; i++)
    table[i] = exp(x[i]);
  for (int i = 0; i < n; i++)
    if (!(table[i] < exponential(x[i])) && !(table[i] > exponential(x[i])))
      sum += 2 * x[i];
  return sum;
}

/* The integer part of a power that is whole. */
static double stepped(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * (int)exp(log(i + 1.0 + 0 * x[i]));
  return sum;
}

/* The map is chaotic, so one other last bit would change which steps count. */
static double wandering(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double state = 0.3 + i * 1e-3, visits = 0;
    for (int step = 0; step < 8 * n; step++) {
      state = 9.3 * pow(state, 1.1) * exp(-1.9 * state * state);
      state = state > 1 ? state - (int)state + 0.01 : state;
      visits += state > 0.5;
    }
    sum += visits * x[i];
  }
  return sum;
}

int main(void) {
  static double x[COUNT], g[COUNT];
  volatile int n = COUNT;
  for (int i = 0; i < n; i++)
    x[i] = 0.0137 * i - 2;
  ad_gradient(agreeing(ad_input(x, COUNT), n), g);
  for (int i = 0; i < n; i++)
    EXPECT(g[i], 2);
  ad_gradient(stepped(ad_input(x, COUNT), n), g);
  for (int i = 0; i < n; i++)
    EXPECT(g[i], (int)exponential(log(i + 1.0)));
  ad_gradient(wandering(ad_input(x, COUNT), n / 8), g);
  for (int i = 0; i < n / 8; i++) {
    double unit[COUNT] = {0};
    unit[i] = 1;
    EXPECT(g[i], wandering(unit, n / 8));
  }
  return failures;
}
