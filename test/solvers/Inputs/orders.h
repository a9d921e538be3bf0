/* ORDERS(f), at file scope, defines check_f(). That compares both modes with differences of f, as
 * VERIFY does, and the Hessian with differences of the gradient. */
#ifndef ORDERS_H
#define ORDERS_H

#include "verify.h"

#include <adlir.h>

typedef void Gradient(const double *x, double *gradient);

static inline void expect_arrays(const char *name, const double *got, const double *wanted,
                                 int count, double tolerance) {
  double size = 0;
  for (int i = 0; i < count; i++)
    size = fmax(size, fabs(wanted[i]));
  expect_near(name, size > 0, 1, 0);
  for (int i = 0; i < count; i++)
    expect_near(name, got[i], wanted[i], tolerance * size);
}

/* The first `rows` of the Hessian. */
static inline void judge_hessian(const char *name, Gradient *gradient, const double *got,
                                 int rows) {
  const double step = 1e-5;
  double wanted[INPUTS * INPUTS], above[INPUTS], below[INPUTS];
  for (int i = 0; i < rows; i++) {
    Trial trial = begin_trial();
    trial.x[i] += step;
    gradient(trial.x, above);
    trial.x[i] -= 2 * step;
    gradient(trial.x, below);
    for (int j = 0; j < INPUTS; j++)
      wanted[i * INPUTS + j] = (above[j] - below[j]) / (2 * step);
  }
  expect_arrays(name, got, wanted, rows * INPUTS, 1e-6);
}

#define ORDERS(f)                                                                                  \
  static void gradient_##f(const double *x, double *gradient) {                                    \
    ad_gradient(f(ad_input(x, INPUTS), INPUTS), gradient);                                         \
  }                                                                                                \
  static void check_##f(void) {                                                                    \
    Trial at = begin_trial();                                                                      \
    double hessian[INPUTS * INPUTS];                                                               \
    gradient_##f(at.x, at.reverse);                                                                \
    for (int i = 0; i < INPUTS; i++) {                                                             \
      double direction[INPUTS] = {0};                                                              \
      direction[i] = 1;                                                                            \
      at.reverse[i] *= 2;                                                                          \
      ad_jvp(f(ad_input(at.x, INPUTS), INPUTS), direction, at.forward + i);                        \
      ad_hvp(f(ad_input(at.x, INPUTS), INPUTS), direction, hessian + i * INPUTS);                  \
    }                                                                                              \
    judge(#f, f, &at, 1e-4, 1e-8);                                                                 \
    judge_hessian(#f ", Hessian", gradient_##f, hessian, INPUTS);                                  \
  }

#endif
