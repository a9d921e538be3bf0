/* Reverses a time-stepping loop from snapshots. Its body becomes an ad.checkpointed, after each
 * byte of its state has been announced to the runtime. */
#include "schedule/checkpoint.h"

#include "analysis/loops/sums.h"
#include "ir/report.h"
#include "ir/teams.h"
#include "schedule/schedule.h"
#include "schedule/tape_size.h"

enum { INLINING_LIMIT = 2000, ENTRY_BYTES = 16 };

/* A call that can be inlined, or a team that can be opened. */
static bool is_own_call(const Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  Op callee = kind == OP_LINEAR_CALL || kind == OP_FUNCTION_CALL || kind == OP_PARALLEL
                  ? callee_of(ir, op)
                  : (Op){0};
  return callee.ptr && function_body(callee).ptr &&
         IS_NULL(mlirBlockGetNextInRegion(function_body(callee)));
}

static bool is_recursive(const Ir *ir, Op root) {
  CallWalk walk = {ir, is_own_call};
  walk_calls(&walk, root);
  return walk.recursive;
}

static bool hides_annotation(const Ir *ir, Op op) {
  return is_linear_call(ir, op) && is_own_call(ir, op) &&
         reaches_kind(ir, op, is_linear_call, OP_ANNOTATION);
}

/* Under a budget, any outermost loop may have to be checkpointed. */
static bool hides_loop(const Ir *ir, Op op) {
  bool outermost = has_attr(ir->module, MARK_BUDGET) && SAME(outermost_loop(ir, op), op);
  return kind_of(ir, op) == OP_LINEAR_CALL && is_own_call(ir, op) &&
         (outermost || hides_annotation(ir, op)) && !is_recursive(ir, op);
}

/* For as long as a loop's accesses are analysed, its teams use the values around them directly. */
static void open_team(Ir *ir, Op team) {
  Values inputs = operands(ir, team), arguments = block_arguments(ir, function_body(team));
  EACH_REVERSED (argument, arguments) {
    mlirValueReplaceAllUsesOfWith(argument, inputs.items[argument_at]);
    mlirBlockEraseArgument(function_body(team), (unsigned)argument_at);
  }
  mlirOperationSetOperands(team, 1, inputs.items);
}

static void close_teams(Ir *ir, Op root) {
  Ops teams = nested_ops_of_kind(ir, root, OP_PARALLEL);
  EACH_REVERSED (team, teams)
    if (!is_closure(ir, team)) {
      mlirBlockAddArgument(function_body(team), ir->i32, location_of(team));
      capture_values(ir, team, team);
    }
}

/* Gives false if there are too many. */
static bool inline_calls(Ir *ir, Op root, bool (*is_wanted)(const Ir *, Op)) {
  for (int count = 0, before = -1; count != before;) {
    before = count;
    EACH_OF (op, own_ops(ir, root)) {
      if (!is_wanted(ir, op))
        continue;
      /* A team's variables have to stay its threads' own, so its calls go first. */
      bool team = is_closure(ir, op);
      if (count++ == INLINING_LIMIT || (team && !inline_calls(ir, op, is_wanted)))
        return false;
      (team ? open_team : inline_call)(ir, op);
    }
  }
  return true;
}

/* They become part of the state like any other memory. */
static void carry_in_memory(Ir *ir, const Loop *loop) {
  Builder top = builder_at_entry(ir, loop->op);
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

static Value open_checkpoints(Ir *ir, const Loop *loop, int64_t budget) {
  Builder b = builder_before(ir, loop->op);
  Value steps = loop->proceed.ptr ? build_size(&b, 0) : loop->count, zero = build_size(&b, 0);
  Value checkpoints = result(build_external_call(&b, "__adlir_checkpoints_open", ir->pointer,
                                                 VALUES(steps, build_size(&b, budget))),
                             0);
  Op close = declare_external(&b, "__adlir_checkpoints_close", (Type){0},
                              TYPES(ir->pointer, ir->i64, ir->i64));
  build_effect(&b, OP_RELEASE, VALUES(build_address(&b, close), checkpoints, zero, zero));
  Op finish = declare_external(&b, "__adlir_checkpoints_finish", (Type){0}, TYPES(ir->pointer));
  build_call(&b, OP_REVERSE_ONLY_CALL, finish, NO_TYPES, VALUES(checkpoints));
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
  enclose_ops(ir, mlirBlockGetFirstOperation(loop.body), end, OP_CHECKPOINTED,
              VALUES(checkpoints, loop.index));
  remark(ir, op, "checkpointed; the tape holds one iteration");
}

static const char *prepare_loop(Ir *ir, Op loop) {
  if (holds_kind(ir, loop, OP_CHECKPOINTED))
    return "a loop inside it is checkpointed";
  if (is_recursive(ir, loop) || !inline_calls(ir, loop, is_own_call))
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
  close_teams(ir, loop);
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
  if (!obstacle && !holds_kind(ir, loop, OP_PARALLEL))
    loop = copy_for_long_runs(ir, loop, budget / ENTRY_BYTES);
  if (obstacle)
    remark(ir, loop, "not checkpointed: %s", obstacle);
  else
    checkpoint_loop(ir, loop, (Op){0}, budget);
  close_teams(ir, loop);
}

static Op first_annotation(const Ir *ir, Op root) {
  EACH_OF (op, own_ops(ir, root))
    if (kind_of(ir, op) == OP_ANNOTATION)
      return op;
  return (Op){0};
}

/* Only the root's stack lasts until the reverse sweep, so the loops are brought there. */
static void checkpoint_root(Ir *ir, Op root, int64_t budget) {
  inline_calls(ir, root, hides_loop);
  EACH_OF (call, own_ops(ir, root))
    if (hides_annotation(ir, call))
      warn(ir, call, "ad_checkpoint has no effect %s [ad-checkpoint]",
           is_closure(ir, call) ? "inside this parallel region"
                                : "under this call, which recurses");
  for (Op annotation; (annotation = first_annotation(ir, root)).ptr;)
    follow_annotation(ir, annotation);
  Ops ops = budget ? own_ops(ir, root) : (Ops){0}, loops = {0};
  EACH (op, ops)
    if (is_outermost_loop(ir, op) && !holds_kind(ir, op, OP_CHECKPOINTED) && needs_tape(ir, op) &&
        steps_in_time(ir, op))
      PUSH(ir->arena, loops, op);
  EACH (loop, loops)
    keep_within_budget(ir, loop, budget);
}

void checkpoint_loops(Ir *ir) {
  EACH_OF (pullback, ir->device ? (Ops){0} : nested_ops_of_kind(ir, ir->module, OP_PULLBACK))
    checkpoint_root(ir, referenced_symbol(ir, pullback), integer_attr(ir->module, MARK_BUDGET));
  erase_unused_functions(ir);
}
