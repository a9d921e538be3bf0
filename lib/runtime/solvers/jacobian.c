/* The Jacobian of an implicit solve's residual: as compressed rows where those are few, and else as
 * the tape of one run, whose reverse sweep multiplies by the transpose. */
#include "runtime/sparse/sparse.h"
#include "system.h"

#include <string.h>

enum { LANES = AD_SPARSE_LANES, LONG_COLUMN = 500, WIDE_BAND = 32 };

/* Unknowns that are smaller count as zero. */
#define LEAST_SCALE 1e-6

static size_t lane_count(const System *s) { return s->flags & AD_MATRIX_FREE ? 1 : LANES; }

/* The residual may write its input and read its output, so each run gets copies. Free their x. */
static AdCall copied_call(const System *s) {
  AdCall call = s->call;
  double *copies = allocate(2 * call.n, sizeof *copies);
  call.x = memcpy(copies, call.x, call.n * sizeof *copies);
  call.y = memcpy(copies + call.n, call.y, call.n * sizeof *copies);
  return call;
}

static void sweep_forward(const System *s, double *dx, double *dy) {
  AdCall call = copied_call(s);
  memset(dy, 0, lane_count(s) * call.n * sizeof *dy);
  s->forward(&call, (double *)call.x, dx, dy);
  free((void *)call.x);
}

static void multiply_forward(const System *s, const double *x, double *product) {
  size_t n = s->view.n, lanes = lane_count(s);
  if (s->map.is_closed)
    __adlir_failf("%serror: a system without a matrix that is not symmetric has higher orders only "
                  "with forward mode on the outside [ad-unsupported]",
                  s->place);
  double *dx = allocate(2 * lanes * n, sizeof *dx), *dy = dx + lanes * n;
  memcpy(dx, x, n * sizeof *x);
  sweep_forward(s, dx, dy);
  memcpy(product, dy, n * sizeof *x);
  free(dx);
}

static void multiply_rows(const AdSparse *a, const double *x, double *product) {
  for (size_t row = 0; row < a->rows; row++) {
    double sum = 0;
    for (size_t at = a->row_start[row]; at < a->row_start[row + 1]; at++)
      sum += a->value[at] * x[a->column[at]];
    product[row] = sum;
  }
}

static void multiply_columns(const AdSparse *a, const double *x, double *product) {
  memset(product, 0, a->rows * sizeof *product);
  for (size_t row = 0; row < a->rows; row++)
    for (size_t at = a->row_start[row]; at < a->row_start[row + 1]; at++)
      product[a->column[at]] += a->value[at] * x[row];
}

void ad_multiply(const AdSystem *system, const double *x, double *product) {
  const System *s = (const System *)((const char *)system - offsetof(System, view));
  if (system->jacobian)
    (system->transposed && !system->symmetric ? multiply_columns : multiply_rows)(system->jacobian,
                                                                                  x, product);
  else if (system->transposed || system->symmetric)
    ad_pullback(s->pullback, x, product);
  else
    multiply_forward(s, x, product);
}

static void assemble_dense(System *s) {
  size_t n = s->view.n;
  double dx[LANES * AD_SMALL_SYSTEM], dy[LANES * AD_SMALL_SYSTEM];
  AdSparse *a = &s->jacobian;
  *a = (AdSparse){n, n, allocate(n + 1, sizeof(size_t)), allocate(n * n, sizeof(size_t)),
                  allocate(n * n, sizeof(double))};
  for (size_t row = 0; row <= n; row++)
    a->row_start[row] = row * n;
  for (size_t first = 0; first < n; first += LANES) {
    memset(dx, 0, LANES * n * sizeof *dx);
    for (size_t lane = 0; lane < LANES && first + lane < n; lane++)
      dx[lane * n + first + lane] = 1;
    sweep_forward(s, dx, dy);
    for (size_t lane = 0; lane < LANES && first + lane < n; lane++)
      for (size_t row = 0; row < n; row++) {
        a->column[row * n + first + lane] = first + lane;
        a->value[row * n + first + lane] = dy[lane * n + row];
      }
  }
  s->factorise = __adlir_dense_factors;
}

/* Tries a few, since a residual that is not local has a pattern too large to trace. */
static bool has_long_columns(const System *s) {
  size_t n = s->view.n, long_columns = 0;
  if (n <= LONG_COLUMN)
    return false;
  double *dx = allocate(n * 2 * LANES, sizeof *dx), *dy = dx + LANES * n;
  for (size_t lane = 0; lane < LANES; lane++)
    dx[lane * n + (2 * lane + 1) * n / (2 * LANES + 1)] = 1;
  sweep_forward(s, dx, dy);
  for (size_t lane = 0; lane < LANES; lane++) {
    size_t entries = 0;
    for (size_t row = 0; row < n; row++)
      entries += dy[lane * n + row] != 0;
    long_columns += entries > LONG_COLUMN;
  }
  free(dx);
  return long_columns >= LANES / 2;
}

/* The sparse driver's call has the system as its `rest`. */
static const System *system_of(const AdCall *call) { return call->rest; }

static AdCall own_call(const AdCall *call, const double *x) {
  return (AdCall){x, call->n, call->y, call->m, system_of(call)->call.rest};
}

static void trace_sets(const AdCall *call, double *x, double *dx, double *dy) {
  AdCall own = own_call(call, x);
  system_of(call)->trace(&own, x, dx, dy);
}

static void sweep_colours(const AdCall *call, double *x, double *dx, double *dy) {
  AdCall own = own_call(call, x);
  system_of(call)->forward(&own, x, dx, dy);
}

static void sweep_long_rows(const AdCall *call, double *x, double *dx, double *dy) {
  AdCall own = own_call(call, x);
  AdPullback *pullback = system_of(call)->record(&own);
  for (size_t lane = 0; lane < LANES; lane++)
    ad_pullback(pullback, dy + lane * call->m, dx + lane * call->n);
  ad_free_pullback(pullback);
}

static void assemble_sparse(System *s) {
  AdCall call = s->call;
  call.y = memcpy(new_vector(s), call.y, call.n * sizeof *call.y);
  call.rest = s;
  if (!__adlir_sparse_once(&call, trace_sets, sweep_colours, sweep_long_rows, &s->jacobian))
    __adlir_failf("%s%s", s->place, ADLIR_NOT_REPEATABLE);
  free(call.y);
}

static void record_run(System *s) {
  AdCall call = copied_call(s);
  s->pullback = s->record(&call);
  s->ranks = __adlir_this_thread()->ranks;
  free((void *)call.x);
  s->map.bytes = __adlir_pullback_bytes(s->pullback);
}

/* Holds y J x against x J y, for two vectors without a pattern. */
static void probe(System *s) {
  size_t n = s->view.n;
  double *x = allocate(4 * n, sizeof *x), *y = x + n, *of_x = y + n, *of_y = of_x + n;
  for (size_t i = 0; i < n; i++) {
    x[i] = ADLIR_PROBE(2 * i) - 1.5;
    y[i] = ADLIR_PROBE(2 * i + 1) - 1.5;
  }
  s->view.transposed = true;
  ad_multiply(&s->view, x, of_x);
  ad_multiply(&s->view, y, of_y);
  s->norm = length(s, of_x) / length(s, x);
  double gap = fabs(dot(s, y, of_x) - dot(s, x, of_y));
  double size = length(s, y) * length(s, of_x) / sqrt(s->order);
  s->view.symmetric = gap <= (s->flags & AD_SYMMETRIC ? 1e-5 : 1e-11) * size;
  free(x);
}

/* Factors fill a wide band, which conjugate gradients need not. Those would not notice that the
 * matrix annihilates constants, as it does without a boundary condition. */
static bool suits_iteration(const AdSparse *a) {
  size_t profile = 0;
  bool grounded = false;
  for (size_t row = 0; row < a->rows; row++) {
    size_t first = a->row_start[row];
    double sum = 0, diagonal = 0;
    for (size_t at = first; at < a->row_start[row + 1]; at++) {
      sum += a->value[at];
      diagonal += a->column[at] == row ? a->value[at] : 0;
    }
    if (diagonal == 0)
      return false;
    grounded |= fabs(sum) > 1e-12 * fabs(diagonal);
    profile += row - a->column[first];
  }
  return grounded && profile > WIDE_BAND * a->rows;
}

/* Gives the residual, in a block whose first n numbers are not it. With `shifts`, the program's own
 * unknowns are elsewhere meanwhile, which a residual that reads only its argument does not notice.
 */
static double *evaluate(const System *s, bool shifts) {
  size_t n = s->view.n;
  AdCall call = copied_call(s);
  double *own = (double *)s->call.x, *kept = allocate((2 * lane_count(s) + 1) * n, sizeof *kept);
  memcpy(kept, own, n * sizeof *own);
  for (size_t i = 0; shifts && i < n; i++)
    own[i] += 0.01 * ADLIR_PROBE(i) * s->scale / sqrt(s->order);
  if (s->forward)
    s->forward(&call, (double *)call.x, kept + n, kept + (lane_count(s) + 1) * n);
  else
    ad_free_pullback(s->record(&call));
  memcpy(own, kept, n * sizeof *own);
  free(kept);
  return (double *)call.x;
}

static bool differs(const System *s, const double *first, const double *second) {
  double squares = 0;
  for (size_t i = 0; i < s->view.n; i++)
    squares += (first[i] - second[i]) * (first[i] - second[i]);
  add_over_ranks(s, &squares, 1);
  return sqrt(squares) > 1e-9 * s->norm * s->scale;
}

/* What it read that way would be missing from the Jacobian. The first comparison is with other
 * code, which may round differently. */
static void require_own_argument(const System *s) {
  size_t n = s->view.n;
  double *shifted = evaluate(s, true);
  double *again = differs(s, shifted + n, s->residual) ? evaluate(s, false) : NULL;
  if (again && differs(s, shifted + n, again + n))
    __adlir_failf(
        "%serror: this residual reads its unknowns by another way than its ad_input(), or "
        "differs from run to run [ad-implicit]",
        s->place);
  free(shifted);
  free(again);
}

void __adlir_find_jacobian(System *s) {
  size_t n = s->view.n;
  if (s->flags & AD_MATRIX_FREE || has_long_columns(s)) {
    record_run(s);
  } else {
    (n <= AD_SMALL_SYSTEM ? assemble_dense : assemble_sparse)(s);
    s->view.jacobian = &s->jacobian;
    s->map.bytes = (2 * s->jacobian.row_start[n] + 2 * n) * sizeof(double);
  }
  s->order = (double)n;
  add_over_ranks(s, &s->order, 1);
  probe(s);
  s->scale = fmax(length(s, s->call.x), LEAST_SCALE * sqrt(s->order));
  require_own_argument(s);
  s->prefers_iteration = s->view.jacobian && s->view.symmetric && suits_iteration(&s->jacobian);
  if (s->flags & AD_SYMMETRIC && !s->view.symmetric && isfinite(s->norm))
    __adlir_failf("%serror: the Jacobian of this residual is not symmetric; take AD_SYMMETRIC out "
                  "[ad-implicit]",
                  s->place);
}
