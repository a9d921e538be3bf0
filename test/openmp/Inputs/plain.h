/* COMPARE(f) checks both modes of `double f(const double *x, int n)` against plain
 * calls in the same program, for functions that mean something else without OpenMP. */
#ifndef PLAIN_H
#define PLAIN_H

#include "verify.h"

enum { COUNT = 53 };

static inline double weighted(const double *values, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += (1 + (0.1 * i)) * values[i];
  return sum;
}

typedef struct {
  double x[COUNT], direction[COUNT], gradient[COUNT];
} Point;

static inline Point begin_point(void) {
  Point point = {{0}};
  for (int i = 0; i < COUNT; i++) {
    point.x[i] = 0.9 + (0.3 * sin(0.7 * i));
    point.direction[i] = 0.2 + cos(1.3 * i);
  }
  return point;
}

static inline void judge_point(const char *name, Objective *f, Point *point, double slope) {
  double along = 0, size = 0, step = 1e-5;
  for (int i = 0; i < COUNT; i++) {
    Point above = *point, below = *point;
    above.x[i] += step;
    below.x[i] -= step;
    double wanted = (f(above.x, COUNT) - f(below.x, COUNT)) / (2 * step);
    expect_near(name, point->gradient[i], wanted, 1e-6 * (1 + fabs(wanted)));
    along += wanted * point->direction[i];
    size += fabs(wanted);
  }
  expect_near(name, size > 0, 1, 0);
  expect_near(name, slope, along, 1e-6 * size);
}

#define COMPARE(f)                                                                                 \
  do {                                                                                             \
    Point p = begin_point();                                                                       \
    __enzyme_autodiff((void *)(f), enzyme_dup, p.x, p.gradient, (int)COUNT);                       \
    judge_point(#f, f, &p, __enzyme_fwddiff((void *)(f), p.x, p.direction, (int)COUNT));           \
  } while (0)

#endif
