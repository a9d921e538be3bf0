/* COMPARE(f) checks both modes of `double f(const double *x, int n)` on teams of several sizes. The
 * reference is the same source without OpenMP, which is checked against differences: a test builds
 * that first, and pipes what it prints into the parallel build. */
#ifndef TEAMS_H
#define TEAMS_H

#include "verify.h"

#ifdef _OPENMP
#include <omp.h>
#else
static inline int omp_get_thread_num(void) { return 0; }
static inline int omp_get_num_threads(void) { return 1; }
static inline int omp_get_max_threads(void) { return 1; }
#endif

/* Several pages, and no multiple of a team's size. */
enum { LENGTH = 2503, REPEATS = 2 };

typedef struct {
  double x[LENGTH], direction[LENGTH], gradient[LENGTH], slope;
} Sample;

typedef void Derivatives(Sample *sample);

static inline Sample *take_sample(Derivatives *derivatives) {
  Sample *sample = (Sample *)calloc(1, sizeof *sample);
  for (int i = 0; i < LENGTH; i++) {
    sample->x[i] = 0.8 + 0.5 * sin(0.7 * i + 0.3);
    sample->direction[i] = cos(1.3 * i) + 0.2;
  }
  derivatives(sample);
  return sample;
}

static inline double moved_value(Objective *f, const Sample *sample, double step) {
  static double x[LENGTH];
  for (int i = 0; i < LENGTH; i++)
    x[i] = sample->x[i] + step * sample->direction[i];
  return f(x, LENGTH);
}

static inline double size_along(const Sample *sample) {
  double size = 0;
  for (int i = 0; i < LENGTH; i++)
    size += fabs(sample->gradient[i] * sample->direction[i]);
  return size;
}

static inline void write_reference(const char *name, Objective *f, Derivatives *derivatives,
                                   double rounding) {
  Sample *sample = take_sample(derivatives);
  double step = cbrt(rounding) / 10, along = 0;
  double wanted = (moved_value(f, sample, step) - moved_value(f, sample, -step)) / (2 * step);
  for (int i = 0; i < LENGTH; i++)
    along += sample->gradient[i] * sample->direction[i];
  expect_near(name, size_along(sample) > 0, 1, 0);
  expect_near(name, along, wanted, 10 * sqrt(rounding) * size_along(sample));
  fwrite(sample, sizeof *sample, 1, stdout);
  free(sample);
}

static inline void compare_sample(const char *what, const Sample *got, const Sample *wanted,
                                  double rounding) {
  double size = 0;
  int worst = 0;
  for (int i = 0; i < LENGTH; i++) {
    size = fmax(size, fabs(wanted->gradient[i]));
    if (!(fabs(got->gradient[i] - wanted->gradient[i]) <=
          fabs(got->gradient[worst] - wanted->gradient[worst])))
      worst = i;
  }
  expect_near(what, size > 0, 1, 0);
  expect_near(what, got->gradient[worst], wanted->gradient[worst], rounding * size);
  expect_near(what, got->slope, wanted->slope, rounding * size_along(wanted));
}

static inline void compare(const char *name, Objective *f, Derivatives *derivatives,
                           double rounding) {
#ifdef _OPENMP
  static Sample wanted;
  expect_near(name, (double)fread(&wanted, sizeof wanted, 1, stdin), 1, 0);
  for (int run = 0; run < 4 * REPEATS; run++) {
    char what[128];
    snprintf(what, sizeof what, "%s on %d threads", name, 1 + run % 4);
    omp_set_num_threads(1 + run % 4);
    Sample *got = take_sample(derivatives);
    compare_sample(what, got, &wanted, rounding);
    free(got);
  }
#else
  write_reference(name, f, derivatives, rounding);
#endif
}

#define DERIVATIVES(f)                                                                             \
  static void f##_derivatives(Sample *s) {                                                         \
    __enzyme_autodiff((void *)(f), enzyme_dup, s->x, s->gradient, LENGTH);                         \
    s->slope = __enzyme_fwddiff((void *)(f), s->x, s->direction, LENGTH);                          \
  }
#define COMPARE(f) compare(#f, f, f##_derivatives, 1e-11)
#define COMPARE_SINGLE(f) compare(#f, f, f##_derivatives, 1e-4)

#endif
