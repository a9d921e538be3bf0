/* Functions that lie in other objects than the requests that reach them. */
#ifndef PARTS_H
#define PARTS_H

#include "../case.h"

#ifdef REFERENCE
#define model plain_model
#define member plain_member
#define root plain_root
#define scale plain_scale
#endif

EXTERN double model(const double *x, int n);
EXTERN void member(const double *x, double *y, double *work);
EXTERN double root(double x);
EXTERN void scale(double *x, double by);

#endif
