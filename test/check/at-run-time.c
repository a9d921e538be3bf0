// Whether this store loses a derivative depends on the data, so the program finds out.
// RUN: ad-cc -O2 -I%inputs %s -o %t && %t
// RUN: not --crash %t constant 2>&1 | FileCheck %s
#include "enzyme.h"

static double square(double x, double *constant, int use_constant) {
  double own[2], *places[] = {own, constant}, *place = places[use_constant];
  // CHECK: at-run-time.c:[[@LINE+1]]:10: error: derivative is lost in this store
  *place = x * x;
  return *place;
}

int main(int argc, char **argv) {
  (void)argv;
  double constant;
  return __enzyme_autodiff((void *)square, 3.0, enzyme_const, &constant, argc - 1) != 6;
}
