/* The memory that was there before a request. */
#pragma once

#include "session.h"

#include <stdint.h>

typedef struct {
  char *begin;
  size_t bytes;
} Extent;

static inline bool covers(Extent extent, const char *address, size_t bytes) {
  uintptr_t offset = (uintptr_t)address - (uintptr_t)extent.begin;
  return offset < extent.bytes && bytes <= extent.bytes - offset;
}

/* That of the latest request's argument which holds the address; empty if it was not told. */
Extent __adlir_told_extent(const char *address);
/* Of the latest use of one of adlir.h's macros. */
AdCall __adlir_told_arrays(void);

/* Whether some of these bytes may hold a derivative. With `alone`, no object of the program begins
 * before them and reaches into them. */
bool __adlir_may_vary(Extent extent, bool alone);
