/* Evaluates a sparse Jacobian or Hessian, one lane for each colour and each long row.
 *
 * A pattern from another point may lack entries, which would be lost or added to others. So every
 * call traces the function, and keeps the pattern and its colours only if they cover what it finds.
 *
 * All runs must also be alike. Their outputs are compared, and one lane goes in a dense direction,
 * which the matrix must reproduce. The runs are different code and round differently, so a doubt is
 * settled by repeating the first sweep. */
#include "sparse.h"

#include <math.h>
#include <string.h>

enum { LANES = AD_SPARSE_LANES, FEW_REPEATS = 2, MANY_REPEATS = 16 };

typedef struct AdSparsePlan {
  Colouring colouring;
  Trace trace;
  double *x, *y, *probe, *expected, *outputs, *dx, *dy; /* One block. */
} Plan;

typedef struct {
  AdCall call;
  AdSweep *forward, *reverse;
  AdSparse *matrix;
  Plan *plan;
  double gap, size; /* Between the outputs of the runs so far, and the largest of them. */
  bool is_last;     /* No later call will hold its trace against this one. */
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

static void forget_trace(Trace *trace) {
  free(trace->unions);
  free(trace->rows);
  *trace = (Trace){0};
}

void ad_free_sparse(AdSparse *matrix) {
  forget_pattern(matrix);
  if (matrix->plan) {
    free(matrix->plan->x);
    forget_trace(&matrix->plan->trace);
  }
  free(matrix->plan);
  *matrix = (AdSparse){0};
}

static Plan *new_plan(size_t n, size_t m) {
  Plan *plan = allocate(1, sizeof *plan);
  plan->x = allocate((n + m) * (LANES + 2) + m, sizeof(double));
  plan->y = plan->x + n;
  plan->probe = plan->y + m;
  plan->expected = plan->probe + n;
  plan->outputs = plan->expected + m;
  plan->dx = plan->outputs + m;
  plan->dy = plan->dx + LANES * n;
  for (size_t i = 0; i < n; i++)
    plan->probe[i] = ADLIR_PROBE(i);
  return plan;
}

static void compare(Job *job, const double *first, const double *second) {
  for (size_t i = 0; i < job->call.m; i++)
    adlir_compare(first[i], second[i], &job->gap, &job->size);
}

/* The function may write its input, and read its output. A gradient does neither with the latter.
 */
static void run(Job *job, AdSweep *sweep) {
  memcpy(job->plan->x, job->call.x, job->call.n * sizeof(double));
  if (job->reverse)
    memcpy(job->call.y, job->plan->y, job->call.m * sizeof(double));
  sweep(&job->call, job->plan->x, job->plan->dx, job->plan->dy);
  job->matrix->sweeps++;
  if (memcmp((char *)job->plan->outputs, (char *)job->call.y, job->call.m * sizeof(double)) != 0)
    compare(job, job->plan->outputs, job->call.y);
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

static void run_forward(Job *job, size_t first) {
  for (size_t lane = 0; lane < LANES; lane++)
    seed_direction(job, first + lane, job->plan->dx + lane * job->call.n);
  if (job->reverse)
    memset(job->plan->dy, 0, LANES * job->call.m * sizeof(double));
  run(job, job->forward);
}

static void sweep_forward(Job *job, size_t first) {
  Plan *plan = job->plan;
  size_t m = job->call.m, colours = plan->colouring.colours;
  run_forward(job, first);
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

static bool matches_probe(const Job *job, double tolerance) {
  const AdSparse *matrix = job->matrix;
  for (size_t row = 0; row < matrix->rows; row++) {
    double sum = 0, size = 0;
    for (size_t at = matrix->row_start[row]; at < matrix->row_start[row + 1]; at++) {
      sum += matrix->value[at] * job->plan->probe[matrix->column[at]];
      size += fabs(matrix->value[at]);
    }
    if (!(fabs(sum - job->plan->expected[row]) <= tolerance * size))
      return false;
  }
  return true;
}

static bool covers(const AdSparse *matrix, const AdSparse *part) {
  for (size_t row = 0; row < matrix->rows; row++) {
    size_t at = part->row_start[row], end = part->row_start[row + 1];
    for (size_t own = matrix->row_start[row]; own < matrix->row_start[row + 1]; own++)
      at += at < end && matrix->column[own] == part->column[at];
    if (at < end)
      return false;
  }
  return true;
}

static void update_pattern(Job *job, AdSweep *trace) {
  AdSparse *matrix = job->matrix, found = {matrix->rows, matrix->columns};
  Plan *plan = job->plan;
  if (job->reverse)
    memcpy(job->call.y, plan->y, job->call.m * sizeof(double));
  bool changed =
      __adlir_trace_pattern(&job->call, trace, plan->x, plan->dx, plan->dy, &plan->trace, &found);
  memcpy(plan->outputs, job->call.y, job->call.m * sizeof(double));
  if (job->is_last)
    forget_trace(&plan->trace);
  if (!changed || (matrix->row_start && covers(matrix, &found))) {
    forget_pattern(&found);
    return;
  }
  forget_pattern(matrix);
  matrix->row_start = found.row_start;
  matrix->column = found.column;
  matrix->value = allocate(matrix->row_start[matrix->rows], sizeof(double));
  plan->colouring = __adlir_colour(matrix, job->reverse ? ADLIR_REVERSE_COST : 1);
  matrix->discoveries++;
}

/* Each run is held against the one before, which is the same code on the same numbers. */
static bool repeats(Job *job, int rounds, double tolerance) {
  Plan *plan = job->plan;
  size_t m = job->call.m, sweeps = job->matrix->sweeps;
  for (int round = 0; round < rounds; round++) {
    run_forward(job, 0);
    job->gap = round ? job->gap : 0;
    compare(job, plan->expected, plan->dy);
    memcpy(plan->outputs, job->call.y, m * sizeof(double));
  }
  job->matrix->sweeps = sweeps;
  return job->gap <= tolerance * job->size;
}

/* A function that chooses among a few paths at random may well take one twice. */
static bool runs_are_alike(Job *job, AdSweep *trace, double tolerance) {
  if (job->gap <= tolerance * job->size && matches_probe(job, 1e-11))
    return true;
  compare(job, job->plan->expected, job->plan->expected);
  compare(job, job->plan->outputs, job->plan->outputs);
  double loose = ADLIR_REPEAT_TOLERANCE(true);
  if (job->gap <= loose * job->size && matches_probe(job, loose))
    return repeats(job, FEW_REPEATS, tolerance);
  if (!repeats(job, MANY_REPEATS, tolerance))
    return false;
  size_t discoveries = job->matrix->discoveries;
  update_pattern(job, trace);
  return job->matrix->discoveries == discoveries;
}

static bool find_matrix(bool is_last, int threaded, const AdCall *call, AdSweep *trace,
                        AdSweep *forward, AdSweep *reverse, AdSparse *matrix) {
  if (!matrix->plan || matrix->rows != call->m || matrix->columns != call->n) {
    ad_free_sparse(matrix);
    *matrix = (AdSparse){call->m, call->n, .plan = new_plan(call->n, call->m)};
  }
  Job job = {*call, forward, reverse, matrix, matrix->plan, .is_last = is_last};
  if (reverse)
    memcpy(job.plan->y, call->y, call->m * sizeof(double));
  else
    job.call.y = job.plan->y;
  update_pattern(&job, trace);
  evaluate(&job);
  return runs_are_alike(&job, trace, ADLIR_REPEAT_TOLERANCE(threaded));
}

void __adlir_sparse_at(const char *complaint, int threaded, const AdCall *call, AdSweep *trace,
                       AdSweep *forward, AdSweep *reverse, AdSparse *matrix) {
  if (!find_matrix(false, threaded, call, trace, forward, reverse, matrix))
    __adlir_fail(complaint);
}

bool __adlir_sparse_once(const AdCall *call, AdSweep *trace, AdSweep *forward, AdSweep *reverse,
                         AdSparse *matrix) {
  bool repeatable = find_matrix(true, true, call, trace, forward, reverse, matrix);
  ad_free_sparse(&(AdSparse){.plan = matrix->plan});
  matrix->plan = NULL;
  return repeatable;
}

void __adlir_sparse(const AdCall *call, AdSweep *trace, AdSweep *forward, AdSweep *reverse,
                    AdSparse *matrix) {
  __adlir_sparse_at(ADLIR_NOT_REPEATABLE, true, call, trace, forward, reverse, matrix);
}
