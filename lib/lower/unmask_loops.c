/* On a GPU, a loop that changes only the thread's own variables runs without the tests of its
 * scales, and again with them if a derivative that it gives is not finite. */
#include "ir/motion.h"
#include "ir/symbols.h"
#include "lower/unmask.h"

typedef struct {
  Map variables; /* That it writes -> the type of what. */
  Map reset;     /* Those of them that it stores derivatives to. */
  bool has_masks;
} Effects;

static bool is_linear_arithmetic(OpKind kind) {
  return kind == OP_LINEAR_ADD || kind == OP_LINEAR_SCALE || kind == OP_LINEAR_SELECT ||
         kind == OP_LINEAR_CAST || kind == OP_YIELD || kind == OP_FOR;
}

static bool note_write(Ir *ir, Effects *effects, Op loop, Op op) {
  Value variable = operand(op, 1);
  const void *known = map_get(&effects->variables, variable.ptr),
             *type = type_of(operand(op, 0)).ptr;
  map_put(ir->arena, &effects->variables, variable.ptr, type);
  if (kind_of(ir, op) == OP_LINEAR_STORE)
    map_add(ir->arena, &effects->reset, variable.ptr);
  return defined_by(ir, variable, OP_ALLOCA).ptr && !is_defined_inside(variable, loop) &&
         (!known || known == type) && !has_attr(op, "mixed") && !has_attr(op, "overlaid");
}

static bool note_op(Ir *ir, Effects *effects, Op loop, Op op) {
  OpKind kind = kind_of(ir, op);
  effects->has_masks |= is_masked(ir, op);
  if (kind == OP_STORE || kind == OP_LINEAR_STORE || kind == OP_LINEAR_ACCUMULATE)
    return note_write(ir, effects, loop, op);
  EACH_OF (input, operands(ir, op))
    if (is_linear(input) && !is_linear_arithmetic(kind))
      return false;
  return kind == OP_IF || kind == OP_FOR || kind == OP_LINEAR_LOAD ||
         (kind == OP_LOAD && is_plain(op)) ||
         (!mlirOperationGetNumRegions(op) && bridge_is_effect_free(op));
}

/* A variable that it resets may hold nothing at its end, so it cannot be tested there. */
static bool can_run_twice(Ir *ir, Effects *effects, Op loop) {
  EACH_OF (op, nested_ops(ir, loop))
    if (!only_aborts(ir, op) && !is_doomed(ir, op) && !note_op(ir, effects, loop, op))
      return false;
  EACH (entry, effects->reset.entries)
    if (outside_uses(ir, (Value){entry.key}, loop).count)
      return false;
  return true;
}

static Value read_variable(const Builder *b, MapEntry variable) {
  Type type = {variable.value};
  return bridge_linear_element(type).ptr
             ? build_value(b, OP_LINEAR_LOAD, type, VALUES({variable.key}))
             : build_load(b, type, (Value){variable.key});
}

static void run_twice(Ir *ir, const Effects *effects, Op loop) {
  Builder b = builder_before(ir, loop);
  Arm usual = begin_arm(&b), again = begin_arm(&b);
  EACH (variable, effects->variables.entries) {
    if (map_get(&effects->reset, variable.key))
      continue;
    Value old = read_variable(&b, variable), place = {variable.key};
    if (is_linear(old))
      build_effect(&again.builder, OP_LINEAR_STORE, VALUES(old, place));
    else
      build_store(&again.builder, old, place);
  }
  again.yields = results(ir, clone_op(&again.builder, loop, &(Map){0}));
  Op attempt = clone_op(&b, loop, &(Map){0});
  EACH_OF (scale, nested_ops_of_kind(ir, attempt, OP_LINEAR_SCALE))
    set_mark(scale, MARK_FINITE);
  Values outputs = {0};
  EACH_OF (output, usual.yields = results(ir, attempt))
    if (is_linear(output))
      PUSH(ir->arena, outputs, output);
  EACH (variable, effects->variables.entries)
    if (bridge_linear_element((Type){variable.value}).ptr &&
        !map_get(&effects->reset, variable.key))
      PUSH(ir->arena, outputs, read_variable(&b, variable));
  replace_op(loop, results(ir, build_if(&b, build_expected(&b, build_all_finite(&b, outputs), true),
                                        usual, again)));
}

bool unmask_loop(Ir *ir, Op op) {
  Effects effects = {0};
  bool can =
      ir->gpu && kind_of(ir, op) == OP_FOR && can_run_twice(ir, &effects, op) && effects.has_masks;
  if (can)
    run_twice(ir, &effects, op);
  return can;
}
