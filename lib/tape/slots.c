#include "ir/report.h"
#include "tape/tape.h"

bool stand_in_mirrored_loops(const Ir *ir, Op save, Op restore) {
  for (save = enclosing_scope(ir, save), restore = enclosing_scope(ir, restore);
       !SAME(save, restore);
       save = enclosing_scope(ir, save), restore = enclosing_scope(ir, restore))
    if (!is_loop(ir, save) || kind_of(ir, restore) != OP_FOR || !is_canonical_loop(ir, save) ||
        !is_canonical_loop(ir, restore))
      return false;
  return is_function(ir, save);
}

Saved saved_in(const Ir *ir, Op slot) {
  Saved saved = {slot};
  int uses = 0;
  EACH_USE (use, result(slot, 0)) {
    Op user = mlirOpOperandGetOwner(use);
    *(kind_of(ir, user) == OP_SAVE ? &saved.save : &saved.restore) = user;
    uses++;
  }
  saved.save = uses > 2 ? (Op){0} : saved.save;
  return saved;
}

static bool is_slot_user(const Ir *ir, Op op, int at) {
  return kind_of(ir, op) == (at ? OP_SAVE : OP_RESTORE) &&
         defined_by(ir, operand(op, at), OP_SLOT).ptr;
}

SavedValues find_saved_values(Ir *ir, Op function, Ops *others) {
  Ops ops = nested_ops(ir, function), slots = nested_ops_of_kind(ir, function, OP_SLOT);
  SavedValues all = {0};
  Map seen = {0};
  EACH (op, ops) {
    for (int i = 0; i < operand_count(op); i++)
      if (!is_slot_user(ir, op, i) &&
          (defined_by(ir, operand(op, i), OP_SLOT).ptr || kind_of(ir, op) == OP_RESTORE)) {
        report(ir, op, "a slot goes from its ad.slot straight to ad.save and ad.restore");
        return (SavedValues){0};
      }
    if (kind_of(ir, op) != OP_RESTORE || !map_add(ir->arena, &seen, definition(operand(op, 0)).ptr))
      continue;
    Saved saved = saved_in(ir, definition(operand(op, 0)));
    if (saved.save.ptr && stand_in_mirrored_loops(ir, saved.save, op))
      PUSH(ir->arena, all, saved);
    else
      PUSH(ir->arena, *others, saved.slot);
  }
  /* Nothing restores the other slots. */
  EACH (slot, slots) {
    for (MlirOpOperand use;
         !map_get(&seen, slot.ptr) && (use = mlirValueGetFirstUse(result(slot, 0))).ptr;)
      mlirOperationDestroy(mlirOpOperandGetOwner(use));
    if (!map_get(&seen, slot.ptr))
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
