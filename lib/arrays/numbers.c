/* Takes apart the float ops that no library has in their form: on vectors of several axes, on
 * halves, and the extremes that LLVM would keep as intrinsics without a rule. */
#include "arrays/lower.h"
#include "ir/tables.h"

#include <math.h>
#include <string.h>

static Values elements_of(const Builder *b, Value vector) {
  Types types = {0};
  int64_t count = 1;
  for (int axis = 0; axis < rank_of(vector); axis++)
    count *= mlirShapedTypeGetDimSize(type_of(vector), axis);
  while (count--)
    PUSH(b->ir->arena, types, element_of(vector));
  return results(b->ir, make_op(b, "vector.to_elements", types, VALUES(vector), NO_ATTRS));
}

static void lower_scalar(Ir *ir, Op op);

static void scalarize(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  Values *inputs = NEW_ARRAY(ir->arena, Values, operand_count(op));
  Values *outputs = NEW_ARRAY(ir->arena, Values, result_count(op)), vectors = {0};
  EACH_OF (input, operands(ir, op))
    inputs[input_at] = elements_of(&b, input);
  Ops lanes = {0};
  for (int lane = 0; lane < inputs[0].count; lane++) {
    PUSH(ir->arena, lanes, clone_with_operands(&b, op, NO_VALUES));
    for (int i = 0; i < operand_count(op); i++)
      mlirOperationSetOperand(LAST(lanes), i, inputs[i].items[lane]);
    EACH_OF (output, results(ir, LAST(lanes))) {
      mlirValueSetType(output, element_of(output));
      PUSH(ir->arena, outputs[output_at], output);
    }
  }
  EACH_OF (output, results(ir, op))
    PUSH(ir->arena, vectors, make(&b, "vector.from_elements", type_of(output), outputs[output_at]));
  replace_op(op, vectors);
  EACH (lane, lanes)
    lower_scalar(ir, lane);
}

/* No library has functions of halves. */
static void compute_in_floats(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  Op wide = clone_with_operands(&b, op, NO_VALUES);
  b = builder_before(ir, wide);
  EACH_OF (input, operands(ir, op))
    if (is_float(input))
      mlirOperationSetOperand(wide, input_at, converted(&b, input, ir->f32));
  mlirValueSetType(result(wide, 0), ir->f32);
  b = builder_before(ir, op);
  replace_op(op, VALUES(converted(&b, result(wide, 0), type_of(result(op, 0)))));
}

static void lower_scalar(Ir *ir, Op op) {
  if (!is_named(op, "math.sincos")) {
    if (is_float(result(op, 0)) && mlirFloatTypeGetWidth(type_of(result(op, 0))) < 32)
      compute_in_floats(ir, op);
    return;
  }
  Builder b = builder_before(ir, op);
  Values both =
      VALUES(apply(&b, "math.sin", operands(ir, op)), apply(&b, "math.cos", operands(ir, op)));
  replace_op(op, both);
  EACH (one, both)
    lower_scalar(ir, definition(one));
}

static const struct {
  const char *kind, *combiner;
  double neutral;
  bool only_masked;
} reductions[] = {{"<add>", "arith.addf", 0, true},
                  {"<mul>", "arith.mulf", 1, true},
                  {"<maximumf>", "arith.maximumf", -INFINITY},
                  {"<minimumf>", "arith.minimumf", INFINITY},
                  {"<maxnumf>", "arith.maxnumf", NAN},
                  {"<minnumf>", "arith.minnumf", NAN}};

/* `whole` is the reduction, or the vector.mask around it. */
static void unroll_reduction(Ir *ir, Op op, Op whole, int row) {
  Builder b = builder_before(ir, whole);
  Values tests = SAME(op, whole) ? NO_VALUES : elements_of(&b, operand(whole, 0));
  Value sum = operand_count(op) > 1
                  ? operand(op, 1)
                  : make_number(&b, type_of(result(op, 0)), reductions[row].neutral);
  EACH_OF (lane, elements_of(&b, operand(op, 0))) {
    Value next = apply(&b, reductions[row].combiner, VALUES(sum, lane));
    sum = tests.count ? build_select(&b, tests.items[lane_at], next, sum) : next;
  }
  replace_op(whole, VALUES(sum));
}

static void lower_reductions(Ir *ir) {
  Ops found = {0};
  EACH_OF (op, nested_ops(ir, ir->module))
    if (is_named(op, "vector.reduction") && is_float(result(op, 0)))
      PUSH(ir->arena, found, op);
  EACH (op, found) {
    const char *kind = print_attr(ir, attr_of(op, "kind"));
    bool masked = is_named(parent_op(op), "vector.mask");
    for (int row = 0; row < COUNT_OF(reductions); row++)
      if (strstr(kind, reductions[row].kind) && (masked || !reductions[row].only_masked))
        unroll_reduction(ir, op, masked ? parent_op(op) : op, row);
  }
}

/* As the rules of fmax and fmin, this gives a tie to the first operand. */
static void lower_extreme(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  Value x = operand(op, 0), y = operand(op, 1);
  Value beats = make_float_compare(&b, is_named(op, "arith.maximumf") ? IS_GREATER : IS_LESS, y, x);
  Value wins = apply(&b, "arith.ori", VALUES(beats, make_float_compare(&b, IS_UNORDERED, y, y)));
  replace_op(op, VALUES(build_value(&b, OP_ARITH_SELECT, type_of(x), VALUES(wins, y, x))));
}

static bool needs_library(Ir *ir, Op op) {
  const Rule *rule = is_among(op, "math.* arith.* ad.apply") ? lanewise_rule(ir, op) : NULL;
  return is_named(op, "math.sincos") || (rule && *rule->libm);
}

static bool has_own_form(Ir *ir, Op op) {
  Type element = element_of(result(op, 0));
  return !is_named(op, "math.sincos") && rank_of(result(op, 0)) == 1 &&
         (SAME(element, ir->f32) || SAME(element, ir->f64));
}

void lower_numbers(Ir *ir) {
  run_passes(ir, "math-expand-ops{ops=rsqrt,clampf}");
  lower_reductions(ir);
  EACH_OF (op, nested_ops(ir, ir->module)) {
    if (is_among(op, "arith.m??imumf")) {
      lower_extreme(ir, op);
      continue;
    }
    if (!needs_library(ir, op))
      continue;
    if (!mlirTypeIsAVector(type_of(result(op, 0))))
      lower_scalar(ir, op);
    else if (!has_own_form(ir, op))
      scalarize(ir, op);
  }
}
