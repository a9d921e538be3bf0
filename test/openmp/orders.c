// Jacobians, Hessians, sparse matrices and pullbacks of parallel code, against the serial code's.
// RUN: %compare-teams
#include "teams.h"

#include <adlir.h>

enum { N = 9 };

static void residuals(const double *x, double *y) {
  double middle[N];
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < N; i++) {
      middle[i] = x[i] * x[(i + 1) % N];
      y[i] = 0;
    }
#pragma omp for schedule(dynamic)
    for (int i = 0; i < N; i++) {
#pragma omp atomic
      y[i / 2] += sin(middle[i]) * middle[N - 1 - i];
    }
  }
}

static double energy(const double *x) {
  double y[N], sum = 0, product = 1;
  residuals(x, y);
#pragma omp parallel for reduction(+ : sum) reduction(* : product)
  for (int i = 0; i < N; i++) {
    sum += y[i] * y[i] * x[i];
    product *= x[i];
  }
  return sum + product;
}

static double plain_energy(const double *x) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < N; i++)
    sum += sin(x[i] * x[N - 1 - i]) * x[0];
  return sum * sum;
}

static double squared_gradient(const double *x) {
  double g[N] = {0}, sum = 0;
  __enzyme_autodiff((void *)plain_energy, enzyme_dup, x, g);
  for (int i = 0; i < N; i++)
    sum += g[i] * g[i];
  return sum;
}

static void densify(AdSparse *sparse, double *dense) {
  for (int row = 0; row < N; row++)
    for (size_t at = sparse->row_start[row]; at < sparse->row_start[row + 1]; at++)
      dense[row * N + sparse->column[at]] = sparse->value[at];
  ad_free_sparse(sparse);
}

/* The sample's gradient holds the matrices, one after the other. */
static void derivatives(Sample *s) {
  double y[N], *out = s->gradient;
  AdSparse sparse = {0};
  ad_jacobian(residuals(ad_input(s->x, N), ad_output(y, N)), out);
  ad_sparse_jacobian(residuals(ad_input(s->x, N), ad_output(y, N)), &sparse);
  densify(&sparse, out += N * N);
  ad_hessian(energy(ad_input(s->x, N)), out += N * N);
  ad_sparse_hessian(energy(ad_input(s->x, N)), &sparse);
  densify(&sparse, out += N * N);
  ad_gradient(squared_gradient(ad_input(s->x, N)), out += N * N);
  AdPullback *pullback = ad_vjp(energy(ad_input(s->x, N)));
  for (int i = 0; i < 2; i++)
    ad_pullback(pullback, s->direction + i, out += N);
  ad_free_pullback(pullback);
}

int main(void) {
#ifdef _OPENMP
  compare("matrices", NULL, derivatives, 1e-12);
#else
  fwrite(take_sample(derivatives), sizeof(Sample), 1, stdout);
#endif
  return failures;
}
