// A request writes and reads memory that was there before it, in little address space.
// UNSUPPORTED: sanitizers
// RUN: ulimit -v 4194304 && %verify
#include "verify.h"

#include <adlir.h>

enum { N = 6 };

typedef struct Cell {
  double heat;
  struct Cell *next;
} Cell;

typedef struct {
  Cell *first;
  double *work, rate;
} Rod;

static Rod *current;

static double relax(const double *x, Rod *rod) {
  int i = 0;
  for (Cell *cell = rod->first; cell; cell = cell->next, i++) {
    rod->work[i] = x[i] * rod->rate;
    cell->heat = rod->work[i] * x[i] * x[i];
  }
  double sum = 0;
  for (Cell *cell = rod->first; cell; cell = cell->next)
    sum += cell->heat;
  return sum;
}

static double relax_current(const double *x) { return relax(x, current); }

static void heats(const double *x, double *y, Rod *rod) {
  relax(x, rod);
  for (Cell *cell = rod->first; cell; cell = cell->next)
    *y++ = cell->heat;
}

/* What an earlier request left is a constant. */
static double scale_first(const double *x, Rod *rod) { return rod->first->heat *= x[0]; }

int main(void) {
  double x[N] = {1, 2, 3, 4, 5, 6}, g[N], y[N], matrix[N * N], work[N];
  Rod rod = {NULL, work, 2};
  for (int i = 0; i < N; i++) {
    Cell *cell = malloc(i % 2 ? sizeof *cell : 1 << 20);
    *cell = (Cell){0, rod.first};
    rod.first = cell;
  }
  current = &rod;
  for (int run = 0; run < 2; run++) {
    ad_gradient(relax(ad_input(x, N), &rod), g);
    EXPECT(g[2], 6 * 9);
    ad_gradient(relax_current(ad_input(x, N)), g);
    EXPECT(g[4], 6 * 25);
  }
  ad_jacobian(heats(ad_input(x, N), ad_output(y, N), &rod), matrix);
  for (int i = 0; i < N * N; i++)
    EXPECT(matrix[i], i % (N + 1) ? 0 : 6 * x[i / N] * x[i / N]);
  ad_hessian(relax(ad_input(x, N), &rod), matrix);
  for (int i = 0; i < N * N; i++)
    EXPECT(matrix[i], i % (N + 1) ? 0 : 12 * x[i / N]);
  ad_gradient(scale_first(ad_input(x + 2, 1), &rod), g);
  EXPECT(g[0], 2);
  EXPECT(rod.first->heat, 6);
  return failures;
}
