/* Evaluates a sparse Jacobian or Hessian, one lane for each colour and each long row.
 *
 * A pattern from another point may lack entries, which would be lost or added to others. So one
 * more lane goes in a random direction, and if the matrix does not give the same, the pattern is
 * traced again. */
#include "sparse.h"

#include <math.h>
#include <string.h>

enum { LANES = AD_SPARSE_LANES };

typedef struct AdSparsePlan {
  Colouring colouring;
  double *x, *y, *probe, *expected, *dx, *dy; /* One block. */
} Plan;

typedef struct {
  AdCall call;
  AdSweep *forward, *reverse;
  AdSparse *matrix;
  Plan *plan;
} Job;

static void forget_pattern(AdSparse *matrix) {
  free(matrix->row_start);
  free(matrix->column);
  free(matrix->value);
  if (!matrix->plan)
    return;
  free(matrix->plan->colouring.colour);
  free(matrix->plan->colouring.long_rows);
}

void ad_free_sparse(AdSparse *matrix) {
  forget_pattern(matrix);
  if (matrix->plan)
    free(matrix->plan->x);
  free(matrix->plan);
  *matrix = (AdSparse){0};
}

static Plan *new_plan(size_t n, size_t m) {
  Plan *plan = allocate(1, sizeof *plan);
  plan->x = allocate((n + m) * (LANES + 2), sizeof(double));
  plan->y = plan->x + n;
  plan->probe = plan->y + m;
  plan->expected = plan->probe + n;
  plan->dx = plan->expected + m;
  plan->dy = plan->dx + LANES * n;
  uint64_t state = 1;
  for (size_t i = 0; i < n; i++) {
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    plan->probe[i] = 1 + (double)(state >> 11) * 0x1p-53;
  }
  return plan;
}

/* The function may write its input, and read its output. A gradient does neither with the latter.
 */
static void run(Job *job, AdSweep *sweep) {
  memcpy(job->plan->x, job->call.x, job->call.n * sizeof(double));
  if (job->reverse)
    memcpy(job->call.y, job->plan->y, job->call.m * sizeof(double));
  sweep(&job->call, job->plan->x, job->plan->dx, job->plan->dy);
  job->matrix->sweeps++;
}

/* Direction 0 is the probe. Colours follow, and in a symmetric matrix the long rows. */
static size_t direction_count(const Job *job) {
  return 1 + job->plan->colouring.colours + (job->reverse ? 0 : job->plan->colouring.long_count);
}

static void seed_direction(const Job *job, size_t direction, double *dx) {
  const Colouring *c = &job->plan->colouring;
  if (!direction) {
    memcpy(dx, job->plan->probe, job->call.n * sizeof *dx);
  } else if (direction <= c->colours) {
    for (size_t i = 0; i < job->call.n; i++)
      dx[i] = c->colour[i] == (uint32_t)direction - 1;
  } else {
    memset(dx, 0, job->call.n * sizeof *dx);
    if (direction < direction_count(job))
      dx[c->long_rows[direction - 1 - c->colours]] = 1;
  }
}

static void read_row(const AdSparse *matrix, size_t row, const double *dense) {
  for (size_t at = matrix->row_start[row]; at < matrix->row_start[row + 1]; at++)
    matrix->value[at] = dense[matrix->column[at]];
}

static void read_colours(const Job *job, size_t first) {
  const AdSparse *matrix = job->matrix;
  const Colouring *c = &job->plan->colouring;
  for (size_t row = 0, m = matrix->rows; row < m; row++) {
    size_t at = matrix->row_start[row], end = matrix->row_start[row + 1];
    for (end = end - at > c->longest ? at : end; at < end; at++) {
      size_t lane = c->colour[matrix->column[at]] + 1 - first;
      if (lane < LANES)
        matrix->value[at] = job->plan->dy[lane * m + row];
    }
  }
}

static void sweep_forward(Job *job, size_t first) {
  Plan *plan = job->plan;
  size_t n = job->call.n, m = job->call.m, colours = plan->colouring.colours;
  for (size_t lane = 0; lane < LANES; lane++)
    seed_direction(job, first + lane, plan->dx + lane * n);
  if (job->reverse)
    memset(plan->dy, 0, LANES * m * sizeof(double));
  run(job, job->forward);
  if (!first)
    memcpy(plan->expected, plan->dy, m * sizeof(double));
  if (first <= colours)
    read_colours(job, first);
  for (size_t at = first; at < first + LANES && at < direction_count(job); at++)
    if (at > colours)
      read_row(job->matrix, plan->colouring.long_rows[at - 1 - colours],
               plan->dy + (at - first) * m);
}

static void sweep_reverse(Job *job, size_t first) {
  Plan *plan = job->plan;
  size_t n = job->call.n, m = job->call.m, left = plan->colouring.long_count - first;
  memset(plan->dx, 0, LANES * (n + m) * sizeof(double));
  for (size_t lane = 0; lane < LANES && lane < left; lane++)
    plan->dy[lane * m + plan->colouring.long_rows[first + lane]] = 1;
  run(job, job->reverse);
  for (size_t lane = 0; lane < LANES && lane < left; lane++)
    read_row(job->matrix, plan->colouring.long_rows[first + lane], plan->dx + lane * n);
}

static void evaluate(Job *job) {
  job->matrix->sweeps = 0;
  for (size_t first = 0; first < direction_count(job); first += LANES)
    sweep_forward(job, first);
  for (size_t first = 0; job->reverse && first < job->plan->colouring.long_count; first += LANES)
    sweep_reverse(job, first);
}

static bool matches_probe(const Job *job) {
  const AdSparse *matrix = job->matrix;
  for (size_t row = 0; row < matrix->rows; row++) {
    double sum = 0, size = 0;
    for (size_t at = matrix->row_start[row]; at < matrix->row_start[row + 1]; at++) {
      sum += matrix->value[at] * job->plan->probe[matrix->column[at]];
      size += fabs(matrix->value[at]);
    }
    if (!(fabs(sum - job->plan->expected[row]) <= 1e-11 * size))
      return false;
  }
  return true;
}

static void discover(Job *job, AdSweep *trace) {
  AdSparse *matrix = job->matrix;
  Plan *plan = job->plan;
  forget_pattern(matrix);
  if (job->reverse)
    memcpy(job->call.y, plan->y, job->call.m * sizeof(double));
  __adlir_trace_pattern(&job->call, trace, plan->x, plan->dx, plan->dy, matrix);
  matrix->value = allocate(matrix->row_start[matrix->rows], sizeof(double));
  plan->colouring = __adlir_colour(matrix, job->reverse ? ADLIR_REVERSE_COST : 1);
  matrix->discoveries++;
}

void __adlir_sparse(const AdCall *call, AdSweep *trace, AdSweep *forward, AdSweep *reverse,
                    AdSparse *matrix) {
  bool reused = matrix->plan && matrix->rows == call->m && matrix->columns == call->n;
  if (!reused) {
    ad_free_sparse(matrix);
    *matrix = (AdSparse){call->m, call->n, .plan = new_plan(call->n, call->m)};
  }
  Job job = {*call, forward, reverse, matrix, matrix->plan};
  if (reverse)
    memcpy(job.plan->y, call->y, call->m * sizeof(double));
  else
    job.call.y = job.plan->y;
  if (reused)
    evaluate(&job);
  if (reused && matches_probe(&job))
    return;
  discover(&job, trace);
  evaluate(&job);
}
