// A request takes the path of the plain call, though libmvec's last bits differ from libm's.
// RUN: %verify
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
  return failures;
}
