/* Changes to a linearized request as a whole, which several passes make. */
#pragma once

#include "ir/calls.h"

/* The host's ad.pullback ops, and the ad.forward_call of each split request. */
Ops reverse_requests(const Ir *ir);
/* A closure, or a call of one of the request's own functions. */
bool runs_own_code(const Ir *ir, Op op);
Ops own_calls(const Ir *ir, Ops functions);
/* Has these functions split between their sweeps, as are those among `functions` that lead to them.
 */
void give_sweeps(Ir *ir, Ops functions, Map *wanted);

/* Negative if it is not constant. */
int64_t variable_bytes(Ir *ir, Op variable);
/* Of a stack variable whose size is constant. */
void move_to_tape(Ir *ir, Op variable);
/* Gives the request an AdRequest, for its budget and its journal, unless it has one. */
void tell_runtime(Ir *ir, Op request);
