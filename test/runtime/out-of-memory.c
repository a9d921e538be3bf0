// The tape needs gigabytes, which its budget allows, and the process may have 200 MB.
// UNSUPPORTED: sanitizers
// RUN: ad-cc -O2 -I%inputs %s -lm -o %t
// RUN: not --crash bash -c 'ulimit -v 200000 && ADLIR_TAPE_BUDGET=100G exec %t' 2>&1 | FileCheck %s
// CHECK: printed before
// CHECK: error: out of memory: the tape holds {{[1-9]........?}} bytes, and cannot grow by
#include "enzyme.h"

#include <math.h>
#include <stdio.h>

/* The trip count depends on the data, so the tape grows step by step. */
static double wander(double x) {
  double sum = 0;
  while (sum < 1e9) {
    x = 3.9 * x * (1 - x);
    sum += fabs(x);
  }
  return sum;
}

int main(void) {
  puts("printed before");
  printf("%g\n", __enzyme_autodiff((void *)wander, 0.3));
}
