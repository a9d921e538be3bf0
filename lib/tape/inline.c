/* A fused iteration that needs no tape goes back into its loop, where it can be vectorised. */
#include "ir/motion.h"
#include "ir/teams.h"
#include "tape/tape.h"

static bool is_flat_body(const Ir *ir, Op function) {
  static const OpKind obstacles[] = {OP_FOR,          OP_WHILE,   OP_FUNCTION_CALL, OP_SCRATCH,
                                     OP_FORWARD_CALL, OP_RELEASE, OP_PARALLEL};
  for (int i = 0; i < COUNT_OF(obstacles); i++)
    if (holds_kind(ir, function, obstacles[i]))
      return false;
  EACH_OF (variable, nested_ops_of_kind(ir, function, OP_ALLOCA))
    if (!is_constant(ir, operand(variable, 0)))
      return false;
  return true;
}

void inline_iterations(Ir *ir) {
  EACH_OF (call, nested_ops_of_kind(ir, ir->module, OP_FUNCTION_CALL))
    if (is_loop(ir, parent_op(call)) &&
        (ir->gpu || kind_of(ir, mlirOperationGetNextInBlock(call)) == OP_TAPE_REWIND) &&
        is_flat_body(ir, referenced_symbol(ir, call)))
      inline_call(ir, call);
  erase_unused_functions(ir);
}
