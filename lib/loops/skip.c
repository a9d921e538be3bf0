/* A reverse loop that only spreads the adjoints that it is given has nothing to do when those are
 * zero, as they are for the losers of a minimum. */
#include "ir/motion.h"
#include "ir/report.h"
#include "ir/symbols.h"
#include "loops/loops.h"

enum { TEST_LIMIT = 4 };

/* A stack variable that only this loop uses. */
static bool is_own_variable(const Ir *ir, Value address, Op loop) {
  EACH_USE (use, address)
    if (!is_inside(mlirOpOperandGetOwner(use), loop))
      return false;
  return defined_by(ir, address, OP_ALLOCA).ptr;
}

static bool only_spreads(const Ir *ir, Op op, Op loop) {
  switch (kind_of(ir, op)) {
  case OP_LINEAR_LOAD:
    return is_own_variable(ir, operand(op, 0), loop);
  case OP_LINEAR_STORE:
    return is_own_variable(ir, operand(op, 1), loop);
  case OP_LOAD:
    return is_plain(op);
  case OP_LINEAR_WRAP:
  case OP_WHILE:
    return false;
  case OP_LINEAR_ACCUMULATE:
  case OP_FOR:
  case OP_IF:
    return true;
  default:
    return bridge_is_effect_free(op);
  }
}

/* The adjoints that come from outside; false if the loop does anything else. */
static bool find_given(const Ir *ir, Op loop, Map *given) {
  Ops ops = nested_ops(ir, loop);
  PUSH(ir->arena, ops, loop);
  EACH (op, ops) {
    if (!only_spreads(ir, op, loop))
      return false;
    EACH_OF (input, operands(ir, op))
      if (is_linear(input) && !is_defined_inside(input, loop) &&
          IS_NULL(defined_by(ir, input, OP_LINEAR_ZERO)))
        map_add(ir->arena, given, input.ptr);
  }
  EACH_OF (output, results(ir, loop))
    if (!is_linear(output))
      return false;
  return given->entries.count && given->entries.count <= TEST_LIMIT;
}

/* Null unless a choice of the primal decides it. */
static Value chosen_condition(const Builder *b, Value adjoint) {
  Op op = definition(adjoint);
  OpKind kind = op.ptr ? kind_of(b->ir, op) : OP_OTHER;
  if (kind == OP_LINEAR_SCALE || kind == OP_LINEAR_CAST)
    return chosen_condition(b, operand(op, 0));
  if (kind == OP_LINEAR_SELECT && defined_by(b->ir, operand(op, 2), OP_LINEAR_ZERO).ptr)
    return operand(op, 0);
  if (kind == OP_LINEAR_SELECT && defined_by(b->ir, operand(op, 1), OP_LINEAR_ZERO).ptr)
    return build_not(b, operand(op, 0));
  return NO_VALUE;
}

/* An adjoint that is zero by value may still have a derivative of its own. */
static Value may_be_nonzero(const Builder *b, Value adjoint) {
  return !b->ir->inner ? build_not(b, build_value(b, OP_LINEAR_IS_ZERO, b->ir->i1, VALUES(adjoint)))
                       : chosen_condition(b, adjoint);
}

static void guard_loop(Ir *ir, Op loop, const Map *given) {
  Builder b = builder_before(ir, loop);
  Value needed = build_integer(&b, ir->i1, 0);
  EACH (entry, given->entries) {
    Value test = may_be_nonzero(&b, (Value){entry.key});
    if (IS_NULL(test))
      return;
    needed = build_binary(&b, OP_OR, needed, test);
  }
  remark(ir, loop, "reverse loop skipped where its adjoint is zero");
  Arm run = begin_arm(&b), skip = begin_arm(&b);
  run.yields = results(ir, clone_op(&run.builder, loop, &(Map){0}));
  EACH (output, run.yields)
    PUSH(ir->arena, skip.yields,
         build_value(&skip.builder, OP_LINEAR_ZERO, type_of(output), NO_VALUES));
  replace_op(loop, results(ir, build_if(&b, needed, run, skip)));
}

/* An adjoint that an outer loop leaves as it is would be tested over and over. */
static bool is_worth_testing(const Ir *ir, Op loop, const Map *given) {
  Op scope = enclosing_scope(ir, loop);
  EACH (entry, given->entries)
    if (is_defined_inside((Value){entry.key}, scope))
      return true;
  return false;
}

void skip_zero_adjoints(Ir *ir) {
  Ops loops = ir->device ? (Ops){0} : nested_ops_of_kind(ir, ir->module, OP_FOR);
  EACH_REVERSED (loop, loops) {
    Map given = {0};
    if (has_attr(loop, MARK_REVERSE) && find_given(ir, loop, &given) &&
        is_worth_testing(ir, loop, &given))
      guard_loop(ir, loop, &given);
  }
}
