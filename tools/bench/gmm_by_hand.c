/* The gradient from its formula: the check on Adlir's, and the baseline for its speed. Each point's
 * responsibilities weigh the gradients of its components' terms. */
#include "gmm.h"

#include <math.h>
#include <stdlib.h>

/* Turns logarithms into weights that sum to 1. */
static void softmax(int n, double *x) {
  double largest = x[0], sum = 0;
  for (int i = 1; i < n; i++)
    largest = fmax(largest, x[i]);
  for (int i = 0; i < n; i++)
    sum += x[i] = exp(x[i] - largest);
  for (int i = 0; i < n; i++)
    x[i] /= sum;
}

/* Sets y = Q x, and gives log det Q - |y|^2 / 2. */
static double whiten(int d, const double *factor, const double *diagonal, const double *x,
                     double *restrict y) {
  const double *lower = factor + d;
  double term = 0;
  for (int i = 0; i < d; i++)
    y[i] = diagonal[i] * x[i];
  for (int column = 0; column < d; column++) {
    for (int row = column + 1; row < d; row++)
      y[row] += *lower++ * x[column];
    term += factor[column] - 0.5 * y[column] * y[column];
  }
  return term;
}

static void add_component(int d, double weight, const double *factor, const double *diagonal,
                          const double *x, const double *y, double *restrict d_mean,
                          double *restrict d_factor) {
#pragma clang fp reassociate(on)
  for (int column = 0, at = d; column < d; column++) {
    double along = diagonal[column] * y[column], scaled = weight * x[column];
    d_factor[column] += weight - scaled * along;
    for (int row = column + 1; row < d; row++, at++) {
      d_factor[at] -= scaled * y[row];
      along += factor[at] * y[row];
    }
    d_mean[column] += weight * along;
  }
}

void gmm_gradient_by_hand(const GmmProblem *problem, const double *parameters, double *gradient) {
  int d = problem->dimension, count = problem->components, size = d * (d + 1) / 2;
  const double *alphas = parameters, *means = alphas + count, *factors = means + count * d;
  double *d_means = gradient + count, *d_factors = d_means + count * d;
  double *diagonals = calloc(count * (3 * d + 1), sizeof(double)), *x = diagonals + count * d;
  double *y = x + count * d, *weights = y + count * d;
  for (int k = 0; k < count; k++)
    for (int i = 0; i < d; i++)
      diagonals[k * d + i] = exp(factors[k * size + i]);

  for (int point = 0; point < problem->points; point++) {
    for (int k = 0; k < count; k++) {
      for (int i = 0; i < d; i++)
        x[k * d + i] = problem->data[point * d + i] - means[k * d + i];
      weights[k] =
          alphas[k] + whiten(d, &factors[k * size], &diagonals[k * d], &x[k * d], &y[k * d]);
    }
    softmax(count, weights);
    for (int k = 0; k < count; k++) {
      gradient[k] += weights[k];
      add_component(d, weights[k], &factors[k * size], &diagonals[k * d], &x[k * d], &y[k * d],
                    &d_means[k * d], &d_factors[k * size]);
    }
  }

  double precision = problem->wishart_gamma * problem->wishart_gamma;
  for (int k = 0; k < count; k++)
    weights[k] = alphas[k];
  softmax(count, weights);
  for (int k = 0; k < count; k++) {
    gradient[k] -= problem->points * weights[k];
    for (int i = 0; i < d; i++)
      d_factors[k * size + i] += problem->wishart_m - precision * pow(diagonals[k * d + i], 2);
    for (int i = d; i < size; i++)
      d_factors[k * size + i] -= precision * factors[k * size + i];
  }
  free(diagonals);
}
