#pragma once

#include "ir/build.h"

/* One sweep's view of the storage of a counted loop. */
typedef struct {
  const Builder *before;
  Value base, count;
} TapeView;

/* Names the array that `save` fills. It lies at `offset` in records of `stride` bytes, or without a
 * stride at `offset` times the count. `taken` has the loop's other names. Where the array is a row
 * of a larger one, this gives an address for the caller to save in the loop around. */
Value observe_tape(const TapeView sweeps[2], Op save, int64_t offset, int64_t stride, Map *taken);
