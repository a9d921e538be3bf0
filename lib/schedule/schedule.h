/* When each piece of a linearized function runs its two sweeps, and so how long its tape lives. */
#pragma once

#include "ir/ir.h"

void drop_unneeded_stores(Ir *ir);
/* Has the loops that ask for it, or that would pass the module's budget, run from snapshots. */
void checkpoint_loops(Ir *ir);
/* Finds the loops and calls whose reverse can follow their forward sweep at once. */
void fuse_sweeps(Ir *ir);
void save_arrays_once(Ir *ir);

void sink_into_branches(Ir *ir);
/* Has the reverse sweep undo the stores to some memory, and repeat the loads from it. */
void log_overwrites(Ir *ir);
