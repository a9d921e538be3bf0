/* The operator behind ad_implicit. It finds the Jacobian in the forward sweep, while the residual's
 * arguments are there, and factors it only when a derivative arrives. */
#include "runtime/core/loop.h"
#include "system.h"

#include <stdio.h>
#include <string.h>

/* Beyond this growth of a solution, no digit of it is sure. */
#define SINGULAR_GROWTH 1e14
/* How far a step of Newton's method may move the unknowns, relative to their size. */
#define CONVERGED 1e-4

static __attribute__((noreturn)) void fail_as_singular(const System *s) {
  __adlir_failf("%serror: the Jacobian of this residual by its unknowns is singular%s, so the "
                "solution has no derivative [ad-implicit]",
                s->place, isfinite(s->norm) ? "" : " or not finite");
}

/* With rows and columns scaled to one size, since units do not make a system singular. */
static double growth_of_probe(const System *s) {
  const AdSparse *a = &s->jacobian;
  double *x = allocate(2 * a->rows, sizeof *x), *columns = x + a->rows, growth = 0;
  for (size_t row = 0; row < a->rows; row++) {
    double size = 0;
    for (size_t at = a->row_start[row]; at < a->row_start[row + 1]; at++)
      size += fabs(a->value[at]);
    for (size_t at = a->row_start[row]; at < a->row_start[row + 1]; at++)
      columns[a->column[at]] = fmax(columns[a->column[at]], fabs(a->value[at]) / size);
    x[row] = size * ADLIR_PROBE(row);
  }
  s->factors->solve(s->factors, false, x);
  for (size_t i = 0; i < a->rows; i++)
    growth = isfinite(x[i]) ? fmax(growth, fabs(x[i]) * columns[i]) : INFINITY;
  free(x);
  return growth;
}

static void solve_by_factors(System *s, const double *b, double *x) {
  if (!s->factors) {
    s->factors = s->factorise(&s->jacobian);
    if (!s->factors || growth_of_probe(s) > SINGULAR_GROWTH)
      fail_as_singular(s);
  }
  memcpy(x, b, s->view.n * sizeof *x);
  s->factors->solve(s->factors, s->view.transposed, x);
}

static void solve_by_products(System *s, const double *b, double *x) {
  if (s->view.symmetric && __adlir_conjugate_gradients(s, b, x, 10 * (size_t)s->order + 100))
    return;
  if (!isfinite(length(s, x)))
    memset(x, 0, s->view.n * sizeof *x);
  if (!__adlir_gmres(s, b, x))
    __adlir_failf("%serror: the Jacobian of this residual is singular, or too hard to solve "
                  "without a matrix; give ad_implicit_by() a solver [ad-implicit]",
                  s->place);
}

static void solve_by_user(System *s, const double *b, double *x) {
  s->solver(&s->view, b, x, s->data);
  if (!__adlir_is_solution(s, b, x, CONVERGED))
    __adlir_failf("%serror: the solver given here has not solved the %s [ad-implicit]", s->place,
                  s->view.transposed ? "transposed system" : "system");
}

/* Factors pay once there are several right-hand sides. */
static bool tries_iteration(const System *s) {
  return s->prefers_iteration && !s->factors && s->solves < 4;
}

/* x comes zeroed. */
static void solve(System *s, const double *b, double *x) {
  if (s->solver)
    solve_by_user(s, b, x);
  else if (!s->view.jacobian)
    solve_by_products(s, b, x);
  else if (!tries_iteration(s) ||
           !__adlir_conjugate_gradients(s, b, x, 30 * (size_t)sqrt(s->order)))
    solve_by_factors(s, b, x);
}

/* Solves for a right-hand side of size 1, so that no square overflows. Gives its growth. */
static double solve_scaled(System *s, const double *given, double *x) {
  size_t n = s->view.n;
  double size = 0, *b = new_vector(s);
  for (size_t i = 0; i < n; i++)
    size += fabs(given[i]);
  add_over_ranks(s, &size, 1);
  for (size_t i = 0; size > 0 && i < n; i++)
    b[i] = given[i] / size;
  bool solves = size > 0 && isfinite(size);
  if (solves && !isfinite(s->norm))
    fail_as_singular(s);
  if (solves)
    solve(s, b, x);
  double growth = solves ? length(s, x) / length(s, b) : 0;
  for (size_t i = 0; size != 0 && i < n; i++)
    x[i] *= size;
  free(b);
  return growth;
}

/* A solve that iterates is spared where the last one's growth shows the step to be far too short to
 * matter. */
static void judge_residual(System *s, double growth) {
  double *step = new_vector(s), allowed = CONVERGED * s->scale, size = length(s, s->residual);
  if (s->factors || !(size * growth <= 1e-2 * allowed)) {
    s->view.transposed &= !s->view.jacobian;
    solve_scaled(s, s->residual, step);
  }
  if (!(length(s, step) <= allowed) || !isfinite(size)) {
    char message[1024];
    snprintf(message, sizeof message,
             "%swarning: the residual is not near zero after the solve, so the derivative is in "
             "doubt: its norm is %.3g, and a Newton step would move the unknowns by %.3g "
             "[ad-implicit]",
             s->place, size, length(s, step));
    __adlir_doubt(message);
  }
  free(step);
  free(s->residual);
  s->residual = NULL;
}

static void drop_factors(System *s) {
  if (s->factors)
    s->factors->destroy(s->factors);
  s->factors = NULL;
}

/* Gives a new vector. A reverse sweep with one lane never comes back, and keeps no factors. */
static double *apply_inverse(System *s, bool transposed, const double *b) {
  AdAside aside;
  __adlir_step_aside(&aside);
  double *x = new_vector(s);
  s->view.transposed = transposed;
  double growth = solve_scaled(s, b, x);
  if (growth != 0 && s->residual)
    judge_residual(s, growth);
  if (growth != 0 && !s->solves++ && s->map.is_closed)
    drop_factors(s);
  __adlir_step_back(&aside);
  return x;
}

static void push(AdOperator *map, void *in, void *out) {
  System *s = (System *)map;
  double *x = in ? apply_inverse(s, false, in) : NULL, *step = out;
  for (size_t i = 0; i < s->view.n; i++)
    step[i] = x ? -x[i] : 0;
  free(x);
}

static void pull(AdOperator *map, void *in, void *out) {
  System *s = (System *)map;
  double *x = in ? apply_inverse(s, true, out) : NULL, *sum = in;
  memset(out, 0, s->view.n * sizeof *x);
  for (size_t i = 0; x && i < s->view.n; i++)
    sum[i] -= x[i];
  free(x);
}

static void prepare(AdOperator *map) {
  System *s = (System *)map;
  AdAside aside;
  __adlir_step_aside(&aside);
  __adlir_find_jacobian(s);

  __adlir_step_back(&aside);
}

static void destroy(AdOperator *map) {
  System *s = (System *)map;
  drop_factors(s);
  ad_free_sparse(&s->jacobian);
  ad_free_pullback(s->pullback);
  free(s->residual);
  free(s);
}

/* A step that runs again must pass no message, so it takes the system of its first run. */
static size_t open_once(System *s) {
  size_t map = (size_t)s;
  if (!__adlir_running_loop() || !__adlir_requester()->messages || !(s->flags & AD_MATRIX_FREE))
    return map;
  __adlir_replay(&map, sizeof map);
  if (__adlir_is_replay())
    destroy(&s->map);
  else
    __adlir_drop_block(__adlir_drop_operator, s, map, 0); /* That waits for the request to end. */
  ((AdOperator *)map)->holders++;
  return map;
}

size_t __adlir_open_system(const char *place, const AdCall *call, const double *residual,
                           size_t flags, AdSolver *solver, void *data, AdSweep *forward,
                           AdRecorder *record, AdSweep *trace, AdFactoriser *factorise) {
  static const AdOperatorKind kind = {push, pull, prepare, destroy};
  if (call->m != call->n)
    __adlir_failf("%serror: this residual has %zu equations for %zu unknowns [ad-implicit]", place,
                  call->m, call->n);
  System *s = allocate(1, sizeof *s);
  *s = (System){{0},
                {call->n},
                place,
                flags,
                solver,
                data,
                *call,
                forward,
                trace,
                record,
                .factorise = factorise};
  s->residual = memcpy(new_vector(s), residual, call->n * sizeof *residual);
  open_operator(&s->map, &kind);
  return open_once(s);
}
