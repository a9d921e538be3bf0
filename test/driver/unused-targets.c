// A function that the program never uses is no target of a call, unless other code may use it.
// RUN: echo 'double lookup(double x) { return x; }' | clang -xc -c - -o %t.o
// RUN: ad-cc -O2 -I%inputs --ad-report %s %t.o -lm -o %t 2>&1 | not grep guarded && %t
// RUN: ad-cc -O2 -I%inputs --ad-report -rdynamic %s %t.o -lm -o %t 2>&1 | grep guarded && %t
// RUN: echo 'void choose_cube(void); __attribute__((constructor)) static void start(void) { choose_cube(); }' \
// RUN:   | clang -xc -c - -o %t.start.o
// RUN: ad-cc -O2 -I%inputs %s %t.o %t.start.o -lm -o %t && %t
#include "verify.h"

double lookup(double x);

static double square(double x) { return x * x; }
static double cube(double x) { return x * x * x; }
static double foreign(double x) { return lookup(x); }

double (*law)(double) = square;
void choose_cube(void) { law = cube; }
void choose_foreign(void) { law = foreign; }

static double applies(const double *x, int n) { return law(x[0]) * x[n - 1]; }

int main(void) {
  VERIFY(applies);
  return failures;
}
