/* The logarithm of a symmetric matrix's determinant, by its Cholesky factor. Size: the order. */
#include "objective.h"

static int order;

static void log_determinant(int n, const double *restrict a, double *restrict out) {
  double *factor = malloc(n * n * sizeof *factor), total = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) {
      double sum = a[i * n + j];
      for (int k = 0; k < j; k++)
        sum -= factor[i * n + k] * factor[j * n + k];
      factor[i * n + j] = i == j ? sqrt(sum) : sum / factor[j * n + j];
    }
  for (int i = 0; i < n; i++)
    total += 2 * log(factor[i * n + i]);
  *out = total;
  free(factor);
}

Problem set_up(const int *sizes) {
  order = sizes[0];
  double *a = uniform_numbers(order * order, 1);
  for (int i = 0; i < order; i++)
    a[i * order + i] += 2 + 2 * sqrt(order);
  return (Problem){order * order, 1, order * order, a};
}

void objective(const double *x, double *y) { log_determinant(order, x, y); }

void differentiate(const double *x, double *result) {
  double y, seed = 1;
  __enzyme_autodiff((void *)log_determinant, order, enzyme_dup, x, result, enzyme_dupnoneed, &y,
                    &seed);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
