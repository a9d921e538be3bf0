/* The rule table's partials, as ops of arith and math. */
#include "arrays/derivative.h"

#include "ir/tables.h"

#include <math.h>

const Rule *primitive_rule(Ir *ir, Op op) {
  if (result_count(op) != 1 || !is_float(result(op, 0)) || has_attr(op, MARK_FORWARD))
    return NULL;
  Op callee = kind_of(ir, op) == OP_FUNCTION_CALL ? referenced_symbol(ir, op) : (Op){0};
  const Rule *rule = callee.ptr && IS_NULL(function_body(callee)) && !has_attr(callee, MARK_NO_DIFF)
                         ? rule_spelled(ir, symbol_name(ir, callee))
                     : is_named(op, "arith.maximumf") ? rule_spelled(ir, "arith.maxnumf")
                     : is_named(op, "arith.minimumf") ? rule_spelled(ir, "arith.minnumf")
                                                      : rule_of(ir, op);
  return rule && rule->arity == operand_count(op) && rule->partials[0] ? rule : NULL;
}

/* Only a product that is not a number is mended, so that higher orders see the plain one. */
Value scale(const Builder *b, Value derivative, Value factor) {
  double number;
  bool known = constant_float(b->ir, factor, &number);
  if (known && number == 1)
    return derivative;
  Value product = build_binary(b, OP_FLOAT_MUL, derivative, factor);
  if (known && isnormal(number))
    return product;
  Value zero = make_number(b, type_of(factor), 0);
  Value least = apply(
      b, "arith.minnumf",
      VALUES(apply(b, "math.absf", VALUES(derivative)), apply(b, "math.absf", VALUES(factor))));
  Value vanishes = apply(b, "arith.andi",
                         VALUES(make_float_compare(b, IS_UNORDERED, product, product),
                                make_float_compare(b, IS_AT_MOST, least, zero)));
  return build_value(b, OP_ARITH_SELECT, type_of(zero), VALUES(vanishes, zero, product));
}

Value scale_by_partial(const Builder *b, Op op, int at, Value derivative) {
  const Rule *rule = primitive_rule(b->ir, op);
  if (is_flat(rule, at))
    return NO_VALUE;
  if (rule->common)
    derivative = scale(b, derivative, build_expression(b, rule->common, op, NULL));
  return scale(b, derivative, build_expression(b, rule->partials[at], op, NULL));
}

static Value respelled(const Builder *b, Op op) {
  Ir *ir = b->ir;
  Type type = type_of(result(op, 0));
  Values inputs = operands(ir, op);
  double number;
  if (kind_of(ir, op) == OP_CONSTANT && constant_float(ir, result(op, 0), &number))
    return make_number(b, type, number);
  /* A higher order must not take a partial's test for a tie of the program's. */
  if (kind_of(ir, op) == OP_FCMP && SAME(type, ir->i1) && integer_attr(op, "predicate") == IS_EQUAL)
    return apply(b, "arith.andi",
                 VALUES(make_float_compare(b, IS_AT_LEAST, inputs.items[0], inputs.items[1]),
                        make_float_compare(b, IS_AT_MOST, inputs.items[0], inputs.items[1])));
  if (kind_of(ir, op) == OP_FCMP && SAME(type, ir->i1))
    return make_float_compare(b, (FloatPredicate)integer_attr(op, "predicate"), inputs.items[0],
                              inputs.items[1]);
  if (kind_of(ir, op) == OP_SELECT || kind_of(ir, op) == OP_INT_TO_FLOAT)
    return make(b, kind_of(ir, op) == OP_SELECT ? "arith.select" : "arith.sitofp", type, inputs);
  return NO_VALUE;
}

void spell_partials(Ir *ir, Op function) {
  EACH_OF (op, nested_ops(ir, function)) {
    Builder b = builder_before(ir, op);
    Value plain = result_count(op) == 1 ? respelled(&b, op) : NO_VALUE;
    if (plain.ptr)
      replace_op(op, VALUES(plain));
  }
}
