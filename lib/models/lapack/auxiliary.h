/* Copies and norms, which are plain loops in every request. They have no `info` in Fortran. */
#pragma once

#include "factors.h"

INLINE void copy_part(int layout, char triangle, int m, int n, Real *a, int a_leading, Real *b,
                      int b_leading) {
  View from = DENSE(a, m, n), to = DENSE(b, m, n);
  for (ptrdiff_t j = 0; j < n; j++)
    for (ptrdiff_t i = is_letter(triangle, 'l') ? j : 0;
         i < (is_letter(triangle, 'u') ? least(j + 1, m) : m); i++)
      IN(to, i, j) = IN(from, i, j);
}

MODEL_ATTRIBUTES void FORTRAN_NAME(adlir_model_, lacpy)(char *triangle, int *m, int *n, Real *a,
                                                        int *lda, Real *b, int *ldb) {
  copy_part(BY_COLUMNS, *triangle, *m, *n, a, *lda, b, *ldb);
}

MODEL_ATTRIBUTES int C_NAME(adlir_model_, lacpy)(int layout, char triangle, int m, int n, Real *a,
                                                 int lda, Real *b, int ldb) {
  copy_part(layout, triangle, m, n, a, lda, b, ldb);
  return 0;
}

MODEL_ATTRIBUTES void FORTRAN_NAME(adlir_model_, laset)(char *triangle, int *m, int *n,
                                                        Real *beside, Real *diagonal, Real *a,
                                                        int *lda) {
  View v = dense(BY_COLUMNS, a, *m, *n, *lda);
  for (ptrdiff_t j = 0; j < v.columns; j++)
    for (ptrdiff_t i = is_letter(*triangle, 'l') ? j : 0;
         i < (is_letter(*triangle, 'u') ? least(j + 1, v.rows) : v.rows); i++)
      IN(v, i, j) = i == j ? *diagonal : *beside;
}

INLINE Real largest_element(View v) {
  Real largest = 0;
  for (ptrdiff_t j = 0; j < v.columns; j++)
    for (ptrdiff_t i = 0; i < v.rows; i++)
      largest = (Real)fmax(largest, fabs(IN(v, i, j)));
  return largest;
}

INLINE Real largest_column(View v) {
  Real largest = 0;
  for (ptrdiff_t j = 0; j < v.columns; j++) {
    Real sum = 0;
    for (ptrdiff_t i = 0; i < v.rows; i++)
      sum += (Real)fabs(IN(v, i, j));
    largest = (Real)fmax(largest, sum);
  }
  return largest;
}

/* Scaled, so that no square overflows. */
INLINE Real frobenius_norm(View v) {
  double scale = 0, squares = 0;
  for (ptrdiff_t j = 0; j < v.columns; j++)
    for (ptrdiff_t i = 0; i < v.rows; i++)
      scale = fmax(scale, fabs(DETACHED(IN(v, i, j))));
  scale = scale > 0 && scale < INFINITY ? scale : 1;
  for (ptrdiff_t j = 0; j < v.columns; j++)
    for (ptrdiff_t i = 0; i < v.rows; i++)
      squares += (IN(v, i, j) / scale) * (IN(v, i, j) / scale);
  return (Real)(scale * sqrt(squares));
}

MODEL_ATTRIBUTES Real C_NAME(adlir_model_, lange)(int layout, char norm, int m, int n, Real *a,
                                                  int a_leading) {
  View v = flipped(DENSE(a, m, n), is_letter(norm, 'i'));
  if (is_letter(norm, 'f') || is_letter(norm, 'e'))
    return frobenius_norm(v);
  return is_letter(norm, 'm') ? largest_element(v) : largest_column(v);
}

MODEL_ATTRIBUTES Real FORTRAN_NAME(adlir_model_, lange)(char *norm, int *m, int *n, Real *a,
                                                        int *lda, Real *work) {
  return C_NAME(adlir_model_, lange)(BY_COLUMNS, *norm, *m, *n, a, *lda);
}
