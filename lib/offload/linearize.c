/* A launch is differentiated by launching the kernel's derivative, which is made later from the
 * activities that are found here.
 *
 * A gradient kernel runs both sweeps in each thread, so no tape passes between launches. The host's
 * forward sweep prepares that launch, with memory as it then is, and its reverse sweep runs it. */
#include "diff/batch.h"
#include "diff/linearizer.h"
#include "offload/offload.h"

static char activity_for(const Linearizer *l, Value value) {
  if (is_pointer(value))
    return may_have_shadow(l, value) ? 'd' : 'c';
  return (char)(!is_float(value) || !is_varied(l->p, value) ? 'c' : l->p->reverse ? 'o' : 'd');
}

/* The operands of the derivative's launch, and the tangents of the scalars that it has adjoints
 * for. */
typedef struct {
  Values inputs, tangents;
  KernelName name;
  VEC(int32_t) written;
} Derived;

static void add_input(const Linearizer *l, Derived *d, Value input, bool written) {
  if (written)
    PUSH(l->ir->arena, d->written, d->inputs.count - LAUNCH_EXTENTS);
  PUSH(l->ir->arena, d->inputs, input);
}

/* Null where there is none, since an array may be its own tangent. */
static Value launched_shadow(const Linearizer *l, const Builder *b, Value pointer) {
  Value shadow = shadow_of(l, pointer),
        test = l->p->reverse ? NO_VALUE : shadow_test(l, b, pointer);
  return test.ptr ? build_select(b, test, shadow, build_null(b, type_of(shadow))) : shadow;
}

static Derived derive(const Linearizer *l, const Builder *b, Op op) {
  Ir *ir = l->ir;
  Values all = operands(ir, op);
  Derived d = {.name = launched_name(ir, op)};
  char *activities = NEW_ARRAY(ir->arena, char, all.count);
  PUSH(ir->arena, d.name.orders, (KernelOrder){l->p->reverse, 1, activities});
  EACH (value, all) {
    bool written = lists_number(op, "writes", value_at - LAUNCH_EXTENTS);
    add_input(l, &d, primal(l, value), written);
    if (value_at < LAUNCH_EXTENTS)
      continue;
    char activity = activities[value_at - LAUNCH_EXTENTS] = activity_for(l, value);
    Value tangent = activity == 'c' || is_pointer(value)
                        ? NO_VALUE
                        : channel(l, b, value, (Part){0, scalar_kind(ir, type_of(value))});
    if (activity == 'o')
      PUSH(ir->arena, d.tangents, tangent);
    else if (activity == 'd' && tangent.ptr)
      add_input(l, &d, build_value(b, OP_LINEAR_UNWRAP, type_of(value), VALUES(tangent)), false);
    else if (activity == 'd')
      add_input(l, &d, launched_shadow(l, b, value), written || l->p->reverse);
  }
  return d;
}

static Op build_derived(const Builder *b, Op model, Derived d, Types results) {
  Ir *ir = b->ir;
  return build_op(
      b, OP_LAUNCH, results, d.inputs,
      ATTRS({"kernel", string_attr(ir, full_kernel_name(ir->arena, d.name))},
            {"writes", mlirDenseI32ArrayGet(ir->context, d.written.count, d.written.items)},
            {MARK_WATCHED, attr_of(model, MARK_WATCHED)}));
}

/* Whether only the runtime writes a device's memory until the reverse sweep has ended. */
static bool is_watched(const Program *p) {
  EACH (step, p->steps)
    if (step.role == ROLE_OPAQUE && kind_of(p->ir, step.op) != OP_LAUNCH)
      return false;
  return !p->split;
}

/* Constant extents stay constant, since they bound the kernel's registers. */
static Op build_sweeps(const Linearizer *l, Op op, Derived d) {
  Ir *ir = l->ir;
  Op function = begin_function(ir, l->function, "launch");
  Builder b = builder_at_end(ir, function_body(function), location_of(op));
  Values inputs = {0};
  EACH (input, d.inputs) {
    Value argument = add_argument(&b, type_of(input));
    bool fixed = input_at < LAUNCH_EXTENTS && is_constant(ir, input);
    PUSH(ir->arena, inputs,
         fixed ? result(clone_with_operands(&b, definition(input), NO_VALUES), 0) : argument);
  }
  d.inputs = inputs;
  Op launch = build_derived(&b, op, d, TYPES(ir->pointer));
  if (is_watched(l->p))
    set_mark(launch, MARK_WATCHED);
  Value task = result(launch, 0), zero = build_size(&b, 0);
  Op release = declare_external(&b, "__adlir_task_free", (Type){0}, TYPES(ir->pointer));
  build_effect(&b, OP_RELEASE, VALUES(build_address(&b, release), task, zero, zero));
  build_effect(&b, OP_TURN, NO_VALUES);
  build_external_call(&b, "__adlir_task_run", (Type){0}, VALUES(build_saved(&b, b.block, task)));
  finish_function(&b, function, NO_VALUES);
  return function;
}

/* A shadow that the tangents are stored in, so that the reverse sweep takes their adjoints there.
 */
static Value build_sums(const Linearizer *l, const Builder *b, Values tangents) {
  Value bytes = build_size(b, tangents.count * (int64_t)sizeof(double));
  Value sums = own_in_lane(l, build_scratch(b, bytes, sizeof(double)));
  set_mark(build_clear(b, sums, bytes), MARK_UNSEEN);
  Type type = bridge_linear_type(l->ir->f64);
  EACH (tangent, tangents)
    build_effect(b, OP_LINEAR_STORE,
                 VALUES(SAME(type_of(tangent), type)
                            ? tangent
                            : build_value(b, OP_LINEAR_CAST, type, VALUES(tangent)),
                        build_offset(b, sums, tangent_at * (int64_t)sizeof(double))));
  return sums;
}

void linearize_launch(Linearizer *l, const Builder *b, Op op) {
  Ir *ir = l->ir;
  Derived d = derive(l, b, op);
  if (!l->p->reverse) {
    Op tangent = build_derived(b, op, d, types_of(ir, results(ir, op)));
    map_values(ir, &l->values, results(ir, op), results(ir, tangent));
    return;
  }
  if (d.tangents.count)
    add_input(l, &d, build_sums(l, b, d.tangents), true);
  build_call(b, OP_RULE_CALL, build_sweeps(l, op, d), NO_TYPES, d.inputs);
  clone_op(b, op, &l->values);
}

Op widen_launch(const Builder *b, Op op, const Values *lanes, int width) {
  Ir *ir = b->ir;
  Derived d = {.name = launched_name(ir, op)};
  KernelOrder *order = &LAST(d.name.orders);
  order->width = width;
  int at = 0;
  for (; at < LAUNCH_EXTENTS; at++)
    PUSH(ir->arena, d.inputs, lanes[at].items[0]);
  for (const char *activity = order->activities; *activity; activity++)
    for (int shadow = 0; shadow <= (*activity == 'd'); shadow++, at++)
      for (int lane = 0; lane < (shadow ? width : 1); lane++) {
        if (lists_number(op, "writes", at - LAUNCH_EXTENTS))
          PUSH(ir->arena, d.written, d.inputs.count - LAUNCH_EXTENTS);
        PUSH(ir->arena, d.inputs, lanes[at].items[lane % lanes[at].count]);
      }
  return build_derived(b, op, d, types_of(ir, results(ir, op)));
}

void linearize_shuffle(Linearizer *l, const Builder *b, Op op) {
  Values inputs = operands(l->ir, clone_op(b, op, &l->values));
  Part whole = {0, scalar_kind(l->ir, type_of(result(op, 0)))};
  inputs.items[0] = find_channel(l, operand(op, 0), whole);
  if (IS_NULL(inputs.items[0]))
    return;
  Value tangent = build_value(b, OP_LINEAR_SHUFFLE, type_of(inputs.items[0]), inputs);
  if (kind_of(l->ir, op) == OP_CALL)
    set_mark(definition(tangent), "transposed");
  set_channel(l, result(op, 0), whole, tangent);
}
