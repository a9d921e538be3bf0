// A later run of a checkpointed inner loop overwrites what an earlier run only read.
// RUN: %verify
#include "verify.h"

#include <adlir.h>

static double relax(const double *x, int n) {
  double w[INPUTS];
  memcpy(w, x, sizeof w);
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      ad_checkpoint(0);
      w[j] *= cos(0.3 * w[i]);
    }
  return w[0] * w[1] + w[INPUTS - 1];
}

int main(void) {
  VERIFY(relax);
  return failures;
}
