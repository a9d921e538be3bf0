/* Fits a mixture of Gaussians to points drawn from one, by gradient descent. The objective is plain
 * C in ../bench/gmm.c, and Adlir makes its gradient when the two files are linked. */
#include "../bench/measure.h"

#include <adlir.h>
#include <stdio.h>
#include <stdlib.h>

enum { DIMENSION = 10, COMPONENTS = 8, POINTS = 1000, STEPS = 200 };

static void draw_points(double *data) {
  double centres[COMPONENTS][DIMENSION];
  for (int k = 0; k < COMPONENTS; k++)
    for (int i = 0; i < DIMENSION; i++)
      centres[k][i] = 2 * normal_number();
  for (int point = 0; point < POINTS; point++)
    for (int i = 0; i < DIMENSION; i++)
      data[point * DIMENSION + i] = centres[point % COMPONENTS][i] + 0.7 * normal_number();
}

static double loss(const GmmProblem *problem, const double *parameters) {
  return -gmm_objective(problem, parameters) / POINTS;
}

int main(void) {
  static double data[POINTS * DIMENSION];
  draw_points(data);
  GmmProblem problem = {DIMENSION, COMPONENTS, POINTS, data, .wishart_gamma = 1, .wishart_m = 0};
  int count = gmm_parameter_count(&problem);
  double *parameters = calloc(count, sizeof(double)), *gradient = calloc(count, sizeof(double));
  for (int i = 0; i < COMPONENTS * DIMENSION; i++)
    parameters[COMPONENTS + i] = normal_number();

  printf("Fitting %d parameters to %d points\n", count, POINTS);
  double first = loss(&problem, parameters);
  for (int step = 0; step <= STEPS; step++) {
    double value = ad_gradient(loss(&problem, ad_input(parameters, count)), gradient);
    if (step % 25 == 0)
      printf("step %3d  loss %8.4f\n", step, value);
    for (int i = 0; i < count; i++)
      parameters[i] -= 0.1 * gradient[i];
  }

  GmmTimes times = time_gmm(&problem, parameters, 0.3);
  printf("The gradient costs %.1fx the objective (%.2f ms against %.2f ms)\n",
         times.gradient / times.primal, 1e3 * times.gradient, 1e3 * times.primal);
  int fell = loss(&problem, parameters) < 0.7 * first;
  free(parameters);
  free(gradient);
  return !fell;
}
