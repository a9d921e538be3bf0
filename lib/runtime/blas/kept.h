/* The copies of matrices that the tape holds. */
#pragma once

#include "adlir/runtime.h"

/* The matrix as it was when its routine ran. */
AdMatrix __adlir_kept_values(AdMatrix matrix);

static inline AdMatrix transposed(AdMatrix m) {
  return (AdMatrix){m.values, m.size, m.columns, m.rows, m.across, m.down, m.shadow, m.kept};
}

/* A matrix of m's shape, whose elements lie at `values` without gaps. */
static inline AdMatrix packed_like(AdMatrix m, char *values, bool by_rows) {
  return (AdMatrix){
      values, m.size, m.rows, m.columns, by_rows ? m.columns : 1, by_rows ? 1 : m.rows};
}

static inline char *element(AdMatrix m, ptrdiff_t row, ptrdiff_t column) {
  return m.values + (row * m.down + column * m.across) * m.size;
}

static inline bool has_shadow(AdMatrix m) {
  return m.shadow && (m.shadow != m.values || m.kept == m.values);
}
