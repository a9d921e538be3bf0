// A step that a pullback runs again finds the shadows of existing objects that its first run found.
// RUN: %verify
#include "verify.h"

#include <adlir.h>

double *halves[2];

static double walk(const double *x, int n) {
  double sum = 0;

  for (int i = 0; i < n; i++)
    halves[i % 2][i / 2] = x[i] * x[n - 1 - i];
  for (int i = 0; i < n; i++) {
    ad_checkpoint(0);
    sum = sin(sum) + halves[i % 2][i / 2] * x[i];
  }
  return sum;
}

int main(void) {
  Trial trial = begin_trial();
  const double seed = 1;
  halves[0] = calloc(INPUTS, sizeof seed), halves[1] = halves[0] + INPUTS / 2;

  AdPullback *pullback = ad_vjp(walk(ad_input(trial.x, INPUTS), INPUTS));
  for (int run = 0; run < 2; run++) {
    ad_pullback(pullback, &seed, trial.reverse);
    for (int i = 0; i < INPUTS; i++)
      expect_near("split", trial.reverse[i], slope(walk, &trial, i, 1e-6),
                  1e-6 * fabs(trial.reverse[0]));
  }
  ad_free_pullback(pullback);
  free(halves[0]);
  return failures;
}
