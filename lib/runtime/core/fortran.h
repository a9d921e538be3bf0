/* flang's array descriptor, in the layout of ISO_Fortran_binding.h. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
  int64_t lower, extent, stride;
} Dimension;

typedef struct {
  char *base;
  size_t size;
  int version;
  unsigned char rank, type, attribute, extra;
  Dimension dimensions[];
} Array;
