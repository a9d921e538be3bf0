/* A fused iteration that needs no tape goes back into its loop, where it can be vectorised. */
#include "ir/motion.h"
#include "ir/symbols.h"
#include "ir/teams.h"
#include "tape/tape.h"

static bool is_flat_body(const Ir *ir, Op function) {
  static const OpKind obstacles[] = {OP_FOR,     OP_WHILE,        OP_FUNCTION_CALL,
                                     OP_SCRATCH, OP_FORWARD_CALL, OP_RELEASE};
  for (int i = 0; i < COUNT_OF(obstacles); i++)
    if (holds_kind(ir, function, obstacles[i]))
      return false;
  Ops variables = nested_ops_of_kind(ir, function, OP_ALLOCA);
  EACH (variable, variables)
    if (!is_constant(ir, operand(variable, 0)))
      return false;
  return true;
}

void inline_call(Ir *ir, Op call) {
  Block body = function_body(referenced_symbol(ir, call));
  Builder b = builder_before(ir, call);
  Builder top = builder_at_start(ir, function_body(enclosing_function(ir, call)), b.location);
  Map values = {0};
  map_values(ir, &values, block_arguments(ir, body), operands(ir, call));
  EACH_OP (op, body) {
    if (kind_of(ir, op) == OP_ALLOCA && is_constant(ir, operand(op, 0))) {
      Value count = result(clone_with_operands(&top, definition(operand(op, 0)), NO_VALUES), 0);
      map_values(ir, &values, results(ir, op),
                 results(ir, clone_with_operands(&top, op, VALUES(count))));
    } else if (!SAME(op, terminator(body))) {
      clone_op(&b, op, &values);
    }
  }
  replace_op(call, mapped_values(ir, &values, operands(ir, terminator(body))));
}

void inline_iterations(Ir *ir) {
  Ops calls = nested_ops_of_kind(ir, ir->module, OP_FUNCTION_CALL);
  EACH (call, calls)
    if (has_attr(call, MARK_REWIND) && IS_NULL(called_team(ir, call)) &&
        is_loop(ir, parent_op(call)) && is_flat_body(ir, referenced_symbol(ir, call)))
      inline_call(ir, call);
  erase_unused_functions(ir);
}
