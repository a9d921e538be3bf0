// Generalised and tridiagonal eigenproblems, a choice of eigenvalues, and norms.
// RUN: ad-cc -O1 -I%inputs %s -llapacke -lm -o %t && %t 2>&1 | count 0
#include "Inputs/orders.h"

#include <lapacke.h>

enum { N = 4, ROOM = 5, CELLS = ROOM * ROOM };
static int layout, variant;

static NOINLINE void fill(double *a, const double *x, int seed, double diagonal) {
  for (int i = 0; i < CELLS; i++)
    a[i] = sin(seed + 1.7 * i * i) * x[(i + seed) % INPUTS] + (i % (ROOM + 1) ? 0 : diagonal);
}

/* A vector's sign is arbitrary. */
static NOINLINE double weigh(const double *a, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++)
    sum += sin(i + 0.3 * a[i] * a[i]);
  return sum;
}

static double generalised(const double *x, int n) {
  double a[CELLS], b[CELLS], w[N];
  fill(a, x, 1, 0), fill(b, x, 2, 4);
  if (LAPACKE_dsygv(layout, 1 + variant % 3, variant < 3 ? 'V' : 'N', "LU"[variant % 2], N, a, ROOM,
                    b, ROOM, w))
    return NAN;
  return (variant < 3 ? weigh(a, CELLS) : 0) + weigh(b, CELLS) + weigh(w, N);
}
ORDERS(generalised)

static double others(const double *x, int n) {
  double a[CELLS], z[CELLS] = {0}, w[N] = {0};
  int found, failed[N];
  char job = "VN"[variant % 2];
  fill(a, x, 1, 0);
  double norm = LAPACKE_dlange(layout, "F1IM"[variant], N, 3, a, ROOM);
  if (variant < 2)
    return LAPACKE_dstev(layout, job, N, a, a + N, z, ROOM) ? NAN
                                                            : norm + weigh(a, N) + weigh(z, CELLS);
  if (LAPACKE_dsyevx(layout, job, 'I', 'L', N, a, ROOM, 0, 0, 2, 3, 0, &found, w, z, ROOM, failed))
    return NAN;
  return norm + weigh(w, found) + weigh(z, CELLS);
}
ORDERS(others)

int main(void) {
  for (variant = 0; variant < 4; variant++)
    for (layout = LAPACK_ROW_MAJOR; layout <= LAPACK_COL_MAJOR; layout++) {
      int before = failures;
      check_generalised();
      check_others();
      if (failures > before)
        printf("in variant %d, layout %d\n", variant, layout);
    }
  return failures != 0;
}
