// FFTW's transforms of each kind, with plans made inside the request and before it.
// RUN: ad-cc -O2 -I%inputs %s -lfftw3 -lfftw3f -lm -o %t && %t
#include "Inputs/orders.h"

#include <fftw3.h>

enum { ROOM = 160 };
static int kind, rank;
static const int *sizes;

static NOINLINE void fill(double *a, const double *x) {
  for (int i = 0; i < ROOM; i++)
    a[i] = sin(i * x[i % INPUTS] / 9 + x[i % 3]);
}

static NOINLINE double weigh(const double *a) {
  double sum = 0;
  for (int i = 0; i < ROOM; i++)
    sum += sin(i + 0.05 * a[i]);
  return sum;
}

/* Kinds from 4 on are the real ones; the last has gaps, and two transforms. */
static fftw_plan make_plan(double *in, double *out) {
  fftw_complex *from = (fftw_complex *)in, *to = (fftw_complex *)out;
  fftw_r2r_kind kinds[] = {kind - 4, (kind + 3) % 11, FFTW_REDFT10};
  if (kind < 2)
    return fftw_plan_dft(rank, sizes, from, to, kind ? FFTW_FORWARD : FFTW_BACKWARD, FFTW_ESTIMATE);
  if (kind == 2)
    return fftw_plan_dft_r2c(rank, sizes, in, to, FFTW_ESTIMATE);
  if (kind == 3)
    return fftw_plan_dft_c2r(rank, sizes, from, out, FFTW_ESTIMATE);
  if (kind < 15)
    return fftw_plan_r2r(rank, sizes, in, out, kinds, FFTW_ESTIMATE);
  return fftw_plan_many_dft_r2c(1, sizes, 2, in, NULL, 3, 1, to, NULL, 2, 20, FFTW_ESTIMATE);
}

static int in_place;

static double named(const double *x, int n) {
  double *in = fftw_alloc_real(ROOM), *other = fftw_alloc_real(ROOM), *out = in_place ? in : other;
  fftw_plan plan = make_plan(in, out);
  fill(other, x);
  fill(in, x);
  if (kind < 2)
    fftw_execute_dft(plan, (fftw_complex *)in, (fftw_complex *)out);
  else if (kind == 3)
    fftw_execute_dft_c2r(plan, (fftw_complex *)in, out);
  else if (kind == 2 || kind == 15)
    fftw_execute_dft_r2c(plan, in, (fftw_complex *)out);
  else
    fftw_execute_r2r(plan, in, out);
  fftw_destroy_plan(plan);
  double sum = weigh(out) * n;
  fftw_free(in);
  fftw_free(other);
  return sum;
}
ORDERS(named)

/* Time steps of a spectral method, whose plans are in sight. */
static double stepped(const double *x, int n) {
  double field[12];
  fftw_complex modes[7];
  fftw_plan forward = fftw_plan_dft_r2c_1d(12, field, modes, FFTW_MEASURE);
  fftw_plan back = fftw_plan_dft_c2r_1d(12, modes, field, FFTW_ESTIMATE);
  for (int i = 0; i < 12; i++)
    field[i] = x[i % n];
  for (int step = 0; step < 40; step++) {
    ad_checkpoint(0);
    fftw_execute(forward);
    for (int k = 0; k < 14; k++)
      modes[k / 2][k % 2] *= exp(-0.002 * k * x[0]) / 12;
    fftw_execute(back);
    for (int i = 0; i < 12; i++)
      field[i] += 0.02 * sin(field[i]);
  }
  fftw_destroy_plan(forward);
  fftw_destroy_plan(back);
  return field[3] * field[8];
}
ORDERS(stepped)

/* Plans that are made before, or once inside, on arrays that a global leads to. */
static struct {
  double *in, *out;
  fftw_plan plan;
} kept;

static double through_global(const double *x, int n) {
  if (!kept.plan)
    kept.plan = make_plan(kept.in, kept.out);
  fill(kept.in, x);
  fill(kept.out, x);
  fftw_execute(kept.plan);
  return weigh(kept.out) * n;
}
ORDERS(through_global)

/* Its arrays are the request's own, and the plan is out of sight. */
static NOINLINE void run_all(fftw_plan *plans, int count) {
  for (int i = 0; i < count; i++)
    fftw_execute(plans[i]);
}

static double out_of_sight(const double *x, int n) {
  double *a = fftw_alloc_real(ROOM), b[ROOM];
  fftw_plan plans[] = {make_plan(a, b), make_plan(b, a)};
  fill(a, x);
  fill(b, x);
  run_all(plans, n / 4);
  double sum = weigh(a);
  fftw_destroy_plan(plans[0]);
  fftw_destroy_plan(plans[1]);
  fftw_free(a);
  return sum;
}

static void on_arguments(double *in, double *out, fftw_plan plan) { fftw_execute(plan); }

/* The plan holds the very arrays that are the input and the output. */
static void check_arguments(void) {
  double in[5] = {1}, out[5], jacobian[25], wanted[25];
  fftw_plan plan = fftw_plan_r2r_1d(5, in, out, FFTW_REDFT10, FFTW_ESTIMATE);
  ad_jacobian(on_arguments(ad_input(in, 5), ad_output(out, 5), plan), jacobian);
  for (int i = 0; i < 25; i++)
    wanted[i] = 2 * cos(M_PI * (i % 5 + 0.5) * floor(i / 5.0) / 5);
  expect_arrays("forward", jacobian, wanted, 25, 1e-14);
  double adjoint[5] = {0}, seed[5] = {0, 0, 1};
  __enzyme_autodiff((void *)on_arguments, enzyme_dup, in, adjoint, enzyme_dup, out, seed,
                    enzyme_const, plan);
  expect_arrays("reverse", adjoint, wanted + 10, 5, 1e-14);
  fftw_destroy_plan(plan);
}

static double in_floats(const double *x, int n) {
  float in[INPUTS];
  fftwf_complex out[INPUTS];
  fftwf_plan plan = fftwf_plan_dft_r2c_2d(2, n / 2, in, out, FFTW_ESTIMATE);
  for (int i = 0; i < n; i++)
    in[i] = x[i];
  fftwf_execute(plan);
  fftwf_destroy_plan(plan);
  return out[1][0] * out[4][1] + out[5][0];
}

int main(void) {
  static const int shapes[][3] = {{6}, {7}, {4, 5}, {3, 2}, {2, 3, 4}};
  for (int shape = 0; shape < 5; shape++)
    for (kind = 0; kind < 16; kind++)
      for (in_place = 0; in_place < (kind < 15 && (kind != 3 || shape < 2) ? 2 : 1); in_place++) {
        int before = failures;
        sizes = shapes[shape], rank = shape / 2 + 1;
        check_named();
        if (failures > before)
          printf("in shape %d, kind %d, in place %d\n", shape, kind, in_place);
      }
  check_stepped();
  kind = 1;
  kept.in = fftw_alloc_real(ROOM), kept.out = fftw_alloc_real(ROOM);
  VERIFY(through_global);
  check_through_global();
  fftw_destroy_plan(kept.plan), fftw_free(kept.in), fftw_free(kept.out);
  VERIFY(out_of_sight);
  check_arguments();
  VERIFY_SINGLE(in_floats);
  fftw_cleanup(), fftwf_cleanup();
  return failures != 0;
}
