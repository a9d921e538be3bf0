/* A model gives its slopes derivatives of their own, for the higher orders. The outermost request
 * needs only their values, so what serves those alone is detached or erased before it is
 * linearized. Otherwise it would be computed, and could overflow where the derivative that is asked
 * for does not. */
#include "analysis/library.h"
#include "diff/linearizer.h"

static bool is_sloped(Ir *ir, Op op) {
  const Rule *rule = rule_of(ir, op);
  return rule && is_sloped_rule(rule);
}

static bool is_unused(Value value) { return IS_NULL(mlirValueGetFirstUse(value)); }

/* The result of the scf.if that this operand of an op is yielded to, or null. */
static Value yielded_to(const Ir *ir, Op op, int at) {
  bool ends_arm = kind_of(ir, op) == OP_YIELD && kind_of(ir, parent_op(op)) == OP_IF;
  return ends_arm ? result(parent_op(op), at) : NO_VALUE;
}

static bool needs_tangent(Ir *ir, Value value) {
  EACH_USE (use, value) {
    Op user = mlirOpOperandGetOwner(use);
    int at = (int)mlirOpOperandGetOperandNumber(use);
    Value outer = yielded_to(ir, user, at);
    bool flat = kind_of(ir, user) == OP_DETACH || (is_sloped(ir, user) && at == 1);
    if (outer.ptr ? needs_tangent(ir, outer) : !flat)
      return true;
  }
  return false;
}

static void detach_operands(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  EACH_OF (input, operands(ir, op))
    if (is_float(input) && !is_constant(ir, input))
      mlirOperationSetOperand(op, input_at,
                              build_value(&b, OP_DETACH, type_of(input), VALUES(input)));
}

static void drop_unused_yields(Ir *ir, Op op) {
  EACH_OF (input, operands(ir, op)) {
    Value outer = yielded_to(ir, op, input_at);
    if (outer.ptr && is_float(outer) && is_unused(outer)) {
      Builder b = builder_before(ir, op);
      mlirOperationSetOperand(op, input_at, build_float(&b, type_of(input), 0));
    }
  }
}

static bool is_arithmetic(Ir *ir, Op op) {
  Role role = role_of(ir, op);
  return (role == ROLE_PRIMITIVE || role == ROLE_SELECT || role == ROLE_CONVERT) &&
         is_float(result(op, 0));
}

static void settle(Ir *ir, Op op) {
  if (kind_of(ir, op) == OP_OBSERVE)
    return;
  if (bridge_is_trivially_dead(op) || (is_own_call(ir, op) && is_unused(result(op, 0))))
    mlirOperationDestroy(op);
  else if (kind_of(ir, op) == OP_YIELD)
    drop_unused_yields(ir, op);
  else if (is_sloped(ir, op) && !needs_tangent(ir, result(op, 0)))
    replace_op(op, VALUES(operand(op, 0)));
  else if (is_arithmetic(ir, op) && !needs_tangent(ir, result(op, 0)))
    detach_operands(ir, op);
}

void settle_slopes(Ir *ir) {
  EACH_OF (function, module_functions(ir)) {
    Ops ops = nested_ops(ir, function);
    bool any = false;
    EACH (op, ops)
      any |= is_sloped(ir, op);
    if (any)
      EACH_REVERSED (op, ops)
        settle(ir, op);
  }
}
