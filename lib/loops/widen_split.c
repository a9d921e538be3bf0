/* Splits a serial branch in two with the same condition. The first has all that could run in lanes,
 * and the second what has to wait, such as the addition in `if (near) energy += term`. */
#include "ir/motion.h"
#include "ir/vectors.h"
#include "loops/widen.h"

typedef struct {
  const WidePlan *p;
  Ir *ir;
  Map late; /* The ops that have to wait. */
} Splitter;

static bool is_late_value(const Splitter *s, Value value) {
  return (definition(value).ptr && map_get(&s->late, definition(value).ptr)) ||
         is_serial_value(s->p, value);
}

static bool uses_late_value(const Splitter *s, Op root) {
  Ops ops = nested_ops(s->ir, root);
  PUSH(s->ir->arena, ops, root);
  EACH (op, ops)
    for (int i = 0; i < operand_count(op); i++)
      if (is_late_value(s, operand(op, i)))
        return true;
  return false;
}

static bool split_branch(Splitter *s, Op op, bool masked);

/* An op that has an effect keeps its place behind any other that waits. */
static void find_late_ops(Splitter *s, Block block, bool masked) {
  bool blocked = false;
  EACH_OP (op, block) {
    if (SAME(op, terminator(block)) || (!uses_late_value(s, op) && can_widen(s->p, op, masked) &&
                                        (!blocked || is_speculable(s->ir, op))))
      continue;
    if (!blocked && kind_of(s->ir, op) == OP_IF)
      split_branch(s, op, masked);
    map_add(s->ir->arena, &s->late, op.ptr);
    blocked |= !bridge_is_effect_free(op);
  }
}

/* Moves the arm's early ops, and has the first branch yield what the second still uses. */
static void move_early_ops(Splitter *s, Op branch, Arm arms[2], int arm) {
  Ir *ir = s->ir;
  Ops early = {0};
  EACH_OP (op, region_block(branch, arm))
    if (!map_get(&s->late, op.ptr) && !SAME(op, terminator(region_block(branch, arm))))
      PUSH(ir->arena, early, op);
  EACH (op, early)
    if (operand_count(op))
      move_ops(&arms[arm].builder, op, mlirOperationGetNextInBlock(op));
    else
      mlirOperationMoveBefore(op, branch);
  EACH (op, early)
    EACH_OF (value, operand_count(op) ? results(ir, op) : NO_VALUES) {
      bool crosses = false;
      EACH_USE (use, value)
        crosses |= is_inside(mlirOpOperandGetOwner(use), branch);
      if (!crosses)
        continue;
      PUSH(ir->arena, arms[arm].yields, value);
      PUSH(ir->arena, arms[!arm].yields, build_zero(&arms[!arm].builder, type_of(value)));
    }
}

/* The op itself becomes the second. Gives whether there is a first. */
static bool split_branch(Splitter *s, Op op, bool masked) {
  Ir *ir = s->ir;
  if (is_late_value(s, operand(op, 0)))
    return false;
  Builder b = builder_before(ir, op);
  Arm arms[] = {begin_arm(&b), begin_arm(&b)};
  EACH_INNER_BLOCK (block, op)
    find_late_ops(s, block, masked || is_varying(s->p, operand(op, 0)));
  Values early = {0};
  EACH_OF (output, results(ir, op)) {
    Value yields[] = {arm_yields(ir, op, 0).items[output_at],
                      arm_yields(ir, op, 1).items[output_at]};
    if (is_late_value(s, yields[0]) || is_late_value(s, yields[1]))
      continue;
    PUSH(ir->arena, early, output);
    for (int arm = 0; arm < 2; arm++) {
      PUSH(ir->arena, arms[arm].yields, yields[arm]);
      mlirOperationSetOperand(terminator(region_block(op, arm)), output_at,
                              build_zero(&b, type_of(output)));
    }
  }
  for (int arm = 0; arm < 2 && region_block(op, arm).ptr; arm++)
    move_early_ops(s, op, arms, arm);
  Op first = build_if(&b, operand(op, 0), arms[0], arms[1]);
  EACH_OF (output, results(ir, first)) {
    Value inner = arms[!is_defined_inside(arms[0].yields.items[output_at], first) ||
                       !operand_count(definition(arms[0].yields.items[output_at]))]
                      .yields.items[output_at];
    if (output_at < early.count)
      mlirValueReplaceAllUsesOfWith(early.items[output_at], output);
    else
      EACH_OF (use, outside_uses(ir, inner, first))
        set_use(use, output);
  }
  return true;
}

bool split_serial_branches(const WidePlan *p) {
  bool any = false;
  EACH_OP (op, p->loop.body)
    if (kind_of(p->ir, op) == OP_IF && map_get(&p->serial, op.ptr))
      any |= split_branch(&(Splitter){p, p->ir}, op, false);
  return any;
}
