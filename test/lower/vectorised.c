// The reverse loop of a plain reduction vectorises, without fast-math and without restrict.
// RUN: ad-cc -O3 -mavx2 -mfma -S -emit-llvm -I%inputs %s -o - | FileCheck %s
// CHECK-LABEL: define internal {{.*}}@weighted.{{.*}}gradient
// CHECK: fadd reassoc {{.*}}<4 x double>
// CHECK: store <4 x double>
#include "enzyme.h"

static double weighted(const double *x, double scale, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += scale * x[i] * x[i];
  return sum;
}

double gradient(const double *x, double *dx, double scale, int n) {
  return __enzyme_autodiff((void *)weighted, x, dx, scale, n);
}
