/* Symmetric eigenproblems, the singular value decomposition, and least squares by it. The routines
 * destroy their matrix and have outputs that may be absent. So the rules go from a copy of the
 * matrix to one block of results, whose derivatives the outputs adopt. */
#pragma once

#include "bands.h"

INLINE void copy_values(View to, View from) {
  for (ptrdiff_t j = 0; j < from.columns; j++)
    for (ptrdiff_t i = 0; i < from.rows; i++)
      IN(to, i, j) = DETACHED(IN(from, i, j));
}

INLINE View square(Real *at, ptrdiff_t n) { return (View){at, n, n, 1, n, WHOLE}; }

/* c = a' b, or a b */
static __attribute__((noinline)) Real *adlir_loops_multiplied(Real *a, bool transposed, Real *b,
                                                              ptrdiff_t rows, ptrdiff_t terms,
                                                              ptrdiff_t columns) {
  Real *c = new_reals(rows * columns);
  adlir_loops_product(1, a, transposed ? terms : 1, transposed ? 1 : rows, b, 1, terms, c, 1, rows,
                      rows, columns, terms, WHOLE, WHOLE);
  return c;
}

/* Rounds of Ogita and Aishima's refinement, each of which makes at least one more order right. */
LOOPS(refine)(Real *a, ptrdiff_t n, Real *w, Real *v) {
  double tolerance = 0;
  for (ptrdiff_t i = 0; i < n; i++)
    tolerance = fmax(tolerance, repeat_tolerance(sizeof(Real)) * fabs(DETACHED(w[i])));
  for (size_t round = 0; round < __adlir_order(); round++) {
    Real *moved = adlir_loops_multiplied(a, false, v, n, n, n);
    Real *s = adlir_loops_multiplied(v, true, moved, n, n, n),
         *g = adlir_loops_multiplied(v, true, v, n, n, n);
    for (ptrdiff_t i = 0; i < n; i++)
      w[i] = s[i * n + i] / g[i * n + i];
    for (ptrdiff_t j = 0; j < n; j++)
      for (ptrdiff_t i = 0; i < n; i++) {
        /* Between equal values this is a tie, of which the program is told. */
        Real gap = w[j] - w[i],
             tested = gap - DETACHED(gap) + (i == j || fabs(DETACHED(gap)) > tolerance);
        if (tested == 0 || i == j)
          s[j * n + i] = ((i == j ? 3 : 0) - g[j * n + i]) / 2;
        else
          s[j * n + i] = (s[j * n + i] - w[j] * g[j * n + i]) / gap;
      }
    Real *next = adlir_loops_multiplied(v, false, s, n, n, n);
    copy(square(v, n), square(next, n));
    free(moved), free(s), free(g), free(next);
  }
}

LOOPS(eigen)(Real *a, ptrdiff_t n, Real *results, ptrdiff_t values, ptrdiff_t vectors) {
  use(square(a, n), false);
  use(column(results, n + n * n), true);
  __adlir_complete_eigen(sizeof(Real), a, n, results, values, vectors);
  adlir_loops_refine(a, n, results, results + n);
}

INLINE Saved saves_symmetric(View l) {
  Real *a = saved_copy(l);
  copy(flipped(square(a, l.rows), true), with_form(l, LOWER | UNIT));
  use(l, true);
  return (Saved){a, NULL};
}

/* `w` and `z` have the shapes of what has been found. */
INLINE void found_eigen(Real *a, ptrdiff_t n, View w, View z, bool worked) {
  View matrix = square(a, n), results = column(new_reals(n + n * n), n + n * n);
  if (worked) {
    copy_values(results, w);
    copy_values(square(results.at + n, n), z);
    __adlir_lapack(DESCRIBED(matrix), NOTHING, DESCRIBED(results), EIGEN, w.rows, z.columns, 0);
    adlir_loops_eigen(a, n, results.at, w.rows, z.columns);
    adopt(w, results);
    adopt(z, square(results.at + n, n));
  }
  free(a), free(results.at);
}

#define SYEV(S) LETTER(S, job) LETTER(S, triangle) INTEGER(S, n) MATRIX_OF(S, a) REALS(S, w) WORK(S)
#define SYEVD(S) SYEV(S) INTEGER_WORK(S)
BEFORE(syev, SYEV) {
  use(column(w, n), true);
  return saves_symmetric(FACTOR);
}

AFTER(syev, SYEV) {
  found_eigen(saved.first, extent(n), column(w, n), DENSE(a, n, is_letter(job, 'v') ? n : 0),
              !info);
}
MODELS(syev, syev, SYEV)
MODELS(syevd, syev, SYEVD)

#define CHOICE(S)                                                                                  \
  NUMBER(S, low)                                                                                   \
  NUMBER(S, high)                                                                                  \
  INTEGER(S, first)                                                                                \
  INTEGER(S, last) NUMBER(S, tolerance) INTEGERS(S, found) REALS(S, w) MATRIX_OF(S, z)
#define SOME(S)                                                                                    \
  LETTER(S, job) LETTER(S, range) LETTER(S, triangle) INTEGER(S, n) MATRIX_OF(S, a) CHOICE(S)
#define SOME_ARGUMENTS                                                                             \
  job, range, triangle, n, a, a_leading, low, high, first, last, tolerance, found, w, z, z_leading
#define MOST (is_letter(range, 'i') ? last - first + 1 : n)
BEFORE(some, SOME) {
  writes_integers(found, 1);
  use(column(w, MOST), true);
  use(DENSE(z, n, is_letter(job, 'v') ? MOST : 0), true);
  return saves_symmetric(FACTOR);
}

AFTER(some, SOME) {
  int count = info ? 0 : *found;
  found_eigen(saved.first, extent(n), column(w, count),
              DENSE(z, n, is_letter(job, 'v') ? count : 0), !info);
}

/* With vectors, the routine also writes `count` integers. */
#define SOME_MODELS(name, PARAMETERS, count)                                                       \
  BEFORE(name, PARAMETERS) {                                                                       \
    writes_integers(notes, is_letter(job, 'v') ? extent(count) : 0);                               \
    return some_before(layout, SOME_ARGUMENTS);                                                    \
  }                                                                                                \
  AFTER(name, PARAMETERS) { some_after(saved, info, layout, SOME_ARGUMENTS); }                     \
  MODELS(name, name, PARAMETERS)
#define SYEVR(S) SOME(S) INTEGERS(S, notes) WORK(S) INTEGER_WORK(S)
#define SYEVX(S) SOME(S) WORK(S) FIXED_WORK(S, 5 * extent(n)) INTEGERS(S, notes)
SOME_MODELS(syevr, SYEVR, 2 * MOST)
SOME_MODELS(syevx, SYEVX, n)

/* The right vectors are those of A' A. Further left ones stay orthonormal, and turn no more than
 * that.
 */
LOOPS(singular)(Real *a, ptrdiff_t m, ptrdiff_t n, Real *s, ptrdiff_t columns, ptrdiff_t has_v) {
  Real *v = s + n, *u = v + n * n, *rest = u + m * n;
  ptrdiff_t count = extent(columns - n);
  use(column(a, m * n), false);
  use(column(s, n + n * n + m * n), true);
  __adlir_complete_singular(sizeof(Real), a, m, n, s, columns, has_v);
  Real *gram = adlir_loops_multiplied(a, true, a, n, m, n);
  for (ptrdiff_t j = 0; j < n; j++)
    s[j] *= s[j];
  adlir_loops_refine(gram, n, s, v);
  Real *moved = adlir_loops_multiplied(a, false, v, m, n, n);
  for (ptrdiff_t j = 0; j < n; j++) {
    s[j] = (Real)sqrt(s[j]);
    for (ptrdiff_t i = 0; i < m; i++)
      u[j * m + i] = moved[j * m + i] / s[j];
  }
  Real *overlap = adlir_loops_multiplied(u, true, rest, n, m, count);
  adlir_loops_product(-1, u, 1, m, overlap, 1, n, rest, 1, m, m, count, n, WHOLE, WHOLE);
  for (size_t round = 1; round < __adlir_order(); round++) {
    Real *g = adlir_loops_multiplied(rest, true, rest, count, m, count);
    Real *excess = adlir_loops_multiplied(rest, false, g, m, count, count);
    for (ptrdiff_t i = 0; i < m * count; i++)
      rest[i] = (3 * rest[i] - excess[i]) / 2;
    free(g), free(excess);
  }
  free(gram), free(moved), free(overlap);
}

/* Of a tall matrix. A side that has not been found has no columns. */
INLINE void found_singular(View a, View s, View u, View v) {
  ptrdiff_t m = a.rows, n = a.columns, count = n + n * n + m * greatest(n, u.columns);
  View results = column(new_reals(count), count), right = square(results.at + n, n);
  View left = {right.at + n * n, m, u.columns, 1, m, WHOLE};
  copy_values(results, s);
  copy_values(left, u);
  copy_values(right, v);
  __adlir_lapack(DESCRIBED(a), NOTHING, DESCRIBED(results), SINGULAR, u.columns, v.columns > 0, 0);
  adlir_loops_singular(a.at, m, n, results.at, u.columns, v.columns > 0);
  adopt(s, results);
  adopt(u, left);
  adopt(v, right);
  free(results.at);
}

/* One side's vectors as columns, where its job puts them. `own` has them all. */
INLINE View vectors_of(char job, View own, View a) {
  View v = is_letter(job, 'o') ? a : own;
  v.columns = is_letter(job, 'a') ? v.rows : is_letter(job, 'n') ? 0 : least(a.rows, a.columns);
  return v;
}

#define SIDES(S)                                                                                   \
  INTEGER(S, m) INTEGER(S, n) MATRIX_OF(S, a) REALS(S, s) MATRIX_OF(S, u) MATRIX_OF(S, vt) WORK(S)
#define GESVD(S) LETTER(S, left_job) LETTER(S, right_job) SIDES(S) EXTRA(S, unconverged)
#define LEFT vectors_of(left_job, DENSE(u, m, m), DENSE(a, m, n))
#define RIGHT vectors_of(right_job, flipped(DENSE(vt, n, n), true), flipped(DENSE(a, m, n), true))
BEFORE(gesvd, GESVD) {
  use(column(s, least(m, n)), true);
  Real *matrix = saves(TALL);
  use(LEFT, true);
  use(RIGHT, true);
  return (Saved){matrix, NULL};
}

AFTER(gesvd, GESVD) {
  if (!info && least(m, n))
    found_singular(packed(saved.first, TALL), column(s, least(m, n)), m < n ? RIGHT : LEFT,
                   m < n ? LEFT : RIGHT);
  free(saved.first);
}
MODELS(gesvd, gesvd, GESVD)

/* With O, the longer side's vectors overwrite the matrix. */
#define GESDD(S) LETTER(S, job) SIDES(S) FIXED_WORK(S, 8 * least(m, n))
#define BOTH_JOBS                                                                                  \
  is_letter(job, 'o') && m < n ? 'S' : job, is_letter(job, 'o') && m >= n ? 'S' : job
#define DECOMPOSED m, n, a, a_leading, s, u, u_leading, vt, vt_leading
BEFORE(gesdd, GESDD) { return gesvd_before(layout, BOTH_JOBS, DECOMPOSED); }
AFTER(gesdd, GESDD) { gesvd_after(saved, info, layout, BOTH_JOBS, DECOMPOSED); }
MODELS(gesdd, gesdd, GESDD)

/* The rows after the solution have the residual's length, and no other meaning. */
LOOPS(pseudo_solve)(Real *a, ptrdiff_t m, ptrdiff_t n, Real *b, ptrdiff_t count, Real *results,
                    int rank) {
  if (rank < least(m, n))
    __adlir_fail(
        "error: least squares without full rank has only first derivatives [ad-unsupported]");
  ptrdiff_t rows = greatest(m, n);
  Real *tall = saved_copy(flipped((View){a, m, n, 1, m, WHOLE}, m < n)),
       *x = new_reals(rows * count);
  copy((View){x, rows, count, 1, rows, WHOLE}, (View){b, m, count, 1, m, WHOLE});
  adlir_loops_least_squares(tall, rows, least(m, n), m < n, x, count);
  for (ptrdiff_t j = 0; j < count; j++) {
    Real squares = 0;
    for (ptrdiff_t i = n; i < m; i++)
      squares += x[j * rows + i] * x[j * rows + i];
    Real growth = DETACHED(squares) > 0 ? (Real)sqrt(squares / DETACHED(squares)) : 1;
    for (ptrdiff_t i = 0; i < rows; i++)
      results[j * rows + i] = i < n ? x[j * rows + i] : results[j * rows + i] * growth;
  }
  free(tall), free(x);
}

#define SYSTEM(S) INTEGER(S, m) INTEGER(S, n) INTEGER(S, count) MATRIX_OF(S, a) MATRIX_OF(S, b)
#define SYSTEM_ARGUMENTS m, n, count, a, a_leading, b, b_leading
#define GELSY(S) SYSTEM(S) INTEGERS(S, order) NUMBER(S, cut) INTEGERS(S, rank) WORK(S)
BEFORE(gelsy, GELSY) {
  writes_integers(rank, 1);
  writes_integers(order, order ? extent(n) : 0);
  Saved saved = {saves(DENSE(a, m, n)), saved_copy(DENSE(b, m, count))};
  use(DENSE(b, greatest(m, n), count), true);
  return saved;
}

AFTER(gelsy, GELSY) {
  View x = DENSE(b, greatest(m, n), count), results = packed(new_reals(x.rows * x.columns), x);
  View matrix = packed(saved.first, DENSE(a, m, n)),
       given = packed(saved.second, DENSE(b, m, count));
  if (!info) {
    copy_values(results, x);
    __adlir_lapack(DESCRIBED(matrix), DESCRIBED(given), DESCRIBED(results), PSEUDO_SOLVE, *rank, 0,
                   0);
    adlir_loops_pseudo_solve(matrix.at, m, n, given.at, count, results.at, *rank);
  }
  adopts(x, results.at, !info);
  free(saved.first), free(saved.second);
}
MODELS(gelsy, gelsy, GELSY)

#define GELSS(S) SYSTEM(S) REALS(S, s) NUMBER(S, cut) INTEGERS(S, rank) WORK(S)
#define GELSD(S) GELSS(S) FIXED_WORK(S, 1)
BEFORE(gelsd, GELSS) {
  use(column(s, least(m, n)), true);
  return gelsy_before(layout, SYSTEM_ARGUMENTS, NULL, cut, rank);
}

/* gelss leaves the right vectors in the matrix. */
INLINE void found_values(Real *matrix, int m, int n, Real *s, View v) {
  View tall = flipped((View){matrix, m, n, 1, m, WHOLE}, m < n), none = {s, 0, 0, 1, 1, WHOLE};
  Real *copies = saved_copy(tall);
  found_singular(packed(copies, tall), column(s, tall.columns), m < n ? v : none, m < n ? none : v);
  free(copies);
}

#define SINGULAR_SOLVE(name, PARAMETERS, vectors)                                                  \
  BEFORE(name##_model, GELSS) { return gelsd_before(layout, SYSTEM_ARGUMENTS, s, cut, rank); }     \
  AFTER(name##_model, GELSS) {                                                                     \
    if (!info && least(m, n))                                                                      \
      found_values(saved.first, m, n, s, flipped(DENSE(a, vectors, n), true));                     \
    gelsy_after(saved, info, layout, SYSTEM_ARGUMENTS, NULL, cut, rank);                           \
  }                                                                                                \
  MODELS(name, name##_model, PARAMETERS)
SINGULAR_SOLVE(gelsd, GELSD, 0)
SINGULAR_SOLVE(gelss, GELSS, least(m, n))
