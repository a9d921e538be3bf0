/* Teams of OpenMP threads. */
#pragma once

#include "ir/calls.h"

/* The values of `sharing` on the host, which docs/ad-dialect.md describes under ad.load. */
#define SHARED_BY_TEAM "team"
#define SHARED_BY_MAKER "maker"
#define SHARED_ATOMICALLY "atomic"
/* The numbers of an llvm.atomicrmw's `bin_op` and `ordering`. */
enum { ATOMIC_EXCHANGE = 0, ATOMIC_FLOAT_ADD = 11, ATOMIC_RELAXED = 2 };
/* The alias space of records on the tape. Arrays there count down from it. */
enum { RECORD_SPACE = -1 };
/* The spaces of the tape's arrays follow that one. Those of copies and of the runtime lie far
 * below. */
static inline bool is_tape_array(int64_t space) {
  return space < RECORD_SPACE && space > -(1 << 28);
}

bool is_shared_by_team(const Ir *ir, Op access);
/* Has each thread of a team make the call. If that is half of a `split` one, it gives or takes the
 * address of a list of the threads' frames, and the reverse half takes the team's size first. */
Op enclose_in_team(Ir *ir, Op call, Attrs flags, bool split);
