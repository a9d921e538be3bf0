/* VERIFY(f) compares both modes of `double f(const double *x, int n)` with extrapolated differences
 * of f itself, relative to the gradient's size. A gradient that is all zero fails. */
#ifndef VERIFY_H
#define VERIFY_H

#include "enzyme.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
enum { INPUTS = 8 };

static int failures;

static inline void expect_near(const char *what, double got, double wanted, double tolerance) {
  if (fabs(got - wanted) <= tolerance)
    return;
  printf("%s: got %.17g, wanted %.17g\n", what, got, wanted);
  failures++;
}

#define EXPECT(got, wanted) expect_near(#got, got, wanted, 1e-12 * fabs((double)(wanted)))

typedef double Objective(const double *x, int n);

typedef struct {
  double x[INPUTS], reverse[INPUTS], forward[INPUTS];
} Trial;

static inline Trial begin_trial(void) {
  Trial trial = {{0.83, 0.41, 1.27, 0.59, 1.04, 0.36, 0.72, 1.15}, {0}, {0}};
  return trial;
}

static inline double slope(Objective *f, Trial *trial, int i, double step) {
  double centre = trial->x[i];
  trial->x[i] = centre + step;
  double above = f(trial->x, INPUTS);
  trial->x[i] = centre - step;
  double below = f(trial->x, INPUTS);
  trial->x[i] = centre;
  return (above - below) / (2 * step);
}

static inline void judge(const char *name, Objective *f, Trial *trial, double step,
                         double tolerance) {
  double wanted[INPUTS], size = 0;
  for (int i = 0; i < INPUTS; i++) {
    wanted[i] = (4 * slope(f, trial, i, step) - slope(f, trial, i, 2 * step)) / 3;
    size = fmax(size, fabs(wanted[i]));
  }
  expect_near(name, size > 0, 1, 0);
  for (int i = 0; i < INPUTS; i++) {
    char what[128];
    snprintf(what, sizeof what, "%s, reverse [%d]", name, i);
    expect_near(what, trial->reverse[i] / 2, wanted[i], tolerance * size);
    snprintf(what, sizeof what, "%s, forward [%d]", name, i);
    expect_near(what, trial->forward[i], wanted[i], tolerance * size);
  }
}

/* Reverse mode runs twice, to show that it adds to the shadow and leaves nothing behind. */
#define VERIFY_WITH(f, step, tolerance)                                                            \
  do {                                                                                             \
    Trial trial = begin_trial();                                                                   \
    for (int run = 0; run < 2; run++)                                                              \
      __enzyme_autodiff((void *)(f), enzyme_dup, trial.x, trial.reverse, INPUTS);                  \
    for (int along = 0; along < INPUTS; along++) {                                                 \
      double direction[INPUTS] = {0};                                                              \
      direction[along] = 1;                                                                        \
      trial.forward[along] = __enzyme_fwddiff((void *)(f), trial.x, direction, INPUTS);            \
    }                                                                                              \
    judge(#f, f, &trial, step, tolerance);                                                         \
  } while (0)
#define VERIFY(f) VERIFY_WITH(f, 1e-4, 1e-8)
/* For a function that computes in float. */
#define VERIFY_SINGLE(f) VERIFY_WITH(f, 4e-3, 1e-3)

#endif
