/* The energy left after many checkpointed steps of Burgers' equation, by its initial values. Sizes:
 * cells, steps. */
#include "objective.h"

#include <adlir.h>

static int cell_count, step_count;

static double energy(int n, int steps, const double *start) {
  double *u = malloc(n * sizeof *u), *flux = malloc(n * sizeof *flux), sum = 0;
  memcpy(u, start, n * sizeof *u);
  for (int step = 0; step < steps; step++) {
    ad_checkpoint(0);
    for (int i = 1; i < n; i++)
      flux[i] = 0.05 * (u[i - 1] * u[i - 1] + u[i] * u[i]) - 0.2 * (u[i] - u[i - 1]);
    for (int i = 1; i < n - 1; i++)
      u[i] -= flux[i + 1] - flux[i];
  }
  for (int i = 0; i < n; i++)
    sum += u[i] * u[i];
  free(u);
  free(flux);
  return sum;
}

Problem set_up(const int *sizes) {
  cell_count = sizes[0], step_count = sizes[1];
  return (Problem){cell_count, 1, cell_count, uniform_numbers(cell_count, 1)};
}

void objective(const double *x, double *y) { *y = energy(cell_count, step_count, x); }

void differentiate(const double *x, double *result) {
  __enzyme_autodiff((void *)energy, cell_count, step_count, enzyme_dup, x, result);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
