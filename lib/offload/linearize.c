/* A launch is differentiated by launching the kernel's derivative, which is made later from the
 * activities that are found here.
 *
 * A gradient kernel runs both sweeps in each thread, so no tape passes between launches. The host's
 * forward sweep prepares that launch, with the buffers as they then are, and its reverse sweep runs
 * it. */
#include "diff/linearizer.h"

static char activity_for(const Linearizer *l, Value value) {
  if (is_pointer(value))
    return holds_varied(l->p, cell_of(l->p, value)) && origin_of(l->p, value) != ORIGIN_CONSTANT
               ? 'd'
               : 'c';
  return (char)(!is_float(value) || !is_varied(l->p, value) ? 'c' : l->p->reverse ? 'o' : 'd');
}

/* The operands of the derivative's launch, and the tangents of the scalars that it has adjoints
 * for. */
typedef struct {
  Values inputs, tangents;
  char *activities;
} Derived;

static Derived derive(const Linearizer *l, const Builder *b, Op op) {
  Ir *ir = l->ir;
  Values all = operands(ir, op);
  Derived d = {.activities = NEW_ARRAY(ir->arena, char, all.count)};
  EACH (value, all) {
    PUSH(ir->arena, d.inputs, primal(l, value));
    if (value_at < LAUNCH_EXTENTS)
      continue;
    char activity = d.activities[value_at - LAUNCH_EXTENTS] = activity_for(l, value);
    Value tangent = activity == 'c' || is_pointer(value)
                        ? NO_VALUE
                        : channel(l, b, value, (Part){0, scalar_kind(ir, type_of(value))});
    if (activity == 'o')
      PUSH(ir->arena, d.tangents, tangent);
    else if (activity == 'd')
      PUSH(ir->arena, d.inputs,
           tangent.ptr ? build_value(b, OP_LINEAR_UNWRAP, type_of(value), VALUES(tangent))
                       : shadow_of(l, value));
  }
  return d;
}

static Op build_derived(const Builder *b, Op model, Values inputs, const char *activities,
                        bool reverse) {
  Ir *ir = b->ir;
  return build_op(b, OP_LAUNCH, reverse ? TYPES(ir->pointer) : NO_TYPES, inputs,
                  ATTRS({"kernel", attr_of(model, "kernel")},
                        {"derivative", string_attr(ir, reverse ? "gradient" : "tangent")},
                        {"activities", string_attr(ir, activities)}));
}

static Op build_sweeps(const Linearizer *l, Op op, Derived d) {
  Ir *ir = l->ir;
  Op function = begin_function(ir, l->function, "launch");
  Builder b = builder_at_end(ir, function_body(function), location_of(op));
  Values inputs = {0}, primals = {0}, adjoints = {0};
  EACH (input, d.inputs)
    PUSH(ir->arena, inputs, add_argument(&b, type_of(input)));
  for (int at = 0; at < inputs.count; at++) {
    PUSH(ir->arena, primals, inputs.items[at]);
    at += primals.count > LAUNCH_EXTENTS && d.activities[primals.count - 1 - LAUNCH_EXTENTS] == 'd';
  }
  Value task = result(build_derived(&b, op, inputs, d.activities, true), 0),
        zero = build_size(&b, 0);
  Op release = declare_external(&b, "__adlir_task_free", (Type){0}, TYPES(ir->pointer));
  build_effect(&b, OP_RELEASE, VALUES(build_address(&b, release), task, zero, zero));
  clone_with_operands(&b, op, primals);
  build_effect(&b, OP_TURN, NO_VALUES);
  Value sums = build_doubles(&b, d.tangents.count);
  build_external_call(&b, "__adlir_task_resume", (Type){0},
                      VALUES(build_saved(&b, b.block, task), sums));
  EACH (tangent, d.tangents)
    PUSH(ir->arena, adjoints,
         wrap_double(&b, sums, tangent_at, bridge_linear_element(type_of(tangent))));
  finish_function(&b, function, adjoints);
  return function;
}

void linearize_launch(Linearizer *l, const Builder *b, Op op) {
  Derived d = derive(l, b, op);
  if (!l->p->reverse) {
    build_derived(b, op, d.inputs, d.activities, false);
    return;
  }
  Op sweeps = build_sweeps(l, op, d);
  APPEND(l->ir->arena, d.inputs, d.tangents);
  build_call(b, OP_RULE_CALL, sweeps, NO_TYPES, d.inputs);
}

void linearize_shuffle(Linearizer *l, const Builder *b, Op op) {
  Values inputs = operands(l->ir, clone_op(b, op, &l->values));
  Part whole = {0, scalar_kind(l->ir, type_of(result(op, 0)))};
  inputs.items[0] = find_channel(l, operand(op, 0), whole);
  if (inputs.items[0].ptr)
    set_channel(l, result(op, 0), whole,
                build_value(b, OP_LINEAR_SHUFFLE, type_of(inputs.items[0]), inputs));
}
