#include "analysis/loops/saving.h"

#include "ir/control.h"
#include "ir/tables.h"
#include "ir/vectors.h"

/* Rough times, in no unit. A save includes its restore and the memory traffic. */
enum {
  COST_INTEGER = 3,
  COST_ARITHMETIC = 10,
  COST_RELOAD = 20,
  COST_SAVE = 60,
  COST_SAVED_BYTE = 10,
  COST_DIVIDE = 120,
  COST_LIBM = 600
};
/* A GPU has far more arithmetic for each byte of memory traffic, and little room for tapes. */
enum { GPU_SAVE_FACTOR = 16 };
/* An outer loop often only divides the work, as among materials or blocks. */
enum { INNERMOST_TRIPS = 16, OUTER_TRIPS = 5, MOST_TRIPS = 32, RESOLUTION = 16 };
static const double highest_frequency = 1e9;

bool is_loop_index(const Ir *ir, Value value) {
  return IS_NULL(definition(value)) && mlirBlockArgumentGetArgNumber(value) == 0 &&
         is_loop(ir, mlirBlockGetParentOperation(defining_block(value)));
}

/* Rounding may differ the second time, and the two sweeps must never decide differently. */
static bool decides_by_float(Op op) {
  return operand_count(op) && holds_floats(operand(op, 0)) && !holds_floats(result(op, 0));
}

bool is_recomputable(Ir *ir, Op op) {
  return result_count(op) == 1 && !mlirOperationGetNumRegions(op) && bridge_is_effect_free(op) &&
         kind_of(ir, op) != OP_FREEZE && kind_of(ir, op) != OP_CALL && !decides_by_float(op);
}

static int64_t lanes_in(Value value) {
  return mlirTypeIsAVector(type_of(value)) ? member_count(type_of(value)) : 1;
}

/* Negative when it cannot be recomputed. */
static int64_t recompute_cost(const Saving *s, Value value) {
  Ir *ir = s->ir;
  Op op = definition(value);
  if (IS_NULL(op))
    return is_loop_index(ir, value) ? 0 : -1;
  if (kind_of(ir, op) == OP_LOAD)
    return has_attr(op, MARK_STABLE) || map_get(&s->reloads, op.ptr) ? COST_RELOAD : -1;
  if (!is_recomputable(ir, op))
    return -1;
  /* Only the reverse sweep needs a partial, so it is computed once either way. */
  if (has_attr(op, MARK_PARTIAL) || !operand_count(op))
    return 0;
  const Rule *rule = lanewise_rule(ir, op);
  if (rule && !rule->cheap)
    return *rule->libm ? COST_LIBM * lanes_in(value) : COST_DIVIDE * (1 + lanes_in(value) / 4);
  return holds_floats(value) ? COST_ARITHMETIC : COST_INTEGER;
}

/* Loops of a known length do not count. */
static bool is_innermost(const Ir *ir, Op holder) {
  EACH_INNER_BLOCK (block, holder)
    EACH_OP (op, block) {
      OpKind kind = kind_of(ir, op);
      if (kind == OP_LINEAR_CALL || kind == OP_WHILE ||
          (kind == OP_FOR && !is_constant(ir, operand(op, 1))) ||
          (mlirOperationGetNumRegions(op) && !is_innermost(ir, op)))
        return false;
    }
  return true;
}

static double trips_of(Saving *s, Op loop) {
  Ir *ir = s->ir;
  double *known = RECORD(ir->arena, &s->trips, loop.ptr, double);
  if (*known > 0)
    return *known;
  int64_t count = has_attr(loop, MARK_SHORT) ? 1
                  : is_innermost(ir, loop)   ? INNERMOST_TRIPS
                                             : OUTER_TRIPS;
  if (kind_of(ir, loop) == OP_FOR && !constant_integer(ir, operand(loop, 1), &count) &&
      has_attr(loop, MARK_RARITY))
    return *known = (double)count / (double)integer_attr(loop, MARK_RARITY);
  return *known = (double)(count < 1 ? 1 : count < MOST_TRIPS ? count : MOST_TRIPS);
}

double frequency_of(Saving *s, Block block) {
  double times = 1;
  Op op = mlirBlockGetParentOperation(block);
  for (; !is_callable(s->ir, op); op = parent_op(op))
    times *= is_loop(s->ir, op) ? trips_of(s, op) : 1;
  const double *weight = map_get(&s->weights, op.ptr);
  times *= weight ? *weight : 1;
  return times < highest_frequency ? times : highest_frequency;
}

static int64_t total_cost(Saving *s, Block block, int64_t cost) {
  return (int64_t)(frequency_of(s, block) * RESOLUTION + 1) * cost;
}

static int64_t saving_cost(const Ir *ir, int64_t bytes) {
  return (COST_SAVE + COST_SAVED_BYTE * bytes) * (ir->gpu ? GPU_SAVE_FACTOR : 1);
}

Candidate *candidate_for(Saving *s, Value value) {
  Candidate *c = RECORD(s->ir->arena, &s->candidates, value.ptr, Candidate);
  if (IS_NULL(c->value)) {
    c->value = value;
    c->made = cut_add_vertex(&s->graph);
    c->available = cut_add_vertex(&s->graph);
  }
  return c;
}

void need_value(Saving *s, Value value, int vertex) {
  cut_add_edge(&s->graph, candidate_for(s, value)->available, vertex, CUT_NEVER);
}

void charge_bytes(Saving *s, int vertex, Op op, int64_t bytes) {
  cut_add_edge(&s->graph, CUT_SOURCE, vertex,
               total_cost(s, mlirOperationGetBlock(op), saving_cost(s->ir, bytes) + COST_RELOAD));
}

static void add_edges(Saving *s, const Candidate *c) {
  Block block = defining_block(c->value);
  if (SAME(block, s->at_hand))
    return;
  int64_t cost = recompute_cost(s, c->value);
  cut_add_edge(&s->graph, c->made, c->available,
               total_cost(s, block, saving_cost(s->ir, size_of(s->ir, type_of(c->value)))));
  cut_add_edge(&s->graph, CUT_SOURCE, c->made, cost < 0 ? CUT_NEVER : total_cost(s, block, cost));
  Op op = definition(c->value);
  for (int i = 0; cost >= 0 && op.ptr && i < operand_count(op); i++)
    need_value(s, operand(op, i), c->made);
  const int *condition = op.ptr ? map_get(&s->reloads, op.ptr) : NULL;
  if (condition && *condition != CUT_SINK)
    cut_add_edge(&s->graph, *condition, c->made, CUT_NEVER);
}

void solve_saving(Saving *s) {
  EACH (entry, s->candidates.entries)
    add_edges(s, entry.value);
  cut_solve(&s->graph);
}

bool is_recomputed(const Saving *s, const Candidate *c) {
  return cut_on_sink_side(&s->graph, c->made);
}

/* A call that closes a circle adds nothing to a weight that has been used. */
void weigh_functions(Saving *s, Ops functions) {
  Ir *ir = s->ir;
  EACH_REVERSED (function, functions)
    EACH_OF (op, own_ops(ir, function)) {
      if (IS_NULL(callee_of(ir, op)) || only_aborts(ir, op))
        continue;
      double times = frequency_of(s, mlirOperationGetBlock(op));
      *RECORD(ir->arena, &s->weights, callee_of(ir, op).ptr, double) += times;
    }
}
