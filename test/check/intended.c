// What is marked as having no derivative has none, and what is harmless raises no alarm.
// RUN: clang -c %inputs/opaque.c -o %t.o
// RUN: ad-cc -O0 -I%inputs %s %t.o -lm -o %t && %t
// RUN: ad-cc -O3 -g -I%inputs %s %t.o -lm -o %t && %t
// RUN: ad-c++ -O2 -I%inputs -xc++ %s -xnone %t.o -o %t && %t
#include "verify.h"

#include <adlir.h>
#include <assert.h>

#ifdef __cplusplus
extern "C" {
#endif
double lookup(double), peek(const double *) AD_NO_DIFF;
void halve(double *);
double __enzyme_ignore_derivatives(double);
#ifdef __cplusplus
}
#endif

struct sample {
  double value, scale[3];
  double weight AD_NO_DIFF;
};

static double total AD_NO_DIFF = 5;
static double dropped __attribute__((enzyme_inactive));
static int calls;

/* Each is x[0] times a constant, or x[1] times one. */
static double field(const double *x) {
  struct sample s = {x[0], {1, 2, 3}, ad_detach(x[1])};
  struct sample copy = s;
  return copy.value * copy.weight * total;
}

static double beside_varied(const double *x) {
  volatile int which = 2;
  struct sample s = {x[0], {1, 2, 3}};
  s.weight = s.scale[which] + (int)x[1] + (x[0] > 0);
  assert(x[0] < 100);
  return s.value * s.weight;
}

static double foreign(const double *x) { return x[1] * ad_no_diff(lookup(x[0]) + x[0]) * peek(x); }

static double foreign_write(const double *x) {
  double y[] = {x[0], x[1]};
  ad_no_diff(halve(y));
  return y[0] * y[1] * peek(y + 1);
}

static void fill(double *out, const double *x, int n) {
  calls++;
  memcpy(out, x, sizeof *x);
  for (int i = 1; i < n; i++)
    out[i] = lookup(x[i]);
}

static double own_write(const double *x) {
  double *y = (double *)malloc(3 * sizeof *y);
  y[0] = y[1] = y[2] = x[0];
  ad_no_diff(fill(y, x, 2));
  double product = y[0] * y[1] * y[2];
  free(y);
  return product;
}

AD_NO_DIFF static double norm(const double *x) { return x[0] + x[1]; }
__attribute__((enzyme_inactive)) static double cube(double x) { return x * x * x; }
static double fourth(double x) { return x * x * x * x; }
void *__enzyme_inactivefn_fourth = (void *)fourth;

static double marked(const double *x) {
  double (*volatile function)(const double *) = norm;
  dropped = x[1];
  return x[0] * function(x) * cube(x[0]) * fourth(x[0]) * dropped *
         __enzyme_ignore_derivatives(x[1]);
}

static double assembly(const double *x) {
  double y = x[0];
  ad_no_diff(__asm__("addsd %0, %0" : "+x"(y)));
  return y * x[1];
}

#define GRADIENT_IS(f, first, second)                                                              \
  do {                                                                                             \
    double x[] = {2, 3}, dx[] = {0, 0}, along[] = {1, 100};                                        \
    __enzyme_autodiff((void *)(f), x, dx);                                                         \
    expect_near(#f, dx[0], first, 1e-12);                                                          \
    expect_near(#f, dx[1], second, 1e-12);                                                         \
    expect_near(#f, __enzyme_fwddiff((void *)(f), x, along), (first) + 100 * (second), 1e-9);      \
  } while (0)

int main(void) {
  GRADIENT_IS(field, 15, 0);
  GRADIENT_IS(beside_varied, 7, 0);
  GRADIENT_IS(foreign, 0, 44);
  GRADIENT_IS(foreign_write, 0, 3);
  GRADIENT_IS(own_write, 60, 0);
  GRADIENT_IS(marked, 5 * 8 * 16 * 9, 0);
  GRADIENT_IS(assembly, 0, 4);
  EXPECT(calls, 2);
  EXPECT(__enzyme_autodiff((void *)cube, 2.0) + 1, 1);
  return failures;
}
