/* The squared error of a polynomial that stands for the sign function on [-1, 1]. Sizes: points,
 * coefficients. */
#include "objective.h"

static int point_count, term_count;

static void squared_error(int n, int m, const double *restrict x, double *restrict out) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double t = -1 + 2.0 * i / (n - 1), residual = (t > 0) - (t < 0), power = 1;
    for (int j = 0; j < m; j++) {
      residual -= x[j] * power;
      power *= t;
    }
    sum += residual * residual;
  }
  *out = sum / 2;
}

Problem set_up(const int *sizes) {
  point_count = sizes[0], term_count = sizes[1];
  return (Problem){term_count, 1, term_count, uniform_numbers(term_count, 1)};
}

void objective(const double *x, double *y) { squared_error(point_count, term_count, x, y); }

void differentiate(const double *x, double *result) {
  double y, seed = 1;
  __enzyme_autodiff((void *)squared_error, point_count, term_count, enzyme_dup, x, result,
                    enzyme_dupnoneed, &y, &seed);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
