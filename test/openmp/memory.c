// What a team's threads share: sums, globals, structs, unions, and arrays that a rule is given.
// RUN: %compare-teams
#include "teams.h"

#include <adlir.h>

static double scatter(const double *x, int n) {
  double bins[7] = {0}, total = 0;
  float narrow = 0;
#pragma omp parallel for schedule(dynamic, 5)
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    bins[i % 7] += x[i] * x[(i + 1) % n];
#pragma omp atomic
    bins[i % 2] -= x[i];
#pragma omp atomic
    total += sin(x[i]);
#pragma omp atomic
    narrow += 1;
  }
  return bins[0] * bins[3] / narrow + total * bins[1];
}
DERIVATIVES(scatter)

static double field[LENGTH], *heap_field, coupling;

static double globals(const double *x, int n) {
  double sum = 0;
  coupling = x[9];
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < n; i++)
      field[i] = heap_field[i] = coupling * x[i];
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < n; i++)
      sum += field[n - 1 - i] * sin(heap_field[i / 2]);
  }
  return sum;
}
DERIVATIVES(globals)

typedef struct __attribute__((packed)) {
  char kind;
  double position;
  float mass;
} Particle;

typedef struct {
  double values[30];
  const double *source;
} Block;

NOINLINE static double weigh(Block block) { return block.values[3] * block.source[2]; }

static double copies(const double *x, int n) {
  Particle *particles = malloc(n * sizeof *particles);
  double *moved = malloc(n * sizeof *moved), sum = 0;
  Block block = {.source = x};
  memcpy(block.values, x, sizeof block.values);
#pragma omp parallel reduction(+ : sum)
  {
#pragma omp for
    for (int i = 0; i < n; i++)
      particles[i] = (Particle){1, x[i] * x[i], 2};
#pragma omp for
    for (int part = 0; part < 4; part++) {
      double *own = malloc(n * sizeof *own);
      memcpy(own, x, n * sizeof *own);
      for (int i = 0; i < n; i++)
        own[i] *= particles[(i + part) % n].position * particles[i].mass;
      memcpy(moved + 600 * part, own + 10 * part, 600 * sizeof *own);
      memmove(moved + 600 * part, moved + 600 * part + 1, 599 * sizeof *own);
      sum += weigh(block) + own[n - 1];
      free(own);
    }
#pragma omp for
    for (int i = 0; i < 2400; i++)
      sum += moved[i] * moved[2399 - i];
  }
  free(particles);
  free(moved);
  return sum;
}
DERIVATIVES(copies)

/* Every thread reads all over an array of many windows, which is then overwritten. */
static double wide(const double *x, int n) {
  int count = 20 * n;
  Particle *particles = malloc(count * sizeof *particles);
  double sum = 0;
  for (int i = 0; i < count; i++)
    particles[i] = (Particle){1, x[i % n], 2};
#pragma omp parallel reduction(+ : sum)
  for (int pass = 0; pass < 2; pass++) {
#pragma omp for schedule(static, 100)
    for (int i = 0; i < count; i++)
      sum += particles[7919 * i % count].position * particles[count - 1 - i].position;
#pragma omp for
    for (int i = 0; i < count; i += 3)
      particles[i].position = sin(particles[i].position);
  }
  free(particles);
  return sum;
}
DERIVATIVES(wide)

typedef struct {
  int indirect;
  union {
    double value;
    const double *place;
  };
} Term;

static double unions(const double *x, int n) {
  Term *terms = malloc(n * sizeof *terms);
  double sum = 0;
  for (int i = 0; i < n; i++)
    terms[i] = i % 2 ? (Term){1, .place = &x[i]} : (Term){0, .value = x[i] * x[i]};
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += x[i] * (terms[i % 9].indirect ? *terms[i % 9].place : terms[i % 9].value);
  free(terms);
  return sum;
}
DERIVATIVES(unions)

static double square(const double *x) { return *x * *x; }
static double square_first(const double *x, double *dx) { return square(x); }
static void square_second(const double *x, double *dx, double seed) { *dx += 2 * *x * seed; }
AD_REVERSE_RULE(square, square_first, square_second);

static double ruled(const double *x, int n) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += square(&x[i % 3]) * x[i];
  return sum;
}
DERIVATIVES(ruled)

/* These regions have no derivative, or drop it. */
static double inactive(const double *x, int n) {
  double *weights = malloc(n * sizeof *weights), sum = 0, muted = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    weights[i] = 1.0 / (1 + i);
#pragma omp parallel for reduction(+ : muted)
  for (int i = 0; i < n; i++)
    muted += floor(0.1 * ad_detach(x[i]));
  for (int i = 0; i < n; i++)
    sum += (weights[i] + muted) * x[i] * x[i];
  free(weights);
  return sum;
}
DERIVATIVES(inactive)

int main(void) {
  heap_field = malloc(LENGTH * sizeof *heap_field);
  COMPARE(scatter);
  COMPARE(globals);
  COMPARE(copies);
  COMPARE(wide);
  COMPARE(unions);
  COMPARE(ruled);
  COMPARE(inactive);
  free(heap_field);
  return failures;
}
