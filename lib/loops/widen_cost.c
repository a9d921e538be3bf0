/* Rough times of both sweeps, in instructions. Integers and addresses count with their accesses. */
#include "analysis/loops/dependence.h"
#include "ir/motion.h"
#include "ir/tables.h"
#include "loops/loops.h"
#include "loops/vectorizer.h"
#include "loops/widen.h"

#include <math.h>

enum {
  FEW_TRIPS = 2,
  USUAL_TRIPS = 24,
  OUTERMOST_TRIPS = 512,
  SET_UP = 12,
  LIBM = 30,
  DIVIDE = 8,
  SUM_OF_LANES = 7,
  MISPREDICTION = 6,
  LATENCY = 3
};
/* What vector code for an innermost loop with consecutive accesses gains without lanes. */
static const double innermost_gain = 2.5;
/* The program's own arrays are not aligned to vectors. */
static const double unaligned_factor = 1.8;
/* The longest lane of a loop, over the mean. */
static const double idle_factor = 1.7;

double guessed_trips(const Ir *ir, Op loop) {
  int64_t count = has_attr(loop, MARK_SHORT)    ? FEW_TRIPS
                  : is_outermost_loop(ir, loop) ? OUTERMOST_TRIPS
                                                : USUAL_TRIPS;
  if (kind_of(ir, loop) == OP_FOR)
    constant_integer(ir, operand(loop, 1), &count);
  return count < 1 ? 1 : (double)count;
}

static double own_cost(Ir *ir, Op op) {
  static const double costs[OP_KIND_COUNT] = {
      [OP_LOAD] = 1.5, [OP_STORE] = 1,        [OP_LINEAR_LOAD] = 3,   [OP_LINEAR_STORE] = 2,
      [OP_FCMP] = 2,   [OP_LINEAR_SCALE] = 3, [OP_LINEAR_SELECT] = 2, [OP_LINEAR_ADD] = 0.5,
      [OP_SELECT] = 1, [OP_INT_TO_FLOAT] = 1, [OP_UINT_TO_FLOAT] = 1, [OP_LINEAR_CAST] = 1};
  const Rule *rule = rule_of(ir, op);
  return !rule ? costs[kind_of(ir, op)] : calls_libm(rule) ? LIBM : rule->cheap ? 1.5 : DIVIDE;
}

bool vectorizes_alone(Ranges *ranges, int directions, Op op) {
  Ir *ir = ranges->ir;
  if (directions > 1 || kind_of(ir, op) != OP_FOR || holds_loop(ir, op))
    return false;
  int balance = 0;
  EACH_OF (inner, nested_ops(ir, op)) {
    OpKind kind = kind_of(ir, inner);
    if (kind == OP_ABORT_IF ||
        (kind == OP_IF && !find_hoisted(ir, operand(inner, 0), op, NULL, &(Map){0})))
      return false;
    if (kind != OP_LINEAR_LOAD && kind != OP_LINEAR_STORE)
      continue;
    balance += vector_gain(ranges, operand(inner, kind == OP_LINEAR_STORE), op);
  }
  return balance > 0 && !links_neighbours(ranges, op);
}

static double waiting_cost(const Ir *ir, Op loop) {
  EACH_OF (carried, holds_loop(ir, loop) ? NO_VALUES : loop_of(ir, loop).carried)
    if (is_float(carried) && mlirValueGetFirstUse(carried).ptr)
      return LATENCY;
  return 0;
}

static bool is_linear_op(Op op) {
  return result_count(op) ? is_linear(result(op, 0))
                          : operand_count(op) && is_linear(operand(op, 0));
}

/* Without lanes of iterations, the directions fill the vectors. They lie side by side in memory
 * only where ad-merge-lanes can put them so. */
static double cost_of_directions(Ranges *ranges, int directions, Op op) {
  Ir *ir = ranges->ir;
  OpKind kind = kind_of(ir, op);
  if (directions == 1 || !is_linear_op(op))
    return 1;
  bool moves = kind == OP_LINEAR_LOAD || kind == OP_LINEAR_STORE;
  return moves && !may_merge_lanes(ir, split_address(ranges, LAST(operands(ir, op))).base)
             ? directions
             : ceil((double)directions * sizeof(double) / vector_bytes(ir, outer_function(ir, op)));
}

static double block_cost(Ranges *ranges, int directions, Block block) {
  Ir *ir = ranges->ir;
  double cost = 0;
  EACH_OP (op, block)
    cost += is_loop(ir, op) ? guessed_trips(ir, op) * scalar_cost(ranges, directions, op)
                            : scalar_cost(ranges, directions, op);
  return cost;
}

double scalar_cost(Ranges *ranges, int directions, Op op) {
  Ir *ir = ranges->ir;
  if (is_loop(ir, op))
    return block_cost(ranges, directions, region_block(op, 0)) /
               (vectorizes_alone(ranges, directions, op) ? innermost_gain : 1) +
           waiting_cost(ir, op);
  if (kind_of(ir, op) != OP_IF)
    return own_cost(ir, op) * cost_of_directions(ranges, directions, op);
  double arms[2] = {0};
  for (int i = 0; i < 2 && region_block(op, i).ptr; i++)
    arms[i] = block_cost(ranges, directions, region_block(op, i));
  return defined_by(ir, operand(op, 0), OP_ICMP).ptr ? fmax(arms[0], arms[1]) + 1
                                                     : (arms[0] + arms[1]) / 2 + MISPREDICTION;
}

static double access_cost(const WidePlan *p, const Site *site) {
  double own = own_cost(p->ir, site->access.op);
  /* In an inner loop, the lanes then walk as many streams. */
  bool streams = !runs_once(p, site);
  if (site->pace == PACE_GATHERED)
    return p->lanes * (own + (site->masked || streams ? 4 : 1.5));
  if (site->pace == PACE_PACKED)
    return p->registers * own + p->lanes * (own + 2) / USUAL_TRIPS;
  if (site->masked && (!site->leader || site->leader == site))
    own += 6;
  if (site->leader)
    return p->registers * (double)site->step * (site->leader == site ? own + 1 : 1);
  return site->pace == PACE_UNIFORM
             ? own
             : p->registers * fmax(own, 1) * (site->pace == PACE_VECTOR ? unaligned_factor : 1);
}

/* The adjoint of a derivative that lanes share is summed over them where that is made. */
static double sharing_cost(const WidePlan *p, Op op) {
  for (int i = 0; i < result_count(op); i++)
    EACH_USE (use, result(op, i)) {
      Op user = mlirOpOperandGetOwner(use);
      if (is_linear(result(op, i)) && !is_varying(p, result(op, i)) && operand_count(op) &&
          result_count(user) && is_varying(p, result(user, 0)))
        return SUM_OF_LANES + p->registers;
    }
  return 0;
}

static double lanes_cost(const WidePlan *p, Op op);

static double direction_cost(const WidePlan *p, Op op) {
  Ir *ir = p->ir;
  const Site *site = map_get(&p->site_of, op.ptr);
  double cost = sharing_cost(p, op);
  if (site)
    return cost + access_cost(p, site);
  if (is_doomed(ir, op))
    return p->lanes;
  EACH_INNER_BLOCK (block, op)
    EACH_OP (inner, block)
      cost += lanes_cost(p, inner) * (is_loop(ir, op) ? guessed_trips(ir, op) : 1);
  if (diverges(p, op) && is_loop(ir, op))
    cost = idle_factor * cost + guessed_trips(ir, op) * p->registers * 2 * result_count(op);
  if (is_loop(ir, op))
    return cost + SET_UP + guessed_trips(ir, op) * (1 + 2 * waiting_cost(ir, op));
  if (kind_of(ir, op) == OP_IF)
    return cost + (is_varying(p, operand(op, 0)) ? p->registers * (2 + 2 * result_count(op)) : 1);
  bool exact = calls_libm(rule_of(ir, op)) && !may_be_approximate(op);
  bool differs = result_count(op) && is_varying(p, result(op, 0));
  if (differs && own_cost(ir, op) == DIVIDE)
    return DIVIDE * p->registers * 1.5; /* The divider is narrower than a vector. */
  return cost + own_cost(ir, op) * (!differs ? 1
                                    : exact ? (has_exact_vector_form(ir, op) ? 0.5 : 0.8) * p->lanes
                                            : p->registers * (calls_libm(rule_of(ir, op)) ? 2 : 1));
}

static double lanes_cost(const WidePlan *p, Op op) {
  bool repeated = !mlirOperationGetNumRegions(op) && is_linear_op(op);
  bool differs = !result_count(op) || is_varying(p, result(op, 0));
  return direction_cost(p, op) * (!repeated ? 1
                                  : differs
                                      ? p->scope.directions
                                      : cost_of_directions(p->ranges, p->scope.directions, op));
}

/* With the checks, and the iterations that are left over. Serial sums wait for each addition. */
double wide_cost(const WidePlan *p, bool second_round) {
  double cost = 2 * waiting_cost(p->ir, p->loop.op), trips = guessed_trips(p->ir, p->loop.op);
  double left = is_constant(p->ir, p->loop.count)
                    ? fmod(trips, p->lanes)
                    : p->lanes / (second_round ? p->registers : 1) / 2;
  EACH_OP (op, p->loop.body)
    cost += !map_get(&p->serial, op.ptr) ? lanes_cost(p, op) / p->lanes
            : is_loop(p->ir, op)
                ? guessed_trips(p->ir, op) * scalar_cost(p->ranges, p->scope.directions, op)
                : scalar_cost(p->ranges, p->scope.directions, op) * 1.2;
  return (cost * (trips - left) + scalar_cost(p->ranges, p->scope.directions, p->plain) * left +
          SET_UP * (1 + p->checks.count)) /
         trips;
}
