// RUN: ad-cc -g --ad-trap-nan %s -lm -o %t && %t finite
// RUN: not --crash %t reverse 2>&1 | FileCheck %s --check-prefixes=ROOT -DKIND=adjoint -DGIVEN=3
// RUN: %gdb STEP %t | FileCheck %s --check-prefix=STEP
// RUN: ad-cc -O2 --ad-trap-nan %s -lm -o %t && %t finite
// RUN: not --crash %t reverse 2>&1 | FileCheck %s --check-prefixes=ROOT -DKIND=adjoint -DGIVEN=3
// RUN: not --crash %t tangent 2>&1 | FileCheck %s --check-prefixes=ROOT -DKIND=tangent -DGIVEN=-2
// RUN: not --crash %t lanes 2>&1 | FileCheck %s --check-prefixes=ROOT,LANE -DKIND=tangent -DGIVEN=-1
// RUN: not --crash %t hessian 2>&1 | FileCheck %s --check-prefixes=ROOT -DKIND=tangent -DGIVEN=-1
// RUN: not --crash %t input 2>&1 | FileCheck %s --check-prefix=INPUT
// RUN: not --crash %t overflow 2>&1 | FileCheck %s --check-prefix=SUM
#include <adlir.h>
#include <math.h>

double gap(const double *x) {
  double difference = 2 - x[1];
  double root = sqrt(difference);
  return 3 * root + x[0];
}
// ROOT:      trap.c:[[@LINE-3]]:17: error: non-finite [[KIND]] in sqrt(x) [ad-not-finite]
// ROOT-NEXT: | double root = sqrt(difference);
// ROOT-NEXT: x = 0
// ROOT-NEXT: the derivative [[GIVEN]] meets the partial inf by x
// LANE-NEXT: the result is -inf in lane 1

// STEP> run reverse; frame function gap_gradient; print difference; print d_root
// STEP:      SIGABRT
// STEP:      double root = sqrt(difference);
// STEP-NEXT: = 0
// STEP-NEXT: = 3

// INPUT: trap.c:[[@LINE-16]]:{{.*}} non-finite tangent in a read from a shadow
// INPUT: the result is {{-?}}nan

// SUM:      trap.c:[[@LINE+3]]:{{.*}} non-finite tangent in the sum x + y of two derivatives
// SUM:      x = 1e+308
// SUM-NEXT: y = 1e+308
double total(const double *x) { return x[0] + x[1]; }

/* Neither the side that is not taken, nor an infinite partial that meets zero, is a fault. */
double guarded(const double *x) {
  double d = x[1] - 2;
  return (d != 0 ? 1 / d : x[0]) + 0 * sqrt(d * d);
}

int main(int argc, char **argv) {
  double x[] = {1, 2}, out[4];
  AdSparse sparse = {0};
  switch (argv[argc - 1][0]) {
  case 'r':
    return (int)ad_gradient(gap(ad_input(x, 2)), out);
  case 't':
    ad_jvp(gap(ad_input(x, 2)), x, out);
    return 0;
  case 'l':
    ad_jacobian(gap(ad_input(x, 2)), out);
    return 0;
  case 'h':
    ad_hessian(gap(ad_input(x, 2)), out);
    return 0;
  case 'i':
    ad_jvp(gap(ad_input(x, 2)), ((double[]){0, NAN}), out);
    return 0;
  case 'o':
    ad_jvp(total(ad_input(x, 2)), ((double[]){1e308, 1e308}), out);
    return 0;
  default:
    ad_jvp(guarded(ad_input(x, 2)), x, out);
    ad_gradient(guarded(ad_input(x, 2)), out + 1);
    ad_sparse_jacobian(total(ad_input(x, 2)), &sparse);
    ad_free_sparse(&sparse);
    return out[0] != 1 || out[1] != 1 || out[2] != 0;
  }
}
