// Wrong uses of adlir.h's macros are refused at their lines.
// RUN: not ad-cc -S %s -o %t.s 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: not ad-cc -S -DRULE %s -o %t.s 2>&1 | FileCheck %s --check-prefix=RULE
// RUN: not ad-cc -S -DTYPES %s -o %t.s 2>&1 | FileCheck %s --check-prefix=TYPES
#include <adlir.h>

struct Cache {
  double last AD_NO_DIFF;
};
static double first(const double *x) { return *x; }
static void copy(const double *x, double *y) { *y = *x; }
static double cached(const double *x, struct Cache *cache) { return cache->last = *x; }

static void scale(double *x) { *x *= 2; }
static void scale_tangent(double *x, double *dx) { scale(x), scale(dx); }
AD_FORWARD_RULE(scale, scale_tangent);
static void scaled(double *x, double *y) { scale(x), *y = *x; }

#ifdef RULE
static double same(double x) { return x; }
// RULE: :[[@LINE+1]]:1: error: 'wrong', a rule for 'same', should take 2 arguments [ad-bad-rule]
static double wrong(double x) { return x; }
AD_RULE(same, wrong);
#endif

static double pulled(const double *x) {
  double one = 1, dx;
  AdPullback *pullback = ad_vjp(first(ad_input(x, 1)));
  ad_pullback(pullback, &one, &dx);
  return dx;
}

void requests(double *x, double *y, double *out) {
  // CHECK-DAG: :[[@LINE+1]]:3: error: the first argument must be a call that has ad_input()
  ad_gradient(first(x), out);
  // CHECK-DAG: :[[@LINE+1]]:3: error: this derivative is of a function's result
  ad_gradient(copy(ad_input(x, 1), ad_output(y, 1)), out);
  // CHECK-DAG: :[[@LINE+1]]:3: error: the call has no ad_output(), and does not return a float
  ad_jacobian(copy(ad_input(x, 1), y), out);
  // CHECK-DAG: :12:{{.*}} error: derivative is lost in this store to 'Cache.last'
  ad_gradient(cached(ad_input(x, 1), (struct Cache *)y), out);
  // CHECK-DAG: :17:{{.*}} error: the rule for 'scale' takes pointers, so it has only one lane
  ad_sparse_jacobian(scaled(ad_input(x, 2), ad_output(y, 2)), &(AdSparse){0});
  // CHECK-DAG: :28:{{.*}} error: this derivative cannot be differentiated again
  ad_gradient(pulled(ad_input(x, 1)), out);
#ifdef TYPES
  // TYPES: :[[@LINE+1]]:{{.*}} error: too many arguments to function call
  ad_gradient(first(ad_input(x, 1), 1), out);
#endif
}
