/* Whether a write can reach what a load of the same array has read before. */
#pragma once

#include "analysis/loops/coverage.h"

/* True if every later run of `write` lies wholly above or below what `load` read, as when a
 * factorisation or a recurrence fills its array in order. Both are in one function. */
bool keeps_ahead_of(Ranges *r, Access write, Access load);
/* Whether an iteration of the scf.for writes a derivative where the next or the last one reads. */
bool links_neighbours(Ranges *r, Op loop);
