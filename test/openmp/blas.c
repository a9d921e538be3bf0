// Threads call BLAS on data that they share.
// RUN: ad-cc -I%inputs %s -lopenblas -lm -o %t && %t >%t.serial
// RUN: ad-cc -I%inputs %s -fopenmp -O2 -lopenblas -lm -o %t
// RUN: env OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 %t <%t.serial
#include "teams.h"

#include <cblas.h>

static double dots(const double *x, int n) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum) schedule(static, 1)
  for (int i = 0; i < 600; i++)
    sum += sin(1e-3 * cblas_ddot(800, x + i, 1, x + (i % 7), i % 2 ? 3 : -2)) * x[n - 1 - i];
  return sum;
}
DERIVATIVES(dots)

/* Each thread makes some rows of a product, and after the barrier others read them. */
static double layers(const double *x, int n) {
  enum { SIDE = 48, ROWS = 4 };
  double *product = malloc(SIDE * SIDE * sizeof *product), sum = 0;
#pragma omp parallel
  {
#pragma omp for schedule(dynamic)
    for (int row = 0; row < SIDE; row += ROWS)
      cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, ROWS, SIDE, SIDE, 0.02 * x[0],
                  &x[row * SIDE], SIDE, &x[n - (SIDE * SIDE)], SIDE, 0, &product[row * SIDE], SIDE);
#pragma omp for schedule(static, 1)
    for (int column = 0; column < SIDE; column++)
      cblas_dscal(SIDE, x[column], product + column, SIDE);
#pragma omp for reduction(+ : sum) schedule(static, 1)
    for (int row = 0; row < SIDE; row++) {
      double own[SIDE];
      cblas_dgemv(CblasColMajor, CblasNoTrans, SIDE, SIDE, 0.02, product, SIDE, &x[row], 1, 0, own,
                  1);
      sum += cblas_dnrm2(SIDE, own, 1) * product[(SIDE * SIDE) - 1 - row];
    }
  }
  free(product);
  return sum;
}
DERIVATIVES(layers)

static double singles(const double *x, int n) {
  float narrow[LENGTH];
  double sum = 0;
  for (int i = 0; i < n; i++)
    narrow[i] = (float)x[i];
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < 100; i++)
    sum += cblas_sdot(n - i, narrow, 1, narrow + i, 1);
  return sum;
}
DERIVATIVES(singles)

int main(void) {
  COMPARE(dots);
  COMPARE(layers);
  COMPARE_SINGLE(singles);
  return failures;
}
