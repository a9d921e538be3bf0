/* Linear algebra on the `values` of matrices of either precision, by the BLAS routine that suits
 * their shapes. A matrix that is not a vector has contiguous rows or columns. */
#pragma once

#include "forms.h"
#include "kept.h"
#include "runtime/core/heap.h"

static inline double get(AdMatrix m, ptrdiff_t row, ptrdiff_t column) {
  const void *at = element(m, row, column);
  return m.size == sizeof(float) ? *(const float *)at : *(const double *)at;
}

static inline void set(AdMatrix m, ptrdiff_t row, ptrdiff_t column, double value) {
  void *at = element(m, row, column);
  if (m.size == sizeof(float))
    *(float *)at = (float)value;
  else
    *(double *)at = value;
}

static inline void add(AdMatrix m, ptrdiff_t row, ptrdiff_t column, double term) {
  set(m, row, column, get(m, row, column) + term);
}

/* Its `values` are null if there is no shadow. */
static inline AdMatrix shadow_matrix(AdMatrix m) {
  return (AdMatrix){has_shadow(m) ? m.shadow : NULL, m.size, m.rows, m.columns, m.down, m.across};
}

static inline AdMatrix zeros_like(AdMatrix m) {
  char *zeros = allocate((size_t)(m.rows * m.columns), (size_t)m.size);
  return packed_like(m, zeros, m.down != 1 && m.columns > 1);
}

/* c += alpha a b */
void __adlir_add_product(AdMatrix c, double alpha, AdMatrix a, AdMatrix b);
/* The next three use only what a form stores. A factor of 0 clears. */
void __adlir_scale(AdMatrix c, int form, double factor);
void __adlir_add_multiple(AdMatrix c, int form, double factor, AdMatrix a);
double __adlir_inner_product(AdMatrix a, int form, AdMatrix b);
bool __adlir_is_zero(AdMatrix m);
/* Multiplies x from the left by a triangular matrix, or by its inverse. That is not read if x is 0.
 */
void __adlir_apply_triangle(AdMatrix x, AdMatrix a, int form, bool inverse);
