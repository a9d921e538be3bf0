/* Which memory is scratch to a loop: each iteration writes it before reading it. */
#pragma once

#include "analysis/loops/footprint.h"
#include "analysis/ranges.h"

/* The bytes from `base` + `begin` up to `base` + `end`; none, if `end` is not the greater. */
typedef struct {
  Value base;
  Polynomial begin, end;
} Extent;

/* The base is null if the access is in a called function. */
Extent extent_of(Ranges *r, Access access);
/* Widens the extent of one iteration to that of a whole counted loop; false if it has gaps. */
bool sweep_extent(Ranges *r, Op loop, Extent *extent);
/* Whether no read gets what `write` leaves in an earlier iteration of `loop`, or after the loop.
 * `all` are the accesses of the function. */
bool is_scratch(Ranges *r, Accesses all, Access write, Op loop);
