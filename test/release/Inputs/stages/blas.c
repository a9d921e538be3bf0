/* Calls of BLAS: on operands that are overwritten, without a derivative, and in a team. */
#include "../case.h"

double cblas_ddot(int n, const double *x, int x_step, const double *y, int y_step);
void cblas_dcopy(int n, const double *x, int x_step, double *y, int y_step);

static double kept(const double *x, int n) {
  double y[N];
  cblas_dcopy(n, x, 1, y, 1);
  double first = cblas_ddot(n, x, 1, y, 1);
  ad_no_diff(cblas_dcopy(2, FROZEN(x, point), 1, y, 1));
  return first * y[1] * y[2];
}
REVERSE(kept)
FORWARD(kept_forward, kept)

static double shared(const double *x, int n) {
  double y[2];
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; i++)
    y[i] = cblas_ddot(n - 1, x, 1, x + i, 1);
  return y[0] * y[1];
}
REVERSE(shared)
