// Bisection between bounds that vary gives a slope that looks right and is not, so it always warns.
// RUN: ad-cc -O2 %s -lm -o %t && %t 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: ad-cc -O2 --ad-ties=all %s -lm -o %t && %t 2>&1 | FileCheck %s --check-prefix=ALL
#include <adlir.h>
#include <math.h>

static double bisected(const double *x) {
  double low = 0, high = *x;
  while (high - low > 1e-14) {
    double middle = low + 0.5 * (high - low);
    // CHECK: bisection.c:[[@LINE+1]]: warning: a float follows the inputs through this comparison
    if (middle * middle < *x)
      low = middle;
    else
      high = middle;
  }
  return low;
}

/* Newton's steps carry the derivative; the bounds only keep them safe. */
static double safeguarded(const double *x) {
  double low = 0, high = *x, root = 2;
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

static double geometric(const double *x) {
  double low = 1, high = *x;
  for (int step = 0; step < 50; step++) {
    double middle = sqrt(low * high);
    // ALL: bisection.c:[[@LINE+1]]: warning: a float follows the inputs through this comparison
    if (middle * middle < *x)
      low = middle;
    else
      high = middle;
  }
  return low;
}

int main(void) {
  double x = 3, slope;
  ad_gradient(geometric(ad_input(&x, 1)), &slope);
  ad_gradient(bisected(ad_input(&x, 1)), &slope);
  ad_gradient(safeguarded(ad_input(&x, 1)), &slope);
  return fabs(slope - 0.5 / sqrt(3)) > 1e-12;
}
