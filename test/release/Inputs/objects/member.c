/* This one is in an archive. */
#include "parts.h"

void member(const double *x, double *y, double *work) {
  *work = x[0] * x[1];
  y[0] = exp(*work) * x[2];
  y[1] = *work * x[5];
}
