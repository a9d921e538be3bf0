/* Lowers linear values to floats and linear ops to arithmetic. Straight after linearizing, that is
 * forward mode. Derivatives may be summed in any order, which lets their loops vectorise; the
 * primal's arithmetic keeps the flags that the user gave it. */
#include "adlir/runtime.h"
#include "analysis/loops/races.h"
#include "analysis/roles.h"
#include "ir/control.h"
#include "ir/motion.h"
#include "ir/report.h"
#include "ir/tables.h"
#include "ir/teams.h"
#include "ir/vectors.h"
#include "lower/inline_runtime.h"
#include "lower/lower.h"

#include <float.h>
#include <math.h>

static Value build_arithmetic(const Builder *b, OpKind kind, Values inputs, bool any_order) {
  const char *flags =
      any_order ? "#arith.fastmath<reassoc,nsz,contract>" : "#arith.fastmath<nsz,contract>";
  Named fastmath = {"fastmath", parse_attr(b->ir, flags)};
  return result(build_op(b, kind, TYPES(type_of(inputs.items[0])), inputs, ATTRS(fastmath)), 0);
}

static Value zero_like(const Builder *b, Value value) {
  Type type = type_of(value);
  return mlirTypeIsAVector(type) ? build_null(b, type) : build_float(b, type, 0);
}

static Value lower_pack(const Builder *b, Op op) { return build_vector(b, operands(b->ir, op)); }

static Value lower_slice(const Builder *b, Op op) {
  Value value = operand(op, 0);
  int first = (int)integer_attr(op, "first"), step = (int)integer_attr(op, "step");
  if (!step && has_attr(op, "transposed"))
    return build_sum_of_lanes(b, value);
  int lanes = (int)member_count(type_of(result(op, 0)));
  if (!step)
    return build_splat(b, value, lanes);
  return (has_attr(op, "transposed") ? build_spread : build_slice)(b, value, first, step, lanes);
}

static Value lower_zero(const Builder *b, Op op) { return zero_like(b, result(op, 0)); }

static Value lower_add(const Builder *b, Op op) {
  return build_arithmetic(b, OP_FLOAT_ADD, operands(b->ir, op), true);
}

/* Unlike arithmetic on an infinity, this cannot trap. */
static Value is_not_finite(const Builder *b, Value value) {
  Value size = build_primitive(b, rule_spelled(b->ir, "fabs"), VALUES(value), NULL);
  set_mark(definition(size), MARK_GUARD);
  return build_not(
      b, build_float_compare(b, FLOAT_LESS, size, build_float(b, type_of(value), INFINITY)));
}

/* A zero may have a derivative of its own, so an inner request masks only what would give a NaN. */
static Value masked_by(const Builder *b, Value value, Value other) {
  Value zero = zero_like(b, value), masks = build_float_compare(b, FLOAT_EQUAL, other, zero);
  if (b->ir->inner)
    masks = build_binary(b, OP_AND, masks, is_not_finite(b, value));
  return build_select(b, masks, zero, value);
}

/* Masking the operands, not the product, leaves a multiply that can fuse with the next add. */
static Value lower_scale(const Builder *b, Op op) {
  Value value = operand(op, 0), factor = operand(op, 1);
  double number;
  bool plain = has_attr(op, MARK_FINITE) ||
               (constant_float(b->ir, factor, &number) && isfinite(number) && number != 0);
  if (!SAME(type_of(factor), type_of(value)))
    factor = build_splat(b, factor, (int)member_count(type_of(value)));
  Value left = plain || has_attr(op, MARK_BOUNDED) ? value : masked_by(b, value, factor);
  return build_arithmetic(b, OP_FLOAT_MUL,
                          VALUES(left, plain ? factor : masked_by(b, factor, value)),
                          b->ir->gpu && plain);
}

static Value lower_select(const Builder *b, Op op) {
  return build_select(b, operand(op, 0), operand(op, 1), operand(op, 2));
}

static Value converted(const Builder *b, Value value, Type to) {
  OpKind kind = size_of(b->ir, type_of(value)) < size_of(b->ir, to) ? OP_FP_EXTEND : OP_FP_TRUNCATE;
  return SAME(type_of(value), to) ? value : build_value(b, kind, to, VALUES(value));
}

static Value lower_cast(const Builder *b, Op op) {
  return converted(b, operand(op, 0), type_of(result(op, 0)));
}

static Value lower_wrap(const Builder *b, Op op) {
  (void)b;
  return operand(op, 0);
}

static Value lower_require_zero(const Builder *b, Op op) {
  Value value = operand(op, 0);
  double least = SAME(type_of(value), b->ir->f32) ? FLT_MIN : DBL_MIN;
  Value above = build_float_compare(b, FLOAT_LESS, build_float(b, type_of(value), least), value);
  Value below = build_float_compare(b, FLOAT_LESS, value, build_float(b, type_of(value), -least));
  build_failure_if(b, build_binary(b, OP_OR, above, below), text_attr(b->ir, op, "message"));
  return NO_VALUE;
}

static Value lower_is_zero(const Builder *b, Op op) {
  Value value = operand(op, 0), all = build_integer(b, b->ir->i1, 1);
  if (is_float(value))
    return build_float_compare(b, FLOAT_EQUAL, value, zero_like(b, value));
  Type element = member_type(type_of(value), 0);
  for (int64_t i = 0; i < member_count(type_of(value)); i++) {
    Value lane = build_value(b, OP_EXTRACT_ELEMENT, element, VALUES(value, build_size(b, i)));
    all =
        build_binary(b, OP_AND, all, build_float_compare(b, FLOAT_EQUAL, lane, zero_like(b, lane)));
  }
  return all;
}

static Op in_space_of(Op model, Op access) {
  if (has_attr(model, MARK_SPACE))
    set_attr(access, MARK_SPACE, attr_of(model, MARK_SPACE));
  return access;
}

static Value read_shadow(const Builder *b, Op op, Type type, Value address) {
  return result(in_space_of(op, definition(build_load(b, type, address))), 0);
}

static Value lower_load(const Builder *b, Op op) {
  return read_shadow(b, op, type_of(result(op, 0)), operand(op, 0));
}

static Value size_value(const Builder *b, Value value) {
  return build_size(b, size_of(b->ir, type_of(value)));
}

static Value lower_store(const Builder *b, Op op) {
  if (has_attr(op, "overlaid")) {
    Type bits = SAME(type_of(operand(op, 0)), b->ir->f32) ? b->ir->i32 : b->ir->i64;
    Value old = build_load(b, bits, operand(op, 1));
    build_store(
        b, build_binary(b, OP_OR, old, build_value(b, OP_BITCAST, bits, VALUES(operand(op, 0)))),
        operand(op, 1));
    return NO_VALUE;
  }
  in_space_of(op, build_store(b, operand(op, 0), operand(op, 1)));
  return NO_VALUE;
}

/* An AdExclusion; null if the op's function does not know one. */
static Value build_exclusion(const Builder *b, Op op) {
  Ir *ir = b->ir;
  Op call = find_owner(ir, op);
  if (IS_NULL(call) || !hoist(ir, operand(call, 1), op))
    return NO_VALUE;
  bool if_apart = same_text(text_attr(ir, op, "sharing"), "apart");
  return build_select(b, operand(call, 1),
                      build_integer(b, ir->i32, if_apart ? AD_OWN_IF_APART : AD_OWN),
                      build_integer(b, ir->i32, AD_NOT_OWN));
}

static void add_contended(const Builder *b, Op op, Value address, Value term) {
  Values inputs = VALUES(build_flat_pointer(b, address), term);
  Value exclusion = build_exclusion(b, op);
  bool uniform = has_attr(op, "sharing") && same_text(text_attr(b->ir, op, "sharing"), "uniform");
  if (exclusion.ptr)
    PUSH(b->ir->arena, inputs, exclusion);
  const char *verb = exclusion.ptr ? "add_exclusive" : uniform ? "add_uniform" : "add";
  build_external_call(b, runtime_name(b->ir, verb, type_of(term)), (Type){0}, inputs);
}

/* Of several threads that have stored one value to one word, only one may get its adjoint. */
static Value take_contended(const Builder *b, Op op) {
  Value exclusion = build_exclusion(b, op);
  Values inputs = VALUES(build_flat_pointer(b, operand(op, 0)),
                         exclusion.ptr ? exclusion : build_integer(b, b->ir->i32, AD_NOT_OWN));
  Type type = type_of(result(op, 0));
  return result(build_external_call(b, runtime_name(b->ir, "take", type), type, inputs), 0);
}

static Value lower_shuffle(const Builder *b, Op op) {
  Type type = type_of(result(op, 0));
  if (b->ir->inner && !has_attr(op, "transposed"))
    return build_value(b, OP_WARP_SHUFFLE, type, operands(b->ir, op));
  const char *name =
      runtime_name(b->ir, has_attr(op, "transposed") ? "unshuffle" : "shuffle", type);
  return result(build_external_call(b, name, type, operands(b->ir, op)), 0);
}

/* An outer request knows these, but not the runtime's functions. */
static Value build_atomic(const Builder *b, Op op, int update, Value address, Value value) {
  return result(build_op(b, OP_ATOMIC_RMW, TYPES(type_of(value)), VALUES(address, value),
                         ATTRS({"bin_op", mlirIntegerAttrGet(b->ir->i64, update)},
                               {"ordering", mlirIntegerAttrGet(b->ir->i64, ATOMIC_RELAXED)},
                               {MARK_CONTENDED, attr_of(op, "contended")})),
                0);
}

static Value lower_accumulate(const Builder *b, Op op) {
  Value term = operand(op, 0), address = operand(op, 1);
  if (has_attr(op, "tagged")) {
    build_external_call(b, "__adlir_add_tagged", (Type){0},
                        VALUES(address, converted(b, term, b->ir->f64), size_value(b, term)));
    return NO_VALUE;
  }
  if (has_attr(op, "mixed") && b->ir->inner) {
    open_add_mixed(b, address, term);
    return NO_VALUE;
  }
  if (has_attr(op, "mixed")) {
    build_external_call(b, "__adlir_add_mixed", (Type){0},
                        VALUES(build_flat_pointer(b, address), term));
    return NO_VALUE;
  }
  if (b->ir->device ? b->ir->inner && has_attr(op, "contended")
                    : has_attr(op, "sharing") && !is_shared_by_team(b->ir, op)) {
    build_atomic(b, op, ATOMIC_FLOAT_ADD, address, term);
    return NO_VALUE;
  }
  if (has_attr(op, "contended")) {
    add_contended(b, op, address, term);
    return NO_VALUE;
  }
  Value old = read_shadow(b, op, type_of(term), address);
  in_space_of(op,
              build_store(b, build_arithmetic(b, OP_FLOAT_ADD, VALUES(old, term), true), address));
  return NO_VALUE;
}

static Value lower_take(const Builder *b, Op op) {
  Value address = operand(op, 0);
  if (has_attr(op, "tagged")) {
    Op call = build_external_call(b, "__adlir_take_tagged", b->ir->f64,
                                  VALUES(address, size_value(b, result(op, 0)),
                                         has_attr(op, "overlaid")
                                             ? build_null(b, b->ir->pointer)
                                             : build_string(b, position_text(b->ir, b->location))));
    return converted(b, result(call, 0), type_of(result(op, 0)));
  }
  if (has_attr(op, "mixed") && b->ir->inner)
    return open_take_mixed(b, address);
  if (has_attr(op, "mixed")) {
    Values inputs = VALUES(build_flat_pointer(b, address));
    return result(build_external_call(b, "__adlir_take_mixed", b->ir->f64, inputs), 0);
  }
  if (b->ir->device && has_attr(op, "contended"))
    return b->ir->inner ? build_atomic(b, op, ATOMIC_EXCHANGE, address,
                                       build_float(b, type_of(result(op, 0)), 0))
                        : take_contended(b, op);
  Value taken = lower_load(b, op);
  in_space_of(op, build_store(b, zero_like(b, taken), address));
  return taken;
}

static Value (*const lowerings[OP_KIND_COUNT])(const Builder *, Op) = {
    [OP_LINEAR_ZERO] = lower_zero,
    [OP_LINEAR_ADD] = lower_add,
    [OP_LINEAR_SCALE] = lower_scale,
    [OP_LINEAR_SELECT] = lower_select,
    [OP_LINEAR_CAST] = lower_cast,
    [OP_LINEAR_PACK] = lower_pack,
    [OP_LINEAR_SLICE] = lower_slice,
    [OP_LINEAR_SHUFFLE] = lower_shuffle,
    [OP_LINEAR_WRAP] = lower_wrap,
    [OP_LINEAR_UNWRAP] = lower_wrap,
    [OP_LINEAR_LOAD] = lower_load,
    [OP_LINEAR_STORE] = lower_store,
    [OP_LINEAR_ACCUMULATE] = lower_accumulate,
    [OP_LINEAR_TAKE] = lower_take,
    [OP_LINEAR_UNUSED] = lower_zero,
    [OP_LINEAR_IS_ZERO] = lower_is_zero,
    [OP_LINEAR_REQUIRE_ZERO] = lower_require_zero};

static Values defined_values(const Ir *ir, Op op) {
  Values values = results(ir, op);
  EACH_INNER_BLOCK (block, op)
    APPEND(ir->arena, values, block_arguments(ir, block));
  return values;
}

static void retype_values(Ir *ir, Op op) {
  EACH_OF (value, defined_values(ir, op))
    if (is_linear(value))
      mlirValueSetType(value, lanes_type(type_of(value)));
}

void lower_linear_ops(Ir *ir) {
  if (!ir->inner)
    expand_parts(ir);
  Ops ops = nested_ops(ir, ir->module), functions = module_functions(ir);
  EACH (op, ops)
    retype_values(ir, op);
  EACH (op, ops) {
    OpKind kind = kind_of(ir, op);
    Builder b = builder_before(ir, op);
    if (kind == OP_LINEAR_CALL) {
      replace_call(ir, op, referenced_symbol(ir, op), operands(ir, op));
    } else if (kind == OP_PARALLEL) {
      take_mark(op, "linear");
    } else if (kind == OP_LINEAR_UNPACK) {
      replace_op(op, build_lanes(&b, operand(op, 0)));
    } else if (!ir->inner && is_atomic_take(ir, op)) {
      replace_op(op, VALUES(take_contended(&b, op)));
    } else if (!ir->inner && has_attr(op, MARK_CONTENDED)) {
      add_contended(&b, op, operand(op, 0), operand(op, 1));
      mlirOperationDestroy(op);
    } else if (kind == OP_CALL && ir->inner) {
      open_runtime_call(ir, op);
    } else if (lowerings[kind]) {
      Value lowered = lowerings[kind](&b, op);
      replace_op(op, lowered.ptr ? VALUES(lowered) : NO_VALUES);
    }
  }
  EACH_OF (call, ir->gpu ? nested_ops_of_kind(ir, ir->module, OP_CALL) : (Ops){0})
    if (calls_function(ir, call, OWNER_FUNCTION))
      mlirOperationDestroy(call);
  EACH (function, functions)
    if (kind_of(ir, function) == OP_FUNCTION &&
        IS_NULL(mlirBlockGetNextInRegion(function_body(function))))
      update_function_type(ir, function);
}
