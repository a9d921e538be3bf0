/* Reverses a time-stepping loop from snapshots. Its body becomes a function, which the forward
 * sweep runs without a tape. For each step, the reverse sweep has the runtime go back to a
 * snapshot, runs up to the step, and then runs both sweeps of that one. */
#include "schedule/checkpoint.h"

#include "ir/motion.h"
#include "ir/report.h"
#include "ir/symbols.h"
#include "ir/teams.h"
#include "tape/tape.h"

enum { INLINING_LIMIT = 2000, ENTRY_BYTES = 16 };

static bool is_own_call(const Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  Op callee =
      kind == OP_LINEAR_CALL || kind == OP_FUNCTION_CALL ? referenced_symbol(ir, op) : (Op){0};
  return callee.ptr && function_body(callee).ptr &&
         IS_NULL(mlirBlockGetNextInRegion(function_body(callee)));
}

static bool reaches_annotation(const Ir *ir, Op function, Map *seen) {
  Ops ops = map_add(ir->arena, seen, function.ptr) ? nested_ops(ir, function) : (Ops){0};
  EACH (op, ops)
    if (kind_of(ir, op) == OP_ANNOTATION ||
        (kind_of(ir, op) == OP_LINEAR_CALL && is_own_call(ir, op) &&
         reaches_annotation(ir, referenced_symbol(ir, op), seen)))
      return true;
  return false;
}

static bool is_recursive(const Ir *ir, Op root, Map *open) {
  Ops ops = nested_ops(ir, root);
  EACH (op, ops) {
    Op callee = is_own_call(ir, op) ? referenced_symbol(ir, op) : (Op){0};
    const void *state = callee.ptr ? map_get(open, callee.ptr) : ir;
    if (state == ir)
      continue;
    map_put(ir->arena, open, callee.ptr, open);
    if (state || is_recursive(ir, callee, open))
      return true;
    map_put(ir->arena, open, callee.ptr, ir);
  }
  return false;
}

static bool is_linear_call(const Ir *ir, Op op) {
  return kind_of(ir, op) == OP_LINEAR_CALL && is_own_call(ir, op) && !has_attr(op, MARK_REPLAY);
}

static bool hides_annotation(const Ir *ir, Op op) {
  return is_linear_call(ir, op) && reaches_annotation(ir, referenced_symbol(ir, op), &(Map){0});
}

/* Under a budget, any outermost loop may have to be checkpointed. */
static bool hides_loop(const Ir *ir, Op op) {
  bool outermost = has_attr(ir->module, MARK_BUDGET) && is_linear_call(ir, op) &&
                   SAME(outermost_loop(ir, op), op);
  return (outermost || hides_annotation(ir, op)) && IS_NULL(called_team(ir, op)) &&
         !is_recursive(ir, referenced_symbol(ir, op), &(Map){0});
}

/* Gives false if there are too many. */
static bool inline_calls(Ir *ir, Op root, bool (*is_wanted)(const Ir *, Op)) {
  for (int count = 0, before = -1; count != before;) {
    before = count;
    Ops ops = nested_ops(ir, root);
    EACH (op, ops) {
      if (!is_wanted(ir, op))
        continue;
      /* A team's variables have to stay its threads' own, so its calls go first. */
      bool team = called_team(ir, op).ptr;
      if (count++ == INLINING_LIMIT ||
          (team && !inline_calls(ir, referenced_symbol(ir, op), is_wanted)))
        return false;
      (team ? open_team : inline_call)(ir, op);
    }
  }
  return true;
}

/* They become part of the state like any other memory. */
static void carry_in_memory(Ir *ir, const Loop *loop) {
  Block entry = function_body(enclosing_function(ir, loop->op));
  Builder top = builder_at_start(ir, entry, location_of(loop->op));
  Builder before = builder_before(ir, loop->op), end = builder_before(ir, terminator(loop->body));
  Builder start = builder_at_start(ir, loop->body, before.location);
  Builder after = builder_before(ir, mlirOperationGetNextInBlock(loop->op));
  int first = operand_count(end.before) - loop->carried.count;
  EACH (carried, loop->carried) {
    if (is_linear(carried))
      continue;
    Value variable = build_variable(&top, type_of(carried));
    build_store(&before, loop->initial.items[carried_at], variable);
    mlirValueReplaceAllUsesOfWith(carried, build_load(&start, type_of(carried), variable));
    build_store(&end, operand(end.before, first + carried_at), variable);
    mlirOperationSetOperand(end.before, first + carried_at, carried);
    mlirValueReplaceAllUsesOfWith(loop->results.items[carried_at],
                                  build_load(&after, type_of(carried), variable));
  }
}

static void call_runtime(const Builder *b, const char *name, Values inputs) {
  build_external_call(b, format(b->ir->arena, "__adlir_checkpoints_%s", name), (Type){0}, inputs);
}

/* Has the reverse sweep make the call at `b`, of a function whose arguments `inner` gives. */
static Builder begin_reverse_only(const Builder *b, Values inputs, Map *inner, const char *name) {
  Ir *ir = b->ir;
  Op function = begin_function(ir, enclosing_function(ir, b->before), name);
  Builder body = builder_at_end(ir, function_body(function), b->location);
  Values passed = {0};
  EACH (input, inputs)
    if (!is_linear(input) && !map_get(inner, input.ptr)) {
      map_put(ir->arena, inner, input.ptr, add_argument(&body, type_of(input)).ptr);
      PUSH(ir->arena, passed, input);
    }
  finish_function(&body, function, NO_VALUES);
  build_call(b, OP_REVERSE_ONLY_CALL, function, NO_TYPES, passed);
  return builder_before(ir, terminator(body.block));
}

/* Brings the state to where it was before the iteration that the reverse sweep has come to. */
static void build_seek(const Builder *at, Op call, Value index, Value checkpoints) {
  Ir *ir = at->ir;
  Map inner = {0};
  Values inputs = VALUES(checkpoints, index);
  APPEND(ir->arena, inputs, operands(ir, call));
  Builder b = begin_reverse_only(at, inputs, &inner, "seek");
  Value handle = mapped(&inner, checkpoints), target = mapped(&inner, index), round;
  Value from = result(
      build_external_call(&b, "__adlir_checkpoints_rewind", ir->i64, VALUES(handle, target)), 0);
  Builder body = begin_loop(&b, &round);
  Value step = build_binary(&body, OP_ADD, from, round);
  map_put(ir->arena, &inner, index.ptr, step.ptr);
  EACH (input, inputs)
    if (is_linear(input))
      map_put(ir->arena, &inner, input.ptr,
              build_value(&body, OP_LINEAR_ZERO, type_of(input), NO_VALUES).ptr);
  call_runtime(&body, "step", VALUES(handle, step));
  clone_op(&body, call, &inner);
  build_counted_loop(&b, &body, build_binary(&b, OP_SUB, target, from), NO_VALUES, NO_VALUES);
}

static Value open_checkpoints(Ir *ir, const Loop *loop, int64_t budget) {
  Builder b = builder_before(ir, loop->op);
  Value steps = loop->proceed.ptr ? build_size(&b, 0) : loop->count, zero = build_size(&b, 0);
  Value checkpoints = result(build_external_call(&b, "__adlir_checkpoints_open", ir->pointer,
                                                 VALUES(steps, build_size(&b, budget))),
                             0);
  Op close = declare_external(&b, "__adlir_checkpoints_close", (Type){0},
                              TYPES(ir->pointer, ir->i64, ir->i64));
  build_effect(&b, OP_RELEASE, VALUES(build_address(&b, close), checkpoints, zero, zero));
  Map inner = {0};
  Builder finish = begin_reverse_only(&b, VALUES(checkpoints), &inner, "finish");
  call_runtime(&finish, "finish", VALUES(mapped(&inner, checkpoints)));
  return checkpoints;
}

/* Those of the loop's function. A step repeats its teams whole. */
static Accesses accesses_around(Ir *ir, Op loop) {
  Accesses all = accesses_in(&(Footprints){ir}, enclosing_function(ir, loop)), kept = {0};
  EACH (access, all)
    if (!(access.traits & TEAMWORK))
      PUSH(ir->arena, kept, access);
  return kept;
}

/* `annotation`, if there is one, gives the budget as the first step runs. */
static void checkpoint_loop(Ir *ir, Op op, Op annotation, int64_t budget) {
  Loop loop = loop_of(ir, op);
  carry_in_memory(ir, &loop);
  Accesses all = accesses_around(ir, op);
  Value checkpoints = open_checkpoints(ir, &loop, budget);
  touch_state(&(Ranges){ir}, all, op, checkpoints);
  if (annotation.ptr) {
    Builder at = builder_before(ir, annotation);
    build_external_call(
        &at, LIMIT_FUNCTION, (Type){0},
        VALUES(checkpoints, build_resize(&at, operand(annotation, 0), ir->i64, false)));
  }
  Op end = begin_loop_tail(ir, &loop);
  Op call = outline_ops(ir, mlirBlockGetFirstOperation(loop.body), end, "step");
  set_mark(call, MARK_REPLAY);
  Builder b = builder_before(ir, call);
  call_runtime(&b, "step", VALUES(checkpoints, loop.index));
  b = builder_before(ir, end);
  build_seek(&b, call, loop.index, checkpoints);
  remark(ir, op, "checkpointed; the tape holds one iteration");
}

static const char *prepare_loop(Ir *ir, Op loop) {
  if (holds_kind(ir, loop, OP_REVERSE_ONLY_CALL))
    return "a loop inside it is checkpointed";
  if (is_recursive(ir, loop, &(Map){0}) || !inline_calls(ir, loop, is_own_call))
    return "its calls are recursive or too many";
  return find_state_obstacle(&(Ranges){ir}, accesses_around(ir, loop), loop);
}

static void follow_annotation(Ir *ir, Op annotation) {
  Op loop = enclosing_scope(ir, annotation);
  const char *obstacle = is_loop(ir, loop) ? prepare_loop(ir, loop) : "it does not stand in a loop";
  if (obstacle)
    warn(ir, annotation, "ad_checkpoint has no effect: %s [ad-checkpoint]", obstacle);
  else
    checkpoint_loop(ir, loop, annotation, 0);
  replace_op(annotation, VALUES(operand(annotation, 0)));
  close_teams(ir);
}

/* One that fills an array, element by element or row by row, has no small state to go back to. */
static bool steps_in_time(Ir *ir, Op op) {
  Ranges ranges = {ir};
  Loop loop = loop_of(ir, op);
  Accesses inside = accesses_in(&(Footprints){ir}, op);
  bool evolves = !carries_only_sums(ir, op);
  EACH (access, inside) {
    Polynomial start, stride;
    if (!has_traits(access, LINEAR | WRITES))
      continue;
    if (access.address.ptr &&
        (!split_linear(ir->arena, extent_of(&ranges, access).begin, loop.index, &start, &stride) ||
         stride.terms.count))
      return false;
    evolves |= !is_allocated_in(access, op) &&
               !is_scratch(&ranges, accesses_in(&(Footprints){ir}, enclosing_function(ir, op)),
                           access, op);
  }
  return evolves;
}

static void keep_within_budget(Ir *ir, Op loop, int64_t budget) {
  const char *obstacle = prepare_loop(ir, loop);
  /* A team's loops have no length that is known beforehand. */
  if (!obstacle && !holds_kind(ir, loop, OP_TEAM))
    loop = copy_for_long_runs(ir, loop, budget / ENTRY_BYTES);
  if (obstacle)
    remark(ir, loop, "not checkpointed: %s", obstacle);
  else
    checkpoint_loop(ir, loop, (Op){0}, budget);
  close_teams(ir);
}

static Op first_annotation(const Ir *ir, Op root) {
  Ops ops = nested_ops(ir, root);
  EACH (op, ops)
    if (kind_of(ir, op) == OP_ANNOTATION)
      return op;
  return (Op){0};
}

/* Only the root's stack lasts until the reverse sweep, so the loops are brought there. */
static void checkpoint_root(Ir *ir, Op root, int64_t budget) {
  inline_calls(ir, root, hides_loop);
  Ops calls = nested_ops_of_kind(ir, root, OP_LINEAR_CALL);
  EACH (call, calls)
    if (hides_annotation(ir, call))
      warn(ir, call, "ad_checkpoint has no effect %s [ad-checkpoint]",
           called_team(ir, call).ptr ? "inside this parallel region"
                                     : "under this call, which recurses");
  for (Op annotation; (annotation = first_annotation(ir, root)).ptr;)
    follow_annotation(ir, annotation);
  Ops ops = budget ? nested_ops(ir, root) : (Ops){0}, loops = {0};
  EACH (op, ops)
    if (is_outermost_loop(ir, op) && !holds_kind(ir, op, OP_REVERSE_ONLY_CALL) &&
        needs_tape(ir, op) && steps_in_time(ir, op))
      PUSH(ir->arena, loops, op);
  EACH (loop, loops)
    keep_within_budget(ir, loop, budget);
}

void checkpoint_loops(Ir *ir) {
  Ops pullbacks = ir->device ? (Ops){0} : nested_ops_of_kind(ir, ir->module, OP_PULLBACK);
  EACH (pullback, pullbacks)
    checkpoint_root(ir, referenced_symbol(ir, pullback), integer_attr(ir->module, MARK_BUDGET));
  erase_unused_functions(ir);
}
