/* Transposes a chunk of steps. While the runtime gives it no arena, it is an ordinary split call.
 * Otherwise it runs without a tape, and the reverse sweep brings its state back and runs both of
 * its halves in that arena. */
#include "diff/transposer.h"

void redirect_untaped_calls(const Transposer *t, Op version) {
  Ir *ir = t->ir;
  EACH_OF (call, nested_ops_of_kind(ir, version, OP_FUNCTION_CALL))
    if (!only_aborts(ir, call) && !map_get(&t->versions->untaped, callee_of(ir, call).ptr))
      set_attr(call, "callee", symbol_attr(ir, symbol_name(ir, called_version(t, call, UNTAPED))));
}

static Types primal_types(const Ir *ir, Op op) {
  return types_of(ir, others_only(ir, results(ir, op)));
}

static Types adjoint_types(const Ir *ir, Op op) {
  return types_of(ir, linear_only(ir, operands(ir, op)));
}

static Op call_forward_half(const Transposer *t, const Builder *b, Op op, Values inputs) {
  Types types = primal_types(t->ir, op);
  PUSH(t->ir->arena, types, t->ir->pointer);
  return build_call(b, OP_FORWARD_CALL, called_version(t, op, SPLIT), types, inputs);
}

static Values call_reverse_half(const Transposer *t, const Builder *b, Op op, Value frame,
                                Values seeds) {
  Values inputs = VALUES(frame);
  APPEND(t->ir->arena, inputs, seeds);
  return results(t->ir, build_call(b, OP_REVERSE_CALL, called_version(t, op, SPLIT),
                                   adjoint_types(t->ir, op), inputs));
}

/* It takes the arena after the chunk's other operands. The runtime tells a chunk's stack variables
 * by their being below this function's return address. */
static Op begin_runner(const Transposer *t, Op op, const char *suffix, Builder *b, Values *inputs) {
  Ir *ir = t->ir;
  Op runner = begin_function(ir, op, suffix);
  set_mark(runner, "no_inline");
  add_function_flag(ir, runner, "noinline");
  *b = builder_at_end(ir, function_body(runner), location_of(op));
  EACH_OF (input, others_only(ir, operands(ir, op)))
    add_argument(b, type_of(input));
  *inputs = block_arguments(ir, b->block);
  build_effect(b, OP_BORROW, VALUES(add_argument(b, ir->pointer)));
  return runner;
}

static Op untaped_runner(const Transposer *t, Op op) {
  Op *runner = RECORD(t->ir->arena, &t->versions->runners, op.ptr, Op);
  if (runner->ptr)
    return *runner;
  Builder b;
  Values inputs;
  *runner = begin_runner(t, op, "advance", &b, &inputs);
  Op call = build_call(&b, OP_FUNCTION_CALL, called_version(t, op, UNTAPED),
                       primal_types(t->ir, op), inputs);
  finish_function(&b, *runner, results(t->ir, call));
  return *runner;
}

static Op taped_runner(const Transposer *t, Op op) {
  Builder b;
  Values inputs, seeds = {0};
  Op runner = begin_runner(t, op, "again", &b, &inputs);
  EACH_OF (output, linear_only(t->ir, results(t->ir, op)))
    PUSH(t->ir->arena, seeds, add_argument(&b, type_of(output)));
  Op forward = call_forward_half(t, &b, op, inputs);
  Value frame = result(forward, result_count(forward) - 1);
  build_external_call(&b, "__adlir_loop_turn", (Type){0}, VALUES(inputs.items[0]));
  finish_function(&b, runner, call_reverse_half(t, &b, op, frame, seeds));
  return runner;
}

static Value begin_chunk(const Builder *b, Values inputs) {
  return result(
      build_external_call(b, "__adlir_loop_begin", b->ir->pointer, (Values){inputs.items, 2, 0}),
      0);
}

static Values with_arena(const Ir *ir, Values inputs, Value arena) {
  Values all = {inputs.items, inputs.count, 0};
  PUSH(ir->arena, all, arena);
  return all;
}

static Values run_untaped(const Transposer *t, const Builder *b, Op op, Values inputs) {
  return results(t->ir, build_call(b, OP_FUNCTION_CALL, untaped_runner(t, op),
                                   primal_types(t->ir, op), inputs));
}

void forward_steps(Transposer *t, const Builder *b, Op op) {
  Ir *ir = t->ir;
  Values inputs = forward_values(t, operands(ir, op));
  Value arena = begin_chunk(b, inputs);
  Arm taped = begin_arm(b), untaped = begin_arm(b);
  taped.yields = results(ir, call_forward_half(t, &taped.builder, op, inputs));
  untaped.yields = run_untaped(t, &untaped.builder, op, with_arena(ir, inputs, arena));
  PUSH(ir->arena, untaped.yields, build_null(&untaped.builder, ir->pointer));
  Values outputs = results(ir, build_if(b, build_is_null(b, arena), taped, untaped));
  map_values(ir, &t->forward, others_only(ir, results(ir, op)), outputs);
  map_put(ir->arena, &t->frames, op.ptr, LAST(outputs).ptr);
}

static void advance_to_chunk(const Transposer *t, const Builder *b, Op op, Values given,
                             Value from) {
  Value round;
  Builder body = begin_loop(b, &round);
  Values inputs = with_arena(t->ir, given, NO_VALUE);
  inputs.items[1] = build_binary(&body, OP_ADD, from, round);
  LAST(inputs) = begin_chunk(&body, inputs);
  run_untaped(t, &body, op, inputs);
  build_counted_loop(b, &body, build_binary(b, OP_SUB, given.items[1], from), NO_VALUES, NO_VALUES);
}

void reverse_steps(Transposer *t, const Builder *b, Op op) {
  Ir *ir = t->ir;
  Values given = recall_all(t, b, others_only(ir, operands(ir, op)));
  Value frame = build_saved(b, t->entry.block, (Value){map_get(&t->frames, op.ptr)});
  Values seeds = adjoints_or_zeros(t, b, linear_only(ir, results(ir, op)));
  Value from =
      result(build_external_call(b, "__adlir_loop_seek", ir->i64, (Values){given.items, 2, 0}), 0);
  Arm taped = begin_arm(b), again = begin_arm(b);
  taped.yields = call_reverse_half(t, &taped.builder, op, frame, seeds);
  advance_to_chunk(t, &again.builder, op, given, from);
  Values inputs = with_arena(ir, given, begin_chunk(&again.builder, given));
  APPEND(ir->arena, inputs, seeds);
  again.yields = results(ir, build_call(&again.builder, OP_FUNCTION_CALL, taped_runner(t, op),
                                        adjoint_types(ir, op), inputs));
  build_external_call(&again.builder, "__adlir_loop_reversed", (Type){0}, VALUES(given.items[0]));
  Op choice = build_if(b, build_compare(b, SLT, from, build_size(b, 0)), taped, again);
  add_adjoints(t, b, linear_only(ir, operands(ir, op)), results(ir, choice));
}
