/* The energy left after explicit steps of a reaction-diffusion equation on a square, by its initial
 * values. Sizes: side, steps. */
#include "objective.h"

static int side, step_count;

static void energy(int n, int steps, const double *restrict start, double *restrict out) {
  double *u = malloc(n * n * sizeof *u), *next = malloc(n * n * sizeof *next), sum = 0;
  for (int i = 0; i < n * n; i++)
    u[i] = next[i] = start[i];
  for (int step = 0; step < steps; step++) {
#pragma omp parallel for
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        double centre = u[i * n + j];
        double around =
            u[(i - 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1] + u[(i + 1) * n + j];
        next[i * n + j] =
            centre + 0.2 * (around - 4 * centre) + 0.01 * centre * (1 - centre * centre);
      }
    double *old = u;
    u = next;
    next = old;
  }
  for (int i = 0; i < n * n; i++)
    sum += u[i] * u[i];
  *out = sum;
  free(u);
  free(next);
}

Problem set_up(const int *sizes) {
  side = sizes[0], step_count = sizes[1];
  return (Problem){side * side, 1, side * side, uniform_numbers(side * side, 1)};
}

void objective(const double *x, double *y) { energy(side, step_count, x, y); }

void differentiate(const double *x, double *result) {
  double y, seed = 1;
  __enzyme_autodiff((void *)energy, side, step_count, enzyme_dup, x, result, enzyme_dupnoneed, &y,
                    &seed);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
