// A root that bisection finds has the derivative of the root, to any order. Where that cannot be
// given, the program warns.
// RUN: ad-cc -O2 %s -lm -o %t && %t 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: ad-cc -O0 -g %s -lm -o %t && %t 2>&1 | FileCheck %s --implicit-check-not=warning
#include <adlir.h>
#include <math.h>
#include <stdio.h>

/* Each of these is the square root of *x. */
static double varied_bounds(const double *x) {
  double low = 0, high = *x;
  while (high - low > 1e-14) {
    double middle = low + 0.5 * (high - low);
    if (middle * middle < *x)
      low = middle;
    else
      high = middle;
  }
  return low;
}

static double geometric(const double *x) {
  double low = 1, high = 9;
  for (int step = 0; step < 60; step++) {
    double middle = sqrt(low * high);
    if (middle * middle < *x)
      low = middle;
    else
      high = middle;
  }
  return (low + high) / 2;
}

__attribute__((noinline)) static double excess(double root, const double *x) {
  return log(root * root / *x);
}

/* At 4 its first point is the root. */
static double leaves_early(const double *x) {
  double low = 1, high = 3, at_low = excess(low, x);
  for (int step = 0; step < 60; step++) {
    double middle = (low + high) / 2, value = excess(middle, x);
    if (value == 0 || high - low < 1e-15)
      return middle;
    if (at_low * value < 0)
      high = middle;
    else
      low = middle, at_low = value;
  }
  return high;
}

static double by_signs(const double *x) {
  double first = 5, second = 1, middle = 3;
  while (fabs(excess(middle, x)) > 1e-14) {
    if ((excess(middle, x) > 0) == (excess(first, x) > 0))
      first = middle;
    else
      second = middle;
    middle = (first + second) / 2;
  }
  return middle;
}

/* Newton's steps carry the derivative; the bounds only keep them safe. */
static double safeguarded(const double *x) {
  double low = 0, high = *x, root = 2.5;
  for (int step = 0; step < 8; step++) {
    double residual = root * root - *x;
    if (residual < 0)
      low = root;
    else
      high = root;
    root -= residual / (2 * root);
    if (root < low - 1e-9 || root > high + 1e-9)
      root = (low + high) / 2;
  }
  return root;
}

static double at_a_jump(const double *x) {
  double low = 0, high = 2 * *x + 1;
  for (int step = 0; step < 50; step++) {
    double middle = (low + high) / 2;
    // CHECK: bisection.c:[[@LINE+1]]: warning: a float follows the inputs through this comparison
    if (middle + (middle > *x ? 20 : -20) < 0)
      low = middle;
    else
      high = middle;
  }
  return low;
}

static double keeps_more(const double *x) {
  double low = 0, high = *x, square = 0;
  for (int step = 0; step < 50; step++) {
    double middle = (low + high) / 2;
    square = middle * middle;
    // CHECK: bisection.c:[[@LINE+1]]: warning: a float follows the inputs through this comparison
    if (square < *x)
      low = middle;
    else
      high = middle;
  }
  return low + square;
}

static int differs(const char *name, double got, double wanted) {
  if (fabs(got - wanted) <= 1e-12 * fabs(wanted))
    return 0;
  printf("%s gives %.17g, not %.17g\n", name, got, wanted);
  return 1;
}

#define CHECK_ROOT(f)                                                                              \
  faults += differs(#f, ad_gradient(f(ad_input(&x, 1)), &slope), f(&x));                           \
  faults += differs(#f, slope, 0.5 / sqrt(x));                                                     \
  ad_hessian(f(ad_input(&x, 1)), &slope);                                                          \
  faults += differs(#f, slope, -0.25 / x / sqrt(x))

int main(void) {
  double x, slope;
  int faults = 0;
  for (int square = 3; square <= 4; square++) {
    x = square;
    CHECK_ROOT(varied_bounds);
    CHECK_ROOT(geometric);
    CHECK_ROOT(leaves_early);
    CHECK_ROOT(by_signs);
    CHECK_ROOT(safeguarded);
  }
  ad_gradient(at_a_jump(ad_input(&x, 1)), &slope);
  ad_gradient(keeps_more(ad_input(&x, 1)), &slope);
  return faults;
}
