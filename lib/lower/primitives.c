/* Lowers the functions of the rule table to what its rows name: an LLVM intrinsic, libm, or
 * libdevice. The stock conversion would compute expm1 and log1p by their inexact definitions. */
#include "ir/control.h"
#include "ir/symbols.h"
#include "ir/tables.h"
#include "ir/vectors.h"
#include "lower/lower.h"

static Op build_intrinsic(const Builder *b, const Rule *rule, Type type, Values inputs) {
  Named name = {"intrin", string_attr(b->ir, format(b->ir->arena, "llvm.%s", rule->intrinsic))};
  return build_llvm_call(b, OP_CALL_INTRINSIC, TYPES(type), inputs, name);
}

static Op build_library_call(const Builder *b, const Rule *rule, Type type, Values inputs) {
  Ir *ir = b->ir;
  bool in_libdevice = (ir->gpu || rule->device_only) && !starts_with(rule->libm, "adlir_");
  const char *name = format(ir->arena, "%s%s%s", in_libdevice ? "__nv_" : "", rule->libm,
                            SAME(type, ir->f32)   ? "f"
                            : SAME(type, ir->f80) ? "l"
                                                  : "");
  return build_pure_call(b, name, type, inputs);
}

static Value build_call_of(const Builder *b, Op op, const Rule *rule, Values inputs) {
  Ir *ir = b->ir;
  Type type = type_of(inputs.items[0]);
  type = mlirTypeIsAVector(type) ? type_of(result(op, 0)) : scalar_type(type_of(result(op, 0)));
  bool intrinsic = *rule->intrinsic && !ir->gpu;
  Op call = (intrinsic ? build_intrinsic : build_library_call)(b, rule, type, inputs);
  const char *fastmath = fastmath_of(ir, op);
  if (fastmath)
    set_attr(call, "fastmathFlags",
             parse_attr(ir, format(ir->arena, "#llvm.fastmath<%s>", fastmath)));
  return result(call, 0);
}

/* Only an intrinsic takes vectors, and only of one type. */
static void lower_primitive(Ir *ir, Op op, const Rule *rule) {
  Builder b = builder_before(ir, op);
  Values inputs = operands(ir, op), outputs = {0};
  Type type = type_of(result(op, 0));
  if (!mlirTypeIsAVector(type) ||
      (*rule->intrinsic && SAME(type_of(inputs.items[0]), type_of(LAST(inputs))))) {
    replace_op(op, VALUES(build_call_of(&b, op, rule, inputs)));
    return;
  }
  Values *lanes = NEW_ARRAY(ir->arena, Values, inputs.count);
  EACH (input, inputs)
    lanes[input_at] = build_lanes(&b, input);
  for (int lane = 0; lane < member_count(type); lane++) {
    for (int i = 0; i < inputs.count; i++)
      inputs.items[i] = lanes[i].items[lane];
    PUSH(ir->arena, outputs, build_call_of(&b, op, rule, inputs));
  }
  replace_op(op, VALUES(build_vector(&b, outputs)));
}

/* Equal messages share a string, which a device tells apart by its address. */
static void lower_tie(Ir *ir, Op op, Map *strings) {
  Builder b = builder_before(ir, op), noted = builder_in_new_block(&b);
  const char *message = text_attr(ir, op, "message");
  Op string = {map_get(strings, message)};
  Value text = string.ptr ? build_address(&noted, string) : build_string(&noted, message);
  map_put(ir->arena, strings, message, referenced_symbol(ir, definition(text)).ptr);
  build_external_call(&noted, "__adlir_tie", (Type){0}, VALUES(text));
  build_when(&b, build_expected(&b, operand(op, 0), false), &noted);
  mlirOperationDestroy(op);
}

static void lower_custom(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  Type type = result_count(op) ? type_of(result(op, 0)) : (Type){0};
  Op call = build_external_call(&b, text_attr(ir, op, "callee"), type, operands(ir, op));
  replace_op(op, results(ir, call));
}

/* ad-lower-arrays takes the others apart, and then runs this pass again. */
static bool is_in_libm(const Ir *ir, Type type) {
  Type scalar = scalar_type(type);
  return (SAME(scalar, type) || mlirShapedTypeGetRank(type) == 1) &&
         (SAME(scalar, ir->f32) || SAME(scalar, ir->f64) || SAME(scalar, ir->f80));
}

void lower_primitives(Ir *ir) {
  Map strings = {0};
  EACH_OF (op, nested_ops(ir, ir->module)) {
    const Rule *rule = starts_with(op_name(op), "llvm.") ? NULL : lanewise_rule(ir, op);
    if (kind_of(ir, op) == OP_DETACH || kind_of(ir, op) == OP_NO_DIFF)
      replace_op(op, operands(ir, op));
    else if (rule && is_sloped_rule(rule))
      replace_op(op, VALUES(operand(op, 0)));
    else if (kind_of(ir, op) == OP_CUSTOM)
      lower_custom(ir, op);
    else if (kind_of(ir, op) == OP_TIE)
      lower_tie(ir, op, &strings);
    else if (kind_of(ir, op) == OP_TYPED)
      mlirOperationDestroy(op);
    else if (rule && *rule->libm && is_in_libm(ir, type_of(result(op, 0))))
      lower_primitive(ir, op, rule);
  }
}
