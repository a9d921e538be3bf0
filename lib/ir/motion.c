#include "ir/motion.h"

#include "ir/calls.h"

#include <string.h>

bool is_inside(Op op, Op outer) {
  while (op.ptr && !SAME(op, outer))
    op = parent_op(op);
  return op.ptr;
}

bool is_defined_inside(Value value, Op outer) {
  return is_inside(mlirBlockGetParentOperation(defining_block(value)), outer);
}

bool is_available(Value value, Op op) {
  while (op.ptr && !SAME(mlirOperationGetBlock(op), defining_block(value)))
    op = parent_op(op);
  Op source = definition(value);
  return op.ptr && (IS_NULL(source) || mlirOperationIsBeforeInBlock(source, op));
}

Op outermost_loop(const Ir *ir, Op op) {
  for (Op at = parent_op(op); !is_callable(ir, at); at = parent_op(at))
    op = is_loop(ir, at) ? at : op;
  return op;
}

bool holds_kind(const Ir *ir, Op root, OpKind kind) {
  EACH_INNER_BLOCK (block, root)
    EACH_OP (op, block)
      if (kind_of(ir, op) == kind || holds_kind(ir, op, kind))
        return true;
  return false;
}

bool holds_loop(const Ir *ir, Op root) {
  return holds_kind(ir, root, OP_FOR) || holds_kind(ir, root, OP_WHILE);
}

bool is_speculable(const Ir *ir, Op op) {
  if (result_count(op) != 1 || mlirOperationGetNumRegions(op) || !bridge_is_effect_free(op) ||
      kind_of(ir, op) == OP_CALL || kind_of(ir, op) == OP_INLINE_ASM)
    return false;
  int64_t divisor;
  bool divides =
      is_integer(result(op, 0)) && (strstr(op_name(op), "div") || strstr(op_name(op), "rem"));
  return !divides || (constant_integer(ir, operand(op, 1), &divisor) && divisor > 0);
}

bool find_hoisted(const Ir *ir, Value value, Op place, const Map *also, Map *ops) {
  Op op = definition(value);
  if (is_available(value, place) || (op.ptr && map_get(ops, op.ptr)))
    return true;
  if (IS_NULL(op) || !(is_speculable(ir, op) || (also && map_get(also, op.ptr))))
    return false;
  for (int i = 0; i < operand_count(op); i++)
    if (!find_hoisted(ir, operand(op, i), place, also, ops))
      return false;
  map_add(ir->arena, ops, op.ptr);
  return true;
}

Op ancestor_beside(Op place, Op op) {
  for (;; place = parent_op(place))
    for (Op at = op; at.ptr; at = parent_op(at))
      if (SAME(mlirOperationGetBlock(at), mlirOperationGetBlock(place)))
        return place;
}

void move_before(const Map *ops, Op place) {
  EACH (entry, ops->entries) {
    Op op = {(void *)entry.key};
    if (!is_available(result(op, 0), place))
      mlirOperationMoveBefore(op, ancestor_beside(place, op));
  }
}

bool hoist(const Ir *ir, Value value, Op place) {
  Map ops = {0};
  if (!find_hoisted(ir, value, place, NULL, &ops))
    return false;
  move_before(&ops, place);
  return true;
}

void resume_loop(const Builder *b, const Loop *loop, Value done, Values state) {
  Ir *ir = b->ir;
  mlirOperationSetOperand(loop->op, 1,
                          build_exact(b, OP_ARITH_SUB, ir->i64, VALUES(loop->count, done)));
  EACH (value, state)
    mlirOperationSetOperand(loop->op, 3 + value_at, value);
  Builder start = builder_at_start(ir, loop->body, b->location);
  Value index = build_exact(&start, OP_ARITH_ADD, ir->i64, VALUES(done, done));
  mlirValueReplaceAllUsesOfWith(loop->index, index);
  mlirOperationSetOperand(definition(index), 1, loop->index);
}

Uses outside_uses(const Ir *ir, Value value, Op outer) {
  Uses uses = {0};
  EACH_USE (use, value)
    if (!is_inside(mlirOpOperandGetOwner(use), outer))
      PUSH(ir->arena, uses, use);
  return uses;
}

void set_use(MlirOpOperand use, Value value) {
  mlirOperationSetOperand(mlirOpOperandGetOwner(use), mlirOpOperandGetOperandNumber(use), value);
}
