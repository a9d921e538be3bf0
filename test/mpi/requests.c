// Every kind of first-order request passes messages.
// RUN: %compare-ranks
#include "Inputs/ranks.h"

#include <adlir.h>

extern int enzyme_width;

/* The ranks' sum is the sum over r of a[r] * b[r - 1] + a[r] * (the sum of all b). */
static double coupled(const double *x) {
  double got, sum;
  MPI_Sendrecv(&x[1], 1, MPI_DOUBLE, after(rank), 0, &got, 1, MPI_DOUBLE, before(rank), 0, WORLD,
               MPI_STATUS_IGNORE);
  MPI_Allreduce(&x[1], &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  return x[0] * (got + sum);
}

static void coupled_into(const double *x, double *y) { *y = coupled(x); }

static double column_sum(int i) { return summed(inputs[rank][i]); }

static void expect_gradient(const double *gradient, double seed) {
  EXPECT(gradient[0], seed * (inputs[before(rank)][1] + column_sum(1)));
  EXPECT(gradient[1], seed * (inputs[after(rank)][0] + column_sum(0)));
}

static void check_lanes(double *x) {
  double y, first[2] = {0}, second[2] = {0}, seeds[] = {1, 3};
  __enzyme_autodiff((void *)coupled_into, enzyme_width, 2, enzyme_dup, x, first, second, enzyme_dup,
                    &y, &seeds[0], &seeds[1]);
  expect_gradient(first, 1);
  expect_gradient(second, 3);
  double slopes[2];
  ad_jacobian(coupled_into(ad_input(x, 2), ad_output(&y, 1)), slopes);
  EXPECT(slopes[0], inputs[before(rank)][1] + column_sum(1));
}

/* Other messages and another derivative come between the halves. */
static void check_halves(double *x) {
  double y, gradient[2];
  AdPullback *pullback = ad_vjp(coupled_into(ad_input(x, 2), ad_output(&y, 1)));
  ad_gradient(coupled(ad_input(x, 2)), gradient);
  expect_gradient(gradient, 1);
  ad_pullback(pullback, &(double){2}, gradient);
  expect_gradient(gradient, 2);
  ad_free_pullback(pullback);
}

int main(void) {
  begin_ranks();
  double *x = inputs[rank], y, slope;
  check_lanes(x);
  check_halves(x);
  ad_jvp(coupled_into(ad_input(x, 2), ad_output(&y, 1)), ((double[]){0, 1}), &slope);
  EXPECT(slope, x[0] * (1 + ranks));
  return end_ranks();
}
