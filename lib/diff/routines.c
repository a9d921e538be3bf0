/* Where a model says what a library's routine computes, this calls the runtime's derivative of it:
 * NAME_tangent in forward mode, and NAME_adjoint in the reverse sweep. For a message, NAME_attach
 * hands over the shadows in either mode. Each call is repeated for each lane. */
#include "diff/linearizer.h"
#include "diff/plans.h"
#include "ir/report.h"
#include "ir/teams.h"

#include <string.h>

void linearize_access(Linearizer *l, const Builder *b, Op op) {
  Op copy = clone_op(b, op, &l->values);
  if (operand_count(op))
    set_space_of(l, copy, operand(op, 0), false);
  if (has_quality(&l->stability, op, IS_STABLE))
    set_mark(copy, MARK_STABLE);
}

static bool is_active(const Linearizer *l, Op op, Matrix matrix) {
  return (!strchr("rsg", matrix.use) || !has_attr(op, MARK_MUTED)) &&
         may_have_shadow(l, matrix.address) && may_be_floats(l->p, matrix) &&
         reads_varied(l->p, cell_of(l->p, matrix.address), matrix.bytes);
}

static bool needs_values(const Linearizer *l, Op op, Matrices all, Matrix matrix) {
  if (strchr("gf", matrix.use))
    return !has_attr(op, MARK_MUTED) && !is_constant(l->ir, matrix.address);
  EACH (other, all)
    if (other.first != matrix.first && other.use != 'a' && is_active(l, op, other))
      return matrix.use != 'a' && !has_attr(op, MARK_MUTED);
  return false;
}

static Value build_keep(Linearizer *l, const Builder *b, Matrix matrix, Values members) {
  Value copy = build_value(b, OP_KEEP, l->ir->pointer, members);
  set_space_of(l, definition(copy), matrix.address, false);
  return copy;
}

/* The runtime takes a shadow that equals its primal for none, unless it is told otherwise. */
static Value build_own_tangent(const Linearizer *l, const Builder *b, Value address) {
  Value values = primal(l, address), null = build_null(b, l->ir->pointer);
  if (l->p->reverse || l->ir->inner || origin_of(l->p, address) != ORIGIN_SHADOWED)
    return null;
  return build_select(b, build_compare(b, EQ, shadow_of(l, address), values), values, null);
}

static Values routine_inputs(Linearizer *l, const Builder *b, Op op, Matrices matrices) {
  Ir *ir = l->ir;
  const unsigned *stable = map_get(&l->stability.stable_matrices, op.ptr);
  Values given = mapped_values(ir, &l->values, operands(ir, op)), inputs = {0};
  Value null = build_null(b, ir->pointer);
  EACH (matrix, matrices) {
    Values members = {given.items + matrix.first, SHADOW_MEMBER, 0};
    bool keeps = stable && !(*stable >> matrix_at & 1) && needs_values(l, op, matrices, matrix);
    Value kept = keeps                      ? build_keep(l, b, matrix, members)
                 : is_active(l, op, matrix) ? build_own_tangent(l, b, matrix.address)
                                            : null;
    APPEND(ir->arena, inputs, members);
    APPEND(ir->arena, inputs,
           VALUES(is_active(l, op, matrix) ? shadow_of(l, matrix.address) : null, kept));
  }
  APPEND(ir->arena, inputs, values_from(given, matrices.count * SHADOW_MEMBER));
  return inputs;
}

static void describe_sharing(const Linearizer *l, Op call, Matrices matrices) {
  int64_t shared = 0;
  EACH (matrix, matrices) {
    const char *sharing = l->p->reverse ? map_get(&l->sharing, matrix.address.ptr) : NULL;
    shared |= (int64_t)(sharing != NULL) << matrix_at;
    if (sharing && same_text(sharing, SHARED_BY_MAKER))
      set_attr(call, "sharing", string_attr(l->ir, sharing));
  }
  if (shared)
    set_attr(call, "shared", mlirIntegerAttrGet(l->ir->i64, shared));
}

static void build_library(Linearizer *l, const Builder *b, Op op, const char *half) {
  Ir *ir = l->ir;
  const Effect *effect = effect_of(ir, op);
  const char *uses = arena_string(ir->arena, effect->operands, strcspn(effect->operands, "-"));
  Op call =
      build_op(b, OP_LIBRARY, NO_TYPES, routine_inputs(l, b, op, matrices_of(ir, op)),
               ATTRS({"routine", string_attr(ir, format(ir->arena, "%s_%s", effect->name, half))},
                     {"uses", string_attr(ir, uses)}));
  if (same_text(half, "adjoint"))
    set_mark(call, "backward");
  if (has_attr(op, MARK_MUTED))
    set_mark(call, "muted");
  describe_sharing(l, call, matrices_of(ir, op));
}

/* Stops the program if the output turns out to have no shadow, while an input has one. */
static void guard_output(const Linearizer *l, const Builder *b, Op op, Matrices matrices) {
  Matrix output = LAST(matrices);
  if (origin_of(l->p, output.address) != ORIGIN_UNKNOWN || !is_varied_call(l->p, op))
    return;
  Value lost = build_integer(b, l->ir->i1, 0);
  EACH (input, matrices)
    if (!is_output(input.use) && is_active(l, op, input)) {
      Value test = shadow_test(l, b, input.address);
      lost = test.ptr ? build_binary(b, OP_OR, lost, test) : build_integer(b, l->ir->i1, 1);
    }
  lost = build_binary(b, OP_AND, lost, build_not(b, shadow_test(l, b, output.address)));
  for (int member = ROWS_MEMBER; member <= COLUMNS_MEMBER; member++) {
    Value extent = primal(l, operand(op, output.first + member));
    lost = build_binary(b, OP_AND, lost, build_compare(b, SGT, extent, build_size(b, 0)));
  }
  build_failure_if(b, lost, LOST_STORE);
}

/* The check lets through only messages without a derivative in the other requests. */
static bool passes_messages(const Linearizer *l) {
  return !l->ir->inner && !has_attr(l->p->request, "sparsity");
}

/* The operator may be closed long before the reverse sweep comes back to it. */
static void hold_operator(const Linearizer *l, const Builder *b, Op op) {
  Ir *ir = l->ir;
  Value map = primal(l, operand(op, 2 * SHADOW_MEMBER));
  build_external_call(b, "__adlir_hold_operator", (Type){0}, VALUES(map));
  Value drop = build_address(b, declare_external(b, "__adlir_drop_operator", (Type){0},
                                                 TYPES(ir->pointer, ir->i64, ir->i64)));
  set_mark(build_effect(b, OP_RELEASE, VALUES(drop, drop, map, build_size(b, 0))), MARK_PASSING);
}

static void linearize_rule(Linearizer *l, const Builder *b, Op op, Matrices matrices) {
  guard_output(l, b, op, matrices);
  if (l->ir->inner)
    clone_op(b, op, &l->values);
  if (!is_active(l, op, LAST(matrices)))
    return;
  if (l->p->reverse && is_linear_rule(l->ir, op))
    hold_operator(l, b, op);
  build_library(l, b, op,
                l->p->reverse                         ? "adjoint"
                : has_attr(l->p->request, "sparsity") ? "sets"
                                                      : "tangent");
}

static bool notes_plan(const Ir *ir, Op op) { return calls_function(ir, op, "__adlir_plan_holds"); }

/* The operands of __adlir_plan_array. */
enum { PLAN_SIDE = 1, PLAN_ADDRESS, PLAN_BYTES, PLAN_IS_INNER };

void linearize_planned(Linearizer *l, const Builder *b, Op op) {
  Ir *ir = l->ir;
  Op copy = clone_op(b, op, &l->values);
  if (ir->inner) {
    Builder before = builder_before(ir, copy);
    mlirOperationSetOperand(copy, PLAN_IS_INNER, build_integer(&before, ir->i32, 1));
    set_found_shadow(l, b, result(op, 0), NO_VALUE);
    return;
  }
  Values inputs =
      VALUES(build_string(b, position_text(ir, b->location)), operand(copy, PLAN_SIDE),
             operand(copy, PLAN_ADDRESS), operand(copy, PLAN_BYTES),
             build_integer(b, ir->i32, has_attr(l->p->request, "existing")), build_size(b, 0));
  Op lookup = build_external_call(b, "__adlir_plan_shadow", ir->pointer, inputs);
  set_shadow(l, result(op, 0), own_in_lane(l, result(lookup, 0)));
}

void linearize_routine(Linearizer *l, const Builder *b, Op op) {
  EffectKind kind = effect_of(l->ir, op)->kind;
  Matrices matrices = matrices_of(l->ir, op);
  if (kind == EffectRule)
    linearize_rule(l, b, op, matrices);
  else if (notes_plan(l->ir, op) && l->ir->inner)
    clone_op(b, op, &l->values);
  else if (notes_plan(l->ir, op) ||
           (passes_messages(l) && (kind == EffectMessage || l->p->reverse)))
    build_library(l, b, op, kind == EffectMessage ? "attach" : "adjoint");
}

static bool has_messages(const Linearizer *l) {
  bool sends = find_window_call(l->p).ptr;
  EACH (step, l->p->steps) {
    if (finds_planned(l->ir, step.op) || notes_plan(l->ir, step.op))
      return !l->ir->inner;
    sends |= is_message(l->ir, step);
  }
  return sends && passes_messages(l);
}

Value open_messages(const Linearizer *l, const Builder *b, Values given) {
  if (!has_messages(l))
    return NO_VALUE;
  Values mode = VALUES(build_size(b, l->p->reverse), build_size(b, request_width(l->p->request)));
  Op open = build_external_call(b, "__adlir_messages_open", l->ir->pointer, mode);
  tell_roots(l, b, given);
  return result(open, 0);
}

/* In split mode they last as long as the tape. */
void leave_messages(const Linearizer *l, const Builder *b, Value messages) {
  static const char close[] = "__adlir_messages_close";
  if (has_messages(l))
    build_external_call(b, "__adlir_messages_leave", (Type){0}, NO_VALUES);
  if (IS_NULL(messages))
    return;
  Values inputs = VALUES(messages, build_size(b, 0), build_size(b, 0));
  if (!l->p->split) {
    build_external_call(b, close, (Type){0}, inputs);
    return;
  }
  Value closer = build_address(b, declare_external(b, close, (Type){0}, types_of(l->ir, inputs)));
  build_effect(b, OP_RELEASE, VALUES(closer, messages, inputs.items[1], inputs.items[2]));
}
