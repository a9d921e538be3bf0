/* Timing and seeded data for the benchmark and the demo. */
#ifndef MEASURE_H
#define MEASURE_H

#include "gmm.h"

/* A standard normal number, from a fixed sequence. */
double normal_number(void);

typedef struct {
  double primal, gradient, by_hand; /* The least of many runs, in seconds. */
} GmmTimes;

/* Takes the three in turn, so that a change in the machine's speed affects them alike. */
GmmTimes time_gmm(const GmmProblem *problem, const double *parameters, double seconds);

#endif
