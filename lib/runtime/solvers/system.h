/* What the files behind ad_implicit share. */
#pragma once

#include "operator.h"
#include "runtime/core/heap.h"
#include "runtime/core/thread.h"

struct AdFactors {
  /* x comes as the right-hand side. */
  void (*solve)(AdFactors *factors, bool transposed, double *x);
  void (*destroy)(AdFactors *factors);
};
AdFactoriser __adlir_dense_factors;

/* The operator -J^-1, where J is the Jacobian of a residual by its unknowns. */
typedef struct {
  AdOperator map;
  AdSystem view;
  const char *place;
  size_t flags;
  AdSolver *solver;
  void *data;

  /* These serve only while it is open. */
  AdCall call;
  AdSweep *forward, *trace;
  AdRecorder *record;

  /* The Jacobian is in one of these two. */
  AdSparse jacobian;
  AdPullback *pullback;
  AdRanks ranks;
  double order; /* Over all ranks. */
  double norm;  /* An estimate of the Jacobian's. */

  double *residual; /* Null once it has been judged. */
  double scale;     /* Of the unknowns. */
  AdFactoriser *factorise;
  AdFactors *factors;
  bool prefers_iteration;
  size_t solves;
} System;

/* Fills in the Jacobian, and what is known of it. */
void __adlir_find_jacobian(System *s);

/* These solve the system that `view` describes. x comes zeroed, and they give false if it has not
 * converged. */
bool __adlir_conjugate_gradients(System *s, const double *b, double *x, size_t most_steps);
bool __adlir_gmres(System *s, const double *b, double *x);
/* Whether x solves it to that relative error, or as nearly as rounding lets it. */
bool __adlir_is_solution(System *s, const double *b, const double *x, double tolerance);

/* Four sums side by side, which the compiler makes one of vectors. */
static inline double local_dot(size_t n, const double *x, const double *y) {
  double sums[4] = {0};
  size_t i = 0;
  for (; i + 4 <= n; i += 4)
    for (size_t k = 0; k < 4; k++)
      sums[k] += x[i + k] * y[i + k];
  for (; i < n; i++)
    sums[0] += x[i] * y[i];
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

static inline void add_over_ranks(const System *s, double *terms, size_t count) {
  if (s->ranks.add)
    s->ranks.add(s->ranks.communicator, terms, count);
}

static inline double dot(const System *s, const double *x, const double *y) {
  double sum = local_dot(s->view.n, x, y);
  add_over_ranks(s, &sum, 1);
  return sum;
}

static inline double length(const System *s, const double *x) { return sqrt(dot(s, x, x)); }
static inline double *new_vector(const System *s) { return allocate(s->view.n, sizeof(double)); }
