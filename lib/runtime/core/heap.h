/* Allocation that stops the program if it fails. */
#pragma once

#include "adlir/results.h"

#include <stdbool.h>
#include <stdlib.h>

static inline __attribute__((returns_nonnull)) void *checked(void *block) {
  if (!block)
    __adlir_fail("error: out of memory in a derivative");
  return block;
}

/* Zeroed. */
static inline void *allocate(size_t count, size_t size) {
  return checked(calloc(count ? count : 1, size));
}

/* Makes room for `wanted` items in a block that has room for `*capacity`. */
static inline void *reserve(void *block, size_t *capacity, size_t wanted, size_t size) {
  if (block && wanted <= *capacity)
    return block;
  *capacity = 2 * wanted + 1;
  return checked(realloc(block, *capacity * size));
}
