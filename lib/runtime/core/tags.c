/* Run-time types, for an object in which a float may lie where a double or a pointer does at
 * another time. Only the reverse sweep needs them, and only for adjoints that are not zero. So
 * adding to an adjoint tags it with its size, in the mirror of the shadow, and taking it clears the
 * tag. */
#include "heap.h"
#include "thread.h"

#include <stdio.h>
#include <string.h>

static unsigned char *tag_of(void *place) { return __adlir_mirror(place); }

void __adlir_add_tagged(void *place, double term, size_t size) {
  if (term == 0)
    return;
  if (size == sizeof(float))
    __adlir_add_float(place, (float)term);
  else
    __adlir_add_double(place, term);
  *tag_of(place) = (unsigned char)size;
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
  unsigned char *tag = tag_of(place);
  if (position && size == sizeof(double) &&
      (tag[0] == sizeof(float) || *tag_of((char *)place + 4) == sizeof(float))) {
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
  char *copy = source ? checked(malloc(2 * bytes)) : NULL;
  if (copy)
    memcpy(copy, target, bytes);
  memset(target, 0, bytes);
  /* The tags are contiguous only within a page. */
  for (size_t at = 0, size; at < bytes; at += size) {
    size = AD_PAGE - (uintptr_t)(target + at) % AD_PAGE;
    size = size < bytes - at ? size : bytes - at;
    if (copy)
      memcpy(copy + bytes + at, tag_of(target + at), size);
    memset(tag_of(target + at), 0, size);
  }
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
