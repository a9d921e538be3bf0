#include "fortran.h"
#include "platform.h"

#include <inttypes.h>

/* A derivative finds an element's shadow at the offset that the element itself has. */
void __adlir_match_descriptors(const void *primal, const void *shadow, const char *name,
                               const char *position) {
  const Array *own = primal, *other = shadow;
  if (!own || !other || !own->base || !other->base)
    return;
  for (int axis = 0; axis < own->rank; axis++)
    if (!own->dimensions[axis].extent)
      return;
  if (own->rank != other->rank || own->size != other->size)
    __adlir_failf("%s: error: %s: its shadow has another rank or type "
                  "[ad-bad-request]",
                  position, name);
  for (int axis = 0; axis < own->rank; axis++) {
    Dimension a = own->dimensions[axis], b = other->dimensions[axis];
    if (b.extent < a.extent || (a.extent > 1 && a.stride != b.stride))
      __adlir_failf("%s: error: %s: dimension %d has %" PRId64 " elements %" PRId64
                    " bytes apart, but its shadow's has %" PRId64 " that are %" PRId64
                    " apart; pass like sections of two arrays of one shape [ad-bad-request]",
                    position, name, axis + 1, a.extent, a.stride, b.extent, b.stride);
  }
}
