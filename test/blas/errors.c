// RUN: not ad-cc -I%inputs -DREFUSED %s -lopenblas -o %t 2>&1 | FileCheck %s
// RUN: ad-cc -I%inputs %s -lopenblas -o %t && %t
// RUN: not --crash %t constant 2>&1 | FileCheck %s --check-prefix=RUNNING
#include "verify.h"

#include <adlir.h>
#include <cblas.h>

void dlauum_(const char *triangle, const int *n, double *a, const int *lda, int *info);
void dpotrf_(const char *triangle, const int *n, double *a, const int *lda, int *info);

#ifdef REFUSED
static double refused(const double *x, double *constant) {
  double a[4] = {x[0], 0, 0, x[1]};
  // CHECK: errors.c:[[#@LINE+1]]:3: error: cannot differentiate through 'dlauum_'
  dlauum_("L", &(int){2}, a, &(int){2}, &(int){0});
  // CHECK: errors.c:[[#@LINE+1]]:3: error: cannot differentiate through 'cblas_dsyr'
  cblas_dsyr(CblasRowMajor, CblasLower, 2, 1, x, 1, a, 2);
  // CHECK: errors.c:[[#@LINE+1]]:3: error: derivative is lost in this store to {{.*}} constant
  cblas_daxpy(2, 1, x, 1, constant, 1);
  return a[0];
}

void ask(double *x) { __enzyme_autodiff((void *)refused, x, x + 2, enzyme_const, x + 4); }
#endif

/* The user's rule comes before the built-in one. */
static double seven(int n, double *x, double *dx, int stride) { return 7; }
AD_FORWARD_RULE(cblas_dasum, seven);

static double ruled(const double *x) { return cblas_dasum(1, x, 1); }

static double accepted(const double *x, double *constant, int use_constant) {
  double a[4] = {4, 0, 0, 9}, own[2] = {0}, *places[] = {own, constant};
  dpotrf_("L", &(int){2}, a, &(int){2}, &(int){0});
  // RUNNING: errors.c:[[#@LINE+1]]:3: error: derivative is lost in this store
  cblas_daxpy(2, a[3], x, 1, places[use_constant], 1);
  return own[0] * own[1];
}

int main(int count, char **arguments) {
  double x[] = {1, 2}, dx[] = {0, 0}, constant[] = {0, 0};
  __enzyme_autodiff((void *)accepted, x, dx, enzyme_const, constant, count > 1);
  EXPECT(dx[0], 18);
  EXPECT(dx[1], 9);
  EXPECT(__enzyme_fwddiff((void *)ruled, x, dx), 7);
  return failures;
}
