/* Teams that wait, nest and take turns. The reference runs each region's threads in a row. */
#include "../case.h"

#ifdef REFERENCE
#define THREADS(count) for (int rank = 0; rank < (count); rank++)
#else
int omp_get_thread_num(void);
#define THREADS(count)
#define rank omp_get_thread_num()
#endif

static double waiting(const double *x, int n) {
  double y[2], product = x[n - 1];
#pragma omp parallel num_threads(2)
  {
    THREADS(2) y[rank] = x[rank] * x[2];
#pragma omp barrier
#pragma omp critical
    THREADS(2) product *= y[1 - rank] + x[rank];
  }
  return product * product;
}
REVERSE(waiting)

static double nested(const double *x, int n) {
  double y[2], *made[2];
#pragma omp parallel num_threads(2)
  THREADS(2) {
    int outer = rank;
    double own = x[outer] * x[n - 1];
    made[outer] = &own;
#pragma omp parallel num_threads(1)
    y[outer] = *made[outer] * own;
  }
  return y[0] * y[1];
}
REVERSE(nested)

static double atomic(const double *x, int n) {
  double sums[2] = {0};
#pragma omp parallel num_threads(2)
  THREADS(2) {
    double term = x[rank] * x[n - 1];
#pragma omp atomic
    sums[n & 1] += term;
  }
  return sums[0];
}
FORWARD(atomic, atomic)

typedef union {
  long bits;
  double value;
  const double *pointer;
} Word;

static double in_place(const double *x, int n) {
  Word words[2], copies[2];
  double rows[2][N];
  words[n - 6].value = x[0] * x[1];
  words[n - 5].pointer = x + 2;
#pragma omp parallel num_threads(2)
  THREADS(2) {
    copies[rank].bits = words[rank].bits;
    memcpy(rows[rank], x, n * sizeof *x);
  }
  return copies[n - 6].value * *copies[n - 5].pointer * rows[1][n - 1];
}
REVERSE(in_place)

static double squares(double a) {
  double y[2];
#pragma omp parallel num_threads(2)
  THREADS(2) y[rank] = a * (a + rank);
  return y[0] * y[1];
}
static double inner(const double *x, int n) {
  double a = x[n - 1];
  return FROZEN(__enzyme_fwddiff((void *)squares, a, 1.0), a * a * (4 * a + 3));
}
REVERSE(inner)
