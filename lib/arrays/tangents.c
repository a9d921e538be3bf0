/* Puts a tangent beside each varied value; in reverse mode, only a shadow beside each memref. */
#include "arrays/derivative.h"

#include "ir/control.h"

static bool has_tangent(const Derivative *d, Value value) {
  return varies(d, value) && (!d->reverse || is_memref(value));
}

/* The extents are read where the array is made, so that the reverse sweep need not keep it. */
Value room_like(const Builder *b, Value array, bool tensor) {
  Builder early = builder_after_value(b->ir, array);
  return new_array(b, tensor, element_of(array), extents_of(&early, array));
}

Value zeros_like(const Builder *b, Value value) {
  Value zero = make_number(b, element_of(value), 0);
  return is_array(value) ? fill_array(b, room_like(b, value, is_tensor(value)), zero) : zero;
}

Value tangent_of(const Derivative *d, const Builder *b, Value value) {
  Value tangent = {map_get(&d->tangents, value.ptr)};
  return tangent.ptr ? tangent : zeros_like(b, value);
}

void set_tangent(Derivative *d, Value value, Value tangent) {
  map_put(d->ir->arena, &d->tangents, value.ptr, tangent.ptr);
}

void discard(Derivative *d, Op op, Values replacements) {
  EACH_OF (old, results(d->ir, op)) {
    Value new = replacements.items[old_at];
    if (is_memref(old))
      map_put(d->ir->arena, &d->memory, new.ptr, memory_of(d, old));
    if (varies(d, old))
      mark_varied(d, new);
    mlirValueReplaceAllUsesOfWith(old, new);
  }
  mlirOperationRemoveFromParent(op);
  mlirBlockAppendOwnedOperation(d->discards, op);
}

Values float_values(const Ir *ir, Values values) {
  Values floats = {0};
  EACH (value, values)
    if (has_floats(value))
      PUSH(ir->arena, floats, value);
  return floats;
}

Values call_rule(const Builder *b, Op op, const char *mark, Values derivatives) {
  Ir *ir = b->ir;
  Values inputs = operands(ir, op);
  Values models = float_values(ir, same_text(mark, MARK_FORWARD) ? results(ir, op) : inputs);
  APPEND(ir->arena, inputs, derivatives);
  Op rule = find_symbol(ir, text_attr(ir, op, mark));
  return results(ir, build_call(b, OP_FUNCTION_CALL, rule, types_of(ir, models), inputs));
}

static void add_foreign_tangents(Derivative *d, const Builder *b, Op op) {
  Values tangents = {0};
  EACH_OF (input, float_values(d->ir, operands(d->ir, op)))
    PUSH(d->ir->arena, tangents, tangent_of(d, b, input));
  tangents = call_rule(b, op, MARK_FORWARD, tangents);
  EACH_OF (output, float_values(d->ir, results(d->ir, op)))
    set_tangent(d, output, tangents.items[output_at]);
}

static void add_primitive_tangent(Derivative *d, Op op) {
  Builder b = builder_after_value(d->ir, result(op, 0));
  Value sum = NO_VALUE;
  EACH_OF (input, operands(d->ir, op)) {
    Value term =
        varies(d, input) ? scale_by_partial(&b, op, input_at, tangent_of(d, &b, input)) : NO_VALUE;
    if (term.ptr)
      sum = sum.ptr ? add_values(&b, sum, term) : term;
  }
  set_tangent(d, result(op, 0), sum);
}

static void repeat_on_tangents(Derivative *d, const Builder *b, Op op) {
  Values inputs = operands(d->ir, op);
  if (is_named(op, "memref.copy") && !varies(d, inputs.items[0])) {
    fill_array(b, tangent_of(d, b, inputs.items[1]),
               make_number(b, element_of(inputs.items[1]), 0));
    return;
  }
  EACH (input, inputs)
    if (has_floats(input))
      inputs.items[input_at] = tangent_of(d, b, input);
  Op copy = clone_with_operands(b, op, inputs);
  if (is_named(op, "memref.alloc"))
    fill_array(b, result(copy, 0), make_number(b, element_of(result(copy, 0)), 0));
  if (result_count(op))
    set_tangent(d, result(op, 0), result(copy, 0));
}

/* Gives the terminator or the loop the tangent of each of `values` whose model has one. */
static void pass_tangents(Derivative *d, Op op, Values values, Values models) {
  Builder b = builder_before(d->ir, op);
  EACH (model, models)
    if (has_tangent(d, model))
      add_operand(d->ir, op, tangent_of(d, &b, values.items[model_at]));
}

static void receive_tangents(Derivative *d, Block block, Values arguments, Values models) {
  EACH (model, models)
    if (has_tangent(d, model))
      set_tangent(d, arguments.items[model_at],
                  mlirBlockAddArgument(block, type_of(model), mlirValueGetLocation(model)));
}

/* An op cannot gain results, so another takes its place. */
static void give_tangents(Derivative *d, Op op) {
  Ir *ir = d->ir;
  Values old = results(ir, op);
  Types types = types_of(ir, old);
  EACH (value, old)
    if (has_tangent(d, value))
      PUSH(ir->arena, types, type_of(value));
  Builder b = builder_before(ir, op);
  Blocks regions = {NEW_ARRAY(ir->arena, Block, 2), (int)mlirOperationGetNumRegions(op)};
  Op wider = build_named(&b, op_name(op), types, operands(ir, op), attrs_of(ir, op), regions);
  for (int i = 0; i < regions.count; i++)
    mlirRegionTakeBody(mlirOperationGetRegion(wider, i), mlirOperationGetRegion(op, i));
  int next = old.count;
  EACH (value, old)
    if (has_tangent(d, value))
      set_tangent(d, result(wider, value_at), result(wider, next++));
  discard(d, op, results(ir, wider));
}

static void add_loop_tangents(Derivative *d, Op op) {
  Ir *ir = d->ir;
  Range range = range_of(ir, op);
  pass_tangents(d, op, range.initial, range.results);
  if (kind_of(ir, op) == OP_WHILE) {
    Block test = region_block(op, 0);
    Values tested = block_arguments(ir, test);
    receive_tangents(d, test, tested, range.results);
    pass_tangents(d, terminator(test), tested, range.results);
  }
  receive_tangents(d, range.body, range.carried, range.results);
  add_tangents(d, range.body);
  pass_tangents(d, terminator(range.body), range_of(ir, op).next, range.results);
  give_tangents(d, op);
}

static void add_branch_tangents(Derivative *d, Op op) {
  EACH_INNER_BLOCK (arm, op) {
    add_tangents(d, arm);
    pass_tangents(d, terminator(arm), operands(d->ir, terminator(arm)), results(d->ir, op));
  }
  give_tangents(d, op);
}

static void add_op_tangents(Derivative *d, Op op) {
  Ir *ir = d->ir;
  Builder b = builder_before(ir, op);
  Value subject = result_count(op) ? result(op, 0) : operand(op, is_linear_op(op));
  if (is_loop(ir, op))
    add_loop_tangents(d, op);
  else if (kind_of(ir, op) == OP_IF)
    add_branch_tangents(d, op);
  else if (d->reverse && !(result_count(op) && is_memref(subject)))
    return;
  else if (has_attr(op, MARK_FORWARD))
    add_foreign_tangents(d, &b, op);
  else if (is_structured_op(op))
    add_structured_tangents(d, op);
  else if (primitive_rule(ir, op))
    add_primitive_tangent(d, op);
  else if (has_tangent(d, subject) && (is_linear_op(op) || is_view(op) || is_among(op, "*alloc")))
    repeat_on_tangents(d, &b, op);
}

void add_tangents(Derivative *d, Block block) {
  EACH_OF (op, block_ops(d->ir, block))
    if (!SAME(op, terminator(block)) && is_active(d, op))
      add_op_tangents(d, op);
}
