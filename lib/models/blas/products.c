/* Models of the products whose derivatives need no BLAS: the runtime's, which lowered contractions
 * call, and Eigen's. */
#include "models/library.h"
#include "runtime/blas/multiply.h"

#include <stdlib.h>

void __adlir_contract(MATRIX, MATRIX, MATRIX);
void __adlir_always___adlir_check_apart(APART_PARAMETERS);

INLINE ptrdiff_t reach(ptrdiff_t count, ptrdiff_t stride, int sign) {
  return sign * stride > 0 ? (count - 1) * stride : 0;
}

#define DESCRIBED(m, rows, columns) m, sizeof *(m), rows, columns, m##_down, m##_across
#define END(m, rows, columns, sign) (reach(rows, m##_down, sign) + reach(columns, m##_across, sign))
#define SPAN(m, rows, columns)                                                                     \
  (m) + END(m, rows, columns, -1), ((rows) > 0 && (columns) > 0) * (ptrdiff_t)sizeof *(m) *        \
                                       (END(m, rows, columns, 1) - END(m, rows, columns, -1) + 1)

#define Real float
#define NAME(name) name##_float
#include "products.h"
#define Real double
#define NAME(name) name##_double
#include "products.h"
