// A loss that is not certain builds at every level, and stops the program only if it happens.
// RUN: echo 'double lookup(double x) { return x + 1; }' | clang -xc -c - -o %t.o
// RUN: ad-cc -O0 -I%inputs %s %t.o -lm -o %t && %t
// RUN: ad-cc -O2 -I%inputs --ad-report %s %t.o -lm -o %t 2>&1 | FileCheck %s --check-prefix=REPORT
// RUN: %t
// RUN: not --crash %t store 2>&1 | FileCheck %s --check-prefix=STORE
// RUN: not --crash %t call 2>&1 | FileCheck %s --check-prefix=CALL
#include "verify.h"

double lookup(double x);

static char mode;

NOINLINE static void record(double *log, double value) {
  if (log)
    // REPORT-DAG: guards.c:[[@LINE+2]]:{{.*}} guarded at run time: derivative is lost in this store
    // STORE: guards.c:[[@LINE+1]]:10: error: derivative is lost in this store to {{.*}} constant
    *log = value;
}

static double logged(double x, double *log) {
  // STORE: guards.c:[[@LINE+1]]:3: note: called from here
  record(log, x * x);
  return log ? *log : x * x;
}

static double rarely_foreign(const double *x, int n) {
  if (mode == 'c')
    // REPORT-DAG: guards.c:[[@LINE+2]]:{{.*}} guarded at run time: {{.*}}'lookup'
    // CALL: guards.c:[[@LINE+1]]:12: error: {{.*}}'lookup'{{.*}}[ad-no-derivative]
    return lookup(x[0]);
  return x[0] * x[n - 1];
}

/* The call runs, but on the side of the choice that has no derivative. */
static double foreign_of_constant(const double *x, int n) {
  static volatile double table[] = {0.5};
  return x[1] * lookup(n > 100 ? x[0] : table[0]);
}

int main(int argc, char **argv) {
  double log;
  mode = argc > 1 ? *argv[1] : '-';
  EXPECT(__enzyme_autodiff((void *)logged, 3.0, enzyme_const, mode == 's' ? &log : NULL), 6);
  VERIFY(rarely_foreign);
  VERIFY(foreign_of_constant);
  return failures;
}
