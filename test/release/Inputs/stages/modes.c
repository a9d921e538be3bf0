/* Split, wide and nested requests, custom rules, and code that has no derivative on purpose. */
#include "../case.h"

static double chain(const double *x, int n) {
  double y = 1;
  for (int i = 0; i < n; i++)
    y = y * x[i] + 1;
  return y;
}
CASE(split, 2 * chain(x, few), void *tape = __enzyme_augmentfwd((void *)chain, x, g, few);
     __enzyme_reverse((void *)chain, x, g, few, 2.0, tape))

static void pair(const double *x, double *y) { *y = x[0] * x[1]; }

static double paired(const double *x) {
  double y[2];
  for (int i = 0; i < 2; i++)
    pair(x + i, y + i);
  return y[few & 1] * x[3];
}
CASE(wide, paired(x), double other[N] = {0};
     __enzyme_autodiff((void *)paired, enzyme_width, 2, x, other, g))

typedef struct {
  double lane[2];
} Lanes;
Lanes __enzyme_fwddiff_lanes(void *, ...);
static double corner(const double *x) { return x[0] * x[0] * x[1]; }
CASE(wide_forward, corner(x),
     *(Lanes *)g = __enzyme_fwddiff_lanes((void *)corner, enzyme_width, 2, x, direction(0),
                                          direction(1)))

static void square(const double *x, double *y) { *y = x[1] * x[2]; }
CASE(sparse, x[1] * x[2], double y; AdSparse matrix = {0};
     ad_sparse_jacobian(square(ad_input(x, N), ad_output(&y, 1)), &matrix);
     memcpy(g + matrix.column[0], matrix.value, matrix.row_start[1] * sizeof *g);
     ad_free_sparse(&matrix))

static double cube(double x) { return x * x * x; }
static double nested(const double *x, int n) {
  return x[n - 1] * FROZEN(__enzyme_autodiff((void *)cube, x[0]), 3 * x[0] * x[0]);
}
REVERSE(nested)

/* The rules give the derivatives of what the reference computes, and not of these bodies. */
NOINLINE double twice(double x) { return FROZEN(ad_detach(x), x) * 2; }
static double twice_rule(double x, double *partials) {
  *partials = 2;
  return twice(x);
}
AD_RULE(twice, twice_rule);

NOINLINE void scale(double *x, double by) { *x *= FROZEN(ad_detach(by), by); }
static void scale_tangent(double *x, double *dx, double by, double dby) {
  *dx = *dx * by + *x * dby;
  *x *= by;
}
static double scale_first(double *x, double *dx, double by) {
  (void)dx;
  double before = *x;
  *x *= by;
  return before;
}
static double scale_second(double *x, double *dx, double by, double before) {
  (void)x;
  double adjoint = *dx * before;
  *dx *= by;
  return adjoint;
}
AD_FORWARD_RULE(scale, scale_tangent);
AD_REVERSE_RULE(scale, scale_first, scale_second);

static double ruled(const double *x, int n) {
  double y = twice(x[0]);
  scale(&y, x[n - 1]);
  return y;
}
REVERSE(ruled)
FORWARD(ruled_forward, ruled)

static struct {
  AD_NO_DIFF double weight;
} notes;
__attribute__((annotate("enzyme_inactive"), used)) static double last;
NOINLINE void set(double *to, double value) { *to = value; }

static double muted(const double *x, int n) {
  double kept;
  ad_no_diff(set(&kept, FROZEN(x[0], point[0])));
  set(&notes.weight, n);
  last = x[2];
  return kept * x[1] * notes.weight * FROZEN(ad_detach(x[1]), point[1]) + erfc(x[3]) + lgamma(x[4]);
}
REVERSE(muted)
