// RUN: not ad-cc -I%inputs %s -o %t 2>&1 | FileCheck %s
#include "enzyme.h"

extern int enzyme_width, enzyme_byref;
void __enzyme_batch(void *, ...);
extern void *unknown;

static double f(const double *x, double y) { return *x * y; }
static double g(double x, double y) { return x * y; }

int main(void) {
  double x = 1, dx = 0;
  // CHECK: :[[@LINE+1]]:3: error: argument 2 of 'f' is missing [ad-bad-request]
  __enzyme_autodiff((void *)f, &x, &dx);
  // CHECK: :[[@LINE+1]]:3: error: the shadow of argument 1 of 'f' is missing
  __enzyme_autodiff((void *)f, enzyme_dup, &x, enzyme_out, x);
  // CHECK: :[[@LINE+1]]:3: error: argument 2 of 'f' should be a float, but is an integer
  __enzyme_autodiff((void *)f, &x, &dx, 2);
  // CHECK: :[[@LINE+1]]:3: error: too many arguments: 'f' takes 2
  __enzyme_autodiff((void *)f, &x, &dx, x, x);
  // CHECK: :[[@LINE+1]]:3: error: argument 1 of 'f' is a pointer; use enzyme_dup
  __enzyme_autodiff((void *)f, enzyme_out, &x, x);
  // CHECK: :[[@LINE+1]]:3: error: forward mode has no enzyme_out
  __enzyme_fwddiff((void *)g, enzyme_out, x, x, x);
  // CHECK: :[[@LINE+1]]:3: error: this request gives 2 values, but is declared to return 1
  __enzyme_autodiff((void *)g, x, x);
  // CHECK: :[[@LINE+1]]:3: error: the shadow of argument 2 of 'g' is missing
  __enzyme_fwddiff((void *)g, enzyme_width, 2, x, x, x, x, x);
  // CHECK: :[[@LINE+1]]:3: error: enzyme_width needs a constant from 1 to 256 after it
  __enzyme_fwddiff((void *)g, enzyme_width, (int)x, x, x, x, x);
  // CHECK: :[[@LINE+1]]:3: error: the marker 'enzyme_byref' is not supported
  __enzyme_fwddiff((void *)g, enzyme_byref, x, x, x, x);
  // CHECK: :[[@LINE+1]]:3: error: '__enzyme_batch' is not supported
  __enzyme_batch((void *)g, x, x);
  // CHECK: :[[@LINE+1]]:3: error: the first argument must name the function
  __enzyme_autodiff(unknown, x);
}
