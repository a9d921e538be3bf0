/* Makes linearized functions carry sets of inputs in place of tangents. The runtime names each set
 * by a float, and the empty one by zero, so that only sums and scales have to change. */
#include "diff/linearizer.h"

static Value set_of(const Builder *b, Value tangent) {
  Type single = bridge_linear_type(b->ir->f32);
  return build_value(b, OP_LINEAR_UNWRAP, b->ir->f32,
                     VALUES(build_value(b, OP_LINEAR_CAST, single, VALUES(tangent))));
}

static Value build_union(const Builder *b, Op add) {
  Ir *ir = b->ir;
  Values sets = VALUES(set_of(b, operand(add, 0)), set_of(b, operand(add, 1)));
  Values joined = results(ir, build_external_call(b, "__adlir_join", ir->f32, sets));
  Value wrapped = build_value(b, OP_LINEAR_WRAP, bridge_linear_type(ir->f32), joined);
  return build_value(b, OP_LINEAR_CAST, type_of(result(add, 0)), VALUES(wrapped));
}

void trace_sets(Ir *ir, Op function) {
  EACH_OF (op, nested_ops(ir, function)) {
    Builder b = builder_before(ir, op);
    if (kind_of(ir, op) == OP_LINEAR_SCALE)
      replace_op(op, VALUES(operand(op, 0)));
    else if (kind_of(ir, op) == OP_LINEAR_ADD)
      replace_op(op, VALUES(build_union(&b, op)));
  }
  erase_dead_ops(ir, function);
}
