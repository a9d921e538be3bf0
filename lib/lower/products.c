/* An inner request leaves its products as primitives, which the request around it differentiates.
 * As linear ops again, they can lose their tests for zero along with that request's own. */
#include "analysis/loops/sums.h"
#include "ir/tables.h"
#include "lower/lower.h"

static Value as_linear(const Builder *b, Value value) {
  Op unwrap = defined_by(b->ir, value, OP_LINEAR_UNWRAP);
  return unwrap.ptr
             ? operand(unwrap, 0)
             : build_value(b, OP_LINEAR_WRAP, bridge_linear_type(type_of(value)), VALUES(value));
}

static bool is_restored(const Ir *ir, Value value) {
  return defined_by(ir, value, OP_LINEAR_UNWRAP).ptr;
}

/* Null if the op is none of them. */
static Value build_linear_form(const Builder *b, Op op) {
  Ir *ir = b->ir;
  const Rule *rule = operand_count(op) == 2 ? rule_of(ir, op) : NULL;
  if (!rule)
    return NO_VALUE;
  Value x = operand(op, 0), y = operand(op, 1);
  if (is_reassociable_addition(ir, op) && (is_restored(ir, x) || is_restored(ir, y))) {
    Value left = as_linear(b, x);
    return build_binary(b, OP_LINEAR_ADD, left, as_linear(b, y));
  }
  bool bounded = same_text(rule->libm, "adlir_bounded_product");
  bool plain = kind_of(ir, op) == OP_FLOAT_MUL && is_restored(ir, x) && is_constant(ir, y) &&
               fastmath_of(ir, op);
  if (!bounded && !plain && !same_text(rule->libm, "adlir_product"))
    return NO_VALUE;
  Value scaled = build_binary(b, OP_LINEAR_SCALE, as_linear(b, x), y);
  set_mark(definition(scaled), plain ? MARK_FINITE : bounded ? MARK_BOUNDED : MARK_GENTLE);
  return scaled;
}

void restore_scales(Ir *ir, Op function) {
  EACH_OF (op, nested_ops(ir, function)) {
    Builder b = builder_before(ir, op);
    Value linear = build_linear_form(&b, op);
    if (linear.ptr)
      replace_op(op,
                 VALUES(build_value(&b, OP_LINEAR_UNWRAP, type_of(result(op, 0)), VALUES(linear))));
  }
}

/* One by a steep slope keeps its tests, so that it has no derivative where that is infinite. */
void leave_products(Ir *ir) {
  EACH_OF (op, ir->inner ? nested_ops_of_kind(ir, ir->module, OP_LINEAR_SCALE) : (Ops){0}) {
    Builder b = builder_before(ir, op);
    Value factor = operand(op, 1);
    if (!has_attr(op, MARK_GENTLE) || is_constant(ir, factor))
      continue;
    Value value = build_value(&b, OP_LINEAR_UNWRAP, type_of(factor), VALUES(operand(op, 0)));
    const char *name = has_attr(op, MARK_BOUNDED) ? "adlir_bounded_product" : "adlir_product";
    value = build_primitive(&b, rule_spelled(ir, name), VALUES(value, factor), NULL);
    replace_op(op, VALUES(build_value(&b, OP_LINEAR_WRAP, type_of(result(op, 0)), VALUES(value))));
  }
}
