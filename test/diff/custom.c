// Custom rules hold at every level, in every mode that they serve, and from another file.
// RUN: clang -c %inputs/opaque.c -o %t.o
// RUN: ad-cc -O0 -I%inputs %s %S/Inputs/rules.c %t.o -lm -o %t && %t
// RUN: ad-cc -O3 -fno-math-errno -I%inputs %s %S/Inputs/rules.c %t.o -lm -o %t && %t
#include "verify.h"

#include <adlir.h>

double lookup(double), peek(const double *);
void halve(double *);

/* A staircase, whose own derivative is zero. */
static double rounded(double x, int steps, float scale) { return floor(x * steps) / steps * scale; }
static double rounded_rule(double x, int steps, float scale, double *partials) {
  partials[0] = scale;
  partials[1] = x;
  return rounded(x, steps, scale);
}
AD_RULE(rounded, rounded_rule);

static double by_bisection(double square) {
  double low = 0, high = 1 + square;
  for (int i = 0; i < 80; i++)
    *((low + high) * (low + high) > 4 * square ? &high : &low) = ad_detach((low + high) / 2);
  return low;
}
static double bisection_rule(double square, double *partials) {
  double root = by_bisection(square);
  *partials = 0.5 / root;
  return root;
}
AD_RULE(by_bisection, bisection_rule);

/* Rules for a dot product that Adlir could not see through. */
static double dot(const double *a, const double *b, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += peek(a + i) * peek(b + i);
  return sum;
}
static double dot_tangent(const double *a, const double *da, const double *b, const double *db,
                          int n) {
  return dot(da, b, n) + dot(a, db, n);
}
typedef struct {
  void *tape;
  double value;
} Taped;
static Taped dot_forward(const double *a, double *da, const double *b, double *db, int n) {
  double *copy = malloc((size_t)n * sizeof *a);
  return (Taped){memcpy(copy, a, (size_t)n * sizeof *a), dot(a, b, n)};
}
static void dot_reverse(const double *a, double *da, const double *b, double *db, int n,
                        double seed, void *tape) {
  for (int i = 0; i < n; i++) {
    da[i] += seed * b[i];
    db[i] += seed * ((double *)tape)[i];
  }
  free(tape);
}
AD_FORWARD_RULE(dot, dot_tangent);
AD_REVERSE_RULE(dot, dot_forward, dot_reverse);

static const double weights[INPUTS] = {1, 2, 3, 4, 5, 6, 7, 8};

NOINLINE static double local_dot(const double *x, int n) {
  double a[INPUTS], b[INPUTS], sum = 0;
  for (int i = 0; i < n; i++)
    a[i] = b[i] = sin(x[i]);
  for (int round = 0; round < 2; round++) {
    sum += dot(a, b, n);
    a[round] *= sum;
  }
  return sum;
}

static double arrays(const double *x, int n) {
  return local_dot(x, n) * local_dot(x + 1, n - 1) * dot(x, weights, n);
}

static double scalars(const double *x, int n) {
  double (*volatile function)(double) = lookup;
  double y = x[2] * x[3];
  halve(&y);
  return by_bisection(x[0] * x[1]) * function(x[n - 1]) * y;
}

static double roots(const double *x, int n) { return by_bisection(x[0] * lookup(x[n - 1])); }

static double slope_of_roots(const double *x, int n) {
  double gradient[INPUTS];
  ad_gradient(roots(ad_input(x, n), n), gradient);
  return gradient[0] + gradient[n - 1];
}

/* A rule need not be linear, nor the true derivative. */
static double pass(double x) { return x; }
static double clip(double x, double seed) { return fmin(seed, 1); }
void *__enzyme_register_gradient_pass[] = {(void *)pass, (void *)pass, (void *)clip};
static double clipped(double x) { return 50 * pass(3 * x); }

static double seven(double x, double dx) { return 7 * dx; }
AD_FORWARD_RULE(tan, seven);
static double calls_tan(double x) { return tan(x); }

static double staircase(double x) { return rounded(x, 4, 3); }

int main(void) {
  VERIFY(arrays);
  VERIFY(scalars);
  VERIFY(slope_of_roots);
  EXPECT(__enzyme_autodiff((void *)staircase, 0.3), 3);
  EXPECT(__enzyme_fwddiff((void *)rounded, 0.3, 1.0, 4, 3.0, 2.0), 3.6);
  EXPECT(__enzyme_autodiff((void *)clipped, 0.3), 3);
  EXPECT(__enzyme_fwddiff((void *)clipped, 0.3, 1.0), 150);
  EXPECT(__enzyme_fwddiff((void *)calls_tan, 0.3, 1.0), 7);
  double x[] = {2, 5}, row[2];
  ad_jacobian(roots(ad_input(x, 2), 2), row);
  EXPECT(row[0], 2.5);
  EXPECT(row[1], 1);
  ad_jacobian(dot(ad_input(x, 2), weights, 2), row);
  EXPECT(row[1], 2);
  return failures;
}
