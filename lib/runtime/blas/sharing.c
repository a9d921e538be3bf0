/* A BLAS routine ignores a team's claims. So it adds a shared input's adjoint to a private copy,
 * which is then added to the shadow as generated code would add it. */
#include "algebra.h"
#include "runtime/core/thread.h"

static bool is_shared(const AdOperands *o, size_t at) {
  AdMatrix m = o->matrices[at];
  return (o->shared >> at & 1) && has_shadow(m) && m.rows && m.columns && __adlir_has_share();
}

/* Whether the columns are the longer contiguous runs. */
static bool goes_down(AdMatrix m) { return m.columns == 1 || (m.down == 1 && m.rows > 1); }

/* What lies between its elements may be another thread's. */
static void gather(AdMatrix m) {
  ptrdiff_t run = m.down == 1 ? m.rows : 1;
  for (ptrdiff_t column = 0; column < m.columns; column++)
    for (ptrdiff_t row = 0; row < m.rows; row += run)
      __adlir_gather(element(m, row, column), (size_t)(run * m.size));
}

void __adlir_stand_in(AdOperands *o, size_t count) {
  for (size_t at = 0; at < count; at++)
    o->stand_ins[at] =
        at + 1 < count && is_shared(o, at) ? zeros_like(o->matrices[at]) : (AdMatrix){0};
  AdMatrix output = shadow_matrix(o->matrices[count - 1]);
  if (is_shared(o, count - 1))
    gather(goes_down(output) ? output : transposed(output));
}

/* Only what is not zero is added, since the routine may not have read the rest. */
#define DEFINE_ADD(Real)                                                                           \
  static void add_##Real(void *shadow, ptrdiff_t stride, const void *terms, ptrdiff_t count) {     \
    Real *to = shadow;                                                                             \
    const Real *from = terms;                                                                      \
    for (ptrdiff_t i = 0; i < count; i++)                                                          \
      if (from[i] != 0)                                                                            \
        to[i * stride] += from[i];                                                                 \
  }
DEFINE_ADD(float)
DEFINE_ADD(double)

static void add_claimed(AdMatrix shadow, AdMatrix terms) {
  ptrdiff_t reach = shadow.down * shadow.size;
  ptrdiff_t run = reach > 0 && reach <= AD_CLAIM_BYTES ? AD_CLAIM_BYTES / reach : 1;
  for (ptrdiff_t column = 0; column < shadow.columns; column++)
    for (ptrdiff_t row = 0; row < shadow.rows; row += run) {
      char *first = element(shadow, row, column);
      (shadow.size == sizeof(float) ? add_float : add_double)(
          __adlir_claimed(first, (size_t)shadow.size), shadow.down, element(terms, row, column),
          run < shadow.rows - row ? run : shadow.rows - row);
    }
}

void __adlir_hand_back(AdOperands *o, size_t count) {
  for (size_t at = 0; at < count; at++) {
    AdMatrix terms = o->stand_ins[at], shadow = shadow_matrix(o->matrices[at]);
    if (terms.values && goes_down(terms))
      add_claimed(shadow, terms);
    else if (terms.values)
      add_claimed(transposed(shadow), transposed(terms));
    free(terms.values);
  }
}
