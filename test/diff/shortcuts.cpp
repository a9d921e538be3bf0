// Code that skips work at a zero or a one has the slope of the work, and no tie.
// RUN: %cxx-verify
#include "verify.h"

#include <adlir.h>

static double skipping_product(const double *x, int n) {
  double y[2] = {0, 0};
  for (int i = 0; i < n - 2; i++) {
    if (x[i] == 0)
      continue;
    for (int j = 0; j < 2; j++)
      y[j] += x[i] * x[n - 2 + j];
  }
  return y[0] * y[0] + sin(y[1]);
}

static double scaled_unless_one(const double *x, int n) {
  double copy[INPUTS];
  memcpy(copy, x, sizeof copy);
  if (x[2] != 1)
    for (int i = 3; i < n; i++)
      copy[i] *= x[2];
  return copy[3] * copy[n - 1];
}

static double chosen_term(const double *x, int) {
  return x[3] + (x[0] != 0 ? x[0] * exp(x[4]) : 0);
}

/* Forward substitution, as Eigen and the reference BLAS write it. */
static double substituted(const double *x, int) {
  double b[3] = {x[0], x[1], x[2]};
  for (int i = 0; i < 3; i++)
    if (fabs(b[i]) > 0) {
      b[i] /= x[3 + i];
      for (int j = i + 1; j < 3; j++)
        b[j] -= b[i] * x[4 + i + j];
    }
  return b[0] + 2 * b[1] + 3 * b[2];
}

static double skipping_pair(const double *x) {
  double sum = x[1];
  if (x[0] != 0)
    sum += x[0] * x[1];
  return sum * sum;
}

/* What is skipped would make a NaN here. */
static double skips_infinity(const double *x, double weight) {
  double sum = 3 * x[1];
  if (x[0] != 0)
    sum += x[0] * weight;
  return sum;
}

template <Objective f> static void verify_at_ties(const char *name) {
  Trial trial = begin_trial();
  trial.x[0] = trial.x[1] = 0;
  trial.x[2] = 1;
  for (int run = 0; run < 2; run++)
    __enzyme_autodiff((void *)f, enzyme_dup, trial.x, trial.reverse, INPUTS);
  ad_jacobian(f(ad_input(trial.x, INPUTS), INPUTS), trial.forward);
  for (int along = 0; along < INPUTS; along++) {
    double direction[INPUTS] = {0};
    direction[along] = 1;
    EXPECT(__enzyme_fwddiff((void *)f, trial.x, direction, INPUTS), trial.forward[along]);
  }
  judge(name, f, &trial, 1e-4, 1e-8);
}

int main() {
  verify_at_ties<skipping_product>("skipping_product");
  verify_at_ties<scaled_unless_one>("scaled_unless_one");
  verify_at_ties<chosen_term>("chosen_term");
  verify_at_ties<substituted>("substituted");
  double x[] = {0, 3}, h[4], g[2];
  ad_hessian(skipping_pair(ad_input(x, 2)), h);
  EXPECT(h[0], 18);
  EXPECT(h[1], 12);
  EXPECT(h[3], 2);
  EXPECT(ad_gradient(skips_infinity(ad_input(x, 2), INFINITY), g), 9);
  EXPECT(g[1], 3);
  EXPECT(ad_take_ties(nullptr, 0), 0);
  return failures;
}
