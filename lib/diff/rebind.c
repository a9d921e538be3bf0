/* LLVM does not always say which variable a value is where it leaves a loop or a branch. One that
 * is a variable at the end of the region is taken to be that variable after it. */
#include "diff/observe.h"

static bool is_bound(const Ir *ir, Value value, const char *key) {
  EACH_USE (use, value) {
    Op user = mlirOpOperandGetOwner(use);
    if (is_binding(ir, user) && binding_key(ir, user) == key)
      return true;
  }
  return defined_by(ir, value, OP_POISON).ptr;
}

static Map last_bindings(const Ir *ir, Block block) {
  Map last = {0};
  EACH_OP (op, block)
    if (is_binding(ir, op))
      map_put(ir->arena, &last, binding_key(ir, op), op.ptr);
  return last;
}

/* `others` are what the other arm yields, if there is one. */
static void bind_outputs(Ir *ir, Block block, Values yields, Values others, Values outputs) {
  Map last = last_bindings(ir, block);
  EACH (entry, last.entries) {
    Op op = {entry.value};
    EACH (yielded, yields)
      if (operand_count(op) && SAME(yielded, operand(op, 0)) &&
          (!others.count || is_bound(ir, others.items[yielded_at], entry.key))) {
        Builder b = builder_after_value(ir, outputs.items[yielded_at]);
        clone_with_operands(&b, op, VALUES(outputs.items[yielded_at]));
        break;
      }
  }
}

void bind_region_results(Ir *ir, Op function) {
  Ops ops = nested_ops(ir, function);
  EACH_REVERSED (op, ops) {
    if (is_loop(ir, op) && is_canonical_loop(ir, op)) {
      Loop loop = loop_of(ir, op);
      bind_outputs(ir, loop.body, loop.next, NO_VALUES, loop.results);
    }
    for (int arm = 0; kind_of(ir, op) == OP_IF && result_count(op) && arm < 2; arm++)
      bind_outputs(ir, region_block(op, arm), arm_yields(ir, op, arm), arm_yields(ir, op, !arm),
                   results(ir, op));
  }
}
