/* What checkpoint.c, which rewrites a loop, asks of state.c, which finds what the loop changes. */
#pragma once

#include "analysis/loops/coverage.h"

/* Why the steps of a loop without calls cannot be run again from snapshots, or null. */
const char *find_state_obstacle(Ranges *r, Accesses all, Op loop);
/* Has the loop tell the runtime of each byte of its state before it changes it. */
void touch_state(Ranges *r, Accesses all, Op loop, Value checkpoints);
