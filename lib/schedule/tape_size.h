/* Estimates of the tape that a linearized loop needs. */
#pragma once

#include "analysis/loops/coverage.h"
#include "ir/motion.h"

/* Whether its reverse is likely to need anything saved. */
bool needs_tape(Ir *ir, Op loop);
/* Roughly how many iterations of it and the loops inside it do. Unknown for an scf.while. */
Polynomial tape_entries(Ranges *r, Op loop);
/* Versions the loop, and gives the copy that runs when there are at least that many. */
Op copy_for_long_runs(Ir *ir, Op loop, int64_t least);
