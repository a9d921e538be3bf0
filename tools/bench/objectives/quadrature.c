/* The norm of a cubic on [0, 1] by the midpoint rule: a long sum whose adjoint is known only at its
 * end. Size: intervals. */
#include "objective.h"

enum { TERMS = 4 };
static int interval_count;

static double norm(int n, const double *x) {
  double sum = 0, t = 0.5 / n;
  for (int i = 0; i < n; i++) {
    double value = x[0] + t * (x[1] + t * (x[2] + t * x[3]));
    sum += value * value;
    t += 1.0 / n;
  }
  return sqrt(sum / n);
}

Problem set_up(const int *sizes) {
  interval_count = sizes[0];
  return (Problem){TERMS, 1, TERMS, uniform_numbers(TERMS, 1)};
}

void objective(const double *x, double *y) { *y = norm(interval_count, x); }

void differentiate(const double *x, double *result) {
  __enzyme_autodiff((void *)norm, interval_count, enzyme_dup, x, result);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
