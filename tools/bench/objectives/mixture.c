/* The Gaussian mixture of ../gmm.c. Sizes: dimension, components, points. */
#include "../gmm.h"
#include "objective.h"

static GmmProblem mixture;

Problem set_up(const int *sizes) {
  mixture =
      (GmmProblem){sizes[0], sizes[1], sizes[2], uniform_numbers(sizes[0] * sizes[2], 1), 1, 2};
  int count = gmm_parameter_count(&mixture);
  return (Problem){count, 1, count, uniform_numbers(count, 0.7)};
}

void objective(const double *x, double *y) { *y = gmm_objective(&mixture, x); }
void differentiate(const double *x, double *result) { gmm_gradient(&mixture, x, result); }

double result_error(Problem problem, const double *result) {
  double *wanted = zeros(problem.inputs);
  gmm_gradient_by_hand(&mixture, problem.x, wanted);
  double error = relative_distance(result, wanted, problem.inputs);
  free(wanted);
  return error;
}
