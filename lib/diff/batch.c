/* Widens linearized functions to several lanes, which share one run of the primal.
 *
 * A value that depends on a shadow's address becomes one value for each lane, and so does the op
 * that computes it. Linear values become wide, and are taken apart only where they meet memory.
 * Where vectors will not do, they too are repeated. */
#include "diff/batch.h"

#include "analysis/roles.h"
#include "ir/calls.h"
#include "ir/control.h"
#include "ir/observers.h"

typedef struct {
  Ir *ir;
  int width;
  bool vectors;
  Map functions; /* Function -> its wide version. */
  Map edges;     /* Value -> the Values that depend on it. */
  Map repeated;  /* The values that differ between lanes. */
  Map copies;    /* Value -> its copy, or one for each lane. */
  Map twins;     /* Shadow global -> the name of one for each lane. */
} Batch;

static bool is_widened_call(const Ir *ir, Op op) {
  return is_linear_call(ir, op) || kind_of(ir, op) == OP_PULLBACK;
}

/* The program goes on with the least of the lanes' answers. */
static bool takes_least(const Ir *ir, Op op) {
  return calls_function(ir, op, "__adlir_usable_size") || has_attr(op, MARK_LEAST);
}

static void add_edge(Batch *batch, Value from, Value to) {
  Values *targets = RECORD(batch->ir->arena, &batch->edges, from.ptr, Values);
  if (!is_linear(from) && !is_linear(to))
    PUSH(batch->ir->arena, *targets, to);
}

/* A pullback has its linear values in other places, so only the others are matched up. */
static void link_others(Batch *batch, Values from, Values to) {
  int next = 0;
  EACH (value, from) {
    while (!is_linear(value) && is_linear(to.items[next]))
      next++;
    if (!is_linear(value))
      add_edge(batch, value, to.items[next++]);
  }
}

static void link_op(Batch *batch, Op op) {
  Ir *ir = batch->ir;
  Values inputs = operands(ir, op), outputs = results(ir, op);
  if (is_widened_call(ir, op)) {
    Op callee = callee_of(ir, op);
    if (!map_get(&batch->functions, callee.ptr))
      map_put(ir->arena, &batch->functions, callee.ptr,
              SAME(callee, op) ? op.ptr : begin_function(ir, callee, "wide").ptr);
    link_others(batch, inputs, block_arguments(ir, function_body(callee)));
    link_others(batch, operands(ir, terminator(function_body(callee))), outputs);
  } else if (mlirOperationGetNumRegions(op) && !is_closure(ir, op)) {
    EACH_OF (link, links_of(ir, op, is_loop(ir, op) ? ROLE_LOOP : ROLE_IF))
      add_edge(batch, link.from, link.to);
  } else if (!takes_least(ir, op) && kind_of(ir, op) != OP_LAUNCH) {
    EACH (output, outputs) {
      if (has_attr(op, MARK_LANES) || kind_of(ir, op) == OP_LINEAR_UNWRAP)
        map_add(ir->arena, &batch->repeated, output.ptr);
      EACH (input, inputs)
        add_edge(batch, input, output);
    }
  }
}

static void find_repeated(Batch *batch) {
  EACH (entry, batch->functions.entries) {
    Ops ops = nested_ops(batch->ir, (Op){(void *)entry.key});
    EACH (op, ops)
      link_op(batch, op);
  }
  EACH (entry, batch->repeated.entries) {
    const Values *targets = map_get(&batch->edges, entry.key);
    for (int i = 0; targets && i < targets->count; i++)
      map_add(batch->ir->arena, &batch->repeated, targets->items[i].ptr);
  }
}

/* A derivative whose lanes are iterations already is repeated instead. */
static bool becomes_vector(const Batch *batch, Value value) {
  return is_linear(value) && batch->vectors && bridge_linear_width(type_of(value)) == 1;
}

static int copy_count(const Batch *batch, Value value) {
  bool repeated = is_linear(value) ? !becomes_vector(batch, value)
                                   : map_get(&batch->repeated, value.ptr) != NULL;
  return repeated ? batch->width : 1;
}

static Type copy_type(const Batch *batch, Value value) {
  return becomes_vector(batch, value) ? bridge_wide_type(type_of(value), (unsigned)batch->width)
                                      : type_of(value);
}

static Value copy_of(const Batch *batch, Value value, int lane) {
  const Values *copies = map_get(&batch->copies, value.ptr);
  return copies->items[lane % copies->count];
}

static Values *new_copies(Batch *batch, Value value) {
  return RECORD(batch->ir->arena, &batch->copies, value.ptr, Values);
}

static void bind(Batch *batch, Values values, Values layout, Values all) {
  int next = 0;
  EACH (value, values) {
    int count = copy_count(batch, layout.items[value_at]);
    *new_copies(batch, value) = (Values){all.items + next, count, 0};
    next += count;
  }
}

/* As many copies of each source as its target has. */
static Values spread(const Batch *batch, Values sources, Values targets) {
  Values all = {0};
  EACH (source, sources)
    for (int lane = 0; lane < copy_count(batch, targets.items[source_at]); lane++)
      PUSH(batch->ir->arena, all, copy_of(batch, source, lane));
  return all;
}

static Types spread_types(const Batch *batch, Values values) {
  Types types = {0};
  EACH (value, values)
    for (int lane = 0; lane < copy_count(batch, value); lane++)
      PUSH(batch->ir->arena, types, copy_type(batch, value));
  return types;
}

static void bind_arguments(Batch *batch, const Builder *b, Values values) {
  bind(batch, values, values, add_block_arguments(b, spread_types(batch, values)));
}

static void batch_block(Batch *batch, const Builder *b, Block block);

/* Such a condition asks whether there is a shadow. */
static Value common_condition(const Batch *batch, const Builder *b, Value condition) {
  Value first = copy_of(batch, condition, 0), differs = NO_VALUE;
  for (int lane = 1; lane < copy_count(batch, condition); lane++) {
    Value other = build_binary(b, OP_XOR, first, copy_of(batch, condition, lane));
    differs = differs.ptr ? build_binary(b, OP_OR, differs, other) : other;
  }
  if (differs.ptr)
    build_failure_if(b, differs,
                     "this pointer has a shadow in some lanes but not in others "
                     "[ad-bad-request]");
  return first;
}

static bool is_guard(const Ir *ir, Op branch) {
  bool fails = is_doomed(ir, branch);
  EACH_OP (op, region_block(branch, 0))
    fails |= calls_function(ir, op, "__adlir_fail");
  return fails;
}

/* A guard stops the program if it would in any lane. */
static Value any_lane(const Batch *batch, const Builder *b, Value condition) {
  Value any = copy_of(batch, condition, 0);
  for (int lane = 1; lane < copy_count(batch, condition); lane++)
    any = build_binary(b, OP_OR, any, copy_of(batch, condition, lane));
  return any;
}

static void batch_if(Batch *batch, const Builder *b, Op op) {
  Values outputs = results(batch->ir, op);
  Arm arms[] = {begin_arm(b), is_doomed(batch->ir, op) ? (Arm){0} : begin_arm(b)};
  for (int i = 0; i < 2 && region_block(op, i).ptr; i++) {
    batch_block(batch, &arms[i].builder, region_block(op, i));
    arms[i].yields = spread(batch, arm_yields(batch->ir, op, i), outputs);
  }
  Value condition =
      (is_guard(batch->ir, op) ? any_lane : common_condition)(batch, b, operand(op, 0));
  Op copy = is_doomed(batch->ir, op) ? build_abort_if(b, condition, &arms[0].builder)
                                     : build_if(b, condition, arms[0], arms[1]);
  bind(batch, outputs, outputs, results(batch->ir, copy));
}

static void batch_loop(Batch *batch, const Builder *b, Op op) {
  Loop loop = loop_of(batch->ir, op);
  Values initial = spread(batch, loop.initial, loop.carried);
  Value index;
  Builder body = begin_loop(b, &index);
  PUSH(batch->ir->arena, *new_copies(batch, loop.index), index);
  bind_arguments(batch, &body, loop.carried);
  batch_block(batch, &body, loop.body);
  Values next = spread(batch, loop.next, loop.carried);
  Loop copy = loop.proceed.ptr
                  ? build_open_loop(b, &body, copy_of(batch, loop.proceed, 0), initial, next)
                  : build_counted_loop(b, &body, copy_of(batch, loop.count, 0), initial, next);
  if (loop.proceed.ptr)
    PUSH(batch->ir->arena, *new_copies(batch, loop.count), copy.count);
  copy_loop_hints(op, copy.op);
  bind(batch, loop.results, loop.carried, copy.results);
}

/* For each of a call's values, the one in the callee that says how many copies it has. */
static Values counterparts(const Ir *ir, Values own, Values callees) {
  Values found = {0};
  int next = 0;
  EACH (value, own) {
    while (!is_linear(value) && is_linear(callees.items[next]))
      next++;
    PUSH(ir->arena, found, is_linear(value) ? value : callees.items[next++]);
  }
  return found;
}

static void batch_call(Batch *batch, const Builder *b, Op op) {
  Ir *ir = batch->ir;
  Op callee = callee_of(ir, op);
  Values inputs = operands(ir, op), outputs = results(ir, op);
  Values parameters = counterparts(ir, inputs, block_arguments(ir, function_body(callee)));
  Types types = spread_types(batch, outputs);
  inputs = spread(batch, inputs, parameters);
  Op call = SAME(callee, op)
                ? begin_closure_like(b, op, types, inputs)
                : build_call(b, kind_of(ir, op), (Op){map_get(&batch->functions, callee.ptr)},
                             types, inputs);
  if (SAME(callee, op))
    map_put(ir->arena, &batch->functions, op.ptr, call.ptr);
  bind(batch, outputs, outputs, results(ir, call));
}

static Values lanes_of(const Batch *batch, const Builder *b, Value value) {
  if (!becomes_vector(batch, value))
    return *(Values *)map_get(&batch->copies, value.ptr);
  Types types = {0};
  while (types.count < batch->width)
    PUSH(batch->ir->arena, types, type_of(value));
  return results(batch->ir,
                 build_op(b, OP_LINEAR_UNPACK, types, VALUES(copy_of(batch, value, 0)), NO_ATTRS));
}

static void name_own_twin(Batch *batch, Op address, int lane) {
  Ir *ir = batch->ir;
  Op twin = referenced_symbol(ir, address);
  Ops *twins = RECORD(ir->arena, &batch->twins, twin.ptr, Ops);
  if (twins->count == lane)
    PUSH(ir->arena, *twins, lane ? create_twin_global(ir, twin, "lane") : twin);
  set_attr(address, "global_name", symbol_attr(ir, symbol_name(ir, twins->items[lane])));
}

static void gather_result(Batch *batch, const Builder *b, Op op, Value output) {
  Values *copies = new_copies(batch, output);
  Value whole = copies->items[0];
  if (becomes_vector(batch, output))
    whole = build_value(b, OP_LINEAR_PACK, copy_type(batch, output), *copies);
  else if (!takes_least(batch->ir, op))
    return;
  EACH (copy, *copies)
    if (!is_linear(output))
      whole = build_select(b, build_compare(b, ULT, copy, whole), copy, whole);
  *copies = (Values){0};
  PUSH(batch->ir->arena, *copies, whole);
}

/* As its last operand. */
static bool takes_lane(const Ir *ir, Op op) {
  return calls_function(ir, op, "__adlir_mirror_in") ||
         calls_function(ir, op, "__adlir_mirror_in_buffers") ||
         calls_function(ir, op, "__adlir_plan_shadow") ||
         calls_function(ir, op, "__adlir_shared_part");
}

static void repeat_op(Batch *batch, const Builder *b, Op op) {
  Ir *ir = batch->ir;
  Values inputs = operands(ir, op), outputs = results(ir, op);
  Values *lanes = NEW_ARRAY(ir->arena, Values, inputs.count);
  EACH (input, inputs)
    lanes[input_at] = lanes_of(batch, b, input);
  if (kind_of(ir, op) == OP_LAUNCH) {
    bind(batch, outputs, outputs, results(ir, widen_launch(b, op, lanes, batch->width)));
    return;
  }
  for (int lane = 0; lane < batch->width; lane++) {
    for (int i = 0; i < inputs.count; i++)
      inputs.items[i] = lanes[i].items[lane % lanes[i].count];
    if (has_attr(op, MARK_LANES) && takes_lane(ir, op))
      LAST(inputs) = build_size(b, lane);
    Op copy = clone_with_operands(b, op, inputs);
    if (lane) /* The first lane's keeps it, for ad-merge-lanes. */
      take_mark(copy, MARK_LANES);
    take_mark(copy, MARK_LEAST);
    set_observed_lane(ir, copy, lane, batch->width);
    if (kind_of(ir, op) == OP_ADDRESS_OF)
      name_own_twin(batch, copy, lane);
    EACH (output, outputs)
      PUSH(ir->arena, *new_copies(batch, output), result(copy, output_at));
  }
  EACH (output, outputs)
    gather_result(batch, b, op, output);
}

static bool is_repeated(const Batch *batch, Op op) {
  static const bool meets_floats[OP_KIND_COUNT] = {
      [OP_LINEAR_LOAD] = true,   [OP_LINEAR_STORE] = true,        [OP_LINEAR_WRAP] = true,
      [OP_LINEAR_UNWRAP] = true, [OP_LINEAR_REQUIRE_ZERO] = true, [OP_LINEAR_UNUSED] = true};
  Values values = operands(batch->ir, op);
  APPEND(batch->ir->arena, values, results(batch->ir, op));
  EACH (value, values)
    if (copy_count(batch, value) > 1)
      return true;
  return meets_floats[kind_of(batch->ir, op)];
}

static void keep_op(Batch *batch, const Builder *b, Op op) {
  Values inputs = operands(batch->ir, op), outputs = results(batch->ir, op);
  Op copy = clone_with_operands(b, op, spread(batch, inputs, inputs));
  take_mark(copy, MARK_LEAST);
  EACH (output, outputs)
    mlirValueSetType(result(copy, output_at), copy_type(batch, output));
  bind(batch, outputs, outputs, results(batch->ir, copy));
}

static void batch_block(Batch *batch, const Builder *b, Block block) {
  Builder here = *b;
  EACH_OP (op, block) {
    here.location = location_of(op);
    if (SAME(op, terminator(block)))
      break;
    if (is_widened_call(batch->ir, op))
      batch_call(batch, &here, op);
    else if (mlirOperationGetNumRegions(op) && !is_closure(batch->ir, op))
      (is_loop(batch->ir, op) ? batch_loop : batch_if)(batch, &here, op);
    else
      (is_repeated(batch, op) ? repeat_op : keep_op)(batch, &here, op);
  }
}

static void batch_function(Batch *batch, Op function, Op version) {
  Block body = function_body(function);
  Builder b = builder_at_end(batch->ir, function_body(version), location_of(function));
  bind_arguments(batch, &b, block_arguments(batch->ir, body));
  batch_block(batch, &b, body);
  Values returned = operands(batch->ir, terminator(body));
  finish_function(&b, version, spread(batch, returned, returned));
  erase_dead_ops(batch->ir, version);
}

/* A vector of them is laid out unlike an array. */
static bool has_long_doubles(Ir *ir, Op entry) {
  Ops functions = functions_under(ir, entry, NULL);
  EACH (function, functions)
    EACH_OF (op, nested_ops(ir, function))
      if (result_count(op) && SAME(type_of(result(op, 0)), bridge_linear_type(ir->f80)))
        return true;
  return false;
}

Op widen_function(Ir *ir, Op function, int width, Values repeated) {
  /* A device has no vector units, and a further derivative no rules for vectors. */
  Batch batch = {ir, width, !ir->device && !ir->inner && !has_long_doubles(ir, function)};
  map_put(ir->arena, &batch.functions, function.ptr, begin_function(ir, function, "wide").ptr);
  EACH (value, repeated)
    map_add(ir->arena, &batch.repeated, value.ptr);
  find_repeated(&batch);
  EACH (entry, batch.functions.entries)
    batch_function(&batch, (Op){(void *)entry.key}, (Op){entry.value});
  return (Op){map_get(&batch.functions, function.ptr)};
}
