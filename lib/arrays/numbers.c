/* MLIR's formulas for the complex functions test for special values, and have the wrong slope at
 * them: on the real axis, for one. The C library's functions have models instead. */
#include "arrays/lower.h"
#include "bridge/arrays.h"
#include "ir/tables.h"

#include <string.h>

/* In doubles, which C passes as two numbers. */
typedef struct {
  Value re, im;
} Complex;

static Complex parts_of(const Builder *b, Value z) {
  Type wide = b->ir->f64;
  if (!mlirTypeIsAComplex(type_of(z)))
    return (Complex){make(b, "arith.sitofp", wide, VALUES(z)), make_number(b, wide, 0)};
  Type part = mlirComplexTypeGetElementType(type_of(z));
  return (Complex){converted(b, make(b, "complex.re", part, VALUES(z)), wide),
                   converted(b, make(b, "complex.im", part, VALUES(z)), wide)};
}

static Complex call_library(const Builder *b, const char *name, Values inputs) {
  Ir *ir = b->ir;
  Type type = mlirComplexTypeGet(ir->f64);
  Op call = build_pure_call(b, name, bridge_lowered_type(type), inputs);
  return parts_of(b, make_cast(b, result(call, 0), type));
}

static Complex unary(const Builder *b, const char *name, Complex z) {
  return call_library(b, name, VALUES(z.re, z.im));
}

static Complex binary(const Builder *b, const char *name, Complex z, Complex w) {
  return call_library(b, name, VALUES(z.re, z.im, w.re, w.im));
}

static Complex real(const Builder *b, Value x) {
  return (Complex){x, make_number(b, b->ir->f64, 0)};
}

static Value modulus(const Builder *b, Complex z) {
  return result(build_pure_call(b, "hypot", b->ir->f64, VALUES(z.re, z.im)), 0);
}

/* Smith's division in MLIR's form, which has no special values. */
static Complex quotient(const Builder *b, Complex z, Complex w) {
  Type type = mlirComplexTypeGet(b->ir->f64);
  return parts_of(b, apply(b, "complex.div",
                           VALUES(make(b, "complex.create", type, VALUES(z.re, z.im)),
                                  make(b, "complex.create", type, VALUES(w.re, w.im)))));
}

/* log(1 + z) is 2 atanh(z / (2 + z)), which loses nothing near 0. */
static Complex log_of_successor(const Builder *b, Complex z) {
  Value two = make_number(b, b->ir->f64, 2);
  Complex half =
      unary(b, "catanh", quotient(b, z, (Complex){build_binary(b, OP_FLOAT_ADD, two, z.re), z.im}));
  Value far =
      apply(b, "math.atan2",
            VALUES(z.im, build_binary(b, OP_FLOAT_ADD, z.re, make_number(b, b->ir->f64, 1))));
  return (Complex){build_binary(b, OP_FLOAT_MUL, two, half.re), far};
}

static bool compute_complex(const Builder *b, Op op, Complex *out) {
  const char *name = op_name(op) + strlen("complex.");
  Complex z = parts_of(b, operand(op, 0));
  if (is_among(op, "*.exp *.log *.sqrt *.sin *.cos *.tan *.tanh"))
    *out = unary(b, format(b->ir->arena, "c%s", name), z);
  else if (is_among(op, "*.pow *.powi"))
    *out = binary(b, "cpow", z, parts_of(b, operand(op, 1)));
  else if (same_text(name, "rsqrt"))
    *out = quotient(b, real(b, make_number(b, b->ir->f64, 1)), unary(b, "csqrt", z));
  else if (same_text(name, "log1p"))
    *out = log_of_successor(b, z);
  else if (same_text(name, "abs"))
    *out = real(b, modulus(b, z));
  else
    return false;
  return true;
}

static void lower_complex(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  Type type = type_of(result(op, 0));
  Complex z;
  if (!compute_complex(&b, op, &z))
    return;
  Type part = mlirTypeIsAComplex(type) ? mlirComplexTypeGetElementType(type) : type;
  Values parts = VALUES(converted(&b, z.re, part), converted(&b, z.im, part));
  replace_op(op,
             VALUES(SAME(part, type) ? parts.items[0] : make(&b, "complex.create", type, parts)));
}

static void lower_complex_ops(Ir *ir) {
  EACH_OF (op, nested_ops(ir, ir->module))
    if (is_among(op, "complex.*") && operand_count(op) &&
        mlirTypeIsAComplex(type_of(operand(op, 0))))
      lower_complex(ir, op);
}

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

/* LLVM would leave these two as intrinsics that have no rule. */
static void unroll_extreme(Ir *ir, Op op, const char *combiner) {
  Builder b = builder_before(ir, op);
  Values all = elements_of(&b, operand(op, 0));
  APPEND(ir->arena, all, values_from(operands(ir, op), 1));
  Value best = all.items[0];
  EACH_OF (other, values_from(all, 1))
    best = apply(&b, combiner, VALUES(best, other));
  replace_op(op, VALUES(best));
}

static void lower_reduction(Ir *ir, Op op) {
  static const char *const kinds[] = {"maximumf", "minimumf", "maxnumf", "minnumf"};
  const char *kind = print_attr(ir, attr_of(op, "kind"));
  for (int i = 0; i < COUNT_OF(kinds); i++)
    if (strstr(kind, kinds[i]) && !is_named(parent_op(op), "vector.mask"))
      unroll_extreme(ir, op, format(ir->arena, "arith.%s", kinds[i]));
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
  lower_complex_ops(ir);
  run_passes(ir, "convert-complex-to-standard,math-expand-ops{ops=rsqrt,clampf}");
  EACH_OF (op, nested_ops(ir, ir->module))
    if (is_named(op, "vector.reduction"))
      lower_reduction(ir, op);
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
