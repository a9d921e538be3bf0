#include "analysis/loops/sums.h"
#include "ir/tables.h"
#include <string.h>

/* How often a value holds the carried one as a term. */
typedef enum { NEVER, ONCE, OTHERWISE } Share;

typedef struct {
  const Ir *ir;
  Map once;
} Terms;

static Share share_of(const Terms *t, Value value) {
  return map_get(&t->once, value.ptr) ? ONCE : NEVER;
}

static bool note_share(Terms *t, Value value, Share share) {
  if (share == ONCE)
    map_add(t->ir->arena, &t->once, value.ptr);
  return share != OTHERWISE;
}

static bool note_choice(Terms *t, Value value, Value a, Value b) {
  return note_share(t, value, share_of(t, a) == share_of(t, b) ? share_of(t, a) : OTHERWISE);
}

bool is_reassociable_addition(const Ir *ir, Op op) {
  const char *flags = op.ptr && kind_of(ir, op) == OP_FLOAT_ADD ? fastmath_of(ir, op) : NULL;
  return flags && (strstr(flags, "reassoc") || strstr(flags, "fast"));
}

static bool follow_block(Terms *t, Block block);

static bool follow_if(Terms *t, Op op) {
  for (int arm = 0; arm < 2; arm++)
    if (region_block(op, arm).ptr && !follow_block(t, region_block(op, arm)))
      return false;
  for (int i = 0; i < result_count(op); i++)
    if (!note_choice(t, result(op, i), arm_yields(t->ir, op, 0).items[i],
                     arm_yields(t->ir, op, 1).items[i]))
      return false;
  return true;
}

static bool follow_loop(Terms *t, Op op) {
  Loop loop = loop_of(t->ir, op);
  EACH (carried, loop.carried)
    note_share(t, carried, share_of(t, loop.initial.items[carried_at]));
  if (!follow_block(t, loop.body))
    return false;
  EACH (carried, loop.carried)
    if (!note_choice(t, loop.results.items[carried_at], carried, loop.next.items[carried_at]))
      return false;
  return true;
}

static bool follow_op(Terms *t, Op op) {
  OpKind kind = kind_of(t->ir, op);
  if (kind == OP_IF || is_loop(t->ir, op))
    return (kind == OP_IF ? follow_if : follow_loop)(t, op);
  if (kind == OP_LINEAR_ADD || is_reassociable_addition(t->ir, op))
    return note_share(t, result(op, 0), share_of(t, operand(op, 0)) + share_of(t, operand(op, 1)));
  if (kind == OP_LINEAR_SELECT)
    return note_choice(t, result(op, 0), operand(op, 1), operand(op, 2));
  for (int i = 0; i < operand_count(op); i++)
    if (share_of(t, operand(op, i)))
      return false;
  return true;
}

static bool follow_block(Terms *t, Block block) {
  EACH_OP (op, block)
    if (!SAME(op, terminator(block)) && !is_doomed(t->ir, op) && !follow_op(t, op))
      return false;
  return true;
}

bool is_sum(const Ir *ir, const Loop *loop, int at) {
  Terms t = {ir};
  note_share(&t, loop->carried.items[at], ONCE);
  if (!follow_block(&t, loop->body))
    return false;
  EACH (next, loop->next)
    if (share_of(&t, next) != (next_at == at ? ONCE : NEVER))
      return false;
  return true;
}

static Value zero_like(const EarlyAdjoints *e, Value value) {
  return build_value(&e->builder, OP_LINEAR_ZERO, type_of(value), NO_VALUES);
}

static Value masked(EarlyAdjoints *e, Value adjoint, Value condition, bool holds) {
  condition = adjoint.ptr ? e->primal(e, condition) : NO_VALUE;
  if (IS_NULL(condition))
    return NO_VALUE;
  Value zero = zero_like(e, adjoint);
  return build_value(&e->builder, OP_LINEAR_SELECT, type_of(adjoint),
                     VALUES(condition, holds ? adjoint : zero, holds ? zero : adjoint));
}

/* `at` counts from the first carried value. */
static Value through_loop(EarlyAdjoints *e, Op op, int at) {
  Loop loop = loop_of(e->builder.ir, op);
  return !(e->replayed && map_get(e->replayed, op.ptr)) && is_sum(e->builder.ir, &loop, at)
             ? build_early_adjoint(e, loop.results.items[at])
             : NO_VALUE;
}

static Value through_scale(EarlyAdjoints *e, Op op) {
  Value adjoint = build_early_adjoint(e, result(op, 0));
  Value factor = adjoint.ptr ? e->primal(e, operand(op, 1)) : NO_VALUE;
  return factor.ptr ? result(clone_with_operands(&e->builder, op, VALUES(adjoint, factor)), 0)
                    : NO_VALUE;
}

static Value through_cast(EarlyAdjoints *e, Op op) {
  Value adjoint = build_early_adjoint(e, result(op, 0));
  return adjoint.ptr
             ? build_value(&e->builder, OP_LINEAR_CAST, type_of(operand(op, 0)), VALUES(adjoint))
             : NO_VALUE;
}

static Value through_unpack(EarlyAdjoints *e, Op op) {
  Values lanes = results(e->builder.ir, op);
  for (int i = 0; i < lanes.count; i++)
    if (IS_NULL(lanes.items[i] = build_early_adjoint(e, lanes.items[i])))
      return NO_VALUE;
  return build_value(&e->builder, OP_LINEAR_PACK, type_of(operand(op, 0)), lanes);
}

static Value through_user(EarlyAdjoints *e, Op user, int at) {
  const Ir *ir = e->builder.ir;
  switch (kind_of(ir, user)) {
  case OP_LINEAR_ADD:
    return build_early_adjoint(e, result(user, 0));
  case OP_LINEAR_SCALE:
    return through_scale(e, user);
  case OP_LINEAR_CAST:
    return through_cast(e, user);
  case OP_LINEAR_UNPACK:
    return through_unpack(e, user);
  case OP_LINEAR_SELECT:
    return masked(e, build_early_adjoint(e, result(user, 0)), operand(user, 0), at == 1);
  case OP_YIELD:
    return kind_of(ir, parent_op(user)) == OP_IF
               ? build_early_adjoint(e, result(parent_op(user), at))
               : through_loop(e, parent_op(user), at);
  case OP_CONDITION:
    return through_loop(e, parent_op(user), at - 2);
  case OP_FOR:
  case OP_WHILE:
    return through_loop(e, user, at - (kind_of(ir, user) == OP_FOR ? 3 : 1));
  case OP_LINEAR_STORE:
    return has_attr(user, "early") ? e->seed(e, user, at) : NO_VALUE;
  case OP_RETURN:
  case OP_END:
    return e->seed(e, user, at);
  default:
    return NO_VALUE;
  }
}

/* A use in a later arm counts if that arm is taken. One in a later loop counts too often. */
static Value through_use(EarlyAdjoints *e, Value value, MlirOpOperand use) {
  Op user = mlirOpOperandGetOwner(use);
  Value adjoint = through_user(e, user, (int)mlirOpOperandGetOperandNumber(use));
  for (; !SAME(mlirOperationGetBlock(user), defining_block(value)); user = parent_op(user)) {
    Op around = parent_op(user);
    if (kind_of(e->builder.ir, around) != OP_IF)
      return NO_VALUE;
    adjoint = masked(e, adjoint, operand(around, 0),
                     SAME(mlirOperationGetBlock(user), region_block(around, 0)));
  }
  return adjoint;
}

Value build_early_adjoint(EarlyAdjoints *e, Value value) {
  Value sum = {map_get(&e->known, value.ptr)};
  if (sum.ptr)
    return sum;
  EACH_USE (use, value) {
    Value term = through_use(e, value, use);
    if (IS_NULL(term))
      return NO_VALUE;
    sum = sum.ptr ? build_binary(&e->builder, OP_LINEAR_ADD, sum, term) : term;
  }
  sum = sum.ptr ? sum : zero_like(e, value);
  map_put(e->builder.ir->arena, &e->known, value.ptr, sum.ptr);
  return sum;
}

bool carries_only_sums(const Ir *ir, Op op) {
  Loop loop = loop_of(ir, op);
  EACH (carried, loop.carried)
    if (is_linear(carried) && !is_sum(ir, &loop, carried_at))
      return false;
  return true;
}
