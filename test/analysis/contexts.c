// Helpers serve constant and active calls alike, after more code than gets a copy for each call.
// RUN: echo 'double lookup(double x) { return x + 1; }' | clang -xc -c - -o %t.o
// RUN: ad-cc -O1 -I%inputs --ad-report %s %t.o -lm -o %t 2>&1 | not grep guarded
// RUN: %t
#include "verify.h"

double lookup(double x);

#define STEP sum = sum * 0.5 + x[at++ % n];
#define TIMES_6(code) code code code code code code

NOINLINE static double long_sum(const double *x, int n) {
  double sum = 0;
  int at = 0;
  TIMES_6(TIMES_6(TIMES_6(TIMES_6(STEP))))
  return sum;
}

NOINLINE static double cube(double value) { return value * value * value; }

NOINLINE static double *make_pair(double first, double second) {
  double *pair = malloc(2 * sizeof *pair);
  pair[0] = first;
  pair[1] = second;
  return pair;
}

NOINLINE static void cube_both(double *to, const double *from) {
  for (int i = 0; i < 2; i++)
    to[i] = cube(from[i]);
}

static double mixes(const double *x, int n) {
  double sum = long_sum(x, n), *active = make_pair(0, 0), *constant = make_pair(n, 0.5), out[2];
  cube_both(active, x);
  cube_both(out, constant);
  sum += active[0] * lookup(out[1]) + active[1] * lookup(cube(1.0 / n));
  free(active);
  free(constant);
  return sum;
}

int main(void) {
  VERIFY(mixes);
  return failures;
}
