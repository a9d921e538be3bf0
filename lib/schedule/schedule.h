/* When each piece of a linearized function runs its two sweeps, and so how long its tape lives. */
#pragma once

#include "ir/ir.h"

void drop_unneeded_stores(Ir *ir);
/* Has the loops that ask for it, or that would pass the module's budget, run from snapshots. */
void checkpoint_loops(Ir *ir);
/* Finds the loops and calls whose reverse can follow their forward sweep at once. */
void fuse_sweeps(Ir *ir);
void save_arrays_once(Ir *ir);
