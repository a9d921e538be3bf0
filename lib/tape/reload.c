/* A function that runs both sweeps at once can repeat any load that it does not itself overwrite,
 * whatever happens after it has returned. */
#include "analysis/loops/dependence.h"
#include "tape/tape.h"

enum { PROOF_LIMIT = 12, ACCESS_LIMIT = 2000 };

static bool is_overwritten(const Ir *ir, Access load, Access write) {
  return may_overlap(load, write) && may_follow(ir, write, load.op);
}

static bool is_spared(Ranges *r, Access load, Accesses writes) {
  int proofs = 0;
  if (writes.count > ACCESS_LIMIT || !is_loop(r->ir, enclosing_scope(r->ir, load.op)))
    return false;
  EACH (write, writes)
    if (is_overwritten(r->ir, load, write) &&
        (proofs++ == PROOF_LIMIT || !keeps_ahead_of(r, write, load)))
      return false;
  return true;
}

void mark_unchanged_loads(Footprints *footprints, Op function) {
  Ir *ir = footprints->ir;
  Ranges ranges = {ir};
  Accesses all = accesses_in(footprints, function), writes = {0};
  EACH (access, all)
    if (access.traits & WRITES)
      PUSH(ir->arena, writes, access);
  Accesses kinds = distinct_accesses(ir, writes);
  EACH (load, all) {
    if (kind_of(ir, load.op) != OP_LOAD || (load.traits & (UNSTABLE | OPAQUE)) != UNSTABLE ||
        IS_NULL(load.space))
      continue;
    bool threatened = false;
    EACH (write, kinds)
      threatened = threatened || is_overwritten(ir, load, write);
    if (!threatened || is_spared(&ranges, load, writes))
      set_mark(load.op, MARK_STABLE);
  }
}
