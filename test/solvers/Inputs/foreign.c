#include "foreign.h"

#include <math.h>

void step_pendulum(const double *old, double stiffness, double *state) {
  for (int i = 0; i < 20; i++) {
    state[0] = old[0] + 0.05 * state[1];
    state[1] = old[1] - 0.05 * stiffness * sin(state[0]);
  }
}

double foreign_power(double base, int n, double shift) { return pow(base - shift, n); }
double area(Pair p) { return p.x * p.y; }
double total(Span s) { return s.count ? s.at[0] + total((Span){s.at + 1, s.count - 1}) : 0; }

int differences(const double *x, double *y, int n, double scale) {
  for (int i = 0; i + 1 < n; i++)
    y[i] = scale * (x[i + 1] - x[i]);
  return n;
}

int sums(const double *y, double *x, int n, double scale) {
  for (int i = 0; i < n; i++)
    x[i] = scale * ((i ? y[i - 1] : 0) - (i + 1 < n ? y[i] : 0));
  return 0;
}

void reverse_floats(int n, float *x) {
  for (int i = 0; i < n / 2; i++) {
    float kept = x[i];
    x[i] = x[n - 1 - i];
    x[n - 1 - i] = kept;
  }
}

Triple spread(Pair p, Mixed m) { return (Triple){p.x * p.y, m.count * p.x, m.weight * p.y}; }
Pair fold(Triple t) { return (Pair){t.x * t.y, sin(t.z)}; }
Pair turn(Pair p, double by, Triple t) { return (Pair){p.y * by, p.x * t.z}; }
