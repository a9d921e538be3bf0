// LAPACK's routines through LAPACKE, in both layouts, both modes and to second order.
// RUN: ad-cc -O0 -I%inputs %s -llapacke -lopenblas -lm -o %t && %t
#include "Inputs/orders.h"

#include <lapacke.h>

enum { ROOM = 7, CELLS = ROOM * ROOM };
static int layout, variant, routine;

#define AT(a, i, j) (a)[layout == LAPACK_ROW_MAJOR ? (i) * ROOM + (j) : (i) + (j) * ROOM]

/* Without a pattern, so that pivots move and no two values are near. */
static NOINLINE void fill(double *a, const double *x, int seed, double diagonal) {
  for (int i = 0; i < ROOM; i++)
    for (int j = 0; j < ROOM; j++)
      AT(a, i, j) = sin(seed + 3.7 * i + 1.9 * j * (i + 2)) * x[(3 * i + j + seed) % INPUTS] +
                    (i == j ? diagonal + 0.3 * i : 0);
}

static NOINLINE double weigh(const double *a, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++)
    sum += sin(i + 0.3 * a[i]);
  return sum;
}

typedef struct {
  double a[CELLS], b[CELLS], c[CELLS], s[4 * ROOM];
  int pivots[2 * ROOM], info;
  char triangle, trans;
  int m, n;
} Case;

static inline void factors(Case *c) {
  double *a = c->a, *b = c->b;
  int n = c->n;
  if (routine == 0)
    c->info = LAPACKE_dgesv(layout, n, 1 + variant, a, ROOM, c->pivots, b, ROOM);
  if (routine == 1 || routine == 2)
    c->info = LAPACKE_dgetrf(layout, routine == 1 ? c->m : n, n, a, ROOM, c->pivots);
  if (routine == 2) {
    c->info |= LAPACKE_dgetrs(layout, c->trans, n, 2, a, ROOM, c->pivots, b, ROOM);
    c->info |= LAPACKE_dgetri(layout, n, a, ROOM, c->pivots);
  }
  if (routine == 3)
    c->info = LAPACKE_dposv(layout, c->triangle, n, 1 + variant, a, ROOM, b, ROOM);
  if (routine == 4) {
    c->info = LAPACKE_dpotrf(layout, c->triangle, n, a, ROOM);
    c->info |= LAPACKE_dpotrs(layout, c->triangle, n, 2, a, ROOM, b, ROOM);
    c->info |= LAPACKE_dpotri(layout, c->triangle, n, a, ROOM);
  }
  if (routine == 5) {
    char unit = variant == 1 ? 'U' : 'N';
    c->info = LAPACKE_dtrtrs(layout, c->triangle, c->trans, unit, n, 3, a, ROOM, b, ROOM);
    c->info |= LAPACKE_dtrtri(layout, c->triangle, unit, n, a, ROOM);
  }
}

static inline void reflectors(Case *c) {
  double *a = c->a, *b = c->b, *s = c->s;
  int m = c->m, n = c->n, k = m < n ? m : n, left = variant < 2;
  if (routine == 6) {
    c->info = LAPACKE_dgeqrf(layout, m, n, a, ROOM, s);
    c->info |= LAPACKE_dormqr(layout, left ? 'L' : 'R', c->trans, left ? m : 2, left ? 2 : m, k, a,
                              ROOM, s, b, ROOM);
    c->info |= LAPACKE_dorgqr(layout, m, variant ? m : k, k, a, ROOM, s);
  }
  if (routine == 7) {
    c->info = LAPACKE_dgelqf(layout, m, n, a, ROOM, s);
    c->info |= LAPACKE_dormlq(layout, left ? 'L' : 'R', c->trans, left ? n : 2, left ? 2 : n, k, a,
                              ROOM, s, b, ROOM);
    c->info |= LAPACKE_dorglq(layout, k, n, k, a, ROOM, s);
  }
  if (routine == 8)
    c->info = LAPACKE_dgels(layout, c->trans, m, n, 2, a, ROOM, b, ROOM);
}

static inline void bands(Case *c) {
  double *a = c->a, *b = c->b, *l = c->s, *d = l + ROOM, *u = d + ROOM;
  int n = c->n;
  if (routine == 9)
    c->info = LAPACKE_dgtsv(layout, n, 2, l, d, u, b, ROOM);
  if (routine == 10) {
    c->info = LAPACKE_dgttrf(n, l, d, u, u + ROOM, c->pivots);
    c->info |= LAPACKE_dgttrs(layout, c->trans, n, 2, l, d, u, u + ROOM, c->pivots, b, ROOM);
  }
  for (int i = 0; routine == 11 && i < n; i++)
    d[i] += 5;
  if (routine == 11)
    c->info = LAPACKE_dptsv(layout, n, 2, d, l, b, ROOM);
  for (int i = 0; routine == 12 && i < n; i++)
    AT(a, 4 - i % 2, i) += 4, AT(a, 2, i) += 3 * (i % 2);
  if (routine == 12) {
    c->info = LAPACKE_dgbsv(layout, n, 2, 1, 2, a, ROOM, c->pivots, b, ROOM);
    c->info |= LAPACKE_dgbtrs(layout, c->trans, n, 2, 1, 1, a, ROOM, c->pivots, b, ROOM);
  }
  for (int i = 0; routine == 13 && i < n; i++)
    AT(a, c->triangle == 'U' ? 2 : 0, i) += 30;
  if (routine == 13) {
    c->info = LAPACKE_dpbsv(layout, c->triangle, n, 2, 2, a, ROOM, b, ROOM);
    c->info |= LAPACKE_dtbtrs(layout, c->triangle, c->trans, 'N', n, 2, 1, a, ROOM, b, ROOM);
  }
}

/* A vector's sign is arbitrary. */
static inline void square_all(double *a) {
  for (int i = 0; i < CELLS; i++)
    a[i] *= a[i];
}

static inline void spectra(Case *c) {
  double *a = c->a, *b = c->b, *s = c->s;
  int m = c->m, n = c->n, found;
  if (routine == 14)
    c->info = LAPACKE_dsyev(layout, variant < 3 ? 'V' : 'N', c->triangle, n, a, ROOM, s);
  if (routine == 15)
    c->info = LAPACKE_dsyevr(layout, variant < 3 ? 'V' : 'N', 'I', c->triangle, n, a, ROOM, 0, 0, 2,
                             3, 0, &found, s, b, ROOM, c->pivots);
  if (routine == 16)
    c->info = LAPACKE_dgesvd(
        layout, "ASNN"[variant], "SNAN" [variant], m, n, a, ROOM, s, b, ROOM, c -> c, ROOM,
        (double[ROOM]) { 0 });
  if (routine == 17)
    c->info =
        LAPACKE_dgesdd(layout, variant < 3 ? 'O' : 'S', m, n, a, ROOM, s, b, ROOM, c->c, ROOM);
  if (routine == 18)
    c->info = LAPACKE_dgelsd(layout, m, n, 2, a, ROOM, b, ROOM, s, 1e-9, &found);
  for (int i = 0; routine == 15 && i < ROOM; i++)
    s[i] = i < 2 ? s[i] : 0;
  if (!(routine == 14 || routine == 17) || variant == 3)
    memset(a, 0, sizeof c->a);
  square_all(a), square_all(b), square_all(c->c);
}

#define FAMILY(family)                                                                             \
  static double of_##family(const double *x, int n) {                                              \
    Case c = {.triangle = "LU"[variant % 2],                                                       \
              .trans = "NT"[variant % 2],                                                          \
              .m = "5646"[variant] - '0',                                                          \
              .n = 5};                                                                             \
    fill(c.a, x, 1, routine >= 3 && routine <= 5 ? 5 : 0.5);                                       \
    fill(c.b, x, 2, 0);                                                                            \
    for (int i = 0; i < 3 * ROOM; i++)                                                             \
      c.s[i] = cos(i * i) * x[i % n];                                                              \
    family(&c);                                                                                    \
    return c.info                                                                                  \
               ? NAN                                                                               \
               : weigh(c.a, CELLS) + weigh(c.b, CELLS) + weigh(c.c, CELLS) + weigh(c.s, 4 * ROOM); \
  }                                                                                                \
  ORDERS(of_##family)
FAMILY(factors)
FAMILY(reflectors)
FAMILY(bands)
FAMILY(spectra)

int main(void) {
  for (routine = 0; routine <= 18; routine++)
    for (variant = 0; variant < 4; variant++)
      for (layout = LAPACK_ROW_MAJOR; layout <= LAPACK_COL_MAJOR; layout++) {
        int before = failures;
        (routine < 6    ? check_of_factors
         : routine < 9  ? check_of_reflectors
         : routine < 14 ? check_of_bands
                        : check_of_spectra)();
        if (failures > before)
          printf("in routine %d, variant %d, layout %d\n", routine, variant, layout);
      }
  return failures != 0;
}
