/* Turns a linearized function into a forward sweep, which is everything but its linear ops, and a
 * reverse sweep, which runs their transposes backwards through a mirror of the control flow.
 *
 * Every forward value that the reverse sweep uses is saved where it is made and restored in the
 * mirroring block. Choosing better than that is the tape passes' job.
 *
 * An adjoint is summed as a value within its own block. Nested blocks add to a stack variable
 * instead, which LLVM puts back into registers. */
#include "diff/diff.h"
#include "diff/transposer.h"
#include "ir/motion.h"
#include "ir/observers.h"
#include "ir/report.h"

static Values select_values(const Ir *ir, Values values, bool linear) {
  Values chosen = {0};
  EACH (value, values)
    if (is_linear(value) == linear)
      PUSH(ir->arena, chosen, value);
  return chosen;
}

Values linear_only(const Ir *ir, Values all) { return select_values(ir, all, true); }
Values others_only(const Ir *ir, Values all) { return select_values(ir, all, false); }

Values forward_values(const Transposer *t, Values all) {
  return mapped_values(t->ir, &t->forward, others_only(t->ir, all));
}

static void find_linear_ops(Transposer *t, Op function) {
  static const bool mirrored[OP_KIND_COUNT] = {
      [OP_LINEAR_COPY] = true, [OP_RULE_CALL] = true,
      [OP_BARRIER] = true,     [OP_REVERSE_ONLY_CALL] = true,
      [OP_UNDO] = true,        [OP_TEAM_BARRIER] = true,
      [OP_EVENT] = true,       [OP_RELOAD] = true};
  EACH_OF (op, own_ops(t->ir, function)) {
    OpKind kind = kind_of(t->ir, op);
    if (is_doomed(t->ir, parent_op(op)))
      continue;
    if (is_backward_observer(t->ir, op) && !linear_only(t->ir, operands(t->ir, op)).count)
      map_add(t->ir->arena, &t->linear, op.ptr);
    if (!mirrored[kind] && !is_linear_call(t->ir, op) &&
        !((kind == OP_LIBRARY || kind == OP_TOUCH) && has_attr(op, "backward")) &&
        !linear_only(t->ir, operands(t->ir, op)).count &&
        !linear_only(t->ir, results(t->ir, op)).count)
      continue;
    for (Op at = op; !SAME(at, function) && map_add(t->ir->arena, &t->linear, at.ptr);)
      at = parent_op(at);
  }
}

/* The forward sweep. */

static void forward_block(Transposer *t, const Builder *b, Block block);

static void add_arguments(Transposer *t, const Builder *b, Values all) {
  EACH_OF (value, others_only(t->ir, all))
    map_put(t->ir->arena, &t->forward, value.ptr, add_argument(b, type_of(value)).ptr);
}

static void forward_if(Transposer *t, const Builder *b, Op op) {
  Arm arms[] = {begin_arm(b), begin_arm(b)};
  for (int i = 0; i < 2 && region_block(op, i).ptr; i++) {
    forward_block(t, &arms[i].builder, region_block(op, i));
    arms[i].yields = forward_values(t, arm_yields(t->ir, op, i));
  }
  Op copy = build_if(b, mapped(&t->forward, operand(op, 0)), arms[0], arms[1]);
  map_values(t->ir, &t->forward, others_only(t->ir, results(t->ir, op)), results(t->ir, copy));
}

static void forward_loop(Transposer *t, const Builder *b, Op op) {
  Loop loop = loop_of(t->ir, op);
  Builder body = begin_loop_like(b, &loop, &t->forward);
  add_arguments(t, &body, loop.carried);
  forward_block(t, &body, loop.body);
  Loop copy = build_loop_like(b, &body, &loop, &t->forward, forward_values(t, loop.initial),
                              forward_values(t, loop.next));
  map_values(t->ir, &t->forward, others_only(t->ir, loop.results), copy.results);
  copy_loop_hints(op, copy.op);
}

static void forward_copy(Transposer *t, const Builder *b, Op op) {
  set_attr(clone_op(b, op, &t->forward), "sweep", string_attr(t->ir, "pointers"));
}

static void repeat(Transposer *t, const Builder *b, Op op) { clone_op(b, op, &t->forward); }

static void mark_in_sweep(Op barrier) {
  if (!operand_count(barrier))
    set_mark(barrier, "in_sweep");
}

static void forward_barrier(Transposer *t, const Builder *b, Op op) {
  mark_in_sweep(clone_op(b, op, &t->forward));
}

typedef void Handler(Transposer *, const Builder *, Op);

static Handler *const forward_handlers[OP_KIND_COUNT] = {[OP_IF] = forward_if,
                                                         [OP_FOR] = forward_loop,
                                                         [OP_WHILE] = forward_loop,
                                                         [OP_RULE_CALL] = forward_call,
                                                         [OP_LINEAR_COPY] = forward_copy,
                                                         [OP_BARRIER] = forward_barrier,
                                                         [OP_TEAM_BARRIER] = repeat,
                                                         [OP_EVENT] = repeat};

static void forward_block(Transposer *t, const Builder *b, Block block) {
  Builder here = *b;
  EACH_OP (op, block) {
    here.location = location_of(op);
    Handler *handler = is_linear_call(t->ir, op)     ? forward_call
                       : map_get(&t->linear, op.ptr) ? forward_handlers[kind_of(t->ir, op)]
                                                     : repeat;
    if (handler && !SAME(op, terminator(block)))
      handler(t, &here, op);
  }
}

/* The reverse sweep. */

static const Builder *mirror_of(const Transposer *t, Value value) {
  return map_get(&t->mirrors, defining_block(value).ptr);
}

Value recall(Transposer *t, const Builder *b, Value value) {
  if (is_constant(t->ir, value))
    return result(clone_with_operands(b, definition(value), NO_VALUES), 0);
  Value restored = {map_get(&t->restored, value.ptr)};
  if (IS_NULL(restored)) {
    restored = build_saved(mirror_of(t, value), t->entry.block, mapped(&t->forward, value));
    map_put(t->ir->arena, &t->restored, value.ptr, restored.ptr);
  }
  return restored;
}

static Value build_zero(const Builder *b, Value like) {
  return build_value(b, OP_LINEAR_ZERO, type_of(like), NO_VALUES);
}

static Value add_optional(const Builder *b, Value sum, Value term) {
  return sum.ptr ? build_binary(b, OP_LINEAR_ADD, sum, term) : term;
}

static bool wants_adjoint(const Transposer *t, Value value) {
  return IS_NULL(defined_by(t->ir, value, OP_LINEAR_ZERO));
}

/* A new one is cleared at `start`. */
Value adjoint_variable(Transposer *t, Value value, const Builder *start) {
  Adjoint *adjoint = RECORD(t->ir->arena, &t->adjoints, value.ptr, Adjoint);
  if (IS_NULL(adjoint->variable)) {
    adjoint->variable = build_variable(&t->variables, lanes_type(type_of(value)));
    build_effect(start, OP_LINEAR_STORE, VALUES(build_zero(start, value), adjoint->variable));
  }
  return adjoint->variable;
}

static void add_adjoint(Transposer *t, const Builder *b, Value value, Value term) {
  if (IS_NULL(term) || !wants_adjoint(t, value))
    return;
  Adjoint *adjoint = RECORD(t->ir->arena, &t->adjoints, value.ptr, Adjoint);
  if (SAME(defining_block(value), t->block)) {
    adjoint->sum = add_optional(b, adjoint->sum, term);
    return;
  }
  Value variable = adjoint_variable(t, value, mirror_of(t, value));
  build_effect(b, OP_LINEAR_ACCUMULATE, VALUES(term, variable));
}

void add_adjoints(Transposer *t, const Builder *b, Values values, Values terms) {
  EACH (value, values)
    add_adjoint(t, b, value, terms.items[value_at]);
}

/* Null if nothing has been added. */
static Value adjoint_of(const Transposer *t, const Builder *b, Value value) {
  const Adjoint *adjoint = map_get(&t->adjoints, value.ptr);
  if (!adjoint || IS_NULL(adjoint->variable))
    return adjoint ? adjoint->sum : NO_VALUE;
  Value nested = build_value(b, OP_LINEAR_LOAD, type_of(value), VALUES(adjoint->variable));
  return add_optional(b, adjoint->sum, nested);
}

Values adjoints_or_zeros(const Transposer *t, const Builder *b, Values values) {
  Values adjoints = {0};
  EACH (value, values) {
    Value adjoint = adjoint_of(t, b, value);
    PUSH(t->ir->arena, adjoints, adjoint.ptr ? adjoint : build_zero(b, value));
  }
  return adjoints;
}

/* The transposes of the ops that have one linear result, given its adjoint. */

static void transpose_add(Transposer *t, const Builder *b, Op op, Value adjoint) {
  add_adjoints(t, b, operands(t->ir, op), VALUES(adjoint, adjoint));
}

static void transpose_scale(Transposer *t, const Builder *b, Op op, Value adjoint) {
  Value scaled =
      result(clone_with_operands(b, op, VALUES(adjoint, recall(t, b, operand(op, 1)))), 0);
  mlirOperationSetLocation(definition(scaled), b->location);
  add_adjoint(t, b, operand(op, 0), scaled);
}

static void transpose_select(Transposer *t, const Builder *b, Op op, Value adjoint) {
  Value condition = recall(t, b, operand(op, 0)), zero = build_zero(b, adjoint);
  Type type = type_of(adjoint);
  add_adjoint(t, b, operand(op, 1),
              build_value(b, OP_LINEAR_SELECT, type, VALUES(condition, adjoint, zero)));
  add_adjoint(t, b, operand(op, 2),
              build_value(b, OP_LINEAR_SELECT, type, VALUES(condition, zero, adjoint)));
}

static void transpose_cast(Transposer *t, const Builder *b, Op op, Value adjoint) {
  Value from = operand(op, 0);
  add_adjoint(t, b, from, build_value(b, OP_LINEAR_CAST, type_of(from), VALUES(adjoint)));
}

static void transpose_pack(Transposer *t, const Builder *b, Op op, Value adjoint) {
  Values lanes = operands(t->ir, op);
  Op unpack = build_op(b, OP_LINEAR_UNPACK, types_of(t->ir, lanes), VALUES(adjoint), NO_ATTRS);
  add_adjoints(t, b, lanes, results(t->ir, unpack));
}

static void transpose_slice(Transposer *t, const Builder *b, Op op, Value adjoint) {
  Op back = clone_with_operands(b, op, VALUES(adjoint));
  mlirValueSetType(result(back, 0), type_of(operand(op, 0)));
  if (!take_mark(back, "transposed"))
    set_mark(back, "transposed");
  add_adjoint(t, b, operand(op, 0), result(back, 0));
}

static void reverse_unpack(Transposer *t, const Builder *b, Op op) {
  Values lanes = adjoints_or_zeros(t, b, results(t->ir, op));
  add_adjoint(t, b, operand(op, 0), build_value(b, OP_LINEAR_PACK, type_of(operand(op, 0)), lanes));
}

static Attrs access_attrs(const Ir *ir, Op op) {
  static const char *const names[] = {"mixed",    "contended", "tagged", "overlaid",
                                      MARK_SPACE, "sharing",   "owner"};
  Attrs attrs = {0};
  for (int i = 0; i < COUNT_OF(names); i++)
    PUSH(ir->arena, attrs, (Named){names[i], attr_of(op, names[i])});
  return attrs;
}

static void transpose_load(Transposer *t, const Builder *b, Op op, Value adjoint) {
  build_op(b, OP_LINEAR_ACCUMULATE, NO_TYPES, VALUES(adjoint, recall(t, b, operand(op, 0))),
           access_attrs(t->ir, op));
}

static void reverse_accumulate(Transposer *t, const Builder *b, Op op) {
  Op load = build_op(b, OP_LINEAR_LOAD, TYPES(type_of(operand(op, 0))),
                     VALUES(recall(t, b, operand(op, 1))), access_attrs(t->ir, op));
  add_adjoint(t, b, operand(op, 0), result(load, 0));
}

static void transpose_shuffle(Transposer *t, const Builder *b, Op op, Value adjoint) {
  Value lane = recall(t, b, operand(op, 1));
  Op back = clone_with_operands(b, op, VALUES(adjoint, lane, recall(t, b, operand(op, 2))));
  if (!take_mark(back, "transposed"))
    set_mark(back, "transposed");
  add_adjoint(t, b, operand(op, 0), result(back, 0));
}

static void transpose_unused(Transposer *t, const Builder *b, Op op, Value adjoint) {
  (void)t;
  build_op(b, OP_LINEAR_REQUIRE_ZERO, NO_TYPES, VALUES(adjoint),
           ATTRS({"message", attr_of(op, "message")}));
}

static void (*const transposes[OP_KIND_COUNT])(Transposer *, const Builder *, Op, Value) = {
    [OP_LINEAR_ADD] = transpose_add,        [OP_LINEAR_SCALE] = transpose_scale,
    [OP_LINEAR_SELECT] = transpose_select,  [OP_LINEAR_CAST] = transpose_cast,
    [OP_LINEAR_LOAD] = transpose_load,      [OP_LINEAR_UNUSED] = transpose_unused,
    [OP_LINEAR_PACK] = transpose_pack,      [OP_LINEAR_SLICE] = transpose_slice,
    [OP_LINEAR_SHUFFLE] = transpose_shuffle};

static Value build_take(const Builder *b, Op store, Value address) {
  return result(build_op(b, OP_LINEAR_TAKE, TYPES(type_of(operand(store, 0))), VALUES(address),
                         access_attrs(b->ir, store)),
                0);
}

/* A store overwrites its target, so the old value's adjoint ends here. */
static void reverse_store(Transposer *t, const Builder *b, Op op) {
  Value taken = {map_get(&t->taken, op.ptr)};
  add_adjoint(t, b, operand(op, 0),
              taken.ptr ? taken : build_take(b, op, recall(t, b, operand(op, 1))));
}

Values recall_all(Transposer *t, const Builder *b, Values values) {
  Values recalled = {0};
  EACH (value, values) {
    Value one = recall(t, b, value);
    PUSH(t->ir->arena, recalled, one);
  }
  return recalled;
}

static void reverse_undo(Transposer *t, const Builder *b, Op op) {
  Value value = recall(t, b, operand(op, 0));
  Op store = unaligned(build_store(b, value, recall(t, b, operand(op, 1))));
  if (has_attr(op, MARK_SPACE))
    set_attr(store, MARK_SPACE, attr_of(op, MARK_SPACE));
}

static void reverse_reload(Transposer *t, const Builder *b, Op op) {
  build_effect(b, OP_DEADLINE,
               VALUES(build_saved(b, t->entry.block, mapped(&t->forward, operand(op, 0)))));
}

static void reverse_copy(Transposer *t, const Builder *b, Op op) {
  Values inputs = recall_all(t, b, operands(t->ir, op));
  set_attr(clone_with_operands(b, op, inputs), "sweep", string_attr(t->ir, "adjoints"));
}

static void reverse_backward(Transposer *t, const Builder *b, Op op) {
  Op call = clone_with_operands(b, op, recall_all(t, b, operands(t->ir, op)));
  take_mark(call, "backward");
}

static void reverse_block(Transposer *t, const Builder *b, Block block, Values seeds);

static void reverse_if(Transposer *t, const Builder *b, Op op) {
  Values outputs = linear_only(t->ir, results(t->ir, op)), seeds = {0};
  EACH (output, outputs)
    PUSH(t->ir->arena, seeds, adjoint_of(t, b, output));
  Arm arms[] = {begin_arm(b), begin_arm(b)};
  for (int i = 0; i < 2 && region_block(op, i).ptr; i++)
    reverse_block(t, &arms[i].builder, region_block(op, i), seeds);
  build_if(b, recall(t, b, operand(op, 0)), arms[0], arms[1]);
}

static void reverse_loop(Transposer *t, const Builder *b, Op op) {
  Ir *ir = t->ir;
  Loop loop = loop_of(ir, op);
  Values initial = adjoints_or_zeros(t, b, linear_only(ir, loop.results)), seeds = {0};
  Value index;
  Builder body = begin_loop(b, &index);
  EACH (value, initial)
    PUSH(ir->arena, seeds, add_argument(&body, type_of(value)));
  reverse_block(t, &body, loop.body, seeds);
  Values next = adjoints_or_zeros(t, &body, linear_only(ir, loop.carried));
  Loop reversed = build_counted_loop(b, &body, recall(t, b, loop.count), initial, next);
  set_mark(reversed.op, MARK_REVERSE);
  copy_loop_hints(op, reversed.op);
  add_adjoints(t, b, linear_only(ir, loop.initial), reversed.results);
}

static void reverse_barrier(Transposer *t, const Builder *b, Op op) {
  Values lanes = operand_count(op) ? VALUES(recall(t, b, operand(op, 0))) : NO_VALUES;
  mark_in_sweep(clone_with_operands(b, op, lanes));
}

static void reverse_team_barrier(Transposer *t, const Builder *b, Op op) {
  (void)t;
  set_mark(clone_with_operands(b, op, NO_VALUES), "reverse");
}

static void reverse_event(Transposer *t, const Builder *b, Op op) {
  build_effect(b, OP_RECALL, VALUES(recall(t, b, result(op, 0))));
}

static void reverse_observer(Transposer *t, const Builder *b, Op op) {
  Values inputs = {0}, given = operands(t->ir, op);
  EACH (value, given) {
    Value seen =
        is_linear(value) ? adjoints_or_zeros(t, b, VALUES(value)).items[0] : recall(t, b, value);
    PUSH(t->ir->arena, inputs, seen);
  }
  Observer observer = observer_of(t->ir, op);
  observer.backward = false;
  build_observer(b, observer, inputs);
}

static Handler *const reverse_handlers[OP_KIND_COUNT] = {[OP_IF] = reverse_if,
                                                         [OP_FOR] = reverse_loop,
                                                         [OP_WHILE] = reverse_loop,
                                                         [OP_RULE_CALL] = reverse_call,
                                                         [OP_LINEAR_UNPACK] = reverse_unpack,
                                                         [OP_LINEAR_ACCUMULATE] =
                                                             reverse_accumulate,
                                                         [OP_LINEAR_COPY] = reverse_copy,
                                                         [OP_BARRIER] = reverse_barrier,
                                                         [OP_LINEAR_STORE] = reverse_store,
                                                         [OP_REVERSE_ONLY_CALL] = reverse_only_call,
                                                         [OP_OBSERVE] = reverse_observer,
                                                         [OP_LIBRARY] = reverse_backward,
                                                         [OP_TEAM_BARRIER] = reverse_team_barrier,
                                                         [OP_EVENT] = reverse_event,
                                                         [OP_TOUCH] = reverse_backward,
                                                         [OP_RELOAD] = reverse_reload,
                                                         [OP_UNDO] = reverse_undo};

static void reverse_op(Transposer *t, const Builder *b, Op op) {
  OpKind kind = kind_of(t->ir, op);
  if (is_linear_call(t->ir, op)) {
    reverse_call(t, b, op);
  } else if (reverse_handlers[kind]) {
    reverse_handlers[kind](t, b, op);
  } else if (transposes[kind]) {
    Value adjoint = adjoint_of(t, b, result(op, 0));
    if (adjoint.ptr)
      transposes[kind](t, b, op, adjoint);
  } else if (kind != OP_LINEAR_ZERO) {
    report(t->ir, op, "'%s' has no transpose [ad-unsupported]", op_name(op));
  }
}

/* `seeds` are the adjoints of the linear values that the block ends with; some may be null. */
static void reverse_block(Transposer *t, const Builder *b, Block block, Values seeds) {
  Ir *ir = t->ir;
  Block outer = t->block;
  Builder here = *b;
  t->block = block;
  map_put(ir->arena, &t->mirrors, block.ptr, &here);
  Ops ops = block_ops(ir, block);
  add_adjoints(t, b, linear_only(ir, operands(ir, POP(ops))), seeds);
  EACH_REVERSED (op, ops) {
    here.location = reversed_location(ir, location_of(op));
    if (map_get(&t->linear, op.ptr))
      reverse_op(t, &here, op);
  }
  t->block = outer;
}

/* A value that is computed from the function's arguments alone. */
static Value from_arguments(Transposer *t, Value value) {
  Op op = definition(value);
  if (IS_NULL(op))
    return mapped(&t->forward, value);
  Values inputs = operands(t->ir, op);
  for (int i = 0; i < inputs.count; i++)
    inputs.items[i] = from_arguments(t, inputs.items[i]);
  return result(clone_with_operands(&t->entry, op, inputs), 0);
}

static bool waits_for_block(const Ir *ir, Op root) {
  EACH_OF (function, functions_under(ir, root, is_linear_call))
    EACH_OF (barrier, nested_ops_of_kind(ir, function, OP_BARRIER))
      if (!operand_count(barrier))
        return true;
  return false;
}

static void receive_seeds(Transposer *t, Block body, Types types) {
  EACH (type, types)
    PUSH(t->ir->arena, t->seeds, add_argument(&t->entry, type));
  Ops ops = block_ops(t->ir, body);
  EACH_REVERSED (op, ops)
    if (kind_of(t->ir, op) == OP_LINEAR_STORE && has_attr(op, "early"))
      map_put(t->ir->arena, &t->taken, op.ptr,
              build_take(&t->entry, op, from_arguments(t, operand(op, 1))).ptr);
}

/* LLVM promotes only the variables that a function starts with. */
static void begin_variables(Transposer *t) {
  t->variables = builder_before(t->ir, definition(build_size(&t->entry, 0)));
}

/* They serve only chunks that run without a tape. */
static void erase_notices(const Ir *ir, Op function, bool keeps_touches) {
  EACH_OF (op, nested_ops(ir, function))
    if (kind_of(ir, op) == OP_FORGET ||
        (kind_of(ir, op) == OP_TOUCH && !has_attr(op, "journal") && !keeps_touches))
      mlirOperationDestroy(op);
}

static void transpose_function(Ir *ir, Versions *versions, Version v) {
  Transposer t = {ir, versions, v.form};
  Block body = function_body(v.function);
  t.entry = builder_at_end(ir, function_body(v.version), location_of(v.function));
  find_linear_ops(&t, v.function);
  Values arguments = block_arguments(ir, body), returned = operands(ir, terminator(body));
  Types seed_types = types_of(ir, linear_only(ir, returned));
  add_arguments(&t, &t.entry, arguments);
  begin_variables(&t);
  if (v.form == JOINT)
    receive_seeds(&t, body, seed_types);
  forward_block(&t, &t.entry, body);
  if (ir->device && v.form == JOINT && waits_for_block(ir, v.function))
    set_mark(build_effect(&t.entry, OP_BARRIER, NO_VALUES), "turn");
  /* A thread ends its forward sweep with an event, if its team has any. */
  bool numbered = v.in_team && has_reverse(v.form) && has_events(ir, v.function);
  Value last_event = numbered ? build_value(&t.entry, OP_EVENT, ir->i64, NO_VALUES) : NO_VALUE;
  Values outputs = forward_values(&t, returned);
  if (v.form == SPLIT) {
    t.seeds = results(ir, build_op(&t.entry, OP_TURN, seed_types, outputs, NO_ATTRS));
    outputs = NO_VALUES;
    begin_variables(&t);
  }
  if (last_event.ptr)
    set_mark(
        build_effect(&t.entry, OP_RECALL, VALUES(build_saved(&t.entry, t.entry.block, last_event))),
        "last");
  if (has_reverse(v.form)) {
    reverse_block(&t, &t.entry, body, t.seeds);
    APPEND(ir->arena, outputs, adjoints_or_zeros(&t, &t.entry, linear_only(ir, arguments)));
  }
  finish_function(&t.entry, v.version, outputs);
  if (v.form == UNTAPED)
    redirect_untaped_calls(&t, v.version);
  erase_notices(ir, v.version, v.form == UNTAPED);
  erase_dead_ops(ir, v.version);
}

/* Split mode calls the halves of a linearized function itself. */
static void redirect_halves(const Transposer *t) {
  EACH_OF (op, nested_ops(t->ir, t->ir->module))
    if ((kind_of(t->ir, op) == OP_FORWARD_CALL || kind_of(t->ir, op) == OP_REVERSE_CALL) &&
        !holds_kind(t->ir, referenced_symbol(t->ir, op), OP_TURN))
      set_attr(op, "callee", symbol_attr(t->ir, symbol_name(t->ir, called_version(t, op, SPLIT))));
}

void transpose_pullbacks(Ir *ir) {
  Versions versions = {0};
  Ops originals = module_functions(ir);
  redirect_halves(&(Transposer){ir, &versions});
  EACH_OF (op, nested_ops_of_kind(ir, ir->module, OP_PULLBACK)) {
    Op function = referenced_symbol(ir, op), version = begin_function(ir, function, "gradient");
    set_mark(version, "no_inline");
    transpose_function(ir, &versions, (Version){function, version, JOINT});
    replace_call(ir, op, version, operands(ir, op));
  }
  EACH (version, versions.all)
    transpose_function(ir, &versions, version);
  EACH (function, originals)
    erase_notices(ir, function, false);
  erase_unused_functions(ir);
}
