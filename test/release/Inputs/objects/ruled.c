/* Requests in Enzyme's convention, for functions whose rules are in another object. */
#include "parts.h"

static double ruled(const double *x, int n) {
  double y = root(x[0]);
  scale(&y, x[n - 1]);
  return y;
}
REVERSE(ruled)
FORWARD(ruled_forward, ruled)
