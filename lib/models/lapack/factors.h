/* LU, Cholesky and QR, with their solves and inverses. */
#pragma once

#include "names.h"

/* `x` has no gaps. */
LOOPS(substitute)(STRIDED_PARAMETERS(a), int form, Real *x, ptrdiff_t n, ptrdiff_t columns,
                  ptrdiff_t leading) {
  substitute((View){a, n, n, a_down, a_across, form}, n, (View){x, n, columns, 1, leading, WHOLE});
}

LOOPS(pivot)(Real *x, ptrdiff_t n, ptrdiff_t columns, const int *pivots, bool backwards) {
  for (ptrdiff_t step = 0; step < n; step++) {
    ptrdiff_t i = backwards ? n - 1 - step : step;
    exchange_rows((View){x, n, columns, 1, n, WHOLE}, i, pivots[i] - 1, 0, columns);
  }
}

static __attribute__((noinline)) Real *adlir_loops_identity(ptrdiff_t rows, ptrdiff_t columns) {
  Real *e = new_reals(rows * columns);
  for (ptrdiff_t i = 0; i < least(rows, columns); i++)
    e[i * rows + i] = 1;
  return e;
}

INLINE void loops_solve(View a, int form, Real *x, ptrdiff_t columns) {
  adlir_loops_substitute(STRIDED(a), form, x, a.rows, columns, a.rows);
}

INLINE void loops_lu_solve(View a, const int *pivots, bool transposed, Real *x, ptrdiff_t columns) {
  if (!transposed)
    adlir_loops_pivot(x, a.rows, columns, pivots, false);
  loops_solve(flipped(a, transposed), transposed ? LOWER : LOWER | UNIT, x, columns);
  loops_solve(flipped(a, transposed), transposed ? UPPER | UNIT : UPPER, x, columns);
  if (transposed)
    adlir_loops_pivot(x, a.rows, columns, pivots, true);
}

INLINE void loops_cholesky_solve(View l, Real *x, ptrdiff_t columns) {
  loops_solve(l, LOWER, x, columns);
  loops_solve(flipped(l, true), UPPER, x, columns);
}

#define MATRIX_OF(S, name) REALS(S, name) INTEGER(S, name##_leading)
#define DENSE(name, rows, columns) dense(layout, name, rows, columns, name##_leading)

#define GETRF(S) INTEGER(S, m) INTEGER(S, n) MATRIX_OF(S, a) INTEGERS(S, pivots)
BEFORE(getrf, GETRF) {
  writes_integers(pivots, least(m, n));
  return (Saved){overwrites(DENSE(a, m, n)), NULL};
}

AFTER(getrf, GETRF) {
  View v = DENSE(a, m, n);
  if (info >= 0) {
    __adlir_lapack(PIVOTS(pivots, least(m, n)), NOTHING, DESCRIBED(v), LU, 0, 0, 0);
    adlir_loops_eliminate(saved.first, 1, m, m, n, pivots, m, n, false);
  }
  overwritten(v, saved.first, info >= 0);
}
MODELS(getrf, getrf, GETRF)
MODELS(getrf2, getrf, GETRF)

#define GESV(S) INTEGER(S, n) INTEGER(S, count) MATRIX_OF(S, a) INTEGERS(S, pivots) MATRIX_OF(S, b)
BEFORE(gesv, GESV) {
  return (Saved){getrf_before(layout, n, n, a, a_leading, pivots).first,
                 overwrites(DENSE(b, n, count))};
}

AFTER(gesv, GESV) {
  View v = DENSE(a, n, n), x = DENSE(b, n, count);
  if (!info)
    __adlir_lapack(PIVOTS(pivots, v.rows), DESCRIBED(v), DESCRIBED(x), LU_SOLVE, false, true, 0);
  getrf_after(saved, info, layout, n, n, a, a_leading, pivots);
  if (!info)
    loops_lu_solve(v, pivots, false, saved.second, count);
  overwritten(x, saved.second, !info);
}
MODELS(gesv, gesv, GESV)

#define GETRS(S) LETTER(S, trans) GESV(S)
BEFORE(getrs, GETRS) {
  use(DENSE(a, n, n), false);
  reads_integers(pivots, extent(n));
  return (Saved){overwrites(DENSE(b, n, count)), NULL};
}

AFTER(getrs, GETRS) {
  View v = DENSE(a, n, n), x = DENSE(b, n, count);
  bool transposed = !is_letter(trans, 'n');
  if (!info) {
    __adlir_lapack(PIVOTS(pivots, v.rows), DESCRIBED(v), DESCRIBED(x), LU_SOLVE, transposed, false,
                   0);
    loops_lu_solve(v, pivots, transposed, saved.first, count);
  }
  overwritten(x, saved.first, !info);
}
MODELS(getrs, getrs, GETRS)

#define GETRI(S) INTEGER(S, n) MATRIX_OF(S, a) INTEGERS(S, pivots) WORK(S)
BEFORE(getri, GETRI) {
  View v = DENSE(a, n, n);
  Real *inverse = adlir_loops_identity(v.rows, v.rows);
  loops_lu_solve(v, pivots, false, inverse, v.rows);
  __adlir_lapack(PIVOTS(pivots, v.rows), NOTHING, DESCRIBED(v), LU_INVERSE, 0, 0, 0);
  reads_integers(pivots, v.rows);
  use(v, true);
  return (Saved){inverse, NULL};
}

AFTER(getri, GETRI) { overwritten(DENSE(a, n, n), saved.first, !info); }
MODELS(getri, getri, GETRI)

#define POTRF(S) LETTER(S, triangle) INTEGER(S, n) MATRIX_OF(S, a)
#define FACTOR lower(layout, triangle, a, n, a_leading)
BEFORE(potrf, POTRF) { return (Saved){overwrites(FACTOR), NULL}; }

AFTER(potrf, POTRF) {
  View l = FACTOR;
  if (!info) {
    __adlir_lapack(NOTHING, NOTHING, DESCRIBED(l), CHOLESKY, 0, 0, 0);
    adlir_loops_cholesky(saved.first, 1, n, n, n);
  }
  overwritten(l, saved.first, !info);
}
MODELS(potrf, potrf, POTRF)
MODELS(potrf2, potrf, POTRF)

#define POSV(S) LETTER(S, triangle) INTEGER(S, n) INTEGER(S, count) MATRIX_OF(S, a) MATRIX_OF(S, b)
BEFORE(posv, POSV) { return (Saved){overwrites(FACTOR), overwrites(DENSE(b, n, count))}; }

AFTER(posv, POSV) {
  View l = FACTOR, x = DENSE(b, n, count);
  if (!info)
    __adlir_lapack(NOTHING, DESCRIBED(l), DESCRIBED(x), CHOLESKY_SOLVE, 0, true, 0);
  potrf_after(saved, info, layout, triangle, n, a, a_leading);
  if (!info)
    loops_cholesky_solve(l, saved.second, count);
  overwritten(x, saved.second, !info);
}
MODELS(posv, posv, POSV)

BEFORE(potrs, POSV) {
  use(FACTOR, false);
  return (Saved){overwrites(DENSE(b, n, count)), NULL};
}

AFTER(potrs, POSV) {
  View l = FACTOR, x = DENSE(b, n, count);
  if (!info) {
    __adlir_lapack(NOTHING, DESCRIBED(l), DESCRIBED(x), CHOLESKY_SOLVE, 0, false, 0);
    loops_cholesky_solve(l, saved.first, count);
  }
  overwritten(x, saved.first, !info);
}
MODELS(potrs, potrs, POSV)

BEFORE(potri, POTRF) {
  View l = FACTOR;
  Real *inverse = adlir_loops_identity(l.rows, l.rows);
  loops_cholesky_solve(l, inverse, l.rows);
  __adlir_lapack(NOTHING, NOTHING, DESCRIBED(l), CHOLESKY_INVERSE, 0, 0, 0);
  use(l, true);
  return (Saved){inverse, NULL};
}

AFTER(potri, POTRF) { overwritten(FACTOR, saved.first, !info); }
MODELS(potri, potri, POTRF)

#define TRIANGLE                                                                                   \
  with_form(DENSE(a, n, n), triangle_of(triangle) | (is_letter(diagonal, 'u') ? UNIT : 0))
#define TRTRS(S)                                                                                   \
  LETTER(S, triangle)                                                                              \
  LETTER(S, trans)                                                                                 \
  LETTER(S, diagonal) INTEGER(S, n) INTEGER(S, count) MATRIX_OF(S, a) MATRIX_OF(S, b)
BEFORE(trtrs, TRTRS) {
  use(TRIANGLE, false);
  return (Saved){overwrites(DENSE(b, n, count)), NULL};
}

AFTER(trtrs, TRTRS) {
  View v = flipped(TRIANGLE, !is_letter(trans, 'n')), x = DENSE(b, n, count);
  if (!info) {
    __adlir_lapack(NOTHING, DESCRIBED(v), DESCRIBED(x), TRIANGULAR_SOLVE, v.form, 0, 0);
    loops_solve(v, v.form, saved.first, count);
  }
  overwritten(x, saved.first, !info);
}
MODELS(trtrs, trtrs, TRTRS)

#define TRTRI(S) LETTER(S, triangle) LETTER(S, diagonal) INTEGER(S, n) MATRIX_OF(S, a)
BEFORE(trtri, TRTRI) {
  View v = TRIANGLE;
  Real *inverse = adlir_loops_identity(v.rows, v.rows);
  loops_solve(v, v.form, inverse, v.rows);
  __adlir_lapack(NOTHING, NOTHING, DESCRIBED(v), TRIANGULAR_INVERSE, v.form, 0, 0);
  use(v, true);
  return (Saved){inverse, NULL};
}

AFTER(trtri, TRTRI) { overwritten(TRIANGLE, saved.first, !info); }
MODELS(trtri, trtri, TRTRI)

/* Applies the reflector that lies below row k of v's column k. */
INLINE void reflect(View v, ptrdiff_t k, Real scalar, View c) {
  for (ptrdiff_t j = 0; j < c.columns; j++) {
    Real sum = IN(c, k, j);
    for (ptrdiff_t i = k + 1; i < c.rows; i++)
      sum += IN(v, i, k) * IN(c, i, j);
    IN(c, k, j) -= scalar * sum;
    for (ptrdiff_t i = k + 1; i < c.rows; i++)
      IN(c, i, j) -= scalar * sum * IN(v, i, k);
  }
}

/* With LAPACK's signs. Gives the scalars. */
static __attribute__((noinline)) Real *adlir_loops_householder(Real *at, ptrdiff_t m, ptrdiff_t n) {
  View a = {at, m, n, 1, m, WHOLE};
  Real *scalars = new_reals(least(m, n));
  for (ptrdiff_t k = 0; k < least(m - 1, n); k++) {
    Real head = IN(a, k, k), squares = 0;
    for (ptrdiff_t i = k + 1; i < m; i++)
      squares += IN(a, i, k) * IN(a, i, k);
    if (squares == 0)
      continue;
    IN(a, k, k) = (__builtin_signbit(DETACHED(head)) ? 1 : -1) * (Real)sqrt(head * head + squares);
    scalars[k] = 1 - head / IN(a, k, k);
    for (ptrdiff_t i = k + 1; i < m; i++)
      IN(a, i, k) /= head - IN(a, k, k);
    reflect(a, k, scalars[k], part(a, 0, k + 1, m, n - k - 1));
  }
  return scalars;
}

LOOPS(reflect)(STRIDED_PARAMETERS(v), const Real *scalars, ptrdiff_t count, bool transposed,
               Real *c, ptrdiff_t m, ptrdiff_t n) {
  for (ptrdiff_t step = 0; step < count; step++) {
    ptrdiff_t k = transposed ? step : count - 1 - step;
    reflect((View){v, m, count, v_down, v_across, WHOLE}, k, scalars[k],
            (View){c, m, n, 1, m, WHOLE});
  }
}

INLINE void factored(View v, Real *scalars, Real *saved, bool worked) {
  View d = column(scalars, least(v.rows, v.columns));
  if (worked)
    __adlir_lapack_pair(NOTHING, DESCRIBED(d), DESCRIBED(v), QR, 0, 0, 0);
  overwritten(d, adlir_loops_householder(saved, v.rows, v.columns), worked);
  overwritten(v, saved, worked);
}

INLINE Saved forms_q(View v, Real *scalars, int count) {
  View d = column(scalars, least(count, v.columns));
  Real *q = adlir_loops_identity(v.rows, v.columns);
  adlir_loops_reflect(STRIDED(v), scalars, d.rows, false, q, v.rows, v.columns);
  __adlir_lapack(NOTHING, DESCRIBED(d), DESCRIBED(v), FORM_Q, 0, 0, 0);
  use(d, false);
  use(v, true);
  return (Saved){q, NULL};
}

INLINE Saved applies_q(View v, Real *scalars, bool transposed, View c) {
  View d = column(scalars, v.columns);
  __adlir_lapack(DESCRIBED(v), DESCRIBED(d), DESCRIBED(c), APPLY_Q, transposed, 0, 0);
  use(v, false);
  use(d, false);
  Real *product = overwrites(c);
  adlir_loops_reflect(STRIDED(v), scalars, d.rows, transposed, product, c.rows, c.columns);
  return (Saved){product, NULL};
}

#define GEQRF(S) INTEGER(S, m) INTEGER(S, n) MATRIX_OF(S, a) REALS(S, scalars) WORK(S)
#define ORGQR(S) INTEGER(S, m) INTEGER(S, n) INTEGER(S, k) MATRIX_OF(S, a) REALS(S, scalars) WORK(S)
#define ORMQR(S)                                                                                   \
  LETTER(S, side)                                                                                  \
  LETTER(S, trans)                                                                                 \
  INTEGER(S, m)                                                                                    \
  INTEGER(S, n) INTEGER(S, k) MATRIX_OF(S, a) REALS(S, scalars) MATRIX_OF(S, c) WORK(S)
/* A product from the right is one of the transposes from the left. */
#define OPERAND flipped(DENSE(c, m, n), !is_letter(side, 'l'))

/* LQ is the QR of the transpose. */
#define ORTHOGONAL(factor, form, apply, flip)                                                      \
  BEFORE(factor, GEQRF) {                                                                          \
    use(column(scalars, least(m, n)), true);                                                       \
    return (Saved){overwrites(flipped(DENSE(a, m, n), flip)), NULL};                               \
  }                                                                                                \
  AFTER(factor, GEQRF) { factored(flipped(DENSE(a, m, n), flip), scalars, saved.first, !info); }   \
  MODELS(factor, factor, GEQRF)                                                                    \
                                                                                                   \
  BEFORE(form, ORGQR) { return forms_q(flipped(DENSE(a, m, n), flip), scalars, k); }               \
  AFTER(form, ORGQR) { overwritten(flipped(DENSE(a, m, n), flip), saved.first, !info); }           \
  MODELS(form, form, ORGQR)                                                                        \
                                                                                                   \
  BEFORE(apply, ORMQR) {                                                                           \
    View v = flip ? flipped(DENSE(a, k, OPERAND.rows), true) : DENSE(a, OPERAND.rows, k);          \
    return applies_q(v, scalars, (is_letter(trans, 'n') != is_letter(side, 'l')) != flip,          \
                     OPERAND);                                                                     \
  }                                                                                                \
  AFTER(apply, ORMQR) { overwritten(OPERAND, saved.first, !info); }                                \
  MODELS(apply, apply, ORMQR)
ORTHOGONAL(geqrf, orgqr, ormqr, false)
ORTHOGONAL(gelqf, orglq, ormlq, true)

/* `a` is tall, and b has as many rows. */
LOOPS(least_squares)(Real *a, ptrdiff_t m, ptrdiff_t n, bool transposed, Real *b, ptrdiff_t count) {
  Real *scalars = adlir_loops_householder(a, m, n);
  for (ptrdiff_t i = 0; transposed && i < m * count; i++)
    b[i] = i % m < n ? b[i] : 0;
  if (transposed)
    adlir_loops_substitute(a, m, 1, LOWER, b, n, count, m);
  adlir_loops_reflect(a, 1, m, scalars, n, !transposed, b, m, count);
  if (!transposed)
    adlir_loops_substitute(a, 1, m, UPPER, b, n, count, m);
  free(scalars);
}

#define GELS(S)                                                                                    \
  LETTER(S, trans)                                                                                 \
  INTEGER(S, m) INTEGER(S, n) INTEGER(S, count) MATRIX_OF(S, a) MATRIX_OF(S, b) WORK(S)
#define TALL flipped(DENSE(a, m, n), m < n)
BEFORE(gels, GELS) {
  return (Saved){overwrites(TALL), overwrites(DENSE(b, greatest(m, n), count))};
}

AFTER(gels, GELS) {
  View v = TALL, x = DENSE(b, v.rows, count);
  bool transposed = is_letter(trans, 'n') == (m < n);
  if (!info) {
    __adlir_lapack_pair(NOTHING, DESCRIBED(v), DESCRIBED(x), LEAST_SQUARES, transposed, 0, 0);
    adlir_loops_least_squares(saved.first, v.rows, v.columns, transposed, saved.second, x.columns);
  }
  overwritten(v, saved.first, !info);
  overwritten(x, saved.second, !info);
}
MODELS(gels, gels, GELS)
