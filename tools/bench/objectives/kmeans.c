/* The k-means cost, its gradient by the centroids, and the diagonal of its Hessian, which is all of
 * it. Sizes: centroids, points, dimension. */
#include "objective.h"

static int centroid_count, point_count, dimension;
static double *data, *ones;

static double squared_distance(int d, const double *a, const double *b) {
  double sum = 0;
  for (int i = 0; i < d; i++)
    sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

static void cost(int k, int n, int d, const double *restrict points,
                 const double *restrict centroids, double *restrict out) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double least = INFINITY;
    for (int j = 0; j < k; j++) {
      double distance = squared_distance(d, &points[i * d], &centroids[j * d]);
      least = distance < least ? distance : least;
    }
    sum += least;
  }
  *out = sum;
}

static void cost_gradient(int k, int n, int d, const double *points, const double *centroids,
                          double *gradient) {
  double y, seed = 1;
  __enzyme_autodiff((void *)cost, k, n, d, enzyme_const, points, enzyme_dup, centroids, gradient,
                    enzyme_dupnoneed, &y, &seed);
}

Problem set_up(const int *sizes) {
  centroid_count = sizes[0], point_count = sizes[1], dimension = sizes[2];
  int count = centroid_count * dimension;
  data = uniform_numbers(point_count * dimension, 1);
  ones = zeros(count);
  for (int i = 0; i < count; i++)
    ones[i] = 1;
  return (Problem){count, 1, 2 * count, uniform_numbers(count, 1)};
}

void objective(const double *x, double *y) {
  cost(centroid_count, point_count, dimension, data, x, y);
}

void differentiate(const double *x, double *result) {
  __enzyme_fwddiff((void *)cost_gradient, centroid_count, point_count, dimension, enzyme_const,
                   data, enzyme_dup, x, ones, enzyme_dup, result,
                   result + centroid_count * dimension);
}

double result_error(Problem problem, const double *result) {
  int d = dimension;
  double *wanted = zeros(problem.derivatives);
  for (const double *point = data; point < data + point_count * d; point += d) {
    int nearest = 0;
    for (int at = d; at < problem.inputs; at += d)
      if (squared_distance(d, point, problem.x + at) <
          squared_distance(d, point, problem.x + nearest))
        nearest = at;
    for (int i = 0; i < d; i++) {
      wanted[nearest + i] += 2 * (problem.x[nearest + i] - point[i]);
      wanted[problem.inputs + nearest + i] += 2;
    }
  }
  double error = relative_distance(result, wanted, problem.derivatives);
  free(wanted);
  return error;
}
