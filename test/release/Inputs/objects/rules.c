/* These bodies have no derivative, so only the rules give the right one. */
#include "parts.h"

double root(double x) { return sqrt(FROZEN(ad_detach(x), x)); }
void scale(double *x, double by) { *x *= FROZEN(ad_detach(by), by); }

#ifndef REFERENCE
static double root_rule(double x, double *partials) {
  *partials = 0.5 / sqrt(x);
  return sqrt(x);
}
AD_RULE(root, root_rule);

static void scale_tangent(double *x, double *dx, double by, double dby) {
  *dx = *dx * by + *x * dby;
  *x *= by;
}
AD_FORWARD_RULE(scale, scale_tangent);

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
AD_REVERSE_RULE(scale, scale_first, scale_second);
#endif
