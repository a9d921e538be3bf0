/* The squared norm of the product of two matrices, by both. The loops stand in the order that a
 * compiler vectorises. Size: the order. */
#include "objective.h"

static int order;

static void product_norm(int n, const double *restrict x, double *restrict out) {
  const double *a = x, *b = x + n * n;
  double *c = calloc(n * n, sizeof *c), total = 0;
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
  for (int i = 0; i < n * n; i++)
    total += c[i] * c[i];
  *out = total;
  free(c);
}

Problem set_up(const int *sizes) {
  order = sizes[0];
  return (Problem){2 * order * order, 1, 2 * order * order, uniform_numbers(2 * order * order, 1)};
}

void objective(const double *x, double *y) { product_norm(order, x, y); }

void differentiate(const double *x, double *result) {
  double y, seed = 1;
  __enzyme_autodiff((void *)product_norm, order, enzyme_dup, x, result, enzyme_dupnoneed, &y,
                    &seed);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
