// Each way to lose a derivative through a marked place is refused at its line, in one run, at every
// level, beside a malformed request.
// RUN: not ad-cc -O0 -S -I%inputs %s -o %t.s 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: not ad-cc -O2 -S -I%inputs %s -o %t.s 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: not ad-cc -O3 -g -S -I%inputs %s -o %t.s 2>&1 | FileCheck %s --implicit-check-not=error:
#include "enzyme.h"

#include <adlir.h>
#include <string.h>

struct sample {
  double value;
  double weight AD_NO_DIFF;
  double history[4] AD_NO_DIFF;
};

static double total AD_NO_DIFF;

static double one(const double *x) { return *x; }

void malformed(double *x, struct sample *s, struct sample *ds) {
  // CHECK: :[[@LINE+1]]:3: error: the shadow of argument 1 of 'one' is missing
  __enzyme_autodiff((void *)one, x);
  // CHECK: :[[@LINE+1]]:3: error: argument 1 of 'one' is declared AD_NO_DIFF
  __enzyme_autodiff((void *)one, &s->weight, &ds->weight);
}

static double field(const double *x) {
  struct sample s;
  double square = x[0] * x[0];
  // CHECK: :[[@LINE+5]]:12: error: derivative is lost in this store to 'sample.weight' [ad-lost-derivative]
  // CHECK: :13:10: note: 'weight' is declared AD_NO_DIFF here
  // CHECK: :[[@LINE-3]]:{{.*}} note: the derivative comes from 'x', argument 1 of 'field'
  // CHECK: :[[@LINE+2]]:12: note: wrap the value in ad_detach() if that is intended
  // CHECK: note: in the derivative of 'field', asked for here
  s.weight = square;
  return s.weight;
}

static double element(const double *x, int i) {
  struct sample s[2];
  // CHECK: :[[@LINE+1]]:{{.*}} error: derivative is lost in this store to 'sample.history'
  s[i].history[i] = x[0];
  return x[1];
}

static double initialiser(const double *x) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: derivative is lost in this store to 'sample.weight'
  struct sample s = {x[0], x[1]};
  return s.value;
}

static double overwritten(const double *x) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: derivative is lost in this store to 'scale'
  double scale AD_NO_DIFF = x[0];
  scale = 2;
  return scale * x[1];
}

static double global(const double *x) {
  // CHECK: :[[@LINE+1]]:9: error: derivative is lost in this store to 'total'
  total += x[0];
  return x[1];
}

static double copied(const double *x) {
  struct sample s;
  // CHECK: :[[@LINE+1]]:3: error: derivative is lost in this store to 'sample.history'
  memcpy(s.history, x, sizeof s.history);
  return s.history[1];
}

__attribute__((noinline)) static void square_into(double *out, double x) { *out = x * x; }

static double output(const double *x) {
  struct sample s;
  // CHECK: :[[@LINE+2]]:3: error: derivative is lost in this call's output to 'sample.weight'
  // CHECK: note: wrap the call in ad_no_diff() if that is intended
  square_into(&s.weight, x[0]);
  return s.weight;
}

static double through_memory(const double *x) {
  struct sample s;
  double *volatile place = &s.weight;
  // CHECK: :[[@LINE+1]]:10: error: derivative is lost in this store to 'sample.weight'
  *place = x[0];
  return s.weight;
}

static double erased(double x, double *cache) {
  // CHECK: :[[@LINE+1]]:10: error: derivative is lost in this store to 'cache', argument 2 of 'erased', which was passed as constant
  *cache = x;
  x *= cache[x > 2];
  *cache = 0;
  return x;
}

static int sign(const double *x) { return *x > 0; }
static void twice(const double *x, double *y) { *y = 2 * *x; }

void requests(double *x, double *dx, int i) {
  __enzyme_autodiff((void *)field, x, dx);
  __enzyme_fwddiff((void *)element, x, dx, i);
  __enzyme_autodiff((void *)initialiser, x, dx);
  __enzyme_autodiff((void *)overwritten, x, dx);
  __enzyme_autodiff((void *)global, x, dx);
  __enzyme_autodiff((void *)copied, x, dx);
  __enzyme_autodiff((void *)output, x, dx);
  __enzyme_autodiff((void *)through_memory, x, dx);
  __enzyme_autodiff((void *)erased, *x, enzyme_const, dx);
  // CHECK: :[[@LINE+1]]:3: error: this request for 'one' has no differentiable input [ad-no-input]
  __enzyme_autodiff((void *)one, enzyme_const, x);
  // CHECK: :[[@LINE+1]]:3: error: this request for 'twice' has no differentiable input
  __enzyme_fwddiff((void *)twice, enzyme_const, x, enzyme_dup, x + 1, dx + 1);
  // CHECK: :[[@LINE+1]]:3: error: this request for 'sign' has no differentiable output [ad-no-output]
  __enzyme_autodiff((void *)sign, x, dx);
}
