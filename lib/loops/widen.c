/* Chooses in each nest the loops whose iterations run in lanes. */
#include "loops/widen.h"

#include "analysis/roles.h"
#include "ir/motion.h"
#include "ir/report.h"
#include "loops/loops.h"

/* In ops that have operands. The limits bound compile time, since the plain loop stays. */
enum {
  SMALL_LOOP = 250,
  LARGEST_LOOP = 1200,
  GROWTH_LIMIT = 4000, /* For a request. */
  MOST_GROWTH = 16000,
  MOST_ACCESSES = 4000,
  MOST_REGISTERS = 4
};
static const double least_gain = 1.2, least_gain_of_more = 1.1;

typedef struct {
  Op loop;
  int lanes, native;
  double cost;
} Choice;

typedef struct {
  Ir *ir;
  Scope scope;
  Surroundings around;
  VEC(Choice) chosen;
} Chooser;

static int count_work(const Ir *ir, Op root) {
  int count = 0;
  EACH_OF (op, nested_ops(ir, root))
    count += operand_count(op) > 0;
  return count;
}

/* A small loop that may be short runs what its widest vectors leave in single ones. */
static bool has_second_round(const Ir *ir, Op loop) {
  return !is_outermost_loop(ir, loop) && !is_constant(ir, operand(loop, 1)) &&
         count_work(ir, loop) <= SMALL_LOOP;
}

/* Gives the size of its widest derivative; 0 if it is no candidate. */
static int64_t widest_derivative(Ir *ir, Op loop) {
  int64_t widest = 0;
  EACH_OF (op, nested_ops(ir, loop)) {
    OpKind kind = kind_of(ir, op);
    if (only_aborts(ir, op))
      continue;
    if (is_closure(ir, op) || kind == OP_LINEAR_CALL || kind == OP_FUNCTION_CALL ||
        kind == OP_ALLOCA || kind == OP_ANNOTATION || kind == OP_OBSERVE ||
        (is_loop(ir, op) && !is_canonical_loop(ir, op)))
      return 0;
    if (!result_count(op) || !is_linear(result(op, 0)))
      continue;
    if (!is_lane_type(ir, type_of(result(op, 0))))
      return 0;
    int64_t size = size_of(ir, lanes_type(type_of(result(op, 0))));
    widest = size > widest ? size : widest;
  }
  return widest;
}

/* The plan has its copy of the loop even if there is an obstacle. */
static const char *make_plan(Chooser *c, Choice choice, WidePlan *p) {
  Ir *ir = c->ir;
  Builder b = builder_before(ir, choice.loop);
  Op copy = clone_op(&b, choice.loop, &(Map){0});
  for (bool split = false;; split = true) {
    Ranges *ranges = NEW(ir->arena, Ranges);
    ranges->ir = ir;
    *p = (WidePlan){ir,           ranges,
                    choice.loop,  loop_of(ir, copy),
                    choice.lanes, (double)choice.lanes / choice.native};
    p->nest = (Nest){ranges, copy};
    p->scope = c->scope;
    const char *obstacle = plan_lanes(p, &c->around);
    if (split || !split_serial_branches(p))
      return obstacle;
  }
}

/* Several registers side by side hide the waits of inner loops, and share their sums over lanes. */
static Choice choose_lanes(Chooser *c, Op op) {
  Ir *ir = c->ir;
  int64_t size =
      kind_of(ir, op) == OP_FOR && is_canonical_loop(ir, op) && count_work(ir, op) <= LARGEST_LOOP
          ? widest_derivative(ir, op)
          : 0;
  if (!size || has_attr(op, MARK_SHORT) ||
      vectorizes_alone(&c->around.ranges, c->scope.directions, op))
    return (Choice){0};
  int native = (int)(register_bytes(ir, outer_function(ir, op)) / size);
  Choice best = {0};
  const char *obstacle = "it is too short";
  for (int lanes = native;
       lanes <= (holds_loop(ir, op) && c->scope.directions == 1 ? MOST_REGISTERS : 1) * native &&
       lanes <= MOST_LANES && 1.5 * lanes <= guessed_trips(ir, op);
       lanes *= 2) {
    Choice choice = {op, lanes, native};
    WidePlan p;
    obstacle = make_plan(c, choice, &p);
    choice.cost = obstacle ? 0 : wide_cost(&p, has_second_round(ir, op));
    mlirOperationDestroy(p.loop.op);
    if (obstacle || (best.lanes && choice.cost * least_gain_of_more > best.cost))
      break;
    best = choice;
  }
  if (!best.lanes)
    remark(ir, op, "not run in lanes: %s", obstacle);
  return best;
}

/* Gives the time that the loops chosen in `op`, or it itself, save each time that it runs. */
static double choose_under(Chooser *c, Op op) {
  Ir *ir = c->ir;
  int first = c->chosen.count;
  double inner = 0, trips = is_loop(ir, op) ? guessed_trips(ir, op) : 1;
  EACH_INNER_BLOCK (block, op)
    EACH_OP (held, block)
      if (mlirOperationGetNumRegions(held) && !is_closure(ir, held) && !is_doomed(ir, held))
        inner += choose_under(c, held);
  Choice choice = choose_lanes(c, op);
  if (!choice.lanes)
    return trips * inner;

  double plain = scalar_cost(&c->around.ranges, c->scope.directions, op), wide = choice.cost;
  if (wide * least_gain > plain || wide > plain - inner) {
    remark(ir, op, "not run in lanes: %s",
           wide * least_gain <= plain ? "an inner loop gains as much"
                                      : "that would gain too little");
    return trips * inner;
  }
  c->chosen.count = first;
  PUSH(ir->arena, c->chosen, choice);
  return trips * (plain - wide);
}

static int growth_of(const WidePlan *p) {
  int growth = count_work(p->ir, p->loop.op) + p->checks.count;
  EACH (entry, p->serial.entries)
    growth += (p->lanes - 1) * (1 + count_work(p->ir, (Op){(void *)entry.key}));
  EACH (site, p->sites)
    growth += site->pace == PACE_GATHERED ? p->lanes : 0;
  return growth * (1 + p->scope.directions) / 2;
}

static void carry_out(Chooser *c, Choice choice, int *spent) {
  WidePlan p;
  const char *obstacle = make_plan(c, choice, &p);
  if (obstacle || *spent + growth_of(&p) > GROWTH_LIMIT) {
    remark(c->ir, choice.loop, "not run in lanes: %s",
           obstacle ? obstacle : "the code would grow too much");
  } else {
    *spent += growth_of(&p);
    remark(c->ir, choice.loop, "its iterations run in %d lanes", p.lanes);
    emit_lanes(&p);
  }
  mlirOperationDestroy(p.loop.op);
}

static void widen_function(Footprints *footprints, Scope scope, Op function, bool has_tape,
                           int *spent) {
  Ir *ir = footprints->ir;
  Chooser c = {ir, scope, {footprints, has_tape, {ir}, accesses_in(footprints, function)}};
  if (c.around.all.count <= MOST_ACCESSES)
    choose_under(&c, function);
  EACH (choice, c.chosen) {
    carry_out(&c, choice, spent);
    if (choice.lanes > choice.native && has_second_round(ir, choice.loop))
      carry_out(&c, (Choice){choice.loop, choice.native, choice.native}, spent);
  }
  EACH (choice, c.chosen) {
    int64_t left;
    if (constant_integer(ir, operand(choice.loop, 1), &left) && !left)
      replace_op(choice.loop, loop_of(ir, choice.loop).initial);
  }
  if (c.chosen.count)
    erase_dead_ops(ir, function);
}

void widen_loops(Ir *ir, Scope scope) {
  bool crowded = scope.directions > 1 && nested_ops(ir, ir->module).count > 4 * MOST_GROWTH;
  if (crowded || has_attr(ir->module, MARK_TRAP))
    return;
  Map taped = taped_functions(ir);
  Ops functions = functions_in(ir, scope);
  Footprints footprints = {ir};
  int spent = 0, in_all = 0;
  EACH (function, functions)
    if (kind_of(ir, function) == OP_LLVM_FUNCTION)
      in_all += spent, spent = 0;
    else if (in_all < MOST_GROWTH && holds_kind(ir, function, OP_FOR))
      widen_function(&footprints, scope, function, map_get(&taped, function.ptr), &spent);
  /* With this note LLVM splits AVX-512's vectors in two. Functions that pass them must agree on it.
   */
  EACH (function, functions)
    if (spent + in_all && kind_of(ir, function) == OP_FUNCTION)
      remove_function_note(ir, function, "min-legal-vector-width");
}
