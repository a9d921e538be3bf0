// Loads are repeated once the stores after them are undone, and the caller finds memory as the
// plain call leaves it.
// RUN: %verify
// RUN: ad-cc -O2 --ad-report -I%inputs %s -lm -o %t 2>&1 | FileCheck %s
// RUN: %t
#include "verify.h"

#include <adlir.h>

// CHECK-DAG: undo.c:[[@LINE+5]]:{{.*}} what it overwrites is logged
// CHECK-DAG: undo.c:[[@LINE+6]]:{{.*}} saves 0 values (0 bytes), reloads {{[1-9]}}
NOINLINE static void multiply(double *to, const double *from, const double *matrix, int n) {
  for (int k = 0; k < 2; k++)
    // The same rows are written twice.
    for (int i = 0; i < n; i++) {
      double sum = 0;
      for (int j = 0; j < n; j++)
        sum += matrix[(i + j) % n] * from[j];
      to[i] = 0.7 + 0.2 * sin(sum);
    }
}

// The slices overlap, or are the same.
static double slices(const double *x, int n) {
  double *block = malloc(3 * n * sizeof *block), sum = 0;
  for (int i = 0; i < 3 * n; i++)
    block[i] = x[i % n] / (1 + 0.1 * i);
  for (int layer = 0; layer < n; layer++) {
    multiply(block + layer, block + (3 * layer) % n, block + n + layer % 3, n);
    memmove(block + 2 * n, block + layer, n * sizeof *block);
    memcpy(block + layer, block + 2 * n + 1, 2 * sizeof *block);
    memset(block + 2 * n + layer, 0, (n - layer) / 2 * sizeof *block);
  }
  for (int i = 0; i < 3 * n; i++)
    sum += block[i] * x[i % n];
  free(block);
  return sum;
}

// Loads and stores take turns, and each may be of the word that the one before wrote.
NOINLINE static void scatter(double *u, const int *to, int n) {
  for (int i = 0; i < n; i++) {
    double a = u[to[i]], b = u[i], c = u[(i + 1) % n], d = u[(i + 2) % n], e = u[(i + 3) % n];
    u[to[(i + 1) % n]] = 0.2 * (a * b + c * d * e);
    double f = u[to[(i + 2) % n]], g = u[(i + 4) % n], h = u[(i + 5) % n];
    u[i] = 0.2 * (a * f + b * g + c * h) + 0.3;
  }
}

NOINLINE static void shuffle(int *to, int n) {
  for (int i = 0; i < n; i++)
    to[i] = (3 * to[(i + 1) % n] + i) % n;
}

NOINLINE static void discard(int *to) { free(to); }

// The indices are overwritten, and then freed, by functions that have no derivative.
static double scattered(const double *x, int n) {
  double u[INPUTS];
  int *to = calloc(n, sizeof *to);
  memcpy(u, x, sizeof u);
  for (int round = 0; round < n; round++) {
    shuffle(to, n);
    for (int again = 0; again < n / 2; again++)
      scatter(u, to, n);
    u[round] += 0.1 * x[round];
  }
  discard(to);
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += u[i] * u[i];
  return sum;
}

// A stack array that is read many times has to outlive its call.
NOINLINE static double on_stack(const double *x, int n, int round) {
  double local[INPUTS];
  for (int i = 0; i < n; i++)
    local[i] = x[(i + round) % n];
  for (int k = 0; k < n / 3; k++)
    multiply(local, local, x, n);
  return local[round];
}

static double stacked(const double *x, int n) {
  double product = 1;
  for (int round = 0; round < n; round++)
    product *= 2 + on_stack(x, n, round);
  return product;
}

// A step's own buffer is written once, so it needs no log.
// CHECK-DAG: undo.c:[[@LINE+7]]:{{.*}} saves 0 values (0 bytes), reloads 2
NOINLINE static double correlate(const double *x, int n, double shift) {
  double *buffer = malloc(n * sizeof *buffer), sum = 0;
  for (int i = 0; i < n; i++)
    buffer[i] = x[i] + shift;
  for (int i = 0; i < n; i++)
    // Both of its factors.
    for (int j = 0; j < n; j++)
      sum += buffer[(i * j) % n] * buffer[j];
  free(buffer);
  return sum;
}

static double buffered(const double *x, int n) {
  double state = 0;
  for (int step = 0; step < n; step++)
    state = sin(correlate(x, n, state) / n / n);
  return state;
}

static double in_place(double *u, int n) {
  for (int round = 0; round < n; round++)
    multiply(u, u + 1, u, n - 1);
  return u[2] * u[3];
}

static double copied(const double *x, int n) {
  double u[INPUTS];
  memcpy(u, x, sizeof u);
  return in_place(u, n);
}

static void check_the_callers_memory(void) {
  Trial trial = begin_trial(), plain = trial, own = trial;
  in_place(plain.x, INPUTS);
  __enzyme_autodiff((void *)in_place, enzyme_dup, trial.x, trial.reverse, INPUTS);
  __enzyme_autodiff((void *)copied, enzyme_dup, own.x, own.reverse, INPUTS);
  for (int i = 0; i < INPUTS; i++) {
    expect_near("the final state", trial.x[i], plain.x[i], 1e-12);
    expect_near("the gradient", trial.reverse[i], own.reverse[i], 1e-9 * fabs(own.reverse[1]));
  }
}

static void check_a_pullback_twice(void) {
  Trial trial = begin_trial();
  double wanted[INPUTS], got[INPUTS], seed = 1;
  ad_gradient(slices(ad_input(trial.x, INPUTS), INPUTS), wanted);
  AdPullback *pullback = ad_vjp(slices(ad_input(trial.x, INPUTS), INPUTS));
  for (int run = 0; run < 2; run++) {
    ad_pullback(pullback, &seed, got);
    for (int i = 0; i < INPUTS; i++)
      expect_near("the pullback", got[i], wanted[i], 1e-9 * fabs(wanted[0]));
  }
  ad_free_pullback(pullback);
}

typedef struct {
  double place, force, heat;
} Particle;

// Only the stores to `place` can change what the reverse sweep needs.
// CHECK-DAG: undo.c:[[@LINE+6]]:{{.*}} saves 0 values (0 bytes), reloads {{[1-9]}}
static double members(const double *x, int n) {
  Particle *p = calloc(n, sizeof *p);
  for (int i = 0; i < n; i++)
    p[i].place = x[i];
  for (int step = 0; step < n; step++) {
    for (int i = 0; i < n * n; i++) {
      Particle *a = &p[i / n], *b = &p[i % n];
      double pull = a->place * b->place;
      a->force += pull, b->force -= 0.5 * pull, b->heat += a->place;
    }
    for (int i = 0; i < n; i++)
      p[i].place += 1e-3 * (p[i].force - p[i].heat);
  }
  double sum = p[0].place * p[n - 1].heat + p[1].force;
  free(p);
  return sum;
}

int main(void) {
  VERIFY(members);
  VERIFY_WITH(slices, 1e-6, 1e-6);
  VERIFY(scattered);
  VERIFY_WITH(stacked, 1e-6, 1e-6);
  VERIFY(buffered);
  VERIFY_WITH(copied, 1e-6, 1e-6);
  check_the_callers_memory();
  check_a_pullback_twice();
  return failures;
}
