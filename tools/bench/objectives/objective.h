/* What each objective's file gives harness.c. The files use Enzyme's spelling of requests, so that
 * a peer compiles the same source. */
#ifndef OBJECTIVE_H
#define OBJECTIVE_H

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

extern int enzyme_const, enzyme_dup, enzyme_dupnoneed, enzyme_dupv, enzyme_dupnoneedv, enzyme_width;
void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);

typedef struct {
  int inputs, outputs, derivatives;
  double *x; /* Where to differentiate. */
} Problem;

/* The sizes are the command line's. */
Problem set_up(const int *sizes);
void objective(const double *x, double *y);
/* `result` starts zeroed. */
void differentiate(const double *x, double *result);
/* Against an independent reference, relative to the derivative's size. */
double result_error(Problem problem, const double *result);

/* From the harness. */
double *uniform_numbers(int count, double bound);
double *zeros(int count);
double relative_distance(const double *got, const double *wanted, int count);
/* Sets `slopes` to the outputs' derivatives along `direction`, by extrapolated differences. */
void difference(Problem problem, const double *direction, double *slopes);
/* For the gradient of the sum of the outputs. */
double gradient_error(Problem problem, const double *gradient);

#endif
