/* Tridiagonal and banded systems. The factors of a band have rules. All else takes linear time, and
 * is differentiated as loops. */
#pragma once

#include "factors.h"

/* Where a routine's outputs are these arrays, the loops work on copies of them. */
INLINE View row_of(Real *copies, ptrdiff_t n, int which) { return column(copies + which * n, n); }

INLINE Real *saves_diagonals(ptrdiff_t n, Real *below, Real *diagonal, Real *above) {
  Real *copies = new_reals(4 * n);
  copy(row_of(copies, n, 0), column(below, n - 1));
  copy(row_of(copies, n, 1), column(diagonal, n));
  copy(row_of(copies, n, 2), column(above, above ? n - 1 : 0));
  use(column(below, n - 1), true);
  use(column(diagonal, n), true);
  use(column(above, above ? n - 1 : 0), true);
  return copies;
}

INLINE Real *saves(View b) {
  Real *copies = saved_copy(b);
  use(b, true);
  return copies;
}

INLINE void adopts(View b, Real *copies, bool worked) {
  if (worked)
    adopt(b, packed(copies, b));
  free(copies);
}

/* Its four diagonals lie end to end. `pivots` is null where the library has not told them; they are
 * then chosen as it does, and applied to the right-hand sides at once. */
INLINE void eliminate_tridiagonal(Real *copies, ptrdiff_t n, const int *pivots, View b) {
  Real *l = copies, *d = l + n, *u = d + n, *fill = u + n;
  for (ptrdiff_t i = 0; i + 1 < n; i++) {
    if (pivots ? pivots[i] != i + 1 : fabs(DETACHED(d[i])) < fabs(DETACHED(l[i]))) {
      Real old = d[i], next = d[i + 1];
      d[i] = l[i], l[i] = old;
      d[i + 1] = u[i], u[i] = next;
      fill[i] = u[i + 1], u[i + 1] = 0;
      exchange_rows(b, i, i + 1, 0, b.columns);
    }
    Real factor = l[i] /= d[i];
    d[i + 1] -= factor * u[i];
    u[i + 1] -= factor * fill[i];
    for (ptrdiff_t j = 0; j < b.columns; j++)
      IN(b, i + 1, j) -= factor * IN(b, i, j);
  }
}

INLINE void substitute_tridiagonal(Real *d, Real *u, Real *fill, bool transposed, View x) {
  ptrdiff_t n = x.rows, back = transposed ? -1 : 1;
  for (ptrdiff_t j = 0; j < x.columns; j++)
    for (ptrdiff_t step = 0; step < n; step++) {
      ptrdiff_t i = transposed ? step : n - 1 - step;
      Real rest = IN(x, i, j);
      if (step > 0)
        rest -= u[i - transposed] * IN(x, i + back, j);
      if (step > 1)
        rest -= fill[i - 2 * transposed] * IN(x, i + 2 * back, j);
      IN(x, i, j) = rest / d[i];
    }
}

/* Applies the pivots and multipliers of a band's LU, or their transposes. The multipliers of step k
 * are the first column of `l` from row 1 on, moved by k along its diagonal. */
INLINE void apply_multipliers(View l, ptrdiff_t below, const int *pivots, bool transposed, View x) {
  for (ptrdiff_t step = 0; step + 1 < x.rows; step++) {
    ptrdiff_t k = transposed ? x.rows - 2 - step : step;
    if (!transposed)
      exchange_rows(x, k, pivots[k] - 1, 0, x.columns);
    for (ptrdiff_t j = 0; j < x.columns; j++)
      for (ptrdiff_t i = k + 1; i < least(x.rows, k + below + 1); i++)
        IN(x, transposed ? k : i, j) -= IN(l, i, k) * IN(x, transposed ? i : k, j);
    if (transposed)
      exchange_rows(x, k, pivots[k] - 1, 0, x.columns);
  }
}

#define DIAGONALS(S) REALS(S, l) REALS(S, d) REALS(S, u)
#define GTSV(S) INTEGER(S, n) INTEGER(S, count) DIAGONALS(S) MATRIX_OF(S, b)
BEFORE(gtsv, GTSV) {
  return (Saved){saves_diagonals(extent(n), l, d, u), saves(DENSE(b, n, count))};
}

/* It leaves the second diagonal of U where the lower one was. */
AFTER(gtsv, GTSV) {
  View x = packed(saved.second, DENSE(b, n, count));
  Real *copies = saved.first;
  if (!info) {
    eliminate_tridiagonal(copies, n, NULL, x);
    substitute_tridiagonal(copies + n, copies + 2 * x.rows, copies + 3 * x.rows, false, x);
    adopt(column(l, n - 2), row_of(copies, n, 3));
    adopt(column(d, n), row_of(copies, n, 1));
    adopt(column(u, n - 1), row_of(copies, n, 2));
  }
  free(copies);
  adopts(DENSE(b, n, count), saved.second, !info);
}
MODELS(gtsv, gtsv, GTSV)

#define GTTRF(S) DIAGONALS(S) REALS(S, fill) INTEGERS(S, pivots)
BEFORE(gttrf, GTTRF) {
  ptrdiff_t n = extent(layout);
  use(column(fill, n - 2), true);
  writes_integers(pivots, n);
  return (Saved){saves_diagonals(n, l, d, u), NULL};
}

AFTER(gttrf, GTTRF) {
  ptrdiff_t n = extent(layout);
  if (info >= 0) {
    eliminate_tridiagonal(saved.first, n, pivots, (View){saved.first, n, 0, 1, 1, WHOLE});
    adopt(column(l, n - 1), row_of(saved.first, n, 0));
    adopt(column(d, n), row_of(saved.first, n, 1));
    adopt(column(u, n - 1), row_of(saved.first, n, 2));
    adopt(column(fill, n - 2), row_of(saved.first, n, 3));
  }
  free(saved.first);
}
ORDER_FIRST(gttrf, GTTRF)

#define GTTRS(S) LETTER(S, trans) INTEGER(S, n) INTEGER(S, count) GTTRF(S) MATRIX_OF(S, b)
BEFORE(gttrs, GTTRS) {
  use(column(l, n - 1), false);
  use(column(d, n), false);
  use(column(u, n - 1), false);
  use(column(fill, n - 2), false);
  reads_integers(pivots, extent(n));
  return (Saved){saves(DENSE(b, n, count)), NULL};
}

AFTER(gttrs, GTTRS) {
  View x = packed(saved.first, DENSE(b, n, count)), multipliers = {l, n, n, 0, 1, WHOLE};
  bool transposed = !is_letter(trans, 'n');
  if (!info && !transposed)
    apply_multipliers(multipliers, 1, pivots, false, x);
  if (!info)
    substitute_tridiagonal(d, u, fill, transposed, x);
  if (!info && transposed)
    apply_multipliers(multipliers, 1, pivots, true, x);
  adopts(DENSE(b, n, count), saved.first, !info);
}
MODELS(gttrs, gttrs, GTTRS)

/* L D L' */
#define PTTRF(S) REALS(S, d) REALS(S, l)
BEFORE(pttrf, PTTRF) { return (Saved){saves_diagonals(extent(layout), l, d, NULL), NULL}; }

AFTER(pttrf, PTTRF) {
  ptrdiff_t n = extent(layout);
  Real *below = saved.first, *diagonal = below + n;
  for (ptrdiff_t i = 0; !info && i + 1 < n; i++) {
    Real old = below[i];
    diagonal[i + 1] -= old * (below[i] = old / diagonal[i]);
  }
  adopt(column(l, info ? 0 : n - 1), row_of(below, n, 0));
  adopt(column(d, info ? 0 : n), row_of(below, n, 1));
  free(below);
}
ORDER_FIRST(pttrf, PTTRF)

#define PTSV(S) INTEGER(S, n) INTEGER(S, count) PTTRF(S) MATRIX_OF(S, b)
BEFORE(pttrs, PTSV) {
  use(column(d, n), false);
  use(column(l, n - 1), false);
  return (Saved){NULL, saves(DENSE(b, n, count))};
}

AFTER(pttrs, PTSV) {
  View x = packed(saved.second, DENSE(b, n, count));
  for (ptrdiff_t j = 0; !info && j < count; j++) {
    for (ptrdiff_t i = 1; i < n; i++)
      IN(x, i, j) -= l[i - 1] * IN(x, i - 1, j);
    for (ptrdiff_t i = n - 1; i >= 0; i--)
      IN(x, i, j) = IN(x, i, j) / d[i] - (i + 1 < n ? l[i] * IN(x, i + 1, j) : 0);
  }
  adopts(DENSE(b, n, count), saved.second, !info);
}
MODELS(pttrs, pttrs, PTSV)

BEFORE(ptsv, PTSV) { return (Saved){pttrf_before(n, d, l).first, saves(DENSE(b, n, count))}; }

AFTER(ptsv, PTSV) {
  pttrf_after(saved, info, n, d, l);
  pttrs_after(saved, info, layout, n, count, d, l, b, b_leading);
}
MODELS(ptsv, ptsv, PTSV)

/* A band whose diagonal is in that row, as the matrix that it stands for. */
INLINE View unfolded(View band, ptrdiff_t diagonal_row, int form) {
  return (View){&IN(band, diagonal_row, 0), band.columns, band.columns, band.down,
                band.across - band.down,    form};
}

#define WIDTHS(S) INTEGER(S, below) INTEGER(S, above)
#define LU_BAND DENSE(a, 2 * (ptrdiff_t)below + above + 1, n)
#define GBTRF(S) INTEGER(S, m) INTEGER(S, n) WIDTHS(S) MATRIX_OF(S, a) INTEGERS(S, pivots)
BEFORE(gbtrf, GBTRF) {
  writes_integers(pivots, least(m, n));
  return (Saved){overwrites(LU_BAND), NULL};
}

LOOPS(clear_fill)(Real *band, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t below) {
  for (ptrdiff_t j = 0; j < columns; j++)
    for (ptrdiff_t i = extent(rows - 1 - below - j); i < below; i++)
      band[j * rows + i] = 0;
}

AFTER(gbtrf, GBTRF) {
  View band = LU_BAND;
  if (info >= 0) {
    __adlir_lapack(PIVOTS(pivots, least(m, n)), NOTHING, DESCRIBED(band), BAND_LU, m, below, above);
    adlir_loops_clear_fill(saved.first, band.rows, n, below);
    adlir_loops_eliminate(saved.first + below + above, 1, band.rows - 1, m, n, pivots, below,
                          below + above, true);
  }
  overwritten(band, saved.first, info >= 0);
}
MODELS(gbtrf, gbtrf, GBTRF)

#define GBSV(S)                                                                                    \
  INTEGER(S, n) WIDTHS(S) INTEGER(S, count) MATRIX_OF(S, a) INTEGERS(S, pivots) MATRIX_OF(S, b)
#define GBTRS(S) LETTER(S, trans) GBSV(S)
BEFORE(gbtrs, GBTRS) {
  use(LU_BAND, false);
  reads_integers(pivots, extent(n));
  return (Saved){NULL, saves(DENSE(b, n, count))};
}

AFTER(gbtrs, GBTRS) {
  View x = packed(saved.second, DENSE(b, n, count)),
       factors = unfolded(LU_BAND, below + above, UPPER);
  bool transposed = !is_letter(trans, 'n');
  if (!info && !transposed)
    apply_multipliers(factors, below, pivots, false, x);
  if (!info)
    substitute(flipped(factors, transposed), below + above, x);
  if (!info && transposed)
    apply_multipliers(factors, below, pivots, true, x);
  adopts(DENSE(b, n, count), saved.second, !info);
}
MODELS(gbtrs, gbtrs, GBTRS)

BEFORE(gbsv, GBSV) {
  return (Saved){gbtrf_before(layout, n, n, below, above, a, a_leading, pivots).first,
                 saves(DENSE(b, n, count))};
}

AFTER(gbsv, GBSV) {
  gbtrf_after(saved, info, layout, n, n, below, above, a, a_leading, pivots);
  gbtrs_after(saved, info, layout, 'N', n, below, above, count, a, a_leading, pivots, b, b_leading);
}
MODELS(gbsv, gbsv, GBSV)

INLINE View band_triangle(View band, char triangle) {
  return unfolded(band, is_letter(triangle, 'u') ? band.rows - 1 : 0, triangle_of(triangle));
}

#define HALF_BAND DENSE(a, (ptrdiff_t)width + 1, n)
#define PBTRF(S) LETTER(S, triangle) INTEGER(S, n) INTEGER(S, width) MATRIX_OF(S, a)
BEFORE(pbtrf, PBTRF) { return (Saved){overwrites(HALF_BAND), NULL}; }

AFTER(pbtrf, PBTRF) {
  View band = HALF_BAND,
       l = flipped(band_triangle(packed(saved.first, band), triangle), is_letter(triangle, 'u'));
  if (!info) {
    __adlir_lapack(NOTHING, NOTHING, DESCRIBED(band), BAND_CHOLESKY, triangle_of(triangle), 0, 0);
    adlir_loops_cholesky(STRIDED(l), n, width);
  }
  overwritten(band, saved.first, !info);
}
MODELS(pbtrf, pbtrf, PBTRF)

#define BAND_SYSTEM(S)                                                                             \
  INTEGER(S, n) INTEGER(S, width) INTEGER(S, count) MATRIX_OF(S, a) MATRIX_OF(S, b)
#define PBSV(S) LETTER(S, triangle) BAND_SYSTEM(S)
BEFORE(pbtrs, PBSV) {
  use(HALF_BAND, false);
  return (Saved){NULL, saves(DENSE(b, n, count))};
}

AFTER(pbtrs, PBSV) {
  View l = flipped(band_triangle(HALF_BAND, triangle), is_letter(triangle, 'u'));
  for (int half = 0; !info && half < 2; half++)
    substitute(flipped(l, half), width, packed(saved.second, DENSE(b, n, count)));
  adopts(DENSE(b, n, count), saved.second, !info);
}
MODELS(pbtrs, pbtrs, PBSV)

BEFORE(pbsv, PBSV) { return (Saved){overwrites(HALF_BAND), saves(DENSE(b, n, count))}; }

AFTER(pbsv, PBSV) {
  pbtrf_after(saved, info, layout, triangle, n, width, a, a_leading);
  pbtrs_after(saved, info, layout, triangle, n, width, count, a, a_leading, b, b_leading);
}
MODELS(pbsv, pbsv, PBSV)

#define TBTRS(S) LETTER(S, triangle) LETTER(S, trans) LETTER(S, diagonal) BAND_SYSTEM(S)
BEFORE(tbtrs, TBTRS) {
  return pbtrs_before(layout, triangle, n, width, count, a, a_leading, b, b_leading);
}

AFTER(tbtrs, TBTRS) {
  View t = flipped(band_triangle(HALF_BAND, triangle), !is_letter(trans, 'n'));
  if (!info)
    substitute(with_form(t, t.form | (is_letter(diagonal, 'u') ? UNIT : 0)), width,
               packed(saved.second, DENSE(b, n, count)));
  adopts(DENSE(b, n, count), saved.second, !info);
}
MODELS(tbtrs, tbtrs, TBTRS)
