// A result that is stored through a constant argument may not come back through another.
// RUN: ad-cc -O2 -I%inputs %s -o %t 2>&1 | FileCheck %s --check-prefix=WARNED
// RUN: %t
// RUN: not --crash %t overlapping 2>&1 | FileCheck %s
// RUN: not --crash %t the same 2>&1 | FileCheck %s --check-prefix=CALLED
#include "enzyme.h"

static double weigh(double x, double *report, const double *weights, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    // CHECK: spare-results.c:[[@LINE+1]]:{{.*}} error: derivative is lost in the store to 'report'
    sum += x * weights[i];
    // WARNED: spare-results.c:[[@LINE+1]]:15: warning: this store to 'report'
    report[i] = sum;
  }
  return sum;
}

static __attribute__((noinline)) double first(const double *weights) { return *weights; }

static double call(double x, double *report, const double *weights) {
  // CALLED: spare-results.c:[[@LINE+1]]:{{.*}} is read back through another argument
  *report = x;
  return x * first(weights);
}

int main(int argc, char **argv) {
  (void)argv;
  double weights[] = {1, 2, 3, 4};
  // In place, each weight is read before it is overwritten.
  return __enzyme_autodiff((void *)weigh, 2.0, enzyme_const, weights + (argc == 2), enzyme_const,
                           weights, 3) != 6 ||
         __enzyme_autodiff((void *)call, 2.0, enzyme_const, weights + (argc == 3 ? 3 : 0),
                           enzyme_const, weights + 3) != 4;
}
