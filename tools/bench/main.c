/* usage: gmm [DIMENSION COMPONENTS POINTS [SECONDS]]. Checks the gradient, then times it. */
#include "measure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static double *normal_numbers(int count) {
  double *numbers = calloc(count, sizeof *numbers);
  for (int i = 0; i < count; i++)
    numbers[i] = normal_number();
  return numbers;
}

static double relative_error(const GmmProblem *problem, const double *parameters) {
  int count = gmm_parameter_count(problem);
  double *got = calloc(count, sizeof *got), *wanted = calloc(count, sizeof *wanted);
  gmm_gradient(problem, parameters, got);
  gmm_gradient_by_hand(problem, parameters, wanted);
  double error = 0, size = 0;
  for (int i = 0; i < count; i++) {
    error += (got[i] - wanted[i]) * (got[i] - wanted[i]);
    size += wanted[i] * wanted[i];
  }
  free(got);
  free(wanted);
  return sqrt(error / size);
}

static int size_argument(int argc, char **argv, int at, int otherwise) {
  long number = argc > 3 ? strtol(argv[at], NULL, 10) : otherwise;
  return number > 0 && number <= 1000000 ? (int)number : 0;
}

int main(int argc, char **argv) {
  GmmProblem problem = {size_argument(argc, argv, 1, 20), size_argument(argc, argv, 2, 25),
                        size_argument(argc, argv, 3, 1000), .wishart_gamma = 1, .wishart_m = 2};
  if (argc == 2 || argc == 3 || !problem.dimension || !problem.components || !problem.points) {
    fputs("usage: gmm [DIMENSION COMPONENTS POINTS [SECONDS]]\n", stderr);
    return 1;
  }
  double *data = normal_numbers(problem.points * problem.dimension);
  double *parameters = normal_numbers(gmm_parameter_count(&problem));
  problem.data = data;
  double error = relative_error(&problem, parameters);
  printf("gmm d=%d k=%d n=%d: relative error %.1e against the hand-written gradient\n",
         problem.dimension, problem.components, problem.points, error);
  GmmTimes times = time_gmm(&problem, parameters, argc > 4 ? strtod(argv[4], NULL) : 3);
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("primal        %8.3f ms\n", 1e3 * times.primal);
  printf("Adlir         %8.3f ms  %.2fx the primal\n", 1e3 * times.gradient,
         times.gradient / times.primal);
  printf("hand-written  %8.3f ms  %.2fx the primal\n", 1e3 * times.by_hand,
         times.by_hand / times.primal);
  printf("peak memory   %8.1f MB\n", (double)usage.ru_maxrss / 1024);
  free(data);
  free(parameters);
  return !(error < 1e-11);
}
