/* The objective, written plainly from its formula, and the request for its gradient. */
#include "gmm.h"

#include <math.h>
#include <stdlib.h>

int gmm_parameter_count(const GmmProblem *problem) {
  int d = problem->dimension;
  return problem->components * (1 + d + d * (d + 1) / 2);
}

static double log_sum_exp(int n, const double *x) {
  double largest = x[0], sum = 0;
  for (int i = 1; i < n; i++)
    if (x[i] > largest)
      largest = x[i];
  for (int i = 0; i < n; i++)
    sum += exp(x[i] - largest);
  return log(sum) + largest;
}

static double squared_norm(int n, const double *x) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * x[i];
  return sum;
}

static void multiply_by_factor(int d, const double *diagonal, const double *lower, const double *x,
                               double *out) {
  for (int i = 0; i < d; i++)
    out[i] = diagonal[i] * x[i];
  for (int column = 0, at = 0; column < d; column++)
    for (int row = column + 1; row < d; row++)
      out[row] += lower[at++] * x[column];
}

static double log_wishart_prior(const GmmProblem *problem, const double *log_determinants,
                                const double *diagonals, const double *factors) {
  int d = problem->dimension, size = d * (d + 1) / 2, freedom = d + problem->wishart_m + 1;
  double gamma = problem->wishart_gamma, sum = 0;
  double constant = freedom * d * (log(gamma) - 0.5 * log(2)) - 0.25 * d * (d - 1) * log(M_PI);
  for (int j = 0; j < d; j++)
    constant -= lgamma(0.5 * (freedom - j));
  for (int k = 0; k < problem->components; k++) {
    double frobenius =
        squared_norm(d, &diagonals[k * d]) + squared_norm(size - d, &factors[k * size + d]);
    sum += -0.5 * gamma * gamma * frobenius + problem->wishart_m * log_determinants[k] + constant;
  }
  return sum;
}

double gmm_objective(const GmmProblem *problem, const double *parameters) {
  int d = problem->dimension, count = problem->components, n = problem->points;
  int size = d * (d + 1) / 2;
  const double *alphas = parameters, *means = alphas + count, *factors = means + count * d;
  double *diagonals = calloc(count * d, sizeof(double));
  double *log_determinants = calloc(count, sizeof(double));
  for (int k = 0; k < count; k++)
    for (int i = 0; i < d; i++) {
      log_determinants[k] += factors[k * size + i];
      diagonals[k * d + i] = exp(factors[k * size + i]);
    }

  double sum = 0;
#pragma omp parallel
  {
    double *terms = calloc(count, sizeof(double));
    double *centred = calloc(d, sizeof(double)), *whitened = calloc(d, sizeof(double));
#pragma omp for reduction(+ : sum)
    for (int point = 0; point < n; point++) {
      for (int k = 0; k < count; k++) {
        for (int i = 0; i < d; i++)
          centred[i] = problem->data[point * d + i] - means[k * d + i];
        multiply_by_factor(d, &diagonals[k * d], &factors[k * size + d], centred, whitened);
        terms[k] = alphas[k] + log_determinants[k] - 0.5 * squared_norm(d, whitened);
      }
      sum += log_sum_exp(count, terms);
    }
    free(terms);
    free(centred);
    free(whitened);
  }
  sum -= n * (0.5 * d * log(2 * M_PI) + log_sum_exp(count, alphas));
  sum += log_wishart_prior(problem, log_determinants, diagonals, factors);

  free(diagonals);
  free(log_determinants);
  return sum;
}

extern int enzyme_const, enzyme_dup;
void __enzyme_autodiff(void *, ...);

void gmm_gradient(const GmmProblem *problem, const double *parameters, double *gradient) {
  __enzyme_autodiff((void *)gmm_objective, enzyme_const, problem, enzyme_dup, parameters, gradient);
}
