/* Compiled by clang, so that it has no IR. */
#include <math.h>

void step_pendulum(const double *old, double stiffness, double *state) {
  for (int i = 0; i < 20; i++) {
    state[0] = old[0] + 0.05 * state[1];
    state[1] = old[1] - 0.05 * stiffness * sin(state[0]);
  }
}
