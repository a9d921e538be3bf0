/* Eigenproblems that are brought to a dense symmetric one: tridiagonal and generalised. */
#pragma once

#include "spectra.h"

#define TRIDIAGONAL_PROBLEM(S) LETTER(S, job) INTEGER(S, n) REALS(S, d) REALS(S, e) MATRIX_OF(S, z)
#define VECTORS(z) DENSE(z, n, is_letter(job, 'v') ? n : 0)
BEFORE(stev, TRIDIAGONAL_PROBLEM) {
  View a = square(new_reals(extent(n) * n), n);
  for (ptrdiff_t i = 0; i < n; i++)
    IN(a, i, i) = d[i];
  for (ptrdiff_t i = 1; i < n; i++)
    IN(a, i, i - 1) = IN(a, i - 1, i) = e[i - 1];
  use(column(d, n), true);
  use(column(e, n - 1), true);
  use(VECTORS(z), true);
  return (Saved){a.at, NULL};
}

AFTER(stev, TRIDIAGONAL_PROBLEM) {
  found_eigen(saved.first, extent(n), column(d, n), VECTORS(z), !info);
}
#define STEV(S)                                                                                    \
  TRIDIAGONAL_PROBLEM(S)                                                                           \
  FIXED_WORK(S, extent(is_letter(job, 'v') ? 2 * n - 2 : 0) *                                      \
                    (ptrdiff_t)(sizeof(Real) / sizeof(int)))
#define STEVD(S) TRIDIAGONAL_PROBLEM(S) WORK(S) INTEGER_WORK(S)
MODELS(stev, stev, STEV)
MODELS(stevd, stev, STEVD)

/* Both are square and have no gaps. */
INLINE void solve_lower(Real *l, bool transposed, Real *x, int n) {
  int info;
  FORTRAN_NAME(adlir_model_, trtrs)("L", transposed ? "T" : "N", "N", &n, &n, l, &n, x, &n, &info);
}

/* Gives F^-1 A F^-T, for F that is `l` or its transpose, and frees `a`. */
INLINE Real *reduced(Real *a, Real *l, bool transposed, int n) {
  solve_lower(l, transposed, a, n);
  Real *c = saved_copy(flipped(square(a, n), true));
  solve_lower(l, transposed, c, n);
  free(a);
  return c;
}

/* Gives the values of h x, without derivatives. */
INLINE Real *mapped_values(View h, View x) {
  View y = square(new_reals(h.rows * h.rows), h.rows);
  for (ptrdiff_t j = 0; j < x.columns; j++)
    for (ptrdiff_t k = 0; k < h.rows; k++)
      for (ptrdiff_t i = 0; i < h.rows; i++)
        IN(y, i, j) += DETACHED(IN(h, i, k) * IN(x, k, j));
  return y.at;
}

// clang-format off
#define SYGV(S) \
  INTEGER(S, kind) LETTER(S, job) LETTER(S, triangle) INTEGER(S, n) MATRIX_OF(S, a) \
  MATRIX_OF(S, b) REALS(S, w) WORK(S)
// clang-format on
#define SYGVD(S) SYGV(S) INTEGER_WORK(S)
BEFORE(sygv, SYGV) {
  return (Saved){syev_before(layout, job, triangle, n, a, a_leading, w).first,
                 potrf_before(layout, triangle, n, b, b_leading).first};
}

/* With B = L L', the first kind has the matrix L^-1 A L^-T, and the others L' A L. Its vectors are
 * L' times the program's, or L^-1 times them for the third kind. */
AFTER(sygv, SYGV) {
  potrf_after((Saved){saved.second, NULL}, info, layout, triangle, n, b, b_leading);
  if (info || n < 1) {
    free(saved.first);
    return;
  }
  View factor = lower(layout, triangle, b, n, b_leading), x = VECTORS(a);
  Real *l = saved_copy(factor), *inverse = saved_copy(factor);
  if (kind != 1)
    FORTRAN_NAME(adlir_model_, trtri)("L", "N", &n, inverse, &n, &info);
  Real *c = reduced(saved.first, inverse, kind != 1, n), *h = kind == 3 ? inverse : l;
  View y = packed(mapped_values(flipped(square(h, n), kind != 3), x), x);
  found_eigen(c, n, column(w, n), y, true);
  if (x.columns)
    solve_lower(h, kind != 3, y.at, n);
  adopt(x, y);
  free(l), free(inverse), free(y.at);
}
MODELS(sygv, sygv, SYGV)
MODELS(sygvd, sygv, SYGVD)
