/* Saves a cheapest set of values from which the reverse sweep can recompute all that it needs.
 *
 * That set is a minimum cut. Each value is an edge whose capacity is the cost of saving it; an edge
 * from the source carries the cost of computing it again, and its operands lead to it. Costs grow
 * with loop depth, so what does not change in a loop is saved outside it. */
#include "ir/report.h"
#include "ir/tables.h"
#include "support/min_cut.h"
#include "tape/tape.h"

/* Rough times, in no unit. A save includes its restore and the memory traffic. */
enum {
  COST_INTEGER = 3,
  COST_ARITHMETIC = 10,
  COST_RELOAD = 20,
  COST_SAVE = 60,
  COST_SAVED_BYTE = 5,
  COST_DIVIDE = 120,
  COST_LIBM = 600
};
/* A GPU has far more arithmetic for each byte of memory traffic, and little room for tapes. */
enum { GPU_SAVE_FACTOR = 16 };
enum { TRIPS_SHIFT = 3, DEEPEST_SHIFT = 30 }; /* A loop is taken to run 8 times. */

typedef struct {
  Value value, recalled;
  int made, available; /* Its two vertices. */
} Candidate;

typedef struct {
  Ir *ir;
  Op function;
  bool split;
  CutGraph graph;
  Map candidates; /* Value -> Candidate. */
  Map mirrors;    /* Forward block -> reverse block. */
} Planner;

/* Without a turn in between, the function's own top-level values are still there. */
static bool is_at_hand(const Planner *p, Value value) {
  return !p->split && SAME(defining_block(value), function_body(p->function));
}

static bool is_index(const Ir *ir, Value value) {
  return IS_NULL(definition(value)) && mlirBlockArgumentGetArgNumber(value) == 0 &&
         is_loop(ir, mlirBlockGetParentOperation(defining_block(value)));
}

/* Rounding may differ the second time, and the two sweeps must never decide differently. */
static bool decides_by_float(Op op) {
  return operand_count(op) && is_float(operand(op, 0)) && !is_float(result(op, 0));
}

/* Negative when it cannot be recomputed. */
static int64_t recompute_cost(Ir *ir, Value value) {
  Op op = definition(value);
  if (IS_NULL(op))
    return is_index(ir, value) ? 0 : -1;
  if (kind_of(ir, op) == OP_LOAD)
    return has_attr(op, MARK_STABLE) ? COST_RELOAD : -1;
  if (result_count(op) != 1 || mlirOperationGetNumRegions(op) || !bridge_is_effect_free(op) ||
      kind_of(ir, op) == OP_FREEZE || kind_of(ir, op) == OP_CALL || decides_by_float(op))
    return -1;
  /* Only the reverse sweep needs a partial, so it is computed once either way. */
  if (has_attr(op, MARK_PARTIAL) || !operand_count(op))
    return 0;
  const Rule *rule = rule_of(ir, op);
  if (rule && !rule->cheap)
    return *rule->libm ? COST_LIBM : COST_DIVIDE;
  return is_float(value) ? COST_ARITHMETIC : COST_INTEGER;
}

static int64_t frequency(const Planner *p, Value value) {
  int shift = 0;
  for (Op op = mlirBlockGetParentOperation(defining_block(value)); !SAME(op, p->function);
       op = parent_op(op))
    shift += is_loop(p->ir, op) && shift < DEEPEST_SHIFT ? TRIPS_SHIFT : 0;
  return INT64_C(1) << shift;
}

static Candidate *candidate(Planner *p, Value value) {
  Candidate *c = RECORD(p->ir->arena, &p->candidates, value.ptr, Candidate);
  if (IS_NULL(c->value)) {
    c->value = value;
    c->made = cut_add_vertex(&p->graph);
    c->available = cut_add_vertex(&p->graph);
  }
  return c;
}

static void add_edges(Planner *p, const Candidate *c) {
  if (is_at_hand(p, c->value))
    return;
  int64_t times = frequency(p, c->value), cost = recompute_cost(p->ir, c->value);
  int64_t saving = COST_SAVE + COST_SAVED_BYTE * size_of(p->ir, type_of(c->value));
  saving *= p->ir->gpu ? GPU_SAVE_FACTOR : 1;
  cut_add_edge(&p->graph, c->made, c->available, times * saving);
  cut_add_edge(&p->graph, CUT_SOURCE, c->made, cost < 0 ? CUT_NEVER : times * cost);
  Op op = definition(c->value);
  for (int i = 0; cost >= 0 && op.ptr && i < operand_count(op); i++)
    cut_add_edge(&p->graph, candidate(p, operand(op, i))->available, c->made, CUT_NEVER);
}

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
  Candidate *c = candidate(p, value);
  if (is_at_hand(p, value) || c->recalled.ptr)
    return c->recalled.ptr ? c->recalled : value;
  Block mirror = {map_get(&p->mirrors, defining_block(value).ptr)};
  while (!SAME(mlirOperationGetBlock(user), mirror))
    user = parent_op(user);
  Builder b = builder_before(ir, user);
  if (!cut_on_sink_side(&p->graph, c->made))
    return c->recalled = build_saved(&b, function_body(p->function), value);
  if (is_index(ir, value))
    return c->recalled = build_forward_index(&b, mlirBlockGetParentOperation(mirror));
  Values inputs = operands(ir, definition(value));
  for (int i = 0; i < inputs.count; i++)
    inputs.items[i] = recall(p, inputs.items[i], user);
  Op again = clone_with_operands(&b, definition(value), inputs);
  mlirOperationSetLocation(again, b.location);
  if (rule_of(ir, again) && !rule_of(ir, again)->cheap)
    set_mark(again, MARK_APPROXIMATE);
  return c->recalled = result(again, 0);
}

/* The primal's own call of the same function on the same value, in the same block; or null. */
static Op find_twin(Ir *ir, Op partial) {
  EACH_USE (use, operand(partial, 0)) {
    Op twin = mlirOpOperandGetOwner(use);
    if (!has_attr(twin, MARK_PARTIAL) && rule_of(ir, twin) == rule_of(ir, partial) &&
        SAME(mlirOperationGetBlock(twin), mlirOperationGetBlock(partial)))
      return twin;
  }
  return (Op){0};
}

/* A rotation has both a sine and a cosine, and each is the other's partial. */
static void share_partials(Ir *ir, Op function) {
  EACH_OF (op, nested_ops(ir, function)) {
    const Rule *rule = has_attr(op, MARK_PARTIAL) ? rule_of(ir, op) : NULL;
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
  EACH (entry, p->candidates.entries) {
    const Candidate *c = entry.value;
    Op op = definition(c->value),
       scope = enclosing_scope(p->ir, terminator(defining_block(c->value)));
    if (IS_NULL(c->recalled) || !is_loop(p->ir, scope))
      continue;
    Tally *tally = RECORD(p->ir->arena, &tallies, scope.ptr, Tally);
    bool saved = !cut_on_sink_side(&p->graph, c->made),
         loaded = op.ptr && kind_of(p->ir, op) == OP_LOAD;
    tally->saved += saved;
    tally->bytes += saved ? (int)size_of(p->ir, type_of(c->value)) : 0;
    tally->reloaded += !saved && loaded;
    tally->recomputed += !saved && !loaded && is_float(c->value) && operand_count(op);
  }
  EACH (entry, tallies.entries) {
    const Tally *t = entry.value;
    remark(p->ir, (Op){(void *)entry.key},
           "each iteration saves %d values (%d bytes), reloads %d and recomputes %d", t->saved,
           t->bytes, t->reloaded, t->recomputed);
  }
}

static void plan_function(Ir *ir, Footprints *footprints, Op function) {
  SavedValues found = find_saved_values(ir, function, &(Ops){0}), all = {0};
  if (!found.count)
    return;
  share_partials(ir, function);
  Planner p = {ir, function, find_turn(ir, function).ptr, cut_graph(ir->arena)};
  if (!p.split && !ir->device)
    mark_unchanged_loads(footprints, function);
  map_put(ir->arena, &p.mirrors, function_body(function).ptr, function_body(function).ptr);
  EACH (saved, found) {
    if (!pair_blocks(&p, saved.save, saved.restore))
      continue;
    PUSH(ir->arena, all, saved);
    cut_add_edge(&p.graph, candidate(&p, operand(saved.save, 0))->available, CUT_SINK, CUT_NEVER);
  }
  EACH (entry, p.candidates.entries)
    add_edges(&p, entry.value);
  cut_solve(&p.graph);
  EACH (saved, all)
    erase_saved_value(saved, recall(&p, operand(saved.save, 0), saved.restore));
  report_loops(&p);
  erase_dead_ops(ir, function);
}

void recompute_saved_values(Ir *ir) {
  Ops functions = module_functions(ir);
  Footprints footprints = {ir};
  EACH (function, functions)
    plan_function(ir, &footprints, function);
}
