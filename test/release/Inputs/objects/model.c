#include "parts.h"

typedef struct {
  AD_NO_DIFF double rate;
  double state[2];
} System;

double model(const double *x, int n) {
  System first = {0.1, {x[0], x[1]}}, system = first;
  for (int step = 0; step < n; step++) {
    ad_checkpoint(0);
    system.state[step & 1] += system.rate * sin(system.state[~step & 1] * x[step]);
  }
  return system.state[0] * system.state[1];
}
