/* Takes the bounds checks out of a rectangular nest, where they would keep it from tiles and lanes.
 * Before the nest, each is tried at the extremes of its indices. If one fails there, the nest runs
 * as it was, and stops where the plain call does. */
#include "ir/calls.h"
#include "ir/motion.h"
#include "ir/report.h"
#include "loops/hull.h"
#include "loops/loops.h"

enum { LARGEST_NEST = 400, GROWTH_LIMIT = 2000 }; /* In ops. */

/* It passes while `low` is below `high`, or at most that. */
typedef struct {
  Op op;
  Polynomial low, high;
  bool strict, is_unsigned;
} Check;
typedef VEC(Check) Checks;

static bool match_check(const Nest *nest, Op op, Check *check) {
  Ir *ir = nest->ranges->ir;
  Op flip = defined_by(ir, operand(op, 0), OP_XOR);
  int64_t mask;
  if (flip.ptr && !(constant_integer(ir, operand(flip, 1), &mask) && mask))
    return false;
  Op compare = defined_by(ir, operand(flip.ptr ? flip : op, 0), OP_ICMP);
  IntegerTest test = compare.ptr ? (IntegerTest)integer_attr(compare, "predicate") : EQ;
  if (test == EQ || test == NE || !is_integer(operand(compare, 0)))
    return false;
  bool passes_if_true = flip.ptr, first_is_low = is_less_test(test) == passes_if_true;
  *check = (Check){op, polynomial_of(nest->ranges, operand(compare, !first_is_low)),
                   polynomial_of(nest->ranges, operand(compare, first_is_low)),
                   is_strict_test(test) == passes_if_true, test >= ULT};
  return can_bound(nest, check->low, 1) && can_bound(nest, check->high, 1);
}

/* Then it runs at the extremes of the indices too, if at all. */
static bool runs_throughout(const Nest *nest, Op op) {
  Ir *ir = nest->ranges->ir;
  while (!SAME(op, nest->top)) {
    op = parent_op(op);
    if (kind_of(ir, op) == OP_IF ? !find_hoisted(ir, operand(op, 0), nest->top, NULL, &(Map){0})
                                 : kind_of(ir, op) != OP_FOR || !is_canonical_loop(ir, op) ||
                                       !can_bound(nest, count_polynomial(nest->ranges, op), 0))
      return false;
  }
  return true;
}

/* None unless all its checks can go, and it has derivatives and no calls. */
static Checks find_checks(const Nest *nest, Ops ops) {
  Ir *ir = nest->ranges->ir;
  Checks checks = {0};
  bool linear = false;
  EACH (op, ops) {
    Check check;
    OpKind kind = kind_of(ir, op);
    linear |= kind == OP_LINEAR_LOAD || kind == OP_LINEAR_STORE;
    if (kind == OP_ABORT_IF && match_check(nest, op, &check) && runs_throughout(nest, op))
      PUSH(ir->arena, checks, check);
    else if (kind == OP_ABORT_IF || keeps_loop_plain(ir, op))
      return (Checks){0};
  }
  return linear ? checks : (Checks){0};
}

/* What a guard protects may be poison without it. */
static Value build_frozen(const Builder *b, Value test) {
  return build_value(b, OP_FREEZE, b->ir->i1, VALUES(test));
}

static Value build_passes(const Nest *nest, const Builder *b, Check check) {
  Ir *ir = b->ir;
  Value room = build_bounds(nest, b, add_multiple(ir->arena, check.high, check.low, -1)).low;
  Value passes = build_compare(b, SGE, room, build_size(b, check.strict));
  if (check.is_unsigned)
    passes =
        build_binary(b, OP_AND, passes,
                     build_compare(b, SGE, build_bounds(nest, b, check.low).low, build_size(b, 0)));
  passes = build_frozen(b, passes);
  for (Op op = check.op; !SAME(op, nest->top); op = parent_op(op)) {
    if (kind_of(ir, parent_op(op)) != OP_IF)
      continue;
    Value guard = operand(parent_op(op), 0);
    hoist(ir, guard, b->before);
    guard = build_frozen(b, guard);
    bool in_first = SAME(mlirOperationGetBlock(op), region_block(parent_op(op), 0));
    passes = build_binary(b, OP_OR, passes, in_first ? build_not(b, guard) : guard);
  }
  return passes;
}

static void lift(const Nest *nest, Checks checks) {
  Ir *ir = nest->ranges->ir;
  Builder b = builder_before(ir, nest->top);
  Value all = build_integer(&b, ir->i1, 1);
  EACH (check, checks)
    all = build_binary(&b, OP_AND, all, build_passes(nest, &b, check));
  Arm unchecked = begin_arm(&b), failing = begin_arm(&b);
  Op slow = clone_op(&failing.builder, nest->top, &(Map){0});
  set_mark(slow, MARK_SHORT);
  EACH_OF (loop, nested_ops_of_kind(ir, slow, OP_FOR))
    set_mark(loop, MARK_SHORT);
  failing.yields = results(ir, slow);
  remark(ir, nest->top, "its %d bounds checks are made before it", checks.count);
  EACH (check, checks)
    mlirOperationDestroy(check.op);
  unchecked.yields = results(ir, clone_op(&unchecked.builder, nest->top, &(Map){0}));
  Op choice = build_if(&b, build_expected(&b, all, true), unchecked, failing);
  replace_op(nest->top, results(ir, choice));
  erase_dead_ops(ir, choice);
}

static void lift_under(Ir *ir, Op op, int *spent) {
  if (!mlirOperationGetNumRegions(op) || !holds_loop(ir, op) || !holds_kind(ir, op, OP_ABORT_IF))
    return;
  Nest nest = {&(Ranges){ir}, op, .sweeps_top = true};
  Ops ops = kind_of(ir, op) == OP_FOR ? nested_ops(ir, op) : (Ops){0};
  bool fits = ops.count <= LARGEST_NEST && *spent + ops.count <= GROWTH_LIMIT;
  Checks checks = fits && !has_attr(op, MARK_SHORT) ? find_checks(&nest, ops) : (Checks){0};
  if (checks.count) {
    *spent += ops.count;
    lift(&nest, checks);
    return;
  }
  EACH_INNER_BLOCK (block, op)
    EACH_OP (inner, block)
      if (!is_closure(ir, inner))
        lift_under(ir, inner, spent);
}

void lift_checks(Ir *ir, Scope scope) {
  int spent = 0;
  EACH_OF (function, functions_in(ir, scope))
    if (kind_of(ir, function) != OP_LLVM_FUNCTION)
      lift_under(ir, function, &spent);
}
