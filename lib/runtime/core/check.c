/* Compares a gradient with central differences. No one step suits every function, so it shrinks the
 * step several times, extrapolates, and takes the estimate that its neighbours agree with best. */
#include "heap.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { STEPS = 12 };

typedef struct {
  const AdCall *call;
  AdFunction *function;
  double *x;
} Probe;

static double shifted(const Probe *p, size_t at, double to) {
  memcpy(p->x, p->call->x, p->call->n * sizeof *p->x);
  p->x[at] = to;
  return p->function(p->x, p->call->y, p->call->rest);
}

static double slope(const Probe *p, size_t at, double step) {
  double above = p->call->x[at] + step, below = p->call->x[at] - step;
  return (shifted(p, at, above) - shifted(p, at, below)) / (above - below);
}

static double difference(const Probe *p, size_t at) {
  double size = fabs(p->call->x[at]), step = 0.02 * (size > 1e-3 ? size : 1e-3);
  double coarse = slope(p, at, step), estimates[STEPS], best = NAN, least = INFINITY;
  for (int i = 0; i < STEPS; i++) {
    double fine = slope(p, at, step /= 3);
    estimates[i] = fine + (fine - coarse) / 8;
    coarse = fine;
    /* Round-off can make small steps agree by chance, so a later pair must be clearly better. */
    if (i && fabs(estimates[i] - estimates[i - 1]) < least / 2) {
      least = fabs(estimates[i] - estimates[i - 1]);
      best = estimates[i - 1];
    } else if (least < 1e-5 * fabs(best)) {
      break;
    }
  }
  return best;
}

AdCheck __adlir_check(const AdCall *call, AdFunction *function, const double *gradient) {
  Probe probe = {call, function, allocate(call->n, sizeof(double))};
  AdCheck check = {0};
  double size = 0, distance = -1;
  for (size_t i = 0; i < call->n; i++) {
    double quotient = difference(&probe, i), gap = fabs(gradient[i] - quotient);
    size = fmax(size, fmax(fabs(gradient[i]), fabs(quotient)));
    if (!isnan(distance) && !(gap <= distance)) {
      distance = gap;
      check = (AdCheck){.worst = i, .derivative = gradient[i], .difference = quotient};
    }
  }
  free(probe.x);
  check.error = distance <= 0 ? 0 : distance / size;
  check.passed = check.error < 1e-6;
  snprintf(check.message, sizeof check.message,
           "gradient %s: entry %zu is %.10g, and differences give %.10g (relative error %.2g)",
           check.passed ? "agrees" : "differs", check.worst, check.derivative, check.difference,
           check.error);
  return check;
}
