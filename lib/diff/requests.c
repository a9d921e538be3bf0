/* Replaces a request by a call of its linearized function, with the caller's shadows, tangents
 * and seeds as the channels. */
#include "analysis/loops/races.h"
#include "diff/batch.h"
#include "diff/diff.h"
#include "diff/linearizer.h"

#include <mlir-c/Dialect/LLVM.h>

static Value take_part(const Linearizer *l, const Builder *b, Value value, Part part) {
  Type type = channel_type(l, value, part), element = bridge_linear_element(type);
  if (!is_float(value) && !is_pointer(value)) {
    Value copy = own_in_lane(l, build_variable(b, type_of(value)));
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
static Value assemble(const Linearizer *l, const Builder *b, Type type, Parts parts,
                      Values channels) {
  if (!parts.count)
    return own_in_lane(l, build_null(b, type));
  if (is_pointer_type(type))
    return own_in_lane(l, build_value(b, OP_FREEZE, type, VALUES(channels.items[0])));
  if (scalar_kind(b->ir, type))
    return unwrapped(b, channels.items[0]);
  Value copy = own_in_lane(l, build_variable(b, type));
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

static Values root_parameters(const Linearizer *l) {
  return block_arguments(l->ir, function_body(l->p->root));
}

static Values returned_by(const Ir *ir, Op function) {
  return operands(ir, terminator(function_body(function)));
}

/* The primal arguments, then their channels; in reverse mode, only the shadows among those. */
static Values call_inputs(const Linearizer *l, const Builder *b, Values given) {
  Values parameters = root_parameters(l), inputs = {0}, channels = {0};
  int next = 0;
  EACH (parameter, parameters) {
    bool dup = activity_of(l->p, parameter_at) == ACTIVITY_DUP;
    PUSH(l->ir->arena, inputs, given.items[next++]);
    Value partner = dup ? given.items[next++] : LAST(inputs);
    EACH_OF (part, needed_parts(l, parameter))
      if (part.kind == HOLDS_POINTER || !l->p->reverse)
        PUSH(l->ir->arena, channels, take_part(l, b, partner, part));
  }
  APPEND(l->ir->arena, inputs, channels);
  return inputs;
}

static Values build_tangent(Linearizer *l, const Builder *b, Values inputs) {
  Ir *ir = l->ir;
  Op version = linearized(l, l->p->root);
  Values returned = returned_by(ir, l->p->root);
  Values given =
      results(ir, build_call(b, OP_LINEAR_CALL, version, types_of(ir, returned_by(ir, version)),
                             call_inputs(l, b, inputs)));
  Values outputs = {given.items, returned.count, 0}, channels = values_from(given, returned.count);
  EACH (value, returned) {
    Parts parts = needed_parts(l, value);
    PUSH(ir->arena, outputs, assemble(l, b, type_of(value), parts, channels));
    channels = values_from(channels, parts.count);
  }
  return outputs;
}

static Types select_types(const Ir *ir, Values values, bool linear) {
  Types types = {0};
  EACH (value, values)
    if (is_linear(value) == linear)
      PUSH(ir->arena, types, type_of(value));
  return types;
}

/* Only a result that is one float gets the seed. */
static Values build_seeds(Linearizer *l, const Builder *b, Value seed) {
  Ir *ir = l->ir;
  Types types = select_types(ir, returned_by(ir, linearized(l, l->p->root)), true);
  Values seeds = {0};
  EACH (type, types) {
    Type element = bridge_linear_element(type);
    Value number = !is_float(returned_by(ir, l->p->root).items[0]) ? build_float(b, element, 0)
                   : IS_NULL(seed)                                 ? build_float(b, element, 1)
                   : SAME(element, ir->f64)
                       ? seed
                       : build_value(b, SAME(element, ir->f32) ? OP_FP_TRUNCATE : OP_FP_EXTEND,
                                     element, VALUES(seed));
    PUSH(ir->arena, seeds, build_value(b, OP_LINEAR_WRAP, type, VALUES(number)));
  }
  return seeds;
}

static Types adjoint_types(Linearizer *l) {
  return select_types(l->ir, block_arguments(l->ir, function_body(linearized(l, l->p->root))),
                      true);
}

static Values out_adjoints(const Linearizer *l, const Builder *b, Values adjoints) {
  Values parameters = root_parameters(l), outputs = {0};
  EACH (parameter, parameters) {
    Parts parts = float_parts(l, parameter);
    if (activity_of(l->p, parameter_at) == ACTIVITY_OUT)
      PUSH(l->ir->arena, outputs, assemble(l, b, type_of(parameter), parts, adjoints));
    adjoints = values_from(adjoints, parts.count);
  }
  return outputs;
}

static Values build_gradient(Linearizer *l, const Builder *b, Values inputs) {
  Ir *ir = l->ir;
  Op version = linearized(l, l->p->root);
  inputs = call_inputs(l, b, inputs);
  APPEND(ir->arena, inputs, build_seeds(l, b, NO_VALUE));
  Types types = select_types(ir, returned_by(ir, version), false);
  int first_adjoint = types.count;
  APPEND(ir->arena, types, adjoint_types(l));
  Op pullback = build_call(b, OP_PULLBACK, version, types, inputs);
  EACH_OF (hint, LIST(Strings, const char *, MARK_APART, MARK_UNSTAGED))
    if (has_attr(l->p->request, hint))
      set_attr(pullback, hint, attr_of(l->p->request, hint));
  Values given = results(ir, pullback);
  Values outputs = {given.items, returned_by(ir, l->p->root).count, 0};
  APPEND(ir->arena, outputs, out_adjoints(l, b, values_from(given, first_adjoint)));
  return outputs;
}

static Values build_whole(Linearizer *l, const Builder *b, Values inputs) {
  prepare_globals(l, b, false);
  Value messages = open_messages(l, b, inputs);
  Values outputs = (l->p->reverse ? build_gradient : build_tangent)(l, b, inputs);
  leave_messages(l, b, messages);
  return outputs;
}

/* The request for one lane becomes a function, which is then widened. */
static Values build_wide(Linearizer *l, const Builder *b, Values inputs, Tuner *tune) {
  Ir *ir = l->ir;
  Op entry = begin_function(ir, l->p->root, "entry");
  Builder inside = builder_at_end(ir, function_body(entry), b->location);
  Values parameters = root_parameters(l), partners = {0};
  EACH (parameter, parameters) {
    add_argument(&inside, type_of(parameter));
    if (activity_of(l->p, parameter_at) == ACTIVITY_DUP)
      PUSH(ir->arena, partners, add_argument(&inside, type_of(parameter)));
  }
  finish_function(&inside, entry, build_whole(l, &inside, block_arguments(ir, inside.block)));
  tune(ir, entry, request_width(l->p->request));
  Op wide = widen_function(ir, entry, request_width(l->p->request), partners);
  set_mark(wide, "no_inline");
  return results(
      ir, build_call(b, OP_FUNCTION_CALL, wide, types_of(ir, results(ir, l->p->request)), inputs));
}

/* An llvm.func, since the caller gets its address. */
static Op build_resume(Linearizer *l, const Builder *outer) {
  Ir *ir = l->ir;
  Op version = linearized(l, l->p->root);
  Types parameters = TYPES(ir->pointer, ir->f64, ir->pointer);
  Op function = begin_callback(ir, version, "resume", parameters);
  Builder b = builder_at_end(ir, function_body(function), outer->location);
  Values arguments = block_arguments(ir, b.block), inputs = VALUES(arguments.items[0]);
  prepare_globals(l, &b, true);
  APPEND(ir->arena, inputs, build_seeds(l, &b, arguments.items[1]));
  Op call = build_call(&b, OP_REVERSE_CALL, version, adjoint_types(l), inputs);
  leave_messages(l, &b, NO_VALUE);
  Values adjoints = out_adjoints(l, &b, results(ir, call));
  Types types = types_of(ir, adjoints);
  Type record = mlirLLVMStructTypeLiteralGet(ir->context, types.count, types.items, false);
  EACH (adjoint, adjoints)
    build_store(&b, adjoint,
                build_offset(&b, arguments.items[2], member_offset(ir, record, adjoint_at)));
  build_effect(&b, OP_LLVM_RETURN, NO_VALUES);
  return function;
}

static Values build_split(Linearizer *l, const Builder *b, Values inputs) {
  Ir *ir = l->ir;
  Op version = linearized(l, l->p->root), entry = begin_function(ir, l->p->root, "entry");
  Builder inside = builder_at_end(ir, function_body(entry), b->location);
  set_mark(entry, "no_inline");
  EACH (input, inputs)
    add_argument(&inside, type_of(input));
  build_effect(&inside, OP_BORROW, VALUES(LAST(block_arguments(ir, inside.block))));
  prepare_globals(l, &inside, false);
  Value messages = open_messages(l, &inside, block_arguments(ir, inside.block));
  Types types = select_types(ir, returned_by(ir, version), false);
  PUSH(ir->arena, types, ir->pointer);
  Values given =
      results(ir, build_call(&inside, OP_FORWARD_CALL, version, types,
                             call_inputs(l, &inside, block_arguments(ir, inside.block))));
  leave_messages(l, &inside, messages);
  if (l->p->mirrored)
    build_external_call(&inside, "__adlir_keep_mirror", (Type){0},
                        VALUES(LAST(block_arguments(ir, inside.block))));
  Values outputs = {given.items, returned_by(ir, l->p->root).count, 0};
  APPEND(ir->arena, outputs, VALUES(LAST(given), build_address(&inside, build_resume(l, b))));
  finish_function(&inside, entry, outputs);
  return results(ir, build_call(b, OP_FUNCTION_CALL, entry, types_of(ir, outputs), inputs));
}

static void linearize_request(Ir *ir, Op request, Tuner *tune) {
  Program *p = analyze_request(ir, request);
  if (!p)
    return;
  mark_approximate(p);
  Linearizer l = {ir, p, .shortcuts = find_shortcuts(p), .tests = NEW(ir->arena, Map)};
  if (l.p->reverse)
    l.stability = find_stability(l.p);
  if (l.p->reverse && (ir->gpu || (!ir->device && !takes_turns(l.p))))
    l.sharing = find_sharing(l.p);
  create_twins(&l);
  linearize_functions(&l);
  EACH (entry, l.functions.entries)
    if (has_attr(request, "sparsity"))
      trace_sets(ir, (Op){entry.value});
  Builder b = builder_before(ir, request);
  Values inputs = operands(ir, request);
  replace_op(request, l.p->split                   ? build_split(&l, &b, inputs)
                      : request_width(request) > 1 ? build_wide(&l, &b, inputs, tune)
                                                   : build_whole(&l, &b, inputs));
}

void linearize_requests(Ir *ir, Tuner *tune) {
  if (!ir->inner)
    settle_slopes(ir);
  EACH_OF (request, chosen_requests(ir))
    linearize_request(ir, request, tune);
  erase_unused_functions(ir);
}
