#include "measure.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

double normal_number(void) {
  double radius = sqrt(-2 * log(1 - drand48()));
  return radius * cos(2 * M_PI * drand48());
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void lap(double *best, double *start) {
  double end = now();
  *best = fmin(*best, end - *start);
  *start = end;
}

GmmTimes time_gmm(const GmmProblem *problem, const double *parameters, double seconds) {
  double *sink = calloc(gmm_parameter_count(problem), sizeof *sink);
  GmmTimes best = {INFINITY, INFINITY, INFINITY};
  double start = now(), end = start + seconds;
  do {
    volatile double value = gmm_objective(problem, parameters);
    (void)value;
    lap(&best.primal, &start);
    gmm_gradient(problem, parameters, sink);
    lap(&best.gradient, &start);
    gmm_gradient_by_hand(problem, parameters, sink);
    lap(&best.by_hand, &start);
  } while (start < end);
  free(sink);
  return best;
}
