// Two objects that were allocated alike stay two when a branch chooses between them.
// RUN: ad-cc -O2 %s -o %t && %t
#include <adlir.h>
#include <assert.h>
#include <stdio.h>

static double chosen(const double *x, int which) {
  double first = x[0], second = x[1], *place = &second;
  if (which) {
    fflush(stdout);
    place = &first;
  }
  *place = x[!which] * x[2];
  return first + 10 * second;
}

int main(void) {
  volatile int count = 1;
  double x[] = {2, 3, 5}, g[3];
  assert(ad_gradient(chosen(ad_input(x, 3), count), g) == 40 && g[0] == 5 && g[2] == 2);
  assert(ad_gradient(chosen(ad_input(x, 3), count - 1), g) == 152 && g[1] == 50 && g[2] == 30);
}
