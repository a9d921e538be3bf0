// A routine does not read what a factor of 0 multiplies: that may be singular, or not numbers.
// RUN: ad-cc -O0 -I%inputs %s -lopenblas -lm -o %t && %t
// RUN: ad-cc -O2 -I%inputs %s -lopenblas -lm -o %t && %t
#include "verify.h"

#include <adlir.h>
#include <cblas.h>

static double triangles(const double *x, int n) {
  // These vary, so that they have shadows to be spoilt.
  double singular[4] = {0 * x[0], 0, x[1], 0}, unset[4] = {NAN, NAN, x[1], NAN};
  double b[4] = {x[0], x[1], x[2], x[3]}, c[4] = {x[4], x[5], x[6], x[7]};
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, 2, 2, 0, singular,
              2, b, 2);
  cblas_dtrmm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, 2, 2, 0, unset, 2, c,
              2);
  return (b[0] + b[3] + c[0] + c[3] + x[1]) * x[n - 1];
}

static double products(const double *x, int n) {
  double unset[4] = {NAN, x[0], INFINITY, NAN}, y[2] = {x[1], x[n - 1]};
  cblas_daxpy(2, 0, unset, 1, y, 1);
  cblas_dgemv(CblasColMajor, CblasNoTrans, 2, 2, 0, unset, 2, x, 1, 1, y, 1);
  return y[0] * y[1];
}

// A factor that is 0 only at this point has its derivative.
static double at_zero(const double *x, int n) {
  double b[2] = {x[1], x[2]}, c[2] = {x[3], x[n - 1]}, alpha = x[0] - 0.83;
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, 2, 1, alpha, x + 4,
              2, b, 2);
  cblas_dtrmm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, 2, 1, alpha, x + 4,
              2, c, 2);
  cblas_daxpy(2, alpha, x + 2, 1, c, 1);
  return b[0] + 2 * b[1] + 3 * c[0] + 4 * c[1];
}

static double length(const double *x) { return cblas_dnrm2(2, x, 1); }

#define EXPECT_HESSIAN(f)                                                                          \
  ad_hessian(f(ad_input(trial.x, INPUTS), INPUTS), h);                                             \
  for (int i = 0; i < INPUTS * INPUTS; i++)                                                        \
  EXPECT(h[i], i == 2 * INPUTS - 1 || i == (INPUTS - 1) * INPUTS + 1)

int main(void) {
  VERIFY(triangles);
  VERIFY(products);
  VERIFY(at_zero);
  Trial trial = begin_trial();
  double h[INPUTS * INPUTS], far[] = {3e200, 4e200};
  EXPECT_HESSIAN(triangles);
  EXPECT_HESSIAN(products);
  ad_hessian(length(ad_input(far, 2)), h);
  EXPECT(h[0], 0.128e-200);
  return failures;
}
