// Implicit steps of a ring whose cells are on all ranks, in a checkpointed loop that is laid out
// differently on each. The reference is the derivative of the iterations.
// RUN: %mpicc -O2 %s -lm -o %t && mpirun -n 3 %t
#include "Inputs/ranks.h"

#include <adlir.h>

enum { CELLS = 4 };

static void residual(const double *x, const double *old, const double *u, double *r) {
  double before;
  MPI_Sendrecv(u + CELLS - 1, 1, MPI_DOUBLE, (rank + 1) % ranks, 0, &before, 1, MPI_DOUBLE,
               (rank + ranks - 1) % ranks, 0, WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < CELLS; i++)
    r[i] = u[i] - old[i] - 0.1 * x[i] * sin(i ? u[i - 1] : before);
}

static void iterate(const double *x, const double *old, double *u) {
  for (int round = 0; round < 16; round++) {
    double r[CELLS];
    residual(x, old, u, r);
    for (int i = 0; i < CELLS; i++)
      u[i] -= r[i];
  }
}

#define MARCH(name, step)                                                                          \
  static double name(const double *x, int steps) {                                                 \
    double u[CELLS], old[CELLS], r[CELLS];                                                         \
    memcpy(u, x, sizeof u);                                                                        \
    for (int i = 0; i < steps; i++) {                                                              \
      memcpy(old, u, sizeof u);                                                                    \
      step;                                                                                        \
    }                                                                                              \
    return u[0] * u[2];                                                                            \
  }
MARCH(iterated, iterate(x, old, u))
MARCH(implicit, ad_checkpoint(rank * 500);
      ad_implicit(iterate(x, old, u), residual(x, old, ad_input(u, CELLS), ad_output(r, CELLS))))

int main(void) {
  begin_ranks();
  double x[CELLS] = {0.3, 0.5 + 0.1 * rank, 0.7, 0.4}, got[CELLS + 1], wanted[CELLS + 1];
  ad_gradient(iterated(ad_input(x, CELLS), 12), wanted);
  ad_gradient(implicit(ad_input(x, CELLS), 12), got);
  ad_jvp(iterated(ad_input(x, CELLS), 12), x, wanted + CELLS);
  ad_jvp(implicit(ad_input(x, CELLS), 12), x, got + CELLS);
  for (int i = 0; i <= CELLS; i++)
    expect_near("a derivative", got[i], wanted[i], 1e-9 * fabs(wanted[i]) - 1e-300);
  return end_ranks();
}
