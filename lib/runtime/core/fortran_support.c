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
    __adlir_failf("%s: error: the shadow of %s has another rank or type than the array "
                  "[ad-bad-request]",
                  position, name);
  for (int axis = 0; axis < own->rank; axis++) {
    Dimension a = own->dimensions[axis], b = other->dimensions[axis];
    if (b.extent < a.extent || (a.extent > 1 && a.stride != b.stride))
      __adlir_failf("%s: error: along dimension %d, %s has %" PRId64 " elements %" PRId64
                    " bytes apart, but its shadow has %" PRId64 " elements %" PRId64
                    " bytes apart; pass the same section of two arrays of one shape "
                    "[ad-bad-request]",
                    position, axis + 1, name, a.extent, a.stride, b.extent, b.stride);
  }
}
