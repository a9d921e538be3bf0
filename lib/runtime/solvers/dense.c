/* Elimination with partial pivoting, for systems so small that a library's call, or its loading,
 * would cost more than the work. */
#include "system.h"

typedef struct {
  AdFactors base;
  size_t n, pivots[AD_SMALL_SYSTEM];
  double lu[];
} Dense;

static void exchange(double *a, double *b) {
  double kept = *a;
  *a = *b;
  *b = kept;
}

static void solve_as_it_is(const Dense *f, double *x) {
  size_t n = f->n;
  for (size_t i = 0; i < n; i++) {
    exchange(&x[i], &x[f->pivots[i]]);
    x[i] -= local_dot(i, f->lu + i * n, x);
  }
  for (size_t i = n; i--;)
    x[i] = (x[i] - local_dot(n - 1 - i, f->lu + i * n + i + 1, x + i + 1)) / f->lu[i * n + i];
}

static void solve_transposed(const Dense *f, double *x) {
  size_t n = f->n;
  for (size_t i = 0; i < n; i++) {
    x[i] /= f->lu[i * n + i];
    for (size_t j = i + 1; j < n; j++)
      x[j] -= f->lu[i * n + j] * x[i];
  }
  for (size_t i = n; i--;) {
    for (size_t j = 0; j < i; j++)
      x[j] -= f->lu[i * n + j] * x[i];
    exchange(&x[i], &x[f->pivots[i]]);
  }
}

static void solve(AdFactors *factors, bool transposed, double *x) {
  (transposed ? solve_transposed : solve_as_it_is)((Dense *)factors, x);
}

static void destroy(AdFactors *factors) { free(factors); }

/* Equations come in any units, so a pivot is weighed against the `sizes` of the rows. */
static bool eliminate(Dense *f, double *sizes, size_t k) {
  size_t n = f->n, pivot = k;
  double *a = f->lu;
  for (size_t i = k + 1; i < n; i++)
    if (fabs(a[i * n + k]) / sizes[i] > fabs(a[pivot * n + k]) / sizes[pivot])
      pivot = i;
  f->pivots[k] = pivot;
  exchange(&sizes[k], &sizes[pivot]);
  for (size_t j = 0; j < n; j++)
    exchange(&a[k * n + j], &a[pivot * n + j]);
  if (a[k * n + k] == 0)
    return false;
  for (size_t i = k + 1; i < n; i++) {
    a[i * n + k] /= a[k * n + k];
    for (size_t j = k + 1; j < n; j++)
      a[i * n + j] -= a[i * n + k] * a[k * n + j];
  }
  return true;
}

/* The matrix has all its entries. */
AdFactors *__adlir_dense_factors(const AdSparse *matrix) {
  size_t n = matrix->rows;
  double sizes[AD_SMALL_SYSTEM] = {0};
  Dense *f = allocate(1, sizeof *f + n * n * sizeof(double));
  *f = (Dense){{solve, destroy}, n};
  bool regular = true;
  for (size_t row = 0; row < n; row++) {
    for (size_t at = row * n; at < (row + 1) * n; at++)
      sizes[row] += fabs(f->lu[at] = matrix->value[at]);
    regular &= sizes[row] != 0;
  }
  for (size_t k = 0; k < n && regular; k++)
    regular = eliminate(f, sizes, k);
  if (regular)
    return &f->base;
  free(f);
  return NULL;
}
