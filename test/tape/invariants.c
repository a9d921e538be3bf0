// Accesses to a fixed place leave their loop only where no other access may meet them.
// RUN: ad-cc -O2 -I%inputs %s -lm -o %t && %t
#include "verify.h"

enum { SIDE = 5 };

/* The sum's place follows all that the loop reads. */
static double factored(const double *x, int n) {
  int side = n - 3;
  double a[SIDE * SIDE], total = 0;
  for (int i = 0; i < side * side; i++)
    a[i] = x[i % n] + (i % (side + 1) ? 0 : 9);
  for (int i = 0; i < side; i++) {
    for (int j = 0; j <= i; j++) {
      for (int k = 0; k < j; k++)
        a[i * side + j] -= a[i * side + k] * a[j * side + k];
      a[i * side + j] = i == j ? sqrt(a[i * side + j]) : a[i * side + j] / a[j * side + j];
      total += a[i * side + j];
    }
  }
  return total;
}

/* The loop passes over its own sum. */
static double passed_over(const double *x, int n) {
  double a[INPUTS], total = 0;
  memcpy(a, x, sizeof a);
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < n; k++)
      a[i] += 0.1 * sin(a[k]) * x[k];
    total += a[i];
  }
  return total;
}

/* No iteration reads `missing`. */
NOINLINE static double pairs(const double *p, int n, const double *missing, int after) {
  double total = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      if (i != j)
        total += sin(p[i] - 2 * p[j]);
      if (j > after)
        total += *missing * p[j];
    }
  return total;
}

static double guarded(const double *x, int n) { return pairs(x, n, n > INPUTS ? x : NULL, n - 1); }

int main(void) {
  VERIFY(factored);
  VERIFY(passed_over);
  VERIFY(guarded);
  return failures;
}
