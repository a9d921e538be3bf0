/* Run-time types, for an object in which a float may lie where a double or a pointer does at
 * another time. Only the reverse sweep needs them, and only for adjoints that are not zero. So
 * adding to an adjoint tags it with its size, in the mirror of the shadow, and taking it clears the
 * tag. */
#include "heap.h"
#include "platform.h"

#include <stdio.h>
#include <string.h>

void __adlir_add_tagged(void *place, double term, size_t size) {
  if (term == 0)
    return;
  if (size == sizeof(float))
    __adlir_add_float(place, (float)term);
  else
    __adlir_add_double(place, term);
  *(unsigned char *)__adlir_mirror(place) = (unsigned char)size;
}

static double take(void *place, unsigned char *tag) {
  float narrow = 0;
  double wide = 0;
  memcpy(*tag == sizeof narrow ? (void *)&narrow : (void *)&wide, place, *tag);
  memset(place, 0, *tag);
  *tag = 0;
  return narrow + wide;
}

double __adlir_take_tagged(void *place, size_t size, const char *position) {
  unsigned char *tag = __adlir_mirror(place);
  if (position && size == sizeof(double) && (tag[0] == sizeof(float) || tag[4] == sizeof(float))) {
    fprintf(stderr, "%s: ", position);
    __adlir_fail("error: a float is stored here as part of a double, as when a union of the two is "
                 "passed by value; pass a pointer to it [ad-unknown-type]");
  }
  return *tag == size ? take(place, tag) : 0;
}

/* Moves each adjoint out first, since the two sides may overlap. */
void __adlir_copy_tagged(char *target, char *source, size_t bytes) {
  if (!bytes)
    return;
  unsigned char *tags = __adlir_mirror(target);
  char *copy = source ? checked(malloc(2 * bytes)) : NULL;
  if (copy) {
    memcpy(copy, target, bytes);
    memcpy(copy + bytes, tags, bytes);
  }
  memset(target, 0, bytes);
  memset(tags, 0, bytes);
  for (size_t at = 0; copy && at < bytes; at++) {
    unsigned char *tag = (unsigned char *)copy + bytes + at, size = *tag;
    if (at + size > bytes)
      __adlir_fail("error: derivative is lost in a copy that splits a float of a union or a pool "
                   "[ad-bit-manipulation]");
    if (size)
      __adlir_add_tagged(source + at, take(copy + at, tag), size);
  }
  free(copy);
}
