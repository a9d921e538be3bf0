/* What the files behind ad_sparse_jacobian and ad_sparse_hessian share. */
#pragma once

#include "runtime/core/heap.h"

#include <stdint.h>

/* Fills in the matrix's row_start and column. `x`, `dx` and `dy` are scratch arrays. */
void __adlir_trace_pattern(const AdCall *call, AdSweep *sweep, double *x, double *dx, double *dy,
                           AdSparse *matrix);

/* Columns of one colour share no row, except for the long rows, which get a lane each. */
typedef struct {
  uint32_t *colour, colours;
  size_t *long_rows, long_count, longest; /* A long row has more entries than `longest`. */
} Colouring;

/* `cost` is that of a long row, in colours. */
Colouring __adlir_colour(const AdSparse *matrix, size_t cost);

static inline size_t row_length(const AdSparse *matrix, size_t row) {
  return matrix->row_start[row + 1] - matrix->row_start[row];
}
