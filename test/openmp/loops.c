// Worksharing loops: schedules, data clauses, reductions, and the ways in which reads overlap.
// RUN: %compare-teams
#include "teams.h"

#define PRAGMA(text) _Pragma(#text)

#define SCHEDULED(name, ...)                                                                       \
  static double name(const double *x, int n) {                                                     \
    double *y = calloc(n, sizeof *y), sum = 0, scale = x[3];                                       \
    PRAGMA(omp parallel for schedule(__VA_ARGS__))                                                 \
    for (int i = 1; i < n - 1; i++)                                                                \
      y[i] = x[i - 1] * x[i + 1] + scale * x[i];                                                   \
    PRAGMA(omp parallel for schedule(__VA_ARGS__) reduction(+ : sum))                              \
    for (size_t i = 0; i < (size_t)n; i++)                                                         \
      sum += sin(y[i]) * y[n - 1 - i];                                                             \
    free(y);                                                                                       \
    return sum;                                                                                    \
  }                                                                                                \
  DERIVATIVES(name)

SCHEDULED(blocks, static)
SCHEDULED(cyclic, static, 1)
SCHEDULED(dynamic, dynamic, 7)
SCHEDULED(guided, guided)
SCHEDULED(at_run_time, runtime)

/* The sum's adjoint is known before the loop, so both sweeps run together. */
static double fused(const double *x, int n) {
  double sum = 0;
#pragma omp parallel
  {
    double *terms = malloc(8 * sizeof *terms);
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < n; i++) {
      for (int k = 0; k < 8 + n % 1; k++)
        terms[k] = exp(-x[i] * x[k]);
      for (int k = 0; k < 8 + n % 1; k++)
        sum += terms[k] * terms[7 - k];
    }
    free(terms);
  }
  return 3 * sum;
}
DERIVATIVES(fused)

typedef struct {
  double weight, moment;
} Pair;

static Pair combine(Pair a, Pair b) { return (Pair){a.weight + b.weight, a.moment + b.moment}; }
#pragma omp declare reduction(pairs:Pair : omp_out = combine(omp_out, omp_in))

static double reductions(const double *x, int n) {
  double sum = x[0], product = x[1], most = -1, least = 1e9, bins[5] = {0};
  int count = 0;
  Pair pair = {0, 0};
#pragma omp parallel for reduction(+ : sum, count, bins[ : 5]) reduction(* : product)              \
    reduction(max : most) reduction(min : least) reduction(pairs : pair)
  for (int i = 0; i < n; i++) {
    sum += x[i] * x[i];
    count += i % 3 == 0;
    product *= 1 + 1e-3 * x[i];
    most = fmax(most, x[i] + 100 * (i == 1700));
    least = x[i] - 100 * (i == 60) < least ? x[i] - 100 * (i == 60) : least;
    bins[i % 5] += sin(x[i]);
    pair = combine(pair, (Pair){x[i], i * x[i]});
  }
  return log(sum) * count + product * most + least * least + bins[1] * bins[4] +
         pair.moment / pair.weight;
}
DERIVATIVES(reductions)

static double clauses(const double *x, int n) {
  double scale = x[1] * x[2], last = 0, sum = 0, table[40], t;
  float narrow = 0.5f;
  for (int k = 0; k < 40; k++)
    table[k] = x[k] * x[k];
#pragma omp parallel for collapse(2) private(t) firstprivate(scale, table, narrow)                 \
    lastprivate(last) reduction(+ : sum) if (n > 10) num_threads(3)
  for (int i = 0; i < 50; i++)
    for (int j = 0; j < 40; j++) {
      t = scale * table[j] * x[40 * i + j];
      last = t * t;
      sum += narrow * t;
    }
#pragma omp parallel for reduction(+ : sum) if (n < 10)
  for (int i = n - 1; i >= 0; i -= 3)
    sum += x[i] * last;
#pragma omp parallel for simd reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += x[i] * scale;
  return sum;
}
DERIVATIVES(clauses)

/* Every thread reads everywhere, and writes by columns and in place. */
static double irregular(const double *x, int n) {
  enum { SIDE = 50 };
  double *a = malloc(n * sizeof *a), sum = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    a[i] = x[(i * 977) % n] * x[(i * i) % n];
#pragma omp parallel for schedule(static, 1)
  for (int j = 0; j < SIDE; j++)
    for (int i = 1; i < SIDE; i++)
      a[i * SIDE + j] = a[i * SIDE + j] * x[j] + 0.3 * sin(a[(i - 1) * SIDE + j]);
#pragma omp parallel for
  for (int i = 0; i < SIDE; i++)
    for (int j = 1; j < SIDE; j++)
      a[i * SIDE + j] += 0.5 * a[i * SIDE + j - 1] * x[j];
  for (int i = 0; i < n; i++)
    sum += a[i] * a[i];
  free(a);
  return sum;
}
DERIVATIVES(irregular)

static double stencil(const double *x, int n) {
  float *u = malloc(n * sizeof *u), *next = malloc(n * sizeof *next);
  double sum = 0;
  for (int i = 0; i < n; i++)
    u[i] = next[i] = (float)x[i];
  for (int step = 0; step < 5; step++) {
#pragma omp parallel for
    for (int i = 2; i < n - 2; i++)
      next[i] = u[i] + 0.1f * u[i] * (u[i - 2] - 2 * u[i] + u[i + 1]);
    float *old = u;
    u = next;
    next = old;
  }
  for (int i = 0; i < n; i++)
    sum += u[i] * u[i];
  free(u);
  free(next);
  return sum;
}
DERIVATIVES(stencil)

int main(void) {
  COMPARE(blocks);
  COMPARE(cyclic);
  COMPARE(dynamic);
  COMPARE(guided);
  COMPARE(at_run_time);
  COMPARE(fused);
  COMPARE(reductions);
  COMPARE(clauses);
  COMPARE(irregular);
  COMPARE_SINGLE(stencil);
  return failures;
}
