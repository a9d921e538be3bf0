/* Finding the functions that run in a team of threads. */
#ifndef ADLIR_IR_TEAMS_H
#define ADLIR_IR_TEAMS_H

#include "ir/ir.h"

/* Values of ad.sharing on the host. A team's threads may all reach the shadow; they may, and it may
 * be one that a thread of theirs has allocated; the addition has to be atomic. */
#define SHARED_BY_TEAM "team"
#define SHARED_BY_MAKER "maker"
#define SHARED_ATOMICALLY "atomic"

/* The numbers of an llvm.atomicrmw's `bin_op` and `ordering`. */
enum { ATOMIC_FLOAT_ADD = 11, ATOMIC_RELAXED = 2 };

/* The function's ad.team, or null. */
Op team_of(const Ir *ir, Op function);
/* The same for the function that `op` calls, if it is a call. */
Op called_team(const Ir *ir, Op op);
bool is_shared_by_team(const Ir *ir, Op access);
/* `function`, and all that it calls at any depth. */
Ops functions_under(const Ir *ir, Op function);
bool reaches_kind(const Ir *ir, Op function, OpKind kind);

#endif
