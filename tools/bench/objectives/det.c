/* A determinant, expanded by minors along the first row. Size: the order of the matrix. */
#include "objective.h"

static int order;

/* The remaining columns are a list: next[n] is the first, and next[j] follows j. */
static double minor(const double *restrict a, int n, int row, int *next) {
  if (row == n - 1)
    return a[row * n + next[n]];
  double sum = 0, sign = 1;
  for (int k = row, before = n; k < n; k++) {
    int column = next[before];
    next[before] = next[column];
    sum += sign * a[row * n + column] * minor(a, n, row + 1, next);
    next[before] = column;
    before = column;
    sign = -sign;
  }
  return sum;
}

static void determinant(int n, const double *restrict a, double *restrict out) {
  int *next = calloc(n + 1, sizeof *next);
  for (int j = 0; j < n; j++)
    next[j] = j + 1;
  *out = minor(a, n, 0, next);
  free(next);
}

Problem set_up(const int *sizes) {
  order = sizes[0];
  return (Problem){order * order, 1, order * order, uniform_numbers(order * order, 1)};
}

void objective(const double *x, double *y) { determinant(order, x, y); }

void differentiate(const double *x, double *result) {
  double y, seed = 1;
  __enzyme_autodiff((void *)determinant, order, enzyme_dup, x, result, enzyme_dupnoneed, &y, &seed);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
