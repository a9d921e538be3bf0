// Each of these loops has a trip count, and so a tape of arrays, vectors and lanes.
// RUN: ad-cc -O2 -S --ad-print-after-all %s -o %t.s 2>&1 | FileCheck %s --implicit-check-not=scf.while
#include <stddef.h>

// CHECK: IR Dump After ad-raise-control-flow
// CHECK-COUNT-5: scf.while
// CHECK: IR Dump After ad-raise-loops
static double f(const double *x, int n, size_t size, int step) {
  double sum = 0;
  for (int i = 0; i + 2 < n; i += 3)
    sum += x[i];
  for (size_t i = 0; i < size; i += 3)
    sum += x[i];
  for (size_t i = 0; i + 4 <= size; i += 4)
    sum += x[i];
  for (unsigned i = 0; i < size; i++)
    sum += x[i];
  for (int i = 0; i < n; i += step)
    sum += x[i];
  return sum;
}

double __enzyme_fwddiff(void *, ...);
double slope(double *x, double *dx, int n, size_t size, int step) {
  return __enzyme_fwddiff((void *)f, x, dx, n, size, step);
}
