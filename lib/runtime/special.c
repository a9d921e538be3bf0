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
