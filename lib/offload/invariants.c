/* A shadow that a loop reads at one place is read before the loop. Its adjoint is then summed in a
 * register, and added once. LLVM has left the loads that a store or a barrier might change. */
#include "analysis/loops/footprint.h"
#include "ir/motion.h"
#include "offload/gather.h"

/* As raising writes the count of a loop whose test comes last. */
static bool is_positive(const Ir *ir, Value count) {
  Op op = definition(count);
  int64_t number;
  if (op.ptr && kind_of(ir, op) == OP_SELECT)
    return is_positive(ir, operand(op, 1)) && is_positive(ir, operand(op, 2));
  bool follows_quotient =
      op.ptr && kind_of(ir, op) == OP_ADD && defined_by(ir, operand(op, 0), OP_UDIV).ptr;
  return constant_integer(ir, follows_quotient ? operand(op, 1) : count, &number) && number > 0;
}

static void hoist_from(Footprints *footprints, Op op) {
  Ir *ir = footprints->ir;
  Loop loop = loop_of(ir, op);
  Accesses all = accesses_in(footprints, op);
  if ((traits_of(all) & (OPAQUE | MIXED)) ||
      (IS_NULL(loop.proceed) && !is_positive(ir, loop.count)))
    return;
  EACH (access, all)
    if (kind_of(ir, access.op) == OP_LINEAR_LOAD && has_attr(access.op, "contended") &&
        SAME(parent_op(access.op), op) && !meets(access, all, LINEAR | WRITES) &&
        hoist(ir, access.address, op))
      mlirOperationMoveBefore(access.op, op);
}

void hoist_shared_shadows(Ir *ir, Op function) {
  Footprints footprints = {ir};
  Ops ops = nested_ops(ir, function);
  EACH_REVERSED (op, ops)
    if (is_loop(ir, op) && is_canonical_loop(ir, op))
      hoist_from(&footprints, op);
}
