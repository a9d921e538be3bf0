/* The logarithm of a sum of exponentials. Size: their number. */
#include "objective.h"

static int count;

static void log_sum_exp(int n, const double *restrict x, double *restrict out) {
  double largest = x[0], sum = 0;
  for (int i = 1; i < n; i++)
    largest = x[i] > largest ? x[i] : largest;
  for (int i = 0; i < n; i++)
    sum += exp(x[i] - largest);
  *out = log(sum) + largest;
}

Problem set_up(const int *sizes) {
  count = sizes[0];
  return (Problem){count, 1, count, uniform_numbers(count, 4)};
}

void objective(const double *x, double *y) { log_sum_exp(count, x, y); }

void differentiate(const double *x, double *result) {
  double y, seed = 1;
  __enzyme_autodiff((void *)log_sum_exp, count, enzyme_dup, x, result, enzyme_dupnoneed, &y, &seed);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
