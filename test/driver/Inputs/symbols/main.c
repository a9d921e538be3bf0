// Prints a plain call's value, and fails unless both modes agree with its differences.
#include "verify.h"

double rate(double x);
extern double gain;
extern const double scale;

static double f(const double *x, int n) { return rate(x[0]) * x[n - 1] * gain * scale; }

int main(void) {
  printf("%.12g\n", f((double[]){0.7, 1.3}, 2));
#ifndef PLAIN
  VERIFY(f);
#endif
  return failures;
}
