/* Strip-mines a loop into chunks whose lengths the runtime gives. What it carries, but for
 * derivatives, is in memory between two chunks, and so part of the state. */
#include "ir/motion.h"
#include "ir/report.h"
#include "schedule/checkpoint.h"

typedef struct {
  Ir *ir;
  Loop loop;
  Value runtime, counter;
  Values variables; /* Null for a derivative. */
} Chunker;

static void keep_value(const Builder *b, Value value, Value variable, bool in_chunk) {
  if (in_chunk)
    build_touch(b, variable, build_size(b, size_of(b->ir, type_of(value))));
  set_mark(build_store(b, value, variable), MARK_UNSEEN);
}

static Value new_variable(const Builder *b, Value initial) {
  Type type = type_of(initial);
  Value variable = build_scratch(b, build_size(b, size_of(b->ir, type)), alignment_of(b->ir, type));
  keep_value(b, initial, variable, false);
  return variable;
}

static void shift_index(const Chunker *c, const Builder *body, Value first) {
  Builder start = builder_at_start(c->ir, body->block, body->location);
  Value index = build_exact(&start, OP_ARITH_ADD, c->ir->i64, VALUES(first, first));
  mlirValueReplaceAllUsesOfWith(c->loop.index, index);
  mlirOperationSetOperand(definition(index), 1, c->loop.index);
}

/* Gives the new loop, and in `goes_on` whether steps are left. */
static Loop build_chunk(const Chunker *c, const Builder *b, Values initial, Value *goes_on) {
  Ir *ir = c->ir;
  Value first = build_load(b, ir->i64, c->counter);
  Value length =
      result(build_external_call(b, "__adlir_loop_length", ir->i64, VALUES(c->runtime)), 0);
  Builder body = builder_at_end(ir, c->loop.body, b->location);
  shift_index(c, &body, first);
  Loop old = loop_of(ir, c->loop.op), chunk;
  take_body(ir, old.op);
  if (old.proceed.ptr) {
    Value count = build_binary(&body, OP_ADD, old.index, build_size(&body, 1));
    add_argument(&body, ir->i1);
    PUSH(ir->arena, initial, build_integer(b, ir->i1, 1));
    PUSH(ir->arena, old.next, old.proceed);
    chunk = build_open_loop(
        b, &body,
        build_binary(&body, OP_AND, old.proceed, build_compare(&body, ULT, count, length)), initial,
        old.next);
    *goes_on = LAST(chunk.results);
  } else {
    Value left = build_binary(b, OP_SUB, old.count, first);
    *goes_on = build_compare(b, SLT, length, left);
    chunk =
        build_counted_loop(b, &body, build_select(b, *goes_on, length, left), initial, old.next);
  }
  keep_value(b, build_binary(b, OP_ADD, first, chunk.count), c->counter, true);
  return chunk;
}

/* Gives the derivatives that the last chunk carries on. */
static Values build_driver(const Chunker *c, const Builder *b) {
  Ir *ir = c->ir;
  Value number, goes_on;
  Builder body = begin_loop(b, &number);
  Values derivatives = {0}, initial = {0}, next = {0};
  EACH (value, c->loop.initial) {
    if (is_linear(value))
      PUSH(ir->arena, derivatives, value);
    PUSH(ir->arena, initial,
         is_linear(value) ? add_argument(&body, type_of(value))
                          : build_load(&body, type_of(value), c->variables.items[value_at]));
  }
  Loop chunk = build_chunk(c, &body, initial, &goes_on);
  EACH (variable, c->variables)
    if (variable.ptr)
      keep_value(&body, chunk.results.items[variable_at], variable, true);
    else
      PUSH(ir->arena, next, chunk.results.items[variable_at]);
  Op end = definition(build_size(&body, 0));
  Loop driver = build_open_loop(b, &body, goes_on, derivatives, next);
  Op steps = enclose_ops(ir, mlirBlockGetFirstOperation(driver.body), end, OP_STEPS,
                         VALUES(c->runtime, number));
  mlirOperationSetLocation(steps, b->location);
  return driver.results;
}

Value run_in_chunks(Ir *ir, Op op, int64_t first_length) {
  Chunker c = {ir, loop_of(ir, op)};
  Builder b = builder_before(ir, op);
  c.counter = new_variable(&b, build_size(&b, 0));
  EACH (value, c.loop.initial)
    PUSH(ir->arena, c.variables, is_linear(value) ? NO_VALUE : new_variable(&b, value));
  Value steps = c.loop.proceed.ptr ? build_size(&b, 0) : c.loop.count,
        length = build_size(&b, first_length);
  Value position = build_string(&b, position_text(ir, b.location));
  c.runtime = result(
      build_external_call(&b, "__adlir_loop_open", ir->pointer, VALUES(steps, length, position)),
      0);
  Values derivatives = build_driver(&c, &b), outputs = {0};
  build_external_call(&b, "__adlir_loop_end", (Type){0}, VALUES(c.runtime));
  if (c.loop.proceed.ptr)
    PUSH(ir->arena, outputs, build_load(&b, ir->i64, c.counter));
  int taken = 0;
  EACH (variable, c.variables)
    PUSH(ir->arena, outputs,
         variable.ptr ? build_load(&b, type_of(c.loop.results.items[variable_at]), variable)
                      : derivatives.items[taken++]);
  replace_op(op, outputs);
  return c.runtime;
}
