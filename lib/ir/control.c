#include "ir/control.h"
#include "ir/calls.h"

bool is_loop(const Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  return kind == OP_FOR || kind == OP_WHILE;
}

bool is_doomed(const Ir *ir, Op op) { return kind_of(ir, op) == OP_ABORT_IF; }

bool only_aborts(const Ir *ir, Op op) {
  while (op.ptr && !is_doomed(ir, op = parent_op(op)) && !is_function(ir, op))
    continue;
  return op.ptr && is_doomed(ir, op);
}

static bool is_size(const Ir *ir, Value value, int64_t wanted) {
  int64_t number;
  return SAME(type_of(value), ir->i64) && constant_integer(ir, value, &number) && number == wanted;
}

static bool only_forwards(const Ir *ir, Block block) {
  Op yield = mlirBlockGetFirstOperation(block);
  Values arguments = block_arguments(ir, block);
  if (kind_of(ir, yield) != OP_YIELD || operand_count(yield) != arguments.count)
    return false;
  EACH (argument, arguments)
    if (!SAME(argument, operand(yield, argument_at)))
      return false;
  return true;
}

bool is_canonical_loop(const Ir *ir, Op op) {
  if (kind_of(ir, op) == OP_FOR)
    return is_size(ir, operand(op, 0), 0) && is_size(ir, operand(op, 2), 1);
  if (!operand_count(op) || !is_size(ir, operand(op, 0), 0) ||
      !only_forwards(ir, region_block(op, 1)))
    return false;
  Block body = region_block(op, 0);
  Op step = defined_by(ir, operand(terminator(body), 1), OP_ARITH_ADD);
  return step.ptr && SAME(operand(step, 0), mlirBlockGetArgument(body, 0)) &&
         is_size(ir, operand(step, 1), 1);
}

Loop loop_of(const Ir *ir, Op op) {
  Block body = region_block(op, 0);
  bool counted = kind_of(ir, op) == OP_FOR;
  return (Loop){.op = op,
                .body = body,
                .index = mlirBlockGetArgument(body, 0),
                .count = counted ? operand(op, 1) : result(op, 0),
                .proceed = counted ? NO_VALUE : operand(terminator(body), 0),
                .initial = values_from(operands(ir, op), counted ? 3 : 1),
                .carried = values_from(block_arguments(ir, body), 1),
                .next = values_from(operands(ir, terminator(body)), counted ? 0 : 2),
                .results = values_from(results(ir, op), counted ? 0 : 1)};
}

Op enclosing_scope(const Ir *ir, Op op) {
  do
    op = parent_op(op);
  while (!is_loop(ir, op) && !is_callable(ir, op));
  return op;
}

Builder begin_loop(const Builder *b, Value *index) {
  Builder body = builder_in_new_block(b);
  *index = add_argument(&body, b->ir->i64);
  return body;
}

Loop build_counted_loop(const Builder *b, const Builder *body, Value count, Values initial,
                        Values next) {
  Ir *ir = b->ir;
  build_effect(body, OP_YIELD, next);
  Value first = build_size(b, 0), step = build_size(b, 1);
  Values inputs = VALUES(first, count, step);
  APPEND(ir->arena, inputs, initial);
  return loop_of(ir, build_named(b, kind_name(OP_FOR), types_of(ir, initial), inputs, NO_ATTRS,
                                 BLOCKS(body->block)));
}

Loop build_open_loop(const Builder *b, const Builder *body, Value proceed, Values initial,
                     Values next) {
  Ir *ir = b->ir;
  Value index = mlirBlockGetArgument(body->block, 0);
  Value count = build_exact(body, OP_ARITH_ADD, ir->i64, VALUES(index, build_size(body, 1)));
  Values onward = VALUES(proceed, count), inputs = VALUES(build_size(b, 0));
  APPEND(ir->arena, onward, next);
  APPEND(ir->arena, inputs, initial);
  build_effect(body, OP_CONDITION, onward);
  Builder after = builder_in_new_block(b);
  EACH (input, inputs)
    add_argument(&after, type_of(input));
  build_effect(&after, OP_YIELD, block_arguments(ir, after.block));
  return loop_of(ir, build_named(b, kind_name(OP_WHILE), types_of(ir, inputs), inputs, NO_ATTRS,
                                 BLOCKS(body->block, after.block)));
}

Builder begin_loop_like(const Builder *b, const Loop *model, Map *map) {
  Value index;
  Builder body = begin_loop(b, &index);
  map_put(b->ir->arena, map, model->index.ptr, index.ptr);
  return body;
}

Loop build_loop_like(const Builder *b, const Builder *body, const Loop *model, Map *map,
                     Values initial, Values next) {
  if (IS_NULL(model->proceed))
    return build_counted_loop(b, body, mapped(map, model->count), initial, next);
  Loop loop = build_open_loop(b, body, mapped(map, model->proceed), initial, next);
  map_put(b->ir->arena, map, model->count.ptr, loop.count.ptr);
  return loop;
}

Arm begin_arm(const Builder *b) { return (Arm){builder_in_new_block(b)}; }

Op build_if(const Builder *b, Value condition, Arm chosen, Arm otherwise) {
  build_effect(&chosen.builder, OP_YIELD, chosen.yields);
  build_effect(&otherwise.builder, OP_YIELD, otherwise.yields);
  return build_named(b, kind_name(OP_IF), types_of(b->ir, chosen.yields), VALUES(condition),
                     NO_ATTRS, BLOCKS(chosen.builder.block, otherwise.builder.block));
}

Op build_when(const Builder *b, Value condition, const Builder *chosen) {
  return build_if(b, condition, (Arm){*chosen}, begin_arm(b));
}

Op build_abort_if(const Builder *b, Value condition, const Builder *stop) {
  build_effect(stop, OP_END, NO_VALUES);
  return build_named(b, kind_name(OP_ABORT_IF), NO_TYPES, VALUES(condition), NO_ATTRS,
                     BLOCKS(stop->block));
}

Builder take_body(Ir *ir, Op op) {
  Block body = region_block(op, 0);
  mlirOperationDestroy(terminator(body));
  mlirBlockDetach(body);
  return builder_at_end(ir, body, location_of(op));
}

Values arm_yields(const Ir *ir, Op op, int arm) {
  Block block = region_block(op, arm);
  return block.ptr ? operands(ir, terminator(block)) : NO_VALUES;
}

bool is_outermost_loop(const Ir *ir, Op op) {
  return is_loop(ir, op) && !is_loop(ir, enclosing_scope(ir, op)) && is_canonical_loop(ir, op);
}

Op begin_loop_tail(Ir *ir, const Loop *loop) {
  Op last = terminator(loop->body);
  Builder b = builder_before(ir, last);
  Value one = build_size(&b, 1);
  if (loop->proceed.ptr)
    mlirOperationSetOperand(last, 1,
                            build_exact(&b, OP_ARITH_ADD, ir->i64, VALUES(loop->index, one)));
  return definition(one);
}

void copy_loop_hints(Op from, Op to) {
  static const char *const hints[] = {MARK_SHORT, MARK_RARITY, MARK_INTERLEAVED};
  for (int i = 0; i < COUNT_OF(hints); i++)
    if (has_attr(from, hints[i]))
      set_attr(to, hints[i], attr_of(from, hints[i]));
}
