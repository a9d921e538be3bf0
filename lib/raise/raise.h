/* From the llvm dialect's control-flow graphs to structured functions that belong to one request.
 */
#pragma once

#include "ir/ir.h"

void raise_control_flow(Ir *ir);
void raise_loops(Ir *ir);
void raise_primitives(Ir *ir);
void raise_roots(Ir *ir);
/* As a func.func. Its float parameters are detached if it is `muted`. */
Op copy_function(Ir *ir, Op function, bool muted);
void specialize_requests(Ir *ir);
void specialize_some(Ir *ir, Ops requests);

/* The functions with bodies that requests reach by direct calls. */
Ops requested_functions(Ir *ir);
/* The requests in the code of this one, at any depth. */
Ops inner_requests(Ir *ir, Op request);
