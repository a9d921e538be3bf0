/* y[0]' = x[0] and y[i]' = x[i] y[i - 1], from y = 0 to time 2, by the classical Runge-Kutta
 * method. Sizes: equations, steps. */
#include "objective.h"

static int equation_count, step_count;
static double *state, *seeds;

static void slope(int n, const double *restrict x, const double *restrict y, double *restrict k) {
  k[0] = x[0];
  for (int i = 1; i < n; i++)
    k[i] = x[i] * y[i - 1];
}

static void advance(int n, const double *y, double h, const double *k, double *to) {
  for (int i = 0; i < n; i++)
    to[i] = y[i] + h * k[i];
}

static void integrate(int n, int steps, const double *restrict x, double *restrict y) {
  double h = 2.0 / steps, *trial = malloc(n * sizeof *trial);
  double *k1 = malloc(n * sizeof *k1), *k2 = malloc(n * sizeof *k2);
  double *k3 = malloc(n * sizeof *k3), *k4 = malloc(n * sizeof *k4);
  for (int i = 0; i < n; i++)
    y[i] = 0;
  for (int step = 0; step < steps; step++) {
    slope(n, x, y, k1);
    advance(n, y, h / 2, k1, trial);
    slope(n, x, trial, k2);
    advance(n, y, h / 2, k2, trial);
    slope(n, x, trial, k3);
    advance(n, y, h, k3, trial);
    slope(n, x, trial, k4);
    for (int i = 0; i < n; i++)
      y[i] += h * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]) / 6;
  }
  free(trial), free(k1), free(k2), free(k3), free(k4);
}

Problem set_up(const int *sizes) {
  equation_count = sizes[0], step_count = sizes[1];
  state = zeros(equation_count);
  seeds = zeros(equation_count);
  return (Problem){equation_count, equation_count, equation_count,
                   uniform_numbers(equation_count, 1)};
}

void objective(const double *x, double *y) { integrate(equation_count, step_count, x, y); }

void differentiate(const double *x, double *result) {
  for (int i = 0; i < equation_count; i++)
    seeds[i] = 1;
  __enzyme_autodiff((void *)integrate, equation_count, step_count, enzyme_dup, x, result,
                    enzyme_dup, state, seeds);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
