// adlir.h's dense derivatives against their formulas, in C and in C++.
// RUN: %verify
// RUN: ad-c++ -O2 -Wall -Wextra -Wpedantic -Werror -I%inputs -xc++ %s -o %t && %t
#include "verify.h"

#include <adlir.h>

enum { MOST = 20 };

typedef struct {
  double scale, unused[3];
} Settings;

/* y[i] = scale * sum over k of sin((i + 1) x[k]) * x[0]. It overwrites x. */
static void waves(Settings settings, int n, double *x, int m, double *y, double *work) {
  for (int i = 0; i < m; i++) {
    for (int k = 0; k < n; k++)
      work[k] = sin((i + 1) * x[k]);
    for (int k = 0; k < n; k++)
      y[i] += settings.scale * work[k] * x[0];
  }
  x[0] = 100;
}

static double wave_partial(const double *x, int n, int i, int k) {
  double partial = (i + 1) * cos((i + 1) * x[k]) * x[0];
  for (int j = 0; j < n && !k; j++)
    partial += sin((i + 1) * x[j]);
  return 3 * partial;
}

static void fill(double *x) {
  for (int i = 0; i < MOST; i++)
    x[i] = 0.3 + 0.07 * i;
}

static void check_jacobian(int n, int m) {
  double x[MOST], y[MOST] = {0}, work[MOST] = {0}, jacobian[MOST * MOST], plain[MOST] = {0};
  Settings settings = {3, {0}};
  int evaluated = 0;
  fill(x);
  ad_jacobian(
      waves(settings, n + evaluated++, ad_input(x, n), m, ad_output(y, m), ad_scratch(work, n)),
      jacobian);
  EXPECT(evaluated, 1);
  for (int i = 0; i < m * n; i++)
    expect_near("jacobian", jacobian[i], wave_partial(x, n, i / n, i % n), 1e-11);
  waves(settings, n, x, m, plain, work);
  EXPECT(y[m - 1], plain[m - 1]);
}

static void check_products(void) {
  double x[MOST], at[MOST], y[3] = {0}, work[4] = {0}, dx[] = {1, 2, 3, 4}, dy[3];
  Settings settings = {3, {0}};
  fill(x);
  fill(at);
  ad_jvp(waves(settings, 4, ad_input(x, 4), 3, ad_output(y, 3), ad_scratch(work, 4)), dx, dy);
  for (int i = 0; i < 3; i++) {
    double wanted = 0;
    for (int k = 0; k < 4; k++)
      wanted += wave_partial(at, 4, i, k) * dx[k];
    EXPECT(dy[i], wanted);
  }
  AdPullback *pullback =
      ad_vjp(waves(settings, 4, ad_input(x, 4), 3, ad_output(y, 3), ad_scratch(work, 4)));
  memset(x, 0, sizeof x);
  for (int i = 0; i < 6; i++) {
    double seed[3] = {0};
    seed[i % 3] = 2;
    ad_pullback(pullback, seed, dx);
    for (int k = 0; k < 4; k++)
      EXPECT(dx[k], 2 * wave_partial(at, 4, i % 3, k));
  }
  ad_free_pullback(pullback);
}

static double rosenbrock(const double *x, size_t n, double steepness) {
  double sum = 0;
  for (size_t i = 0; i + 1 < n; i++)
    sum += steepness * pow(x[i + 1] - x[i] * x[i], 2) + pow(1 - x[i], 2);
  return sum;
}

static void check_second_order(void) {
  double x[] = {-1.2, 1}, gradient[] = {9, 9}, hessian[4], v[] = {1, 2}, product[2];
  EXPECT(ad_gradient(rosenbrock(ad_input(x, 2), 2, 100), gradient), 24.2);
  EXPECT(gradient[0], -215.6);
  EXPECT(gradient[1], -88);
  ad_hessian(rosenbrock(ad_input(x, 2), 2, 100), hessian);
  EXPECT(hessian[0], 1330);
  EXPECT(hessian[1], 480);
  EXPECT(hessian[2], 480);
  EXPECT(hessian[3], 200);
  ad_hvp(rosenbrock(ad_input(x, 2), 2, 100), v, product);
  EXPECT(product[0], 2290);
  EXPECT(product[1], 880);
  ad_jvp(rosenbrock(ad_input(x, 2), 2, 100), v, product);
  EXPECT(product[0], -391.6);
}

static double determinant_of_hessian(const double *x, int n) {
  double h[4];
  ad_hessian(rosenbrock(ad_input(x + n - 2, 2), 2, x[0]), h);
  return h[0] * h[3] - h[1] * h[2];
}

static double faulty(const double *x) { return x[0] * x[1] + x[2] * ad_detach(x[2]); }

static void check_check(void) {
  double x[] = {1e3, 0, 2};
  EXPECT(ad_check_gradient(rosenbrock(ad_input(x, 3), 3, 100)).passed, 1);
  AdCheck check = ad_check_gradient(faulty(ad_input(x, 3)));
  EXPECT(check.passed + 10 * check.worst, 20);
  EXPECT(check.derivative, 2);
  expect_near("difference", check.difference, 4, 1e-8);
  EXPECT(strstr(check.message, "entry 2 is 2, and differences give 4") != NULL, 1);
}

int main(void) {
  check_jacobian(19, 11);
  check_jacobian(19, 6);
  check_jacobian(1, 1);
  check_products();
  check_second_order();
  check_check();
  VERIFY(determinant_of_hessian);
  return failures;
}
