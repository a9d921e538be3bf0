/* Moves derivatives into the only branch that uses them, as past a cutoff, so that an iteration
 * which skips the branch has nothing to reverse. The branch also gets its own copies of the values
 * that only its reverse needs, so that they are saved or recomputed there. */
#include "analysis/loops/saving.h"
#include "ir/motion.h"
#include "ir/report.h"
#include "schedule/requests.h"
#include "schedule/schedule.h"
#include "schedule/undo.h"

enum { LEAST_LINEAR_OPS = 6 };

static bool is_used(Value value) { return mlirValueGetFirstUse(value).ptr; }

/* A result that both arms take from outside, or that an earlier result equals. */
static Value equal_value(const Ir *ir, Op op, int at, Map *seen) {
  Value chosen = arm_yields(ir, op, 0).items[at], other = arm_yields(ir, op, 1).items[at];
  if (SAME(chosen, other))
    return chosen;
  Value *first = RECORD(ir->arena, RECORD(ir->arena, seen, chosen.ptr, Map), other.ptr, Value);
  return *first = first->ptr ? *first : result(op, at);
}

/* Gives the op that is left, which has no needless results. */
static Op prune_results(Ir *ir, Op op) {
  Values kept = {0}, yields[2] = {0};
  Map seen = {0};
  for (int i = 0; i < result_count(op); i++) {
    Value equal = is_used(result(op, i)) ? equal_value(ir, op, i, &seen) : NO_VALUE;
    if (equal.ptr && !SAME(equal, result(op, i)))
      mlirValueReplaceAllUsesOfWith(result(op, i), equal);
    if (!SAME(equal, result(op, i)))
      continue;
    PUSH(ir->arena, kept, equal);
    for (int arm = 0; arm < 2; arm++)
      PUSH(ir->arena, yields[arm], operand(terminator(region_block(op, arm)), i));
  }
  if (kept.count == result_count(op))
    return op;
  Builder b = builder_before(ir, op);
  Arm arms[] = {{builder_in_new_block(&b), yields[0]}, {builder_in_new_block(&b), yields[1]}};
  for (int arm = 0; arm < 2; arm++)
    move_ops(&arms[arm].builder, mlirBlockGetFirstOperation(region_block(op, arm)),
             terminator(region_block(op, arm)));
  Op pruned = build_if(&b, operand(op, 0), arms[0], arms[1]);
  EACH (value, kept)
    mlirValueReplaceAllUsesOfWith(value, result(pruned, value_at));
  mlirOperationDestroy(op);
  return pruned;
}

/* Equal results show from the inside out, and unused ones from the outside in. */
static void prune_branches(Ir *ir, Op root) {
  Ops branches = nested_ops_of_kind(ir, root, OP_IF);
  EACH_REVERSED (branch, branches)
    branches.items[branch_at] = prune_results(ir, branch);
  EACH (branch, branches)
    prune_results(ir, branch);
  erase_dead_ops(ir, root);
}

static bool gives_derivative(Op op) {
  for (int i = 0; i < result_count(op); i++)
    if (is_linear(result(op, i)))
      return true;
  return false;
}

static bool only_reads(Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  if (kind != OP_IF)
    return kind == OP_LINEAR_LOAD || (kind == OP_LOAD && is_plain(op)) ||
           (!mlirOperationGetNumRegions(op) && bridge_is_effect_free(op));
  EACH_INNER_BLOCK (block, op)
    EACH_OP (inner, block)
      if (!only_reads(ir, inner))
        return false;
  return true;
}

typedef struct {
  Ir *ir;
  Block block;
  Map arms;   /* Those of the block's branches that are worth it -> the copies that they have. */
  Map epochs; /* Op -> how many of the ops before it may write. */
  Map owners; /* Value -> the only arm whose reverse needs it, or else the block. */
} Sinker;

/* The arm of one of the block's own branches that holds the op; else the block. */
static Block arm_around(const Sinker *s, Op op) {
  Block arm = s->block;
  for (; !SAME(mlirOperationGetBlock(op), s->block); op = parent_op(op))
    arm = mlirOperationGetBlock(op);
  return map_get(&s->arms, arm.ptr) ? arm : s->block;
}

static bool stays_valid(const Sinker *s, Op op, Block arm) {
  return bridge_is_effect_free(op) ||
         *(int *)map_get(&s->epochs, op.ptr) ==
             *(int *)map_get(&s->epochs, mlirBlockGetParentOperation(arm).ptr);
}

static Block only_arm_using(const Sinker *s, Op op) {
  Block only = {0};
  for (int i = 0; i < result_count(op); i++)
    EACH_USE (use, result(op, i)) {
      Block arm = is_linear(result(op, i)) ? arm_around(s, mlirOpOperandGetOwner(use)) : only;
      only = IS_NULL(only) || SAME(arm, only) ? arm : s->block;
    }
  return SAME(only, s->block) ? (Block){0} : only;
}

/* A branch that gives other values too stays for them. */
static void sink_derivative(Sinker *s, Op op) {
  Block arm = gives_derivative(op) && only_reads(s->ir, op) ? only_arm_using(s, op) : (Block){0};
  if (IS_NULL(arm) || !stays_valid(s, op, arm))
    return;
  if (kind_of(s->ir, op) != OP_IF) {
    mlirOperationMoveBefore(op, mlirBlockGetFirstOperation(arm));
    return;
  }
  Builder b = builder_at_start(s->ir, arm, location_of(op));
  Op copy = clone_op(&b, op, &(Map){0});
  for (int i = 0; i < result_count(op); i++)
    if (is_linear(result(op, i)))
      mlirValueReplaceAllUsesOfWith(result(op, i), result(copy, i));
  const int *epoch = map_get(&s->epochs, op.ptr);
  op = prune_results(s->ir, op);
  map_put(s->ir->arena, &s->epochs, op.ptr, epoch);
  prune_branches(s->ir, op);
}

static void note_owner(Sinker *s, Value value, Block arm) {
  const void *known = map_get(&s->owners, value.ptr);
  if (arm.ptr && !is_linear(value) && SAME(defining_block(value), s->block))
    map_put(s->ir->arena, &s->owners, value.ptr,
            !known || known == arm.ptr ? arm.ptr : s->block.ptr);
}

static void find_owners(Sinker *s, Op op) {
  Ir *ir = s->ir;
  EACH_OF (value, needed_operands(ir, op))
    note_owner(s, value, s->block);
  if (kind_of(ir, op) == OP_LOAD || is_recomputable(ir, op))
    for (int i = 0; i < operand_count(op); i++)
      note_owner(s, operand(op, i), (Block){map_get(&s->owners, result(op, 0).ptr)});
  if (!mlirOperationGetNumRegions(op) || is_closure(ir, op) || is_doomed(ir, op) ||
      (only_reads(ir, op) && !gives_derivative(op)))
    return;
  Ops users = nested_ops(ir, op);
  PUSH(ir->arena, users, op);
  EACH (user, users)
    for (int i = 0; i < operand_count(user); i++)
      note_owner(s, operand(user, i), arm_around(s, user));
}

/* What cannot be computed again is frozen, which makes it a value of the arm. */
static Value own_copy(const Sinker *s, const Builder *b, Value value) {
  Ir *ir = s->ir;
  Map *copies = map_get(&s->arms, b->block.ptr);
  if (map_get(&s->owners, value.ptr) != b->block.ptr || map_get(copies, value.ptr) ||
      is_constant(ir, value) || is_loop_index(ir, value))
    return mapped(copies, value);
  Op op = definition(value);
  bool repeats = op.ptr && (is_recomputable(ir, op) ||
                            (kind_of(ir, op) == OP_LOAD && is_plain(op) &&
                             (has_attr(op, MARK_STABLE) || stays_valid(s, op, b->block))));
  for (int i = 0; repeats && i < operand_count(op); i++)
    own_copy(s, b, operand(op, i));
  if (repeats)
    clone_op(b, op, copies);
  else if (is_float(value) || is_integer(value))
    map_put(ir->arena, copies, value.ptr,
            build_value(b, OP_FREEZE, type_of(value), VALUES(value)).ptr);
  return mapped(copies, value);
}

static void localize_values(const Sinker *s, Block arm) {
  Op branch = mlirBlockGetParentOperation(arm);
  Builder b = builder_at_start(s->ir, arm, location_of(branch));
  EACH_OF (op, nested_ops(s->ir, branch))
    for (int i = 0; SAME(arm_around(s, op), arm) && i < operand_count(op); i++)
      mlirOperationSetOperand(op, i, own_copy(s, &b, operand(op, i)));
}

static int count_linear_ops(Ir *ir, Block block) {
  int count = 0;
  EACH_OP (op, block) {
    count += is_linear_call(ir, op) ? LEAST_LINEAR_OPS : gives_derivative(op);
    EACH_INNER_BLOCK (inner, op)
      count += count < LEAST_LINEAR_OPS ? count_linear_ops(ir, inner) : 0;
  }
  return count;
}

static void find_arms(Sinker *s) {
  Ir *ir = s->ir;
  int epoch = 0;
  EACH_OP (op, s->block) {
    *RECORD(ir->arena, &s->epochs, op.ptr, int) = epoch;
    epoch += !only_reads(ir, op) && !is_doomed(ir, op) && kind_of(ir, op) != OP_TOUCH &&
             kind_of(ir, op) != OP_TIE && kind_of(ir, op) != OP_OBSERVE;
    if (kind_of(ir, op) == OP_IF && is_defined_inside(operand(op, 0), enclosing_scope(ir, op)))
      EACH_INNER_BLOCK (arm, op)
        if (count_linear_ops(ir, arm) >= LEAST_LINEAR_OPS)
          RECORD(ir->arena, &s->arms, arm.ptr, Map);
  }
}

static void sink_in_block(Ir *ir, Block block) {
  Sinker s = {ir, block};
  find_arms(&s);
  Ops ops = s.arms.entries.count ? block_ops(ir, block) : (Ops){0};
  EACH_REVERSED (op, ops)
    if (kind_of(ir, op) != OP_IF ||
        (!map_get(&s.arms, region_block(op, 0).ptr) &&
         !(region_block(op, 1).ptr && map_get(&s.arms, region_block(op, 1).ptr))))
      sink_derivative(&s, op);
  ops = s.arms.entries.count ? block_ops(ir, block) : (Ops){0};
  EACH_REVERSED (op, ops)
    find_owners(&s, op);
  EACH (entry, s.arms.entries)
    localize_values(&s, (Block){(void *)entry.key});
}

static void sink_under(Ir *ir, Op holder, bool repeated) {
  EACH_INNER_BLOCK (block, holder) {
    if (repeated)
      sink_in_block(ir, block);
    EACH_OP (op, block)
      if (!is_closure(ir, op) && !is_doomed(ir, op))
        sink_under(ir, op, repeated || is_loop(ir, op));
  }
}

void sink_into_branches(Ir *ir) {
  EACH_OF (request, reverse_requests(ir))
    EACH_OF (function, functions_under(ir, callee_of(ir, request), is_linear_call)) {
      if (!holds_kind(ir, function, OP_IF) || !count_linear_ops(ir, function_body(function)))
        continue;
      prune_branches(ir, function);
      sink_under(ir, function, !SAME(function, callee_of(ir, request)));
      erase_dead_ops(ir, function);
    }
}
