/* The special functions that partials need and libm lacks. */
#include "platform.h"

/* Reflects negative arguments, steps up to where the asymptotic series is exact, and sums it. */
double adlir_digamma(double x) {
  static const double pi = 3.141592653589793;
  /* The Bernoulli numbers B(2k) over 2k, from k = 7 down. */
  static const double series[] = {1.0 / 12,  -691.0 / 32760, 1.0 / 132, -1.0 / 240,
                                  1.0 / 252, -1.0 / 120,     1.0 / 12};
  double sum = 0;
  if (x <= 0) {
    sum = -pi / MATH(tan)(pi * (x - MATH(floor)(x)));
    x = 1 - x;
  }
  while (x < 12) {
    sum -= 1 / x;
    x += 1;
  }
  double tail = 0;
  for (size_t i = 0; i < sizeof series / sizeof *series; i++)
    tail = (tail + series[i]) / (x * x);
  return sum + MATH(log)(x) - 0.5 / x - tail;
}

float adlir_digammaf(float x) { return (float)adlir_digamma(x); }

static double power(double x, int exponent) {
  double product = 1;
  while (exponent--)
    product *= x;
  return product;
}

/* The sum of (x + k)^-s over all k from 0, by Euler and Maclaurin, for a positive x. */
static double zeta(double x, int s) {
  /* The Bernoulli numbers B(2k) over (2k)!, from k = 1 up. */
  static const double series[] = {1.0 / 12,       -1.0 / 720,     1.0 / 30240,
                                  -1.0 / 1209600, 1.0 / 47900160, -691.0 / 1307674368000};
  double sum = 0;
  while (x < 20 + s) {
    sum += 1 / power(x, s);
    x += 1;
  }
  double term = 1 / power(x, s - 1);
  sum += term / (s - 1) + term / (2 * x);
  term *= s / (x * x);
  for (int k = 0; k < (int)(sizeof series / sizeof *series); k++) {
    sum += series[k] * term;
    term *= (s + 2 * k + 1) * (s + 2 * k + 2) / (x * x);
  }
  return sum;
}

double adlir_polygamma(double x, double order) {
  int s = (int)order + 1;
  double scale = s % 2 ? -1 : 1, fraction = x - MATH(floor)(x);
  for (int k = 2; k < s; k++)
    scale *= k;
  if (!(x <= 0))
    return scale * zeta(x, s);
  return scale * (zeta(fraction, s) + (s % 2 ? -1 : 1) * (zeta(1 - fraction, s) - zeta(1 - x, s)));
}

float adlir_polygammaf(float x, float order) { return (float)adlir_polygamma(x, order); }
