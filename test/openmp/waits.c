// Barriers, critical sections, locks and atomics, which the reverse sweep passes backwards.
// RUN: %compare-teams
#include "teams.h"

NOINLINE static void diffuse(double *next, const double *u, int n) {
#pragma omp for
  for (int i = 1; i < n - 1; i++)
    next[i] = u[i] + 0.2 * u[i] * (u[i - 1] - 2 * u[i] + u[i + 1]);
}

/* One region holds all the steps, and its loops are in another function. */
static double steps_inside(const double *x, int n) {
  double *a = malloc(n * sizeof *a), *b = malloc(n * sizeof *b), energy = 0, total = 0;
  memcpy(a, x, n * sizeof *a);
  memcpy(b, x, n * sizeof *b);
#pragma omp parallel
  for (int step = 0; step < 4; step++) {
    diffuse(b, a, n);
#pragma omp single
    energy = 0;
#pragma omp for reduction(+ : energy)
    for (int i = 0; i < n; i++)
      energy += b[i] * b[i];
#pragma omp for nowait
    for (int i = 0; i < n; i++)
      a[i] = b[i] * sqrt(n / energy);
#pragma omp barrier
#pragma omp master
    total += a[step + 7] * energy;
  }
  free(a);
  free(b);
  return total;
}
DERIVATIVES(steps_inside)

/* Work is shared out by hand, and each thread reads what its neighbour allocated. */
static double by_hand(const double *x, int n) {
  double *parts[4], sums[4] = {0};
#pragma omp parallel
  {
    int rank = omp_get_thread_num(), size = omp_get_num_threads(), other = (rank + 1) % size;
    parts[rank] = malloc(n * sizeof(double));
    for (int i = rank; i < n; i += size)
      parts[rank][i] = x[i] * x[n - 1 - i];
#pragma omp barrier
    for (int i = other; i < n; i += size)
      sums[rank] += cos(parts[other][i]);
#pragma omp barrier
    free(parts[rank]);
  }
  return sums[0] + sums[1] + sums[2] + sums[3];
}
DERIVATIVES(by_hand)

static double sections(const double *x, int n) {
  double a = 0, b = 0, sum = 0;
#pragma omp parallel
  {
    double own = 0;
#pragma omp sections
    {
#pragma omp section
      for (int i = 0; i < n; i++)
        a += x[i] * x[i];
#pragma omp section
      for (int i = 0; i < n; i++)
        b += sin(x[i]);
    }
#pragma omp single copyprivate(own)
    own = a / b;
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < n; i++)
      sum += own * x[i];
  }
  return sum;
}
DERIVATIVES(sections)

/* Each adjoint depends on what the section before it saw. */
static double critical(const double *x, int n) {
  double product = 1, norm = 0, best = 0, sum = 0;
#pragma omp parallel for schedule(dynamic, 16)
  for (int i = 0; i < n; i++) {
    double term = sin(x[i]);
#pragma omp critical(first)
    product *= 1 + 1e-3 * term * x[0];
#pragma omp critical(second)
    {
      norm = sqrt(norm * norm + term * term);
      if (term + (i == 900) > best)
        best = term + (i == 900);
    }
#pragma omp critical
    sum += term;
  }
  return product * norm + best * sum;
}
DERIVATIVES(critical)

static double ordered(const double *x, int n) {
  double state = 0, sum = 0;
#pragma omp parallel for ordered schedule(dynamic, 50)
  for (int i = 0; i < n; i++) {
    double term = x[i] * x[i];
#pragma omp ordered
    {
      state = sin(0.9 * state + term);
      sum += state;
    }
  }
  return sum;
}
DERIVATIVES(ordered)

static double wavefront(const double *x, int n) {
  enum { SIDE = 20 };
  double a[SIDE][SIDE];
  memcpy(a, x + n - SIDE * SIDE, sizeof a);
#pragma omp parallel for ordered(2) schedule(static, 1)
  for (int i = 1; i < SIDE; i++)
    for (int j = 1; j < SIDE; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
      a[i][j] = 0.5 * (a[i - 1][j] + a[i][j - 1]) + 0.1 * sin(a[i][j] * a[i - 1][j]);
#pragma omp ordered depend(source)
    }
  return a[SIDE - 1][SIDE - 1];
}
DERIVATIVES(wavefront)

static double locks(const double *x, int n) {
  double bins[3] = {1, 1, 1};
#ifdef _OPENMP
  omp_lock_t guards[3];
  for (int k = 0; k < 3; k++)
    omp_init_lock(&guards[k]);
#else
#define omp_set_lock(lock) ((void)0)
#define omp_test_lock(lock) 1
#define omp_unset_lock(lock)
#endif
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    if (i % 2)
      omp_set_lock(&guards[i % 3]);
    while (i % 2 == 0 && !omp_test_lock(&guards[i % 3]))
      continue;
    bins[i % 3] *= 1 + 1e-3 * x[i];
    omp_unset_lock(&guards[i % 3]);
  }
  return bins[0] * bins[1] + bins[2];
}
DERIVATIVES(locks)

static double atomic_updates(const double *x, int n) {
  double product = 1, cells[4] = {0}, *packed = malloc(n * sizeof *packed), sum = 0, running = 0;
  double flag_value = 0;
  int count = 0, ready = 0;
#pragma omp parallel
  {
#pragma omp for nowait
    for (int i = 0; i < n; i++) {
      int at;
      double before;
#pragma omp atomic
      product *= 1 + 1e-3 * x[i];
#pragma omp atomic
      cells[i % 4] -= x[i] * x[i];
#pragma omp atomic capture
      at = count++;
#pragma omp atomic capture
      {
        before = running;
        running += x[i];
      }
      /* These add up to the square of the sum, in any order. */
      packed[at] = x[i] * (2 * before + x[i]);
    }
    if (omp_get_thread_num() == omp_get_num_threads() - 1) {
      flag_value = x[5] * x[6];
#pragma omp atomic write seq_cst
      ready = 1;
    }
    for (int seen = 0; omp_get_thread_num() == 0 && !seen;) {
#pragma omp atomic read seq_cst
      seen = ready;
      sum = seen ? flag_value * flag_value : 0;
    }
  }
  for (int i = 0; i < n; i++)
    sum += packed[i] / n;
  free(packed);
  return sum + product * cells[1];
}
DERIVATIVES(atomic_updates)

static double nested(const double *x, int n) {
  double sum = 0, product = 1;
#pragma omp parallel for reduction(+ : sum)
  for (int row = 0; row < 4; row++) {
    double inner = 0, scale = x[row];
#pragma omp parallel for reduction(+ : inner) num_threads(2)
    for (int i = 0; i < n; i++) {
      inner += scale * sin(x[i] + row);
      if (i % 500 == 0) {
#pragma omp critical
        product *= x[i];
      }
    }
    sum += inner * inner;
  }
  return sum / n + product;
}
DERIVATIVES(nested)

int main(void) {
  COMPARE(steps_inside);
  COMPARE(by_hand);
  COMPARE(sections);
  COMPARE(critical);
  COMPARE(ordered);
  COMPARE(wavefront);
  COMPARE(locks);
  COMPARE(atomic_updates);
  COMPARE(nested);
#ifdef _OPENMP
  omp_set_max_active_levels(2);
#endif
  COMPARE(nested);
  return failures;
}
