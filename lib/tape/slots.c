#include "ir/control.h"
#include "ir/report.h"
#include "ir/symbols.h"
#include "tape/tape.h"

static bool mirrors(const Ir *ir, Op save, Op restore) {
  for (save = parent_op(save), restore = parent_op(restore); !SAME(save, restore);
       save = parent_op(save), restore = parent_op(restore)) {
    bool loops = is_loop(ir, save) && kind_of(ir, restore) == OP_FOR &&
                 is_canonical_loop(ir, save) && is_canonical_loop(ir, restore);
    if (!loops && (kind_of(ir, save) != OP_IF || kind_of(ir, restore) != OP_IF))
      return false;
  }
  return is_function(ir, save);
}

SavedValues find_saved_values(Ir *ir, Op function) {
  SavedValues all = {0};
  Ops restores = nested_ops_of_kind(ir, function, OP_RESTORE);
  EACH (restore, restores) {
    Saved saved = {definition(operand(restore, 0)), {0}, restore};
    int uses = 0;
    EACH_USE (use, operand(restore, 0)) {
      uses++;
      if (kind_of(ir, mlirOpOperandGetOwner(use)) == OP_SAVE)
        saved.save = mlirOpOperandGetOwner(use);
    }
    if (uses != 2 || IS_NULL(saved.slot) || IS_NULL(saved.save) ||
        !mirrors(ir, saved.save, restore)) {
      report(ir, restore, "a slot needs one save, and one restore in the block that mirrors it");
      return (SavedValues){0};
    }
    PUSH(ir->arena, all, saved);
  }
  /* Nothing restores the other slots. */
  Ops slots = nested_ops_of_kind(ir, function, OP_SLOT);
  EACH (slot, slots) {
    MlirOpOperand use = mlirValueGetFirstUse(result(slot, 0));
    if (use.ptr && mlirOpOperandGetNextUse(use).ptr)
      continue;
    if (use.ptr)
      mlirOperationDestroy(mlirOpOperandGetOwner(use));
    mlirOperationDestroy(slot);
  }
  return all;
}

void erase_saved_value(Saved saved, Value replacement) {
  replace_op(saved.restore, VALUES(replacement));
  mlirOperationDestroy(saved.save);
  mlirOperationDestroy(saved.slot);
}

Op find_turn(const Ir *ir, Op function) {
  EACH_OP (op, function_body(function))
    if (kind_of(ir, op) == OP_TURN)
      return op;
  return (Op){0};
}

Value build_forward_index(const Builder *b, Op reverse_loop) {
  Loop loop = loop_of(b->ir, reverse_loop);
  Value last = build_exact(b, OP_ARITH_SUB, b->ir->i64, VALUES(loop.count, build_size(b, 1)));
  return build_exact(b, OP_ARITH_SUB, b->ir->i64, VALUES(last, loop.index));
}
