// BLAS as programs use it: with operands that alias, are constant, change or go away.
// RUN: ad-cc -O0 -I%inputs %s -lopenblas -lm -o %t && %t
// RUN: ad-cc -O2 -I%inputs %s -lopenblas -lm -o %t --ad-report 2>&1 | FileCheck %s
// RUN: %t
#include "verify.h"

#include <adlir.h>
#include <cblas.h>

#define ROWS CblasRowMajor
#define AS_IS CblasNoTrans

/* As a program that has no header declares them. */
int dgemv_(const char *, int *, int *, double *, const double *, int *, const double *, int *,
           double *, double *, int *);
double ddot_(int *, const double *, int *, const double *, int *);

static const double fixed[] = {0.5, -0.3, 0.2, 0.1, 0.7, -0.4, 0.3, 0.2, -0.6};

static double aliased(const double *x, int n) {
  double y[8], gram[4], one = 1;
  cblas_dcopy(n, x, 1, y, 1);
  cblas_daxpy(n, x[0], y, 1, y, 1);
  cblas_dcopy(n, y, 1, y, 1);
  cblas_dgemm(ROWS, AS_IS, CblasTrans, 2, 2, 4, x[1], y, 4, y, 4, 0, gram, 2);
  dgemv_("T", &(int){2}, &(int){2}, &one, x, &(int){2}, x, &(int){1}, &one, gram, &(int){2});
  return cblas_ddot(4, gram, 1, gram, -1) + ddot_(&n, x, &(int){1}, x, &(int){1});
}

static double unset_output(const double *x, int n) {
  double c[4] = {NAN, NAN, INFINITY, NAN}, d[2] = {x[0] * x[1], x[2]};
  cblas_dgemm(ROWS, AS_IS, AS_IS, 2, 2, 2, x[0], x, 2, x + 4, 2, 0, c, 2);
  cblas_dgemv(ROWS, AS_IS, 2, 2, 1, c, 2, fixed, 1, n - 8, d, 1);
  return d[0] * d[1] + c[3];
}

static double beta_at_zero(const double *x, int n) {
  double y[2] = {x[2], x[3]};
  cblas_dgemv(ROWS, AS_IS, 2, 2, 1, x + 4, 2, fixed, 1, x[0] - 0.83, y, 1);
  return y[0] * y[1];
}

static NOINLINE double short_lived(const double *x) {
  double a[4], *v = malloc(2 * sizeof *v), y[2];
  for (int i = 0; i < 4; i++)
    a[i] = sin(x[i]);
  cblas_dcopy(2, fixed, 3, v, 1);
  cblas_dgemv(ROWS, AS_IS, 2, 2, 1, a, 2, v, 1, 0, y, 1);
  cblas_dgemv(ROWS, CblasTrans, 2, 2, 1, a, 2, y, 1, 0, v, 1);
  double norm = cblas_dnrm2(2, v, 1);
  free(v);
  return norm;
}

static double calls(const double *x, int n) { return short_lived(x) * short_lived(x + n - 4); }

static NOINLINE double either(const double *a, const double *b, int n) {
  return cblas_ddot(n, a, 1, b, 1);
}

static double sometimes_constant(const double *x, int n) {
  double sum = 0, constant[3] = {1, 2, 3};
  cblas_dscal(3, 2, constant, 1);
  for (int i = 0; i < n; i++)
    sum += sin(either(i % 3 ? x + i % 4 : fixed, i % 2 ? x : constant, 3));
  return sum * x[cblas_idamax(n, x, 1)];
}

/* Blocks of one matrix, which is overwritten as it goes. */
static double cholesky(const double *x, int n) {
  double a[16], sum = 0;
  for (int i = 0; i < 16; i++)
    a[i] = i % 5 ? 0 : 1;
  cblas_dsyrk(ROWS, CblasLower, AS_IS, 4, n / 4, 1, x, 2, 1, a, 4);
  for (int j = 0; j < 4; j++) {
    a[5 * j] = sqrt(a[5 * j] - cblas_ddot(j, a + 4 * j, 1, a + 4 * j, 1));
    cblas_dgemv(ROWS, AS_IS, 3 - j, j, -1, a + 4 * j + 4, 4, a + 4 * j, 1, 1, a + 5 * j + 4, 4);
    cblas_dscal(3 - j, 1 / a[5 * j], a + 5 * j + 4, 4);
    sum += log(a[5 * j]);
  }
  double b[4] = {1, 2, 3, x[0]};
  cblas_dtrsm(ROWS, CblasLeft, CblasLower, AS_IS, CblasNonUnit, 4, 1, 1, a, 4, b, 1);
  return sum + cblas_dnrm2(4, b, 1);
}

static double *workspace;

static double in_global(const double *x, int n) {
  cblas_dgemv(ROWS, AS_IS, 2, 4, 1, x, 4, x + 1, 1, 0, workspace, 1);
  return workspace[0] * workspace[1];
}

static double checkpointed(const double *x, int n) {
  double *state = malloc(6 * sizeof *state), next[3], a[9];
  cblas_dcopy(3, x, 1, state, -2);
  for (int i = 0; i < 9; i++)
    a[i] = fixed[i] * x[i % n];
  // CHECK-DAG: programs.c:[[#@LINE+1]]:{{.*}} checkpointed
  for (int step = 0; step < 5 * n; step++) {
    ad_checkpoint(0);
    cblas_dgemv(ROWS, AS_IS, 3, 3, 1, a, 3, state, 2, 0, next, 1);
    cblas_daxpy(3, 0.1 / (1 + cblas_dnrm2(3, next, 1)), next, 1, state, -2);
  }
  cblas_dscal(9, 0, a, 1);
  double result = cblas_ddot(3, state, 2, fixed, 1);
  free(state);
  return result;
}

static double fused(const double *x, int n) {
  double sum = 0;
  // CHECK-DAG: programs.c:[[#@LINE+1]]:{{.*}} fused with its reverse
  for (int i = 0; i + 3 <= n; i++)
    sum += exp(cblas_ddot(3, x + i, 1, fixed + i, 1));
  return sum;
}

static double muted(const double *x) {
  double y[2] = {x[0], x[1]};
  ad_no_diff(cblas_daxpy(1, x[2], x + 3, 1, y, 1));
  return y[0] * y[1] * ad_no_diff(cblas_ddot(2, x, 1, x, 1));
}

static void check_muted(void) {
  double x[] = {1, 2, 3, 4}, g[4], along[] = {1, 1, 1, 1}, slope;
  EXPECT(ad_gradient(muted(ad_input(x, 4)), g), 130);
  ad_jvp(muted(ad_input(x, 4)), along, &slope);
  for (int i = 0; i < 4; i++)
    EXPECT(g[i], i == 1 ? 65 : 0);
  EXPECT(slope, 65);
}

/* y[i] = x[i] x[i + 1] + x[i + 1] x[i + 2] */
static void neighbours(const double *x, double *y, int m) {
  for (int i = 0; i < m; i++)
    cblas_dgemv(ROWS, AS_IS, 1, 2, 1, x + i, 2, x + i + 1, 1, 0, y + i, 1);
}

static double entry(const double *x, int i, int j) {
  return j == i || j == i + 2 ? x[i + 1] : j == i + 1 ? x[i] + x[i + 2] : 0;
}

static void check_matrices(void) {
  Trial t = begin_trial();
  double y[6], columns[6][8], rows[2][8], hessian[8][8], above[8], below[8];
  AdSparse sparse = {0};
  ad_jacobian(neighbours(ad_input(t.x, 8), ad_output(y, 6), 6), columns[0]);
  ad_jacobian(neighbours(ad_input(t.x, 8), ad_output(y, 2), 2), rows[0]);
  ad_sparse_jacobian(neighbours(ad_input(t.x, 8), ad_output(y, 6), 6), &sparse);
  EXPECT(sparse.row_start[6], 18);
  for (int i = 0; i < 6; i++)
    for (int j = 0; j < 8; j++) {
      EXPECT(columns[i][j], entry(t.x, i, j));
      EXPECT(rows[i % 2][j], entry(t.x, i % 2, j));
      EXPECT(sparse.value[3 * i + j % 3], entry(t.x, i, i + j % 3));
    }
  ad_free_sparse(&sparse);
  ad_hessian(aliased(ad_input(t.x, 8), 8), hessian[0]);
  for (int i = 0; i < 8; i++) {
    for (int side = 0; side < 2; side++) {
      Trial moved = begin_trial();
      moved.x[i] += side ? 1e-6 : -1e-6;
      ad_gradient(aliased(ad_input(moved.x, 8), 8), side ? above : below);
    }
    for (int j = 0; j < 8; j++)
      expect_near("hessian", hessian[i][j], (above[j] - below[j]) / 2e-6, 1e-7 * hessian[0][0]);
  }
}

/* The input changes between the sweeps, and the pullback runs twice. */
static void check_pullback(void) {
  Trial t = begin_trial(), original = t;
  double y[2];
  AdPullback *pullback = ad_vjp(neighbours(ad_input(t.x, 8), ad_output(y, 2), 2));
  memset(t.x, 0, sizeof t.x);
  for (int i = 0; i < 2; i++) {
    ad_pullback(pullback, (double[]){!i, i}, t.reverse);
    for (int j = 0; j < 8; j++)
      EXPECT(t.reverse[j], entry(original.x, i, j));
  }
  ad_free_pullback(pullback);
}

static double quadratic(const double *x) {
  double square[4] = {0};
  for (int i = 0; i < 2; i++)
    cblas_dgemv(ROWS, AS_IS, 2, 2, 1, x, 2, x + 2 * i, 1, 0, square + 2 * i, 1);
  return square[1] + cblas_ddot(4, x, 1, x, 1);
}

/* Along x itself, the slope of a quadratic form is twice its value. */
static void check_own_tangent(void) {
  Trial t = begin_trial();
  EXPECT(__enzyme_fwddiff((void *)quadratic, t.x, t.x), 2 * quadratic(t.x));
}

int main(void) {
  check_own_tangent();
  workspace = malloc(2 * sizeof *workspace);
  VERIFY(aliased);
  VERIFY(unset_output);
  VERIFY(beta_at_zero);
  VERIFY(calls);
  VERIFY(sometimes_constant);
  VERIFY(cholesky);
  VERIFY(in_global);
  VERIFY(checkpointed);
  VERIFY(fused);
  check_muted();
  check_matrices();
  check_pullback();
  return failures;
}
