/* Which threads of a kernel or a team may add to the same adjoint, because they load the same
 * value. */
#ifndef ADLIR_ANALYSIS_LOOPS_RACES_H
#define ADLIR_ANALYSIS_LOOPS_RACES_H

#include "analysis/program.h"

/* For the address of each load of which something is known, one of:
 *   "uniform"  the lanes of a warp probably share it. The runtime looks, so this may be a guess
 *   "block"    no other thread of the block loads it, if the block is one row
 *   "grid"     no other thread does, if blocks and grid are one row
 *   "apart"    the same, if also no two of the arguments have their shadows in one buffer
 * On the host it has every address that the threads of a team may share, as ir/teams.h says. Which
 * of them really do is found as they run. */
Map find_sharing(const Program *p);

/* Sets `in_team` and `shared`. */
void find_teams(Program *p);
bool runs_in_team(const Program *p, Op function);
bool is_shared_node(const Program *p, const Node *node);

#endif
