/* The derivatives of Bessel's functions by their argument and their order.
 *
 * Each function is an integral of exp(x g(t) - order t) along a contour, where g is sinh, cosh or
 * -cosh. A derivative by x puts the factor g(t) under the integral, and one by the order -t. The
 * contours pass through a saddle point, so that little cancels. */
#include "cylinder.h"

#include <complex.h>
#include <math.h>
#include <stdbool.h>

typedef struct {
  int kind, by_x, by_order;
  double x, order;
} Integrand;

static double complex shape(const Integrand *f, double complex t, bool slope) {
  bool oscillates = f->kind == BESSEL_J || f->kind == BESSEL_Y;
  double complex g = oscillates != slope ? csinh(t) : ccosh(t);
  return f->kind == BESSEL_K ? -g : g;
}

static double complex exponent(const Integrand *f, double complex t) {
  return f->x * shape(f, t, false) - f->order * t;
}

static double complex integrand(const Integrand *f, double complex t) {
  double complex g = shape(f, t, false), value = cexp(f->x * g - f->order * t);
  for (int i = 0; i < f->by_x; i++)
    value *= g;
  for (int i = 0; i < f->by_order; i++)
    value *= -t;
  return value;
}

/* By Gauss's rule with 16 points. */
static double complex panel(const Integrand *f, double complex from, double complex step) {
  static const struct {
    double at, weight;
  } points[] = {
      {0.095012509837637441, 0.18945061045506864}, {0.28160355077925892, 0.18260341504492364},
      {0.45801677765722737, 0.16915651939500265},  {0.61787624440264377, 0.14959598881657671},
      {0.755404408355003, 0.12462897125553407},    {0.86563120238783176, 0.095158511682492605},
      {0.9445750230732326, 0.062253523938647456},  {0.98940093499164994, 0.027152459411754176}};
  double complex sum = 0, middle = from + step / 2;
  for (int i = 0; i < 8; i++)
    sum += points[i].weight * (integrand(f, middle - points[i].at * step / 2) +
                               integrand(f, middle + points[i].at * step / 2));
  return sum * step / 2;
}

/* Over such a length, the exponent changes by little enough for one panel. */
static double panel_length(const Integrand *f, double complex t) {
  double slope = cabs(f->x * shape(f, t, true) - f->order);
  return fmin(1, 6 / (slope + 2 * sqrt(f->x * cabs(shape(f, t, false))) + f->by_x));
}

/* An infinite line ends where the integrand has become negligible. */
static double complex along(const Integrand *f, double complex from, double complex direction,
                            double length) {
  double complex sum = 0;
  for (double done = 0, largest = -INFINITY; done < length;) {
    double complex t = from + done * direction;
    double size = creal(exponent(f, t)) + (f->by_x + f->by_order) * fabs(creal(t));
    double step = fmin(panel_length(f, t), length - done);
    largest = fmax(largest, size);
    if (!(size > largest - 45 || isfinite(length)) || !(done + step > done))
      break;
    sum += panel(f, t, step * direction);
    done += step;
  }
  return sum;
}

static double integral(const Integrand *f) {
  double ratio = f->order / f->x;
  if (f->kind == BESSEL_K)
    return creal(along(f, -asinh(ratio), 1, INFINITY) - along(f, -asinh(ratio), -1, INFINITY)) / 2;
  double saddle = f->kind == BESSEL_I ? asinh(ratio) : acosh(fmax(ratio, 1));
  double complex upper = along(f, saddle, I, M_PI) + along(f, saddle + M_PI * I, 1, INFINITY);
  return (f->kind == BESSEL_Y ? creal(along(f, saddle, -1, INFINITY) - upper) : cimag(upper)) /
         M_PI;
}

/* Of J or I, term by term, which is also right at 0. */
static double power_series(const Integrand *f) {
  double sum = 0, coefficient = 1 / tgamma(f->order + 1);
  for (int k = 0; k < 12 + f->by_x; k++) {
    double power = 2 * k + f->order, factor = coefficient;
    for (int i = 0; i < f->by_x; i++)
      factor *= (power - i) / 2;
    sum += factor == 0 ? 0 : factor * pow(f->x / 2, power - f->by_x);
    coefficient /= (f->kind == BESSEL_J ? -1 : 1) * (k + 1) * (k + 1 + f->order);
  }
  return sum;
}

double adlir_cylinder(double x, double order, double code) {
  Integrand f = {(int)code % BY_ARGUMENT, (int)code % BY_ORDER / BY_ARGUMENT, (int)code / BY_ORDER,
                 x, order};
  bool regular = f.kind == BESSEL_J || f.kind == BESSEL_I;
  if (!(x >= 0 && order >= 0 && isfinite(x + order)) || (x == 0 && !regular))
    return NAN;
  if (regular && !f.by_order && x <= 1)
    return power_series(&f);
  if (x == 0)
    return order > f.by_x ? 0 : -INFINITY;
  return integral(&f);
}
