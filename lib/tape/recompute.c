/* Saves a cheapest set of values, and has the reverse sweep recompute the others that it needs. */
#include "analysis/loops/saving.h"
#include "ir/report.h"
#include "ir/tables.h"
#include "ir/vectors.h"
#include "tape/tape.h"

typedef struct {
  Ir *ir;
  Op function;
  Saving saving;
  Map mirrors; /* Forward block -> reverse block. */
  Map needed;  /* The values that the reverse sweep uses in the end. */
} Planner;

/* The count of a loop, or the condition of an scf.if. */
static Value control_of(const Ir *ir, Op op) {
  return is_loop(ir, op) ? loop_of(ir, op).count : operand(op, 0);
}

/* Whether the reverse op is steered by the forward one's own value, and these are the same arm. */
static bool are_mirrors(const Ir *ir, Block forward, Block reverse) {
  Op there = mlirBlockGetParentOperation(forward), back = mlirBlockGetParentOperation(reverse);
  if (is_loop(ir, there) ? !is_loop(ir, back)
                         : kind_of(ir, there) != OP_IF || kind_of(ir, back) != OP_IF)
    return false;
  Value given = control_of(ir, there), taken = control_of(ir, back);
  Op restore = defined_by(ir, taken, OP_RESTORE),
     save = restore.ptr ? saved_in(ir, definition(operand(restore, 0))).save : restore;
  return SAME(forward, region_block(there, 0)) == SAME(reverse, region_block(back, 0)) &&
         (is_constant(ir, taken) || SAME(given, save.ptr ? operand(save, 0) : taken));
}

/* False where MLIR's passes have changed the blocks of only one sweep. The slot then stays. */
static bool pair_blocks(Planner *p, Op forward, Op reverse) {
  Block there = mlirOperationGetBlock(forward), back = mlirOperationGetBlock(reverse);
  const void *known = map_get(&p->mirrors, there.ptr);
  if (known)
    return known == back.ptr;
  bool paired =
      are_mirrors(p->ir, there, back) && pair_blocks(p, parent_op(forward), parent_op(reverse));
  if (paired)
    map_put(p->ir->arena, &p->mirrors, there.ptr, back.ptr);
  return paired;
}

/* Makes `value` available before `user`, in the block that mirrors its own. */
static Value recall(Planner *p, Value value, Op user) {
  Ir *ir = p->ir;
  Candidate *c = candidate_for(&p->saving, value);
  if (SAME(defining_block(value), p->saving.at_hand) || c->recalled.ptr)
    return c->recalled.ptr ? c->recalled : value;
  Block mirror = {map_get(&p->mirrors, defining_block(value).ptr)};
  while (!SAME(mlirOperationGetBlock(user), mirror))
    user = parent_op(user);
  Builder b = builder_before(ir, user);
  if (!is_recomputed(&p->saving, c))
    return c->recalled = build_saved(&b, function_body(p->function), value);
  if (is_loop_index(ir, value))
    return c->recalled = build_forward_index(&b, mlirBlockGetParentOperation(mirror));
  Values inputs = operands(ir, definition(value));
  for (int i = 0; i < inputs.count; i++)
    inputs.items[i] = recall(p, inputs.items[i], user);
  Op again = clone_with_operands(&b, definition(value), inputs);
  mlirOperationSetLocation(again, b.location);
  if (lanewise_rule(ir, again) && !lanewise_rule(ir, again)->cheap)
    set_mark(again, MARK_APPROXIMATE);
  return c->recalled = result(again, 0);
}

/* The primal's own call of the same function on the same value, in the same block; or null. */
static Op find_twin(Ir *ir, Op partial) {
  EACH_USE (use, operand(partial, 0)) {
    Op twin = mlirOpOperandGetOwner(use);
    if (!has_attr(twin, MARK_PARTIAL) && lanewise_rule(ir, twin) == lanewise_rule(ir, partial) &&
        SAME(mlirOperationGetBlock(twin), mlirOperationGetBlock(partial)))
      return twin;
  }
  return (Op){0};
}

/* A rotation has both a sine and a cosine, and each is the other's partial. */
static void share_partials(Ir *ir, Op function) {
  EACH_OF (op, nested_ops(ir, function)) {
    const Rule *rule = has_attr(op, MARK_PARTIAL) ? lanewise_rule(ir, op) : NULL;
    Op twin = rule && rule->arity == 1 && !rule->cheap ? find_twin(ir, op) : (Op){0};
    if (IS_NULL(twin))
      continue;
    if (mlirOperationIsBeforeInBlock(op, twin))
      mlirOperationMoveBefore(twin, op);
    replace_op(op, results(ir, twin));
  }
}

static void report_loops(const Planner *p) {
  typedef struct {
    int saved, bytes, recomputed, reloaded;
  } Tally;
  Map tallies = {0};
  EACH (entry, p->saving.candidates.entries) {
    const Candidate *c = entry.value;
    Op op = definition(c->value),
       scope = enclosing_scope(p->ir, terminator(defining_block(c->value)));
    if (IS_NULL(c->recalled) || !is_loop(p->ir, scope))
      continue;
    Tally *tally = RECORD(p->ir->arena, &tallies, scope.ptr, Tally);
    bool saved = !is_recomputed(&p->saving, c), loaded = op.ptr && kind_of(p->ir, op) == OP_LOAD;
    tally->saved += saved;
    tally->bytes += saved ? (int)size_of(p->ir, type_of(c->value)) : 0;
    tally->reloaded += !saved && loaded;
    tally->recomputed += !saved && !loaded && holds_floats(c->value) && operand_count(op);
  }
  EACH (entry, tallies.entries) {
    const Tally *t = entry.value;
    remark(p->ir, (Op){(void *)entry.key},
           "each iteration saves %d values (%d bytes), reloads %d and recomputes %d", t->saved,
           t->bytes, t->reloaded, t->recomputed);
  }
}

static void note_needed(Planner *p, Value value) {
  Op op = definition(value);
  if (!map_add(p->ir->arena, &p->needed, value.ptr) || IS_NULL(op) ||
      SAME(defining_block(value), p->saving.at_hand) ||
      !is_recomputed(&p->saving, candidate_for(&p->saving, value)))
    return;
  for (int i = 0; i < operand_count(op); i++)
    note_needed(p, operand(op, i));
}

/* The ad.deadline that is the restore's only user, or null. */
static Op deadline_of(const Ir *ir, Saved saved) {
  MlirOpOperand use = mlirValueGetFirstUse(result(saved.restore, 0));
  bool only = use.ptr && !mlirOpOperandGetNextUse(use).ptr;
  return only && kind_of(ir, mlirOpOperandGetOwner(use)) == OP_DEADLINE ? mlirOpOperandGetOwner(use)
                                                                        : (Op){0};
}

static void add_saved_value(Planner *p, Saved saved) {
  Value value = operand(saved.save, 0);
  if (IS_NULL(deadline_of(p->ir, saved)))
    need_value(&p->saving, value, CUT_SINK);
  else if (defined_by(p->ir, value, OP_LOAD).ptr)
    *RECORD(p->ir->arena, &p->saving.reloads, definition(value).ptr, int) = CUT_SINK;
}

static void plan_function(Ir *ir, Footprints *footprints, Op function) {
  SavedValues found = find_saved_values(ir, function, &(Ops){0}), all = {0};
  if (!found.count)
    return;
  share_partials(ir, function);
  Planner p = {ir, function, {ir, cut_graph(ir->arena)}};
  if (IS_NULL(find_turn(ir, function)))
    p.saving.at_hand = function_body(function);
  if (p.saving.at_hand.ptr && !ir->device)
    mark_unchanged_loads(footprints, function);
  map_put(ir->arena, &p.mirrors, function_body(function).ptr, function_body(function).ptr);
  EACH (saved, found)
    if (pair_blocks(&p, saved.save, saved.restore)) {
      PUSH(ir->arena, all, saved);
      add_saved_value(&p, saved);
    }
  solve_saving(&p.saving);
  EACH (saved, all)
    if (IS_NULL(deadline_of(ir, saved)))
      note_needed(&p, operand(saved.save, 0));
  EACH (saved, all) {
    Value value = operand(saved.save, 0);
    Op deadline = deadline_of(ir, saved);
    if (deadline.ptr)
      mlirOperationDestroy(deadline);
    erase_saved_value(saved,
                      map_get(&p.needed, value.ptr) ? recall(&p, value, saved.restore) : value);
  }
  report_loops(&p);
  erase_dead_ops(ir, function);
}

void recompute_saved_values(Ir *ir) {
  Ops functions = module_functions(ir);
  Footprints footprints = {ir};
  EACH (function, functions)
    plan_function(ir, &footprints, function);
}
