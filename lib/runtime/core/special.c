/* The special functions that partials need and libm lacks. */
#include "platform.h"

/* The Bernoulli numbers B(2k) over 2k, from k = 1 up. With them, the asymptotic series of digamma
 * is exact from FAR on. */
static const double bernoulli[] = {1.0 / 12,  -1.0 / 120,     1.0 / 252, -1.0 / 240,
                                   1.0 / 132, -691.0 / 32760, 1.0 / 12,  -3617.0 / 8160};
enum { TERMS = sizeof bernoulli / sizeof *bernoulli, FAR = 10 };

static double far_digamma(double x) {
  double tail = 0, step = 1 / x / x;
  for (int k = TERMS - 1; k >= 0; k--)
    tail = (tail + bernoulli[k]) * step;
  return MATH(log)(x) - 0.5 / x - tail;
}

/* The difference from digamma at its positive root, term by term. Each term has the distance from
 * the root as a factor, so nothing cancels. */
static double near_digamma(double x) {
  static const double root = 0x1.762d86356be3fp+0, root_rest = 0x1.b86a722197829p-54;
  double distance = x - root - root_rest, a = x + FAR, b = root + FAR;
  /* b^-2k - a^-2k over the distance, and b^-2k. */
  double first = (a + b) / (a * a * b * b), gap = first, power = 1, sum = 0.5 / (a * b);
  for (int k = 0; k < TERMS; k++) {
    sum += bernoulli[k] * gap;
    power /= b * b;
    gap = gap / (a * a) + first * power;
  }
  for (int k = FAR - 1; k >= 0; k--)
    sum += 1 / (root + k) / (k ? x + k : x);
  return MATH(log1p)(distance / b) + distance * sum;
}

/* Exact, unlike the part above the floor, which rounds just below 0. */
static double past_nearest_whole(double x) { return x - MATH(round)(x); }

/* pi cot(pi x), with its zeros and poles in their places. */
static double cotangent(double x) {
  static const double pi = 3.141592653589793;
  double r = past_nearest_whole(x);
  return __builtin_fabs(r) <= 0.25 ? pi / MATH(tan)(pi * r)
                                   : pi * MATH(tan)(pi * (__builtin_copysign(0.5, r) - r));
}

static double positive_digamma(double x) {
  return __builtin_isless(x, FAR) ? near_digamma(x) : far_digamma(x);
}

double adlir_digamma(double x) {
  return __builtin_isless(x, 0) ? positive_digamma(1 - x) - cotangent(x) : positive_digamma(x);
}

float adlir_digammaf(float x) { return (float)adlir_digamma(x); }

/* By repeated division, which overflows only if the result does. */
static double inverse_power(double x, int exponent) {
  double quotient = 1;
  while (exponent--)
    quotient /= x;
  return quotient;
}

/* The sum of (x + k)^-s over all k from 0, by Euler and Maclaurin, for a positive x. */
static double zeta(double x, int s) {
  /* The Bernoulli numbers B(2k) over (2k)!, from k = 1 up. */
  static const double series[] = {1.0 / 12,       -1.0 / 720,     1.0 / 30240,
                                  -1.0 / 1209600, 1.0 / 47900160, -691.0 / 1307674368000};
  int steps = __builtin_isless(x, 20 + s) ? 20 + s - (int)x : 0;
  double far = x + steps, lead = inverse_power(far, s - 1), term = lead * s / far / far, sum = 0;
  for (int k = 0; k < (int)(sizeof series / sizeof *series); k++) {
    sum += series[k] * term;
    term *= (s + 2 * k + 1) * (s + 2 * k + 2) / far / far;
  }
  sum += lead / far / 2 + lead / (s - 1);
  while (steps--)
    sum += inverse_power(x + steps, s);
  return sum;
}

/* For a negative x, that sum is the one over all whole k, less the terms before x. */
double adlir_polygamma(double x, double order) {
  int s = (int)order + 1;
  double sign = s % 2 ? -1 : 1, scale = sign;
  for (int k = 2; k < s; k++)
    scale *= k;
  if (!__builtin_isless(x, 0))
    return scale * zeta(x, s);
  double r = past_nearest_whole(x), size = __builtin_fabs(r);
  double all = (r < 0 ? sign : 1) * (zeta(size, s) + sign * zeta(1 - size, s));
  return scale * (all - sign * zeta(1 - x, s));
}

float adlir_polygammaf(float x, float order) { return (float)adlir_polygamma(x, order); }

#ifndef __NVPTX__
long double adlir_digammal(long double x) { return adlir_digamma((double)x); }
long double adlir_polygammal(long double x, long double order) {
  return adlir_polygamma((double)x, (double)order);
}

double __adlir_lgamma(double x) { return lgamma_r(x, &(int){0}); }
float __adlir_lgammaf(float x) { return lgammaf_r(x, &(int){0}); }
long double __adlir_lgammal(long double x) { return lgammal_r(x, &(int){0}); }
#endif
