#include "platform.h"
#include "runtime/fortran/descriptor.h"

#include <inttypes.h>
#include <string.h>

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

void __adlir_fortran_fit_dummy(const Array *actual, int64_t rank, int64_t least, const char *what) {
  if (rank && actual->rank != rank)
    __adlir_failf("%s has rank %d, and its dummy %" PRId64 " [ad-bad-request]", what, actual->rank,
                  rank);
  if (count(actual) < least)
    __adlir_failf("%s has %" PRId64 " elements, and its dummy %" PRId64 " [ad-bad-request]", what,
                  count(actual), least);
}

/* An array of another rank than 2 counts as its elements in order. */
void __adlir_fortran_fit(const Array *actual, int64_t rows, int64_t columns, const char *what) {
  if (count(actual) != rows * columns)
    __adlir_failf("%s has %" PRId64 " elements, and needs %" PRId64 " [ad-bad-request]", what,
                  count(actual), rows * columns);
  if (actual->rank == 2 && rows > 1 && columns > 1 && extent(actual, 0) != rows)
    __adlir_failf("%s has %" PRId64 " rows, and needs %" PRId64 " [ad-bad-request]", what,
                  extent(actual, 0), rows);
}

void __adlir_fortran_seal(void *block, size_t bytes) {
  uintptr_t seal = ~(uintptr_t)block;
  memcpy((char *)block + bytes, &seal, sizeof seal);
}

/* What the marks of the Fortran module and of the Rust crate do outside a derivative. */
#pragma clang diagnostic ignored "-Wmissing-prototypes"
float adlir_detach_float_(float x) { return x; }
double adlir_detach_double_(double x) { return x; }
void adlir_checkpoint(int64_t bytes) { (void)bytes; }
void adlir_checkpoint_within(int32_t bytes) { (void)bytes; }
void adlir_checkpoint_by_default(void) {}
