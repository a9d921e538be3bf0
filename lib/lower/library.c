/* Of a library's model, only the routine itself and the calls of its derivative are left to run. */
#include "analysis/library.h"
#include "adlir/runtime.h"
#include "ir/report.h"
#include "lower/lower.h"

#include <string.h>

enum { WORD = 8 };
_Static_assert(sizeof(AdMatrix) == (size_t)MEMBER_COUNT * WORD, "an operand for each member");

static void store_at(const Builder *b, Value value, Value base, size_t offset) {
  build_store(b, value, build_offset(b, base, (int64_t)offset));
}

/* `places` has, for each function, the one AdOperands that its calls share. */
static void lower_library(Ir *ir, Op op, Map *places) {
  Builder b = builder_before(ir, op);
  Value *place = RECORD(ir->arena, places, enclosing_function(ir, op).ptr, Value);
  if (IS_NULL(*place)) {
    Builder top = builder_at_entry(ir, op);
    *place = build_alloca(&top, ir->i8, build_size(&top, sizeof(AdOperands)), WORD);
  }
  store_at(&b, build_string(&b, position_text(ir, b.location)), *place,
           offsetof(AdOperands, position));
  store_at(&b, build_size(&b, has_attr(op, "muted")), *place, offsetof(AdOperands, muted));
  store_at(&b, build_size(&b, integer_attr(op, "shared")), *place, offsetof(AdOperands, shared));
  int count = matrices_of(ir, op).count, members = count * MEMBER_COUNT;
  for (int i = 0; i < members; i++)
    store_at(&b, operand(op, i), *place, offsetof(AdOperands, matrices) + (size_t)i * WORD);
  Values inputs = VALUES(*place);
  APPEND(ir->arena, inputs, values_from(operands(ir, op), members));
  bool races = ends_with(text_attr(ir, op, "routine"), "_adjoint") && integer_attr(op, "shared");
  if (races)
    build_external_call(&b, "__adlir_stand_in", (Type){0}, VALUES(*place, build_size(&b, count)));
  build_external_call(&b, text_attr(ir, op, "routine"), (Type){0}, inputs);
  if (races)
    build_external_call(&b, "__adlir_hand_back", (Type){0}, VALUES(*place, build_size(&b, count)));
  mlirOperationDestroy(op);
}

_Static_assert(sizeof NATIVE_PREFIX == sizeof ALWAYS_PREFIX, "both come off alike");

/* Through its address, since the program may have declared it with other parameters. */
static void call_by_own_name(Ir *ir, Op call) {
  Builder b = builder_before(ir, call);
  Types types = types_of(ir, results(ir, call));
  Op routine =
      declare_external(&b, text_attr(ir, call, "callee") + strlen(NATIVE_PREFIX),
                       types.count ? types.items[0] : (Type){0}, types_of(ir, operands(ir, call)));
  Values inputs = VALUES(build_address(&b, routine));
  APPEND(ir->arena, inputs, operands(ir, call));
  replace_op(call, results(ir, build_llvm_call(&b, OP_CALL, types, inputs, (Named){0})));
}

/* As a pure call, which goes if only a higher order would have used it. */
static void lower_own_call(Ir *ir, Op call) {
  Builder b = builder_before(ir, call);
  const char *name = text_attr(ir, call, "callee") + strlen(OWN_PREFIX);
  replace_op(call,
             results(ir, build_pure_call(&b, name, type_of(result(call, 0)), operands(ir, call))));
}

/* A shadow as a matrix of its own, which has no rows where there is none. Gives its address, or
 * null.
 */
static Value describe_shadow(const Builder *b, Op op, int first, Value fallback, Values *members) {
  Ir *ir = b->ir;
  Value shadow = operand(op, first + SHADOW_MEMBER), null = build_null(b, ir->pointer);
  bool absent = is_constant(ir, shadow) && IS_NULL(defined_by(ir, shadow, OP_ADDRESS_OF));
  Value exists = absent ? build_integer(b, ir->i1, 0)
                        : build_compare(b, NE, shadow, operand(op, first + VALUES_MEMBER));
  Value size = operand(op, first + SIZE_MEMBER), one = build_size(b, 1);
  Value rows = build_select(b, exists, operand(op, first + ROWS_MEMBER), build_size(b, 0));
  APPEND(ir->arena, *members, VALUES(absent ? fallback : shadow, size, rows, one, one, one));
  if (absent)
    return null;
  build_external_call(b, "__adlir_updates", (Type){0},
                      VALUES(shadow, build_binary(b, OP_MUL, size, rows)));
  return build_select(b, exists, shadow, null);
}

/* An inner request's only derivatives of routines are those of the linear rule. Each becomes a
 * routine on the shadows, with that rule again for the request around it. */
static void lower_inner_library(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  bool adjoint = ends_with(text_attr(ir, op, "routine"), "_adjoint");
  Value map = operand(op, 2 * MEMBER_COUNT), pulls = operand(op, 2 * MEMBER_COUNT + 1);
  pulls = adjoint ? build_binary(&b, OP_SUB, build_size(&b, 1), pulls) : pulls;
  Value output = operand(op, MEMBER_COUNT + SHADOW_MEMBER);
  Values members = {0};
  Value source = describe_shadow(&b, op, adjoint ? MEMBER_COUNT : 0, output, &members);
  Value target = describe_shadow(&b, op, adjoint ? 0 : MEMBER_COUNT, output, &members);
  APPEND(ir->arena, members, VALUES(map, pulls));
  build_external_call(&b, LINEAR_RULE, (Type){0}, members);
  build_external_call(&b, "__adlir_operate", (Type){0}, VALUES(map, pulls, source, target));
  mlirOperationDestroy(op);
}

void lower_library_calls(Ir *ir) {
  if (ir->inner) {
    expand_inner_products(ir);
    EACH_OF (op, nested_ops_of_kind(ir, ir->module, OP_LIBRARY))
      lower_inner_library(ir, op);
    return;
  }
  Map places = {0};
  EACH_OF (op, nested_ops(ir, ir->module)) {
    Role role = kind_of(ir, op) == OP_CALL ? role_of(ir, op) : ROLE_INERT;
    if (kind_of(ir, op) == OP_LIBRARY)
      lower_library(ir, op, &places);
    else if (is_own_call(ir, op))
      lower_own_call(ir, op);
    else if (role == ROLE_NATIVE &&
             (has_loop_form(ir, op) || starts_with(text_attr(ir, op, "callee"), ALWAYS_PREFIX)))
      call_by_own_name(ir, op);
    else if (role == ROLE_ACCESS || role == ROLE_ROUTINE || is_loop_form(ir, op))
      mlirOperationDestroy(op);
  }
}
