/* Transposes calls and closures. The code that one runs gets a function for each form that is
 * needed, and a team gets an ad.parallel around each call of those. */
#include "analysis/loops/sums.h"
#include "diff/transposer.h"

Op called_version(const Transposer *t, Op call, Form form) {
  static const char *const suffixes[] = {"sweeps", "joint", "forward", "untaped"};
  Op callee = code_run_by(t->ir, call), version = {map_get(&t->versions->of[form], callee.ptr)};
  if (kind_of(t->ir, call) == OP_RULE_CALL || version.ptr)
    return version.ptr ? version : callee;
  version = begin_function(t->ir, callee, suffixes[form]);
  Builder b = builder_at_end(t->ir, function_body(version), location_of(version));
  if (form != SPLIT)
    build_effect(&b, OP_BORROW, NO_VALUES);
  map_put(t->ir->arena, &t->versions->of[form], callee.ptr, version.ptr);
  if (form == UNTAPED)
    map_add(t->ir->arena, &t->versions->untaped, version.ptr);
  PUSH(t->ir->arena, t->versions->all,
       (Version){callee, version, form, team_run_by(t->ir, call).ptr});
  return version;
}

bool has_events(const Ir *ir, Op function) { return reaches_kind(ir, function, NULL, OP_EVENT); }

static Op call_version(const Transposer *t, const Builder *b, Op op, Form form, OpKind kind,
                       Types types, Values inputs) {
  Op call = build_call(b, kind, called_version(t, op, form), types, inputs),
     team = team_run_by(t->ir, op);
  if (IS_NULL(team))
    return call;
  Attr sweeps = has_reverse(form) ? mlirUnitAttrGet(t->ir->context) : (Attr){0};
  Attrs flags = attrs_of(t->ir, team);
  APPEND(t->ir->arena, flags,
         ATTRS({"adds", sweeps}, {"events", has_events(t->ir, team) ? sweeps : (Attr){0}}));
  return enclose_in_team(t->ir, call, flags, form == SPLIT);
}

/* Gives the call's other results, and in the joint form then the adjoints of its arguments. */
static Values call_whole(const Transposer *t, const Builder *b, Op op, Form form, Values inputs) {
  Ir *ir = t->ir;
  Types types = types_of(ir, others_only(ir, results(ir, op)));
  if (form == JOINT)
    APPEND(ir->arena, types, types_of(ir, linear_only(ir, operands(ir, op))));
  Op call = call_version(t, b, op, form, OP_FUNCTION_CALL, types, inputs);
  if (is_piece(ir, op) && !has_attr(op, "keeps_tape"))
    rewind_around(ir, call);
  return results(ir, call);
}

static Value early_seed(EarlyAdjoints *e, Op user, int at) {
  const Transposer *t = e->data;
  if (kind_of(t->ir, user) == OP_LINEAR_STORE)
    return (Value){map_get(&t->taken, user.ptr)};
  return t->seeds.items[linear_only(t->ir, (Values){operands(t->ir, user).items, at, 0}).count];
}

static Value early_primal(EarlyAdjoints *e, Value value) {
  return (Value){map_get(&((const Transposer *)e->data)->forward, value.ptr)};
}

/* False if an adjoint is not known yet. */
static bool fuse_call(Transposer *t, const Builder *b, Op op) {
  Ir *ir = t->ir;
  EarlyAdjoints early = {*b, early_seed, early_primal, t};
  Values inputs = forward_values(t, operands(ir, op)), linear = linear_only(ir, results(ir, op));
  EACH (output, linear) {
    Value seed = build_early_adjoint(&early, output);
    if (IS_NULL(seed))
      return false;
    PUSH(ir->arena, inputs, seed);
  }
  Values outputs = others_only(ir, results(ir, op)), given = call_whole(t, b, op, JOINT, inputs);
  map_values(ir, &t->forward, outputs, given);
  EACH_OF (argument, linear_only(ir, operands(ir, op)))
    if (IS_NULL(defined_by(ir, argument, OP_LINEAR_ZERO)))
      build_effect(b, OP_LINEAR_ACCUMULATE,
                   VALUES(given.items[outputs.count + argument_at],
                          adjoint_variable(t, argument, &t->variables)));
  return true;
}

static void split_call(Transposer *t, const Builder *b, Op op) {
  Ir *ir = t->ir;
  Values outputs = others_only(ir, results(ir, op));
  Types types = types_of(ir, outputs);
  PUSH(ir->arena, types, ir->pointer);
  Op call =
      call_version(t, b, op, SPLIT, OP_FORWARD_CALL, types, forward_values(t, operands(ir, op)));
  map_values(ir, &t->forward, outputs, results(ir, call));
  map_put(ir->arena, &t->frames, op.ptr, result(call, outputs.count).ptr);
}

static Values run_without_tape(const Transposer *t, const Builder *b, Op op, Values inputs) {
  if (kind_of(t->ir, op) == OP_CHECKPOINTED)
    build_external_call(b, "__adlir_checkpoints_step", (Type){0}, (Values){inputs.items, 2, 0});
  return call_whole(t, b, op, t->form == UNTAPED ? UNTAPED : FORWARD_ONLY, inputs);
}

static bool is_replayed(const Ir *ir, Op op) {
  return is_piece(ir, op) && kind_of(ir, op) != OP_FUSED;
}

void forward_call(Transposer *t, const Builder *b, Op op) {
  Ir *ir = t->ir;
  if (!has_reverse(t->form) && keeps_launch(ir, op))
    return;
  if (kind_of(ir, op) == OP_STEPS)
    forward_steps(t, b, op);
  else if (!has_reverse(t->form) || is_replayed(ir, op))
    map_values(ir, &t->forward, others_only(ir, results(ir, op)),
               run_without_tape(t, b, op, forward_values(t, operands(ir, op))));
  else if (t->form != JOINT || kind_of(ir, op) != OP_FUSED || !fuse_call(t, b, op))
    split_call(t, b, op);
}

/* Brings the state to where it was before the step that the reverse sweep has come to. */
static void seek_step(const Transposer *t, const Builder *b, Op op, Values inputs) {
  Value step = inputs.items[1], round;
  Value from = result(build_external_call(b, "__adlir_checkpoints_rewind", t->ir->i64,
                                          (Values){inputs.items, 2, 0}),
                      0);
  Builder body = begin_loop(b, &round);
  inputs.items[1] = build_binary(&body, OP_ADD, from, round);
  run_without_tape(t, &body, op, inputs);
  inputs.items[1] = step;
  build_counted_loop(b, &body, build_binary(b, OP_SUB, step, from), NO_VALUES, NO_VALUES);
}

static void replay_call(Transposer *t, const Builder *b, Op op) {
  Ir *ir = t->ir;
  Values inputs = recall_all(t, b, others_only(ir, operands(ir, op)));
  if (kind_of(ir, op) == OP_CHECKPOINTED)
    seek_step(t, b, op, inputs);
  APPEND(ir->arena, inputs, adjoints_or_zeros(t, b, linear_only(ir, results(ir, op))));
  Values given = call_whole(t, b, op, JOINT, inputs);
  add_adjoints(t, b, linear_only(ir, operands(ir, op)),
               values_from(given, others_only(ir, results(ir, op)).count));
}

static void resume_call(Transposer *t, const Builder *b, Op op) {
  Ir *ir = t->ir;
  Values inputs = {0}, arguments = linear_only(ir, operands(ir, op));
  if (team_run_by(ir, op).ptr)
    PUSH(ir->arena, inputs, recall(t, b, operand(op, 0)));
  PUSH(ir->arena, inputs, build_saved(b, t->entry.block, (Value){map_get(&t->frames, op.ptr)}));
  APPEND(ir->arena, inputs, adjoints_or_zeros(t, b, linear_only(ir, results(ir, op))));
  Op call = call_version(t, b, op, SPLIT, OP_REVERSE_CALL, types_of(ir, arguments), inputs);
  add_adjoints(t, b, arguments, results(ir, call));
}

void reverse_call(Transposer *t, const Builder *b, Op op) {
  if (kind_of(t->ir, op) == OP_STEPS)
    reverse_steps(t, b, op);
  else if (is_replayed(t->ir, op))
    replay_call(t, b, op);
  else if (map_get(&t->frames, op.ptr))
    resume_call(t, b, op);
}

void reverse_only_call(Transposer *t, const Builder *b, Op op) {
  Values inputs = recall_all(t, b, operands(t->ir, op));
  if (function_body(callee_of(t->ir, op)).ptr)
    call_whole(t, b, op, FORWARD_ONLY, inputs);
  else
    build_external_call(b, text_attr(t->ir, op, "callee"), (Type){0}, inputs);
}
