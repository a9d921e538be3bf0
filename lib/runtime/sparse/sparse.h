/* What the files behind ad_sparse_jacobian and ad_sparse_hessian share. */
#pragma once

#include "runtime/core/heap.h"

#include <stdint.h>

typedef struct {
  uint32_t parts[2];
} Union;

/* How a run joined sets of inputs. It starts zeroed. */
typedef struct {
  uint32_t inputs, count;
  uint32_t alike; /* The count of the run before, or 0 once this one has differed from it. */
  Union *unions;
  size_t capacity;
  uint32_t *rows; /* Each output's set. */
} Trace;

/* Runs the function. Only if that changes `trace` does it fill in the matrix's row_start and
 * column, and give true. `x`, `dx` and `dy` are scratch arrays. */
bool __adlir_trace_pattern(const AdCall *call, AdSweep *sweep, double *x, double *dx, double *dy,
                           Trace *trace, AdSparse *matrix);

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

/* As __adlir_sparse_at, but it keeps only the matrix. Gives false if the runs differ. */
bool __adlir_sparse_once(const AdCall *call, AdSweep *trace, AdSweep *forward, AdSweep *reverse,
                         AdSparse *matrix);
