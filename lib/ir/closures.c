/* Moves code into closures and functions, and out of them. */
#include "ir/calls.h"
#include "ir/motion.h"

static Op begin_closure(const Builder *b, OpKind kind, Types types, Values inputs, Attrs attrs) {
  return build_named(b, kind_name(kind), types, inputs, attrs,
                     BLOCKS(builder_in_new_block(b).block));
}

Op begin_closure_like(const Builder *b, Op model, Types types, Values inputs) {
  return begin_closure(b, kind_of(b->ir, model), types, inputs, attrs_of(b->ir, model));
}

Value pass_to_closure(Ir *ir, Op closure, Value value) {
  add_operand(ir, closure, value);
  return mlirBlockAddArgument(function_body(closure), type_of(value), location_of(closure));
}

Op enclose_call(Ir *ir, Op call, OpKind kind, Attrs attrs) {
  Builder b = builder_before(ir, call);
  Values outputs = results(ir, call);
  Op closure = begin_closure(&b, kind, types_of(ir, outputs), NO_VALUES, attrs);
  for (int i = 0; i < operand_count(call); i++)
    mlirOperationSetOperand(call, i, pass_to_closure(ir, closure, operand(call, i)));
  EACH (output, outputs)
    mlirValueReplaceAllUsesOfWith(output, result(closure, output_at));
  b = builder_at_end(ir, function_body(closure), b.location);
  mlirOperationMoveBefore(call, build_effect(&b, OP_END, outputs));
  return closure;
}

void capture_values(Ir *ir, Op callable, Op call) {
  Builder top = builder_at_start(ir, function_body(callable), location_of(callable));
  Values inputs = operands(ir, call);
  Map inner = {0};
  map_values(ir, &inner, inputs, block_arguments(ir, top.block));
  EACH_OF (op, nested_ops(ir, callable))
    for (int i = 0; i < operand_count(op); i++) {
      Value value = operand(op, i);
      if (!map_get(&inner, value.ptr) && !is_defined_inside(value, callable)) {
        if (is_constant(ir, value) || defined_by(ir, value, OP_LINEAR_ZERO).ptr) {
          clone_op(&top, definition(value), &inner);
        } else {
          map_put(ir->arena, &inner, value.ptr, add_argument(&top, type_of(value)).ptr);
          PUSH(ir->arena, inputs, value);
        }
      }
      mlirOperationSetOperand(op, i, mapped(&inner, value));
    }
  mlirOperationSetOperands(call, inputs.count, inputs.items);
}

/* The results of the ops from `first` on that are used from `end` on. */
static Values escaping_values(const Ir *ir, Op first, Op end) {
  Values outputs = {0};
  for (Op op = first; !SAME(op, end); op = mlirOperationGetNextInBlock(op))
    for (int i = 0; i < result_count(op); i++)
      EACH_USE (use, result(op, i))
        if (!mlirOperationIsBeforeInBlock(ancestor_beside(mlirOpOperandGetOwner(use), end), end)) {
          PUSH(ir->arena, outputs, result(op, i));
          break;
        }
  return outputs;
}

Op enclose_ops(Ir *ir, Op first, Op end, OpKind kind, Values leading) {
  Builder b = builder_before(ir, end);
  b.location = location_of(first);
  Values outputs = escaping_values(ir, first, end);
  Op closure = begin_closure(&b, kind, types_of(ir, outputs), NO_VALUES, NO_ATTRS);
  EACH (value, leading)
    pass_to_closure(ir, closure, value);
  b = builder_at_end(ir, function_body(closure), b.location);
  move_ops(&b, first, closure);
  EACH (output, outputs)
    EACH_OF (use, outside_uses(ir, output, closure))
      set_use(use, result(closure, output_at));
  build_effect(&b, OP_END, outputs);
  capture_values(ir, closure, closure);
  return closure;
}

void inline_call(Ir *ir, Op call) {
  Block body = function_body(referenced_symbol(ir, call));
  Builder b = builder_before(ir, call), top = builder_at_entry(ir, call);
  Map values = {0};
  map_values(ir, &values, block_arguments(ir, body), operands(ir, call));
  EACH_OP (op, body) {
    if (kind_of(ir, op) == OP_ALLOCA && is_constant(ir, operand(op, 0))) {
      Value count = result(clone_with_operands(&top, definition(operand(op, 0)), NO_VALUES), 0);
      map_values(ir, &values, results(ir, op),
                 results(ir, clone_with_operands(&top, op, VALUES(count))));
    } else if (!SAME(op, terminator(body)) && kind_of(ir, op) != OP_BORROW) {
      clone_op(&b, op, &values);
    }
  }
  replace_op(call, mapped_values(ir, &values, operands(ir, terminator(body))));
}

void rewind_around(Ir *ir, Op call) {
  Builder b = builder_before(ir, call);
  Op mark = build_op(&b, OP_TAPE_MARK, TYPES(ir->pointer, ir->pointer), NO_VALUES, NO_ATTRS);
  mlirOperationMoveAfter(build_effect(&b, OP_TAPE_REWIND, results(ir, mark)), call);
}
