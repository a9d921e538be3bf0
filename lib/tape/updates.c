/* The transpose of `a[i] += b` takes the adjoint of a[i] and adds it straight back. It need only
 * read it. */
#include "tape/tape.h"

enum { REACH = 64 }; /* In ops. */

static bool adds_back(const Ir *ir, Op op, Op take) {
  return kind_of(ir, op) == OP_LINEAR_ACCUMULATE && SAME(operand(op, 0), result(take, 0)) &&
         SAME(operand(op, 1), operand(take, 0));
}

/* Other additions to the same word may come between, since their order is free. */
static Op find_return(Footprints *footprints, Op take) {
  Ir *ir = footprints->ir;
  Access taken = accesses_in(footprints, take).items[0];
  Op op = mlirOperationGetNextInBlock(take);
  for (int i = 0; op.ptr && i < REACH && !(taken.traits & MIXED); i++) {
    if (adds_back(ir, op, take))
      return op;
    bool adds = kind_of(ir, op) == OP_LINEAR_ACCUMULATE;
    if (mlirOperationGetNumRegions(op) || (!adds && meets(taken, accesses_in(footprints, op), 0)))
      break;
    op = mlirOperationGetNextInBlock(op);
  }
  return (Op){0};
}

void simplify_updates(Ir *ir) {
  Footprints footprints = {ir};
  EACH_OF (take, ir->device ? (Ops){0} : nested_ops_of_kind(ir, ir->module, OP_LINEAR_TAKE)) {
    Op addition = find_return(&footprints, take);
    if (IS_NULL(addition))
      continue;
    Builder b = builder_before(ir, take);
    mlirOperationDestroy(addition);
    replace_op(take, results(ir, build_op(&b, OP_LINEAR_LOAD, types_of(ir, results(ir, take)),
                                          operands(ir, take),
                                          ATTRS({MARK_SPACE, attr_of(take, MARK_SPACE)},
                                                {"sharing", attr_of(take, "sharing")}))));
  }
}
