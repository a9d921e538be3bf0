/* Replaces a request by a call of its linearized function, with the caller's shadows, tangents
 * and seeds as the channels. */
#include "diff/diff.h"
#include "diff/linearizer.h"

static Value take_part(const Linearizer *l, const Builder *b, Value value, Part part) {
  Type type = channel_type(l, value, part), element = bridge_linear_element(type);
  if (!is_float(value) && !is_pointer(value)) {
    Value copy = build_variable(b, type_of(value));
    build_store(b, value, copy);
    value = build_load(b, element.ptr ? element : type, build_offset(b, copy, part.offset));
  }
  return element.ptr ? build_value(b, OP_LINEAR_WRAP, type, VALUES(value)) : value;
}

static Value unwrapped(const Builder *b, Value value) {
  Type element = bridge_linear_element(type_of(value));
  return element.ptr ? build_value(b, OP_LINEAR_UNWRAP, element, VALUES(value)) : value;
}

/* A value of this type that is zero but for the parts, which are the first of `channels`. */
static Value assemble(const Builder *b, Type type, Parts parts, Values channels) {
  if (!parts.count)
    return build_null(b, type);
  if (scalar_kind(b->ir, type))
    return unwrapped(b, channels.items[0]);
  Value copy = build_variable(b, type);
  build_store(b, build_null(b, type), copy);
  EACH (part, parts)
    if (!part.mixed || part.kind != HOLDS_POINTER)
      build_store(b, unwrapped(b, channels.items[part_at]), build_offset(b, copy, part.offset));
  return build_load(b, type, copy);
}

static Parts float_parts(const Linearizer *l, Value value) {
  Parts all = needed_parts(l, value), floats = {0};
  EACH (part, all)
    if (part.kind != HOLDS_POINTER)
      PUSH(l->ir->arena, floats, part);
  return floats;
}

/* The primal arguments, then their channels; in reverse mode, only the shadows among those. */
static Values call_inputs(const Linearizer *l, const Builder *b, Values parameters) {
  Values inputs = {0}, channels = {0};
  int next = 0;
  EACH (parameter, parameters) {
    bool dup = activity_of(l->p, parameter_at) == ACTIVITY_DUP;
    PUSH(l->ir->arena, inputs, operand(l->p->request, next++));
    Value partner = dup ? operand(l->p->request, next++) : LAST(inputs);
    Parts parts = needed_parts(l, parameter);
    EACH (part, parts)
      if (part.kind == HOLDS_POINTER || !l->p->reverse)
        PUSH(l->ir->arena, channels, take_part(l, b, partner, part));
  }
  APPEND(l->ir->arena, inputs, channels);
  return inputs;
}

static Values build_tangent(Linearizer *l, const Builder *b, Values parameters, Values returned) {
  Ir *ir = l->ir;
  Op version = linearized(l, l->p->root);
  Types types = types_of(ir, operands(ir, terminator(function_body(version))));
  Values given =
      results(ir, build_call(b, OP_LINEAR_CALL, version, types, call_inputs(l, b, parameters)));
  Values outputs = {given.items, returned.count, 0}, channels = values_from(given, returned.count);
  EACH (value, returned) {
    Parts parts = needed_parts(l, value);
    PUSH(ir->arena, outputs, assemble(b, type_of(value), parts, channels));
    channels = values_from(channels, parts.count);
  }
  return outputs;
}

static Values build_gradient(Linearizer *l, const Builder *b, Values parameters, Values returned) {
  Ir *ir = l->ir;
  Op version = linearized(l, l->p->root);
  Values inputs = call_inputs(l, b, parameters);
  Values forward = operands(ir, terminator(function_body(version)));
  Values arguments = block_arguments(ir, function_body(version));
  Types types = {0};
  EACH (value, forward) {
    Type element = bridge_linear_element(type_of(value));
    if (IS_NULL(element)) {
      PUSH(ir->arena, types, type_of(value));
      continue;
    }
    Value seed = build_float(b, element, is_float(returned.items[0]));
    PUSH(ir->arena, inputs, build_value(b, OP_LINEAR_WRAP, type_of(value), VALUES(seed)));
  }
  int first_adjoint = types.count;
  EACH (argument, arguments)
    if (is_linear(argument))
      PUSH(ir->arena, types, type_of(argument));
  Values given = results(ir, build_call(b, OP_PULLBACK, version, types, inputs));
  Values outputs = {given.items, returned.count, 0}, adjoints = values_from(given, first_adjoint);
  EACH (parameter, parameters) {
    Parts parts = float_parts(l, parameter);
    if (activity_of(l->p, parameter_at) == ACTIVITY_OUT)
      PUSH(ir->arena, outputs, assemble(b, type_of(parameter), parts, adjoints));
    adjoints = values_from(adjoints, parts.count);
  }
  return outputs;
}

static void linearize_request(Ir *ir, Op request) {
  Linearizer l = {ir, analyze_request(ir, request)};
  if (!l.p)
    return;
  if (l.p->reverse)
    l.stability = find_stability(l.p);
  Builder b = builder_before(ir, request);
  prepare_globals(&l, &b);
  linearize_functions(&l);
  Block body = function_body(l.p->root);
  Values parameters = block_arguments(ir, body), returned = operands(ir, terminator(body));
  replace_op(request,
             (l.p->reverse ? build_gradient : build_tangent)(&l, &b, parameters, returned));
}

void linearize_requests(Ir *ir) {
  Ops requests = requests_in(ir, ir->module);
  EACH (request, requests)
    linearize_request(ir, request);
  erase_unused_functions(ir);
}
