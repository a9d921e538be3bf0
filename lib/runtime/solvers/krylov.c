/* Iterative solvers, which need only products. Every rank takes the same decisions, since those
 * rest on sums over all of them. */
#include "system.h"

#include <float.h>
#include <string.h>

#define TOLERANCE 1e-12
/* What must be reached in the end, by a residual that may compute in float. */
#define LOOSE_TOLERANCE 1e-6

static void add_multiple(size_t n, double *restrict y, double factor, const double *restrict x) {
  for (size_t i = 0; i < n; i++)
    y[i] += factor * x[i];
}

static double find_defect(System *s, const double *b, const double *x, double *defect) {
  ad_multiply(&s->view, x, defect);
  for (size_t i = 0; i < s->view.n; i++)
    defect[i] = b[i] - defect[i];
  return length(s, defect);
}

/* An x that has grown without bound has a large rounding error, and solves nothing. */
static double attainable(System *s, const double *b, const double *x, double tolerance) {
  double wanted = length(s, b);
  return tolerance * wanted + fmin(16 * DBL_EPSILON * s->norm * length(s, x), 1e-3 * wanted);
}

bool __adlir_is_solution(System *s, const double *b, const double *x, double tolerance) {
  double *defect = new_vector(s);
  bool solves = find_defect(s, b, x, defect) <= attainable(s, b, x, tolerance);
  free(defect);
  return solves;
}

/* Jacobi's preconditioner where there is a matrix, and else none. */
static void find_weights(const System *s, double *weights) {
  const AdSparse *a = s->view.jacobian;
  for (size_t row = 0; row < s->view.n; row++) {
    weights[row] = 1;
    for (size_t at = a ? a->row_start[row] : 0; a && at < a->row_start[row + 1]; at++)
      if (a->column[at] == row)
        weights[row] = 1 / fabs(a->value[at]);
  }
}

bool __adlir_conjugate_gradients(System *s, const double *b, double *x, size_t most_steps) {
  size_t n = s->view.n;
  double *r = allocate(4 * n, sizeof *r), *p = r + n, *q = p + n, *weights = q + n;
  find_weights(s, weights);
  for (size_t i = 0; i < n; i++)
    p[i] = weights[i] * (r[i] = b[i]);
  double size = dot(s, r, p), goal = TOLERANCE * TOLERANCE * size;
  for (size_t step = 0; step < most_steps && size > goal; step++) {
    ad_multiply(&s->view, p, q);
    double curvature = dot(s, p, q), old = size;
    if (curvature == 0)
      break;
    double factor = size / curvature;
    for (size_t i = 0; i < n; i++) {
      x[i] += factor * p[i];
      r[i] -= factor * q[i];
      q[i] = weights[i] * r[i];
    }
    size = dot(s, r, q);
    factor = size / old;
    for (size_t i = 0; i < n; i++)
      p[i] = q[i] + factor * p[i];
  }
  free(r);
  return size <= goal && __adlir_is_solution(s, b, x, 100 * TOLERANCE);
}

/* One cycle of GMRES. Column k of the rotated Hessenberg matrix has k + 2 entries. */
typedef struct {
  System *s;
  size_t most, count;
  double **basis, **columns, *cosines, *sines, *right, *terms;
} Cycle;

/* Classical Gram-Schmidt, twice, which takes two sums over the ranks. */
static void orthogonalise(const Cycle *c, double *w, double *column) {
  size_t n = c->s->view.n;
  for (int pass = 0; pass < 2; pass++) {
    for (size_t j = 0; j <= c->count; j++)
      c->terms[j] = local_dot(n, c->basis[j], w);
    add_over_ranks(c->s, c->terms, c->count + 1);
    for (size_t j = 0; j <= c->count; j++) {
      add_multiple(n, w, -c->terms[j], c->basis[j]);
      column[j] += c->terms[j];
    }
  }
}

static void normalise(const System *s, double *x, double size) {
  for (size_t i = 0; size > 0 && i < s->view.n; i++)
    x[i] /= size;
}

/* Gives false if the matrix is singular on the basis. */
static bool extend(Cycle *c) {
  size_t k = c->count;
  double *w = c->basis[k + 1] = new_vector(c->s);
  double *column = c->columns[k] = allocate(k + 2, sizeof *column);
  ad_multiply(&c->s->view, c->basis[k], w);
  orthogonalise(c, w, column);
  normalise(c->s, w, column[k + 1] = length(c->s, w));
  for (size_t j = 0; j < k; j++) {
    double upper = c->cosines[j] * column[j] + c->sines[j] * column[j + 1];
    column[j + 1] = c->cosines[j] * column[j + 1] - c->sines[j] * column[j];
    column[j] = upper;
  }
  double diagonal = hypot(column[k], column[k + 1]);
  if (!(diagonal > 0))
    return false;
  c->cosines[k] = column[k] / diagonal;
  c->sines[k] = column[k + 1] / diagonal;
  column[k] = diagonal;
  c->right[k + 1] = -c->sines[k] * c->right[k];
  c->right[k] *= c->cosines[k];
  c->count++;
  return true;
}

static void add_correction(const Cycle *c, double *x) {
  for (size_t k = c->count; k--;) {
    double factor = c->right[k] / c->columns[k][k];
    add_multiple(k, c->right, -factor, c->columns[k]);
    add_multiple(c->s->view.n, x, factor, c->basis[k]);
  }
}

/* It takes over `defect`. */
static void run_cycle(System *s, size_t most, double *defect, double size, double goal, double *x) {

  double **vectors = (double **)allocate(2 * (most + 1), sizeof *vectors);
  double *numbers = allocate(4 * (most + 1), sizeof *numbers);
  Cycle c = {s, most, 0, vectors, vectors + most + 1, numbers};
  c.sines = c.cosines + most + 1;
  c.right = c.sines + most + 1;
  c.terms = c.right + most + 1;
  normalise(s, c.basis[0] = defect, c.right[0] = size);
  while (c.count < most && fabs(c.right[c.count]) > goal && extend(&c))
    ;
  add_correction(&c, x);
  for (size_t i = 0; i < 2 * (most + 1); i++)
    free(vectors[i]);
  free((void *)vectors);
  free(numbers);
}

/* Short cycles are cheap, so they grow only while they gain little, to about 256 MiB over all
 * ranks. */
bool __adlir_gmres(System *s, const double *b, double *x) {
  double longest = fmin(s->order, fmin(1000, fmax(30, 0x1p25 / s->order))), steps = 15;
  for (double before = INFINITY;;) {
    double *defect = new_vector(s), size = find_defect(s, b, x, defect);
    double goal = attainable(s, b, x, TOLERANCE);
    if (size <= goal || !isfinite(size) || (steps == longest && size >= 0.98 * before)) {
      free(defect);
      return size <= attainable(s, b, x, LOOSE_TOLERANCE);
    }
    steps = fmin(longest, size < 0.8 * before && steps > 15 ? steps : 2 * steps);
    run_cycle(s, (size_t)steps, defect, before = size, goal / 2, x);
  }
}
