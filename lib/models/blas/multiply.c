/* Models of the runtime's matrix product, which lowered contractions call. */
#include "runtime/blas/multiply.h"
#include "models/library.h"

void __adlir_contract(MATRIX, MATRIX, MATRIX);

INLINE ptrdiff_t reach(ptrdiff_t count, ptrdiff_t stride, int sign) {
  return sign * stride > 0 ? (count - 1) * stride : 0;
}

#define DESCRIBED(m, rows, columns) m, sizeof *(m), rows, columns, m##_down, m##_across
#define END(m, rows, columns, sign) (reach(rows, m##_down, sign) + reach(columns, m##_across, sign))
#define SPAN(m, rows, columns)                                                                     \
  (m) + END(m, rows, columns, -1), ((rows) > 0 && (columns) > 0) * (ptrdiff_t)sizeof *(m) *        \
                                       (END(m, rows, columns, 1) - END(m, rows, columns, -1) + 1)

#define DEFINE(Real)                                                                               \
  void __adlir_native___adlir_multiply_##Real(MULTIPLY_PARAMETERS(Real));                          \
  LOOPS(multiply_##Real)(MULTIPLY_PARAMETERS(Real)) {                                              \
    for (ptrdiff_t i = 0; i < rows; i++)                                                           \
      for (ptrdiff_t k = 0; k < terms; k++)                                                        \
        for (ptrdiff_t j = 0; j < columns; j++)                                                    \
          c[i * c_down + j * c_across] +=                                                          \
              a[i * a_down + k * a_across] * b[k * b_down + j * b_across];                         \
  }                                                                                                \
  void MODEL(__adlir_multiply_##Real)(MULTIPLY_PARAMETERS(Real)) {                                 \
    __adlir_contract(DESCRIBED(a, rows, terms), DESCRIBED(b, terms, columns),                      \
                     DESCRIBED(c, rows, columns));                                                 \
    adlir_loops_multiply_##Real(MULTIPLY_ARGUMENTS);                                               \
    __adlir_reads(SPAN(a, rows, terms));                                                           \
    __adlir_reads(SPAN(b, terms, columns));                                                        \
    __adlir_updates(SPAN(c, rows, columns));                                                       \
    __adlir_native___adlir_multiply_##Real(MULTIPLY_ARGUMENTS);                                    \
  }
DEFINE(float)
DEFINE(double)
