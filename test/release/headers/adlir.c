// adlir.h, with checkpoint.h and what results.h gives to programs.
// RUN: ad-cc %strict %s -lm -o %t && %t
#include <adlir.h>
#include <adlir/checkpoint.h>
#include <adlir/results.h>
#include <assert.h>
#include <math.h>

#define NEAR(found, expected) assert(fabs((found) - (expected)) < 1e-12)

static double cubic(const double *x) { return x[0] * x[0] * x[1]; }

static void pair(const double *x, double *y, double *work) {
  *work = x[0] * x[1];
  y[0] = *work;
  y[1] = 5 * x[1];
}

static void check_requests(void) {
  double x[] = {2, 3}, v[] = {1, 10}, y[2] = {0}, work = 0, out[4];
  NEAR(ad_gradient(cubic(ad_input(x, 2)), out), 12);
  NEAR(out[0] + 100 * out[1], 412);
  ad_hvp(cubic(ad_input(x, 2)), v, out);
  NEAR(out[0] + 100 * out[1], 446);
  ad_hessian(cubic(ad_input(x, 2)), out);
  NEAR(out[0] + 10 * out[1] + 100 * out[2] + out[3], 446);
  ad_jvp(pair(ad_input(x, 2), ad_output(y, 2), ad_scratch(&work, 1)), v, out);
  NEAR(out[0] + 100 * out[1], 5023);
  ad_jacobian(pair(ad_input(x, 2), ad_output(y, 2), ad_scratch(&work, 1)), out);
  NEAR(out[0] + 10 * out[1] + out[2] + 100 * out[3], 523);
  AdPullback *pullback = ad_vjp(pair(ad_input(x, 2), ad_output(y, 2), ad_scratch(&work, 1)));
  ad_pullback(pullback, v, out);
  ad_free_pullback(pullback);
  NEAR(out[0] + 100 * out[1], 5203);

  AdSparse matrix = {0};
  ad_sparse_jacobian(pair(ad_input(x, 2), ad_output(y, 2), ad_scratch(&work, 1)), &matrix);
  assert(matrix.rows == 2 && matrix.columns == 2 && matrix.row_start[2] == 3 && matrix.plan);
  assert(matrix.column[2] == 1 && matrix.value[2] == 5 && matrix.sweeps && matrix.discoveries == 1);
  ad_free_sparse(&matrix);
  ad_sparse_hessian(cubic(ad_input(x, 2)), &matrix);
  assert(matrix.row_start[2] == 3 && matrix.value[0] == 6 && matrix.value[2] == 4);
  ad_free_sparse(&matrix);

  AdCheck check = ad_check_gradient(cubic(ad_input(x, 2)));
  assert(check.passed && check.worst < 2 && check.error < 1e-6 && *check.message);
  assert(check.derivative > 3 && fabs(check.derivative - check.difference) < 1e-4);
}

/* Each rule gives a slope that the function does not have. */
static double first(double x) { return x; }
static double first_rule(double x, double *partials) { return *partials = 2, x; }
AD_RULE(first, first_rule);

static double second(double x) { return x; }
static double second_tangent(double x, double dx) { return (void)x, 3 * dx; }
static double second_forward(double x) { return x; }
static double second_reverse(double x, double seed) { return (void)x, 5 * seed; }
AD_FORWARD_RULE(second, second_tangent);
AD_REVERSE_RULE(second, second_forward, second_reverse);

static double ruled(const double *x) { return second(first(*x)); }

AD_NO_DIFF static double constant(double x) { return x; }

static double stopped(const double *x) {
  double state[] = {*x};
  for (int step = 0; step < 3; step++) {
    ad_checkpoint(0);
    *state *= *x;
  }
  return *state + constant(*x) + ad_no_diff(*x * *x) + ad_detach(*x) + ad_detach((float)*x);
}

int main(void) {
  check_requests();
  double x = 2, one = 1, slope;
  ad_gradient(ruled(ad_input(&x, 1)), &slope);
  NEAR(slope, 10);
  ad_jvp(ruled(ad_input(&x, 1)), &one, &slope);
  NEAR(slope, 6);
  NEAR(ad_gradient(stopped(ad_input(&x, 1)), &slope), 26);
  NEAR(slope, 32);
}
