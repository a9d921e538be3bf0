// Sparse derivatives have the entries of the dense ones, in few sweeps, and follow their pattern.
// RUN: %verify
#include "verify.h"

#include <adlir.h>

enum { N = 40 };

static double chain(const double *x, size_t n) {
  double sum = 0;
  for (size_t i = 0; i + 1 < n; i++)
    sum += (x[i + 1] - x[i]) * (x[i + 1] - x[i]);
  return sum;
}

static double arrow(const double *x, size_t n) {
  double sum = 0;
  for (size_t i = 1; i < n; i++)
    sum += sin(x[0] * x[i]) + (x[i] > 2 ? x[i] * x[n - i] : 0);
  return sum;
}

/* A band made by two steps on the heap, one full row and one full column. */
static void bordered(const double *x, double *y, size_t n) {
  float *step = calloc(n + 1, sizeof *step);
  for (size_t i = 0; i + 1 < n; i++)
    step[i] = (float)(x[i] * x[i + 1]);
  y[n - 1] = 0;
  for (size_t i = 0; i + 1 < n; i++) {
    y[i] = step[i] * step[i + 1] * x[0];
    y[n - 1] += exp(x[i]);
  }
  free(step);
}

static void compare(const char *what, const AdSparse *sparse, const double *dense) {
  double size = 0;
  for (size_t i = 0; i < (size_t)N * N; i++)
    size = fmax(size, fabs(dense[i]));
  expect_near(what, size > 0, 1, 0);
  for (size_t row = 0; row < N; row++)
    for (size_t column = 0, at = sparse->row_start[row]; column < N; column++) {
      int stored = at < sparse->row_start[row + 1] && sparse->column[at] == column;
      expect_near(what, stored ? sparse->value[at++] : 0, dense[row * N + column], 1e-6 * size);
    }
}

static void check_chain(size_t n) {
  double *x = calloc(n, sizeof *x);
  AdSparse h = {0};
  for (int run = 0; run < 2; run++)
    ad_sparse_hessian(chain(ad_input(x, n), n), &h);
  EXPECT(h.row_start[n], 3 * n - 2);
  EXPECT(h.sweeps + h.discoveries, 2);
  for (size_t row = 0; row < n; row++)
    for (size_t at = h.row_start[row]; at < h.row_start[row + 1]; at++)
      EXPECT(h.value[at], h.column[at] != row ? -2 : row % (n - 1) ? 4 : 2);
  ad_free_sparse(&h);
  free(x);
}

/* The entry that comes and goes is below the rounding error of its row. */
static void uneven(const double *x, double *y) {
  y[0] = 1e30 * x[0] + (x[2] > 0 ? x[1] * x[2] : 0);
  y[1] = x[1] + x[2];
}

static double uneven_sum(const double *x) {
  return 1e30 * x[0] * x[0] + (x[2] > 0 ? x[0] * x[1] : 0);
}

static void check_small_entries(void) {
  double x[] = {1, 5, -1}, y[2] = {0};
  AdSparse j = {0}, h = {0};
  for (int run = 0; run < 4; run++) {
    x[2] = run % 2 ? 3 : -1;
    ad_sparse_jacobian(uneven(ad_input(x, 3), ad_output(y, 2)), &j);
    ad_sparse_hessian(uneven_sum(ad_input(x, 3)), &h);
    EXPECT(j.discoveries + h.discoveries, run ? 4 : 2);
    EXPECT(j.value[0], 1e30);
    EXPECT(j.row_start[1], run ? 3 : 1);
    EXPECT(h.row_start[1], run ? 2 : 1);
    if (run) {
      EXPECT(j.value[1], 3 * (run % 2));
      EXPECT(j.value[2], 5 * (run % 2));
      EXPECT(h.value[1], run % 2);
    }
  }
  ad_free_sparse(&j);
  ad_free_sparse(&h);
}

int main(void) {
  check_small_entries();
  check_chain(100000);
  double x[N], y[N] = {0}, dense[N * N];
  for (int i = 0; i < N; i++)
    x[i] = 0.5 + 0.02 * i;
  AdSparse matrix = {0};
  for (size_t run = 0; run < 3; run++) {
    x[5] += 1; /* Past 2, it brings new entries. */
    ad_sparse_hessian(arrow(ad_input(x, N), N), &matrix);
    ad_hessian(arrow(ad_input(x, N), N), dense);
    compare("arrow", &matrix, dense);
    EXPECT(matrix.discoveries, run ? 2 : 1);
  }
  EXPECT(matrix.sweeps <= 2, 1);
  ad_free_sparse(&matrix);
  ad_sparse_jacobian(bordered(ad_input(x, N), ad_output(y, N), N), &matrix);
  ad_jacobian(bordered(ad_input(x, N), ad_output(y, N), N), dense);
  compare("bordered", &matrix, dense);
  EXPECT(matrix.sweeps <= 3, 1);
  ad_free_sparse(&matrix);
  return failures;
}
