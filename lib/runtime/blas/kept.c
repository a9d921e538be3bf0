/* A copy has the shape before it, and its elements in the order that they had in memory. */
#include "kept.h"

#include <string.h>

static bool is_by_rows(AdMatrix m) {
  return m.columns > 1 && (m.rows == 1 || (m.across == 1 && m.down != 1));
}

AdMatrix __adlir_kept_values(AdMatrix m) {
  return m.kept && m.kept != m.values ? packed_like(m, m.kept, is_by_rows(m)) : m;
}

/* Copies or compares each contiguous run; gives false at the first that differs. */
static bool visit_runs(char *copy, AdMatrix m, bool compare) {
  m = is_by_rows(m) ? transposed(m) : m;
  ptrdiff_t run = m.down == 1 ? m.rows : 1;
  size_t bytes = (size_t)(run * m.size);
  for (ptrdiff_t column = 0; column < m.columns; column++)
    for (ptrdiff_t row = 0; row < m.rows; row += run, copy += bytes) {
      if (!compare)
        memcpy(copy, element(m, row, column), bytes);
      else if (memcmp(copy, element(m, row, column), bytes) != 0)
        return false;
    }
  return true;
}

char *__adlir_keep(char *copy, const char *values, ptrdiff_t size, ptrdiff_t rows,
                   ptrdiff_t columns, ptrdiff_t down, ptrdiff_t across) {
  memcpy(copy, (ptrdiff_t[]){size, rows, columns}, 3 * sizeof size);
  visit_runs(copy + AD_KEPT_HEADER, (AdMatrix){(char *)values, size, rows, columns, down, across},
             false);
  return copy + AD_KEPT_HEADER;
}

int __adlir_is_kept(const char *kept, const char *values, ptrdiff_t size, ptrdiff_t rows,
                    ptrdiff_t columns, ptrdiff_t down, ptrdiff_t across) {
  return kept &&
         !memcmp(kept - AD_KEPT_HEADER, (ptrdiff_t[]){size, rows, columns}, 3 * sizeof size) &&
         visit_runs((char *)kept, (AdMatrix){(char *)values, size, rows, columns, down, across},
                    true);
}
