/* Where rounding and infinities matter: which results must be the plain call's to the last bit, and
 * which derivatives may be infinite. */
#include "analysis/activity/activity.h"
#include "analysis/activity/marks.h"

/* All memory that may be aliased is one place. */
static const void *memory_key(const Program *p, Cell cell) {
  return has_flag(cell, NODE_ALIASED) ? (const void *)p : cell.node;
}

static const void *pointee_key(const Program *p, Value address) {
  return memory_key(p, cell_of(p, address));
}

static bool is_operand_of(Value value, Op op) {
  return SAME(value, operand(op, 0)) || SAME(value, operand(op, 1));
}

/* A minimum or a maximum, which is continuous whichever way it goes. */
static bool only_picks_an_operand(const Ir *ir, Op compare) {
  EACH_USE (use, result(compare, 0)) {
    Op user = mlirOpOperandGetOwner(use);
    if (kind_of(ir, user) != OP_SELECT || !is_operand_of(operand(user, 1), compare) ||
        !is_operand_of(operand(user, 2), compare))
      return false;
  }
  return true;
}

static bool decides(const Program *p, Step step) {
  if (kind_of(p->ir, step.op) == OP_FCMP)
    return !has_attr(step.op, MARK_GUARD) && !only_picks_an_operand(p->ir, step.op);
  if (step.role == ROLE_PRIMITIVE)
    return rule_of(p->ir, step.op)->jumps;
  if (step.role == ROLE_INSPECT) /* Unless it only prints. */
    return result_count(step.op) && mlirValueGetFirstUse(result(step.op, 0)).ptr;
  if (step.role == ROLE_INERT)
    return result_count(step.op) && is_integer(result(step.op, 0));
  return step.role == ROLE_INTEGER || step.role == ROLE_OPAQUE || step.role == ROLE_NO_RULE ||
         step.role == ROLE_ACCESS || step.role == ROLE_ROUTINE;
}

static void mark_inputs(Program *p, Op op) {
  EACH_OF (input, operands(p->ir, op)) {
    /* An integer matters only where it may be the bits of a float. */
    if (window_kinds(value_window(p, input)) & HOLDS_FLOAT)
      mark_key(p, input.ptr, DECISIVE);
    else if (is_pointer(input) && kind_of(p->ir, op) != OP_ICMP)
      EACH_OF (node, reachable_nodes(p, cell_of(p, input)))
        if (node_kinds(node) & HOLDS_FLOAT)
          mark_key(p, memory_key(p, (Cell){node}), DECISIVE);
  }
}

static void connect_step(Program *p, Step step) {
  Op op = step.op;
  Links links = links_of(p->ir, op, step.role);
  EACH (link, links)
    connect_marks(p, DECISIVE, link.to.ptr, link.from.ptr);
  if (step.role == ROLE_LOAD)
    connect_marks(p, DECISIVE, result(op, 0).ptr, pointee_key(p, operand(op, 0)));
  else if (step.role == ROLE_STORE)
    connect_marks(p, DECISIVE, pointee_key(p, operand(op, 1)), operand(op, 0).ptr);
  else if (step.role == ROLE_ATOMIC)
    connect_marks(p, DECISIVE, pointee_key(p, operand(op, 0)), operand(op, 1).ptr);
  else if (step.role == ROLE_COPY)
    connect_marks(p, DECISIVE, pointee_key(p, operand(op, 0)), pointee_key(p, operand(op, 1)));
  else if (decides(p, step))
    mark_inputs(p, op);
  else if (!links.count && result_count(op) == 1)
    for (int i = 0; i < operand_count(op); i++)
      connect_marks(p, DECISIVE, result(op, 0).ptr, operand(op, i).ptr);
}

void mark_approximate(Program *p) {
  EACH (step, p->steps)
    connect_step(p, step);
  EACH (step, p->steps) {
    const Rule *rule = step.role == ROLE_PRIMITIVE ? rule_of(p->ir, step.op) : NULL;
    if (rule && *rule->libm && !rule->cheap && !is_marked(p, result(step.op, 0).ptr, DECISIVE))
      set_mark(step.op, MARK_APPROXIMATE);
  }
}

/* The primal divides by it, so at zero it is not finite itself. */
static bool is_divisor(Ir *ir, Value value, int depth) {
  EACH_USE (use, value) {
    Op user = mlirOpOperandGetOwner(use);
    if (!SAME(mlirOperationGetBlock(user), defining_block(value)))
      continue;
    if (kind_of(ir, user) == OP_FLOAT_DIV ? mlirOpOperandGetOperandNumber(use) == 1
                                          : kind_of(ir, user) == OP_FLOAT_MUL && depth &&
                                                is_divisor(ir, result(user, 0), depth - 1))
      return true;
  }
  return false;
}

typedef enum { ANY_SIGN, NOT_NEGATIVE, POSITIVE } Sign;

static Sign sign_of_sum(Sign a, Sign b) { return !a || !b ? ANY_SIGN : a > b ? a : b; }

static Sign sign_of(Ir *ir, Value value, int depth) {
  double number;
  if (constant_float(ir, value, &number))
    return number > 0 ? POSITIVE : number == 0 ? NOT_NEGATIVE : ANY_SIGN;
  Op op = definition(value);
  OpKind kind = op.ptr && depth ? kind_of(ir, op) : OP_OTHER;
  if (kind == OP_FLOAT_ADD)
    return sign_of_sum(sign_of(ir, operand(op, 0), depth - 1),
                       sign_of(ir, operand(op, 1), depth - 1));
  if (kind != OP_FLOAT_MUL && kind != OP_FMA && kind != OP_MUL_ADD)
    return ANY_SIGN;
  bool square = SAME(operand(op, 0), operand(op, 1)) ||
                (sign_of(ir, operand(op, 0), depth - 1) && sign_of(ir, operand(op, 1), depth - 1));
  Sign term = kind == OP_FLOAT_MUL ? NOT_NEGATIVE : sign_of(ir, operand(op, 2), depth - 1);
  return square ? term : ANY_SIGN;
}

bool is_steep(Ir *ir, Op op) {
  enum { PRODUCTS = 2, TERMS = 6 };
  const Rule *rule = rule_of(ir, op);
  double exponent;
  if (!rule->steep || (rule->arity == 2 && constant_float(ir, operand(op, 1), &exponent) &&
                       (exponent >= 1 || exponent <= 0)))
    return false;
  return !same_text(rule->libm, "sqrt") || !(is_divisor(ir, result(op, 0), PRODUCTS) ||
                                             sign_of(ir, operand(op, 0), TERMS) == POSITIVE);
}

void find_unbounded(Program *p) {
  EACH (step, p->steps)
    if (step.role == ROLE_PRIMITIVE && is_steep(p->ir, step.op))
      mark_key(p, result(step.op, 0).ptr, UNBOUNDED);
}
