/* Chooses the loops that run in chunks: those that ad_checkpoint names, and the outermost ones
 * whose tape could outgrow a budget. The runtime decides whether they need snapshots. */
#include "schedule/checkpoint.h"

#include "analysis/loops/sums.h"
#include "analysis/roles.h"
#include "ir/observers.h"
#include "ir/report.h"
#include "schedule/schedule.h"
#include "schedule/tape_size.h"
#include "schedule/undo.h"
#include <stdlib.h>

/* A tape of fewer entries is not worth the calls of the runtime. */
enum { SHORT_TAPE = 1 << 14, FLAT_CHUNK = 1024, SMALL_BODY = 400 };
/* Each loop costs compile time, so a program with more than these has only its largest chosen. */
enum { MOST_LOOPS = 12 };

typedef struct {
  Ir *ir;
  Op request, root;
  Ops functions;
  Map repeated; /* The functions that a loop, a team or a recursion may run. */
  Map announced, logged;
  Ops calls; /* Of the request, until a loop is changed. */
  bool any, watched;
} Planner;

static bool runs_once(const Planner *p, Op op) {
  return !is_loop(p->ir, enclosing_scope(p->ir, op)) &&
         !map_get(&p->repeated, enclosing_function(p->ir, op).ptr);
}

/* Callers come first, but for the calls that close a circle. */
static void survey_calls(Planner *p) {
  Ir *ir = p->ir;
  Map seen = {0};
  EACH_REVERSED (function, p->functions) {
    map_add(ir->arena, &seen, function.ptr);
    EACH_OF (op, own_ops(ir, function)) {
      if (!runs_own_code(ir, op))
        continue;

      bool recurs = map_get(&seen, callee_of(ir, op).ptr);
      p->watched |= recurs && is_linear_call(ir, op);
      if (recurs || !runs_once(p, op) || (is_closure(ir, op) && !has_attr(op, "keeps_tape")))
        map_add(ir->arena, &p->repeated, callee_of(ir, op).ptr);
      EACH_OF (under, recurs ? functions_under(ir, op, runs_own_code) : (Ops){0})
        map_add(ir->arena, &p->repeated, under.ptr);
    }
  }
}

/* The functions that lead to the op, with its own. */
static Map callers_of(Planner *p, Op op) {
  if (!p->calls.count)
    p->calls = own_calls(p->ir, functions_under(p->ir, p->root, runs_own_code));
  Map callers = {0};
  map_add(p->ir->arena, &callers, enclosing_function(p->ir, op).ptr);
  add_callers(p->ir, p->calls, &callers);
  return callers;
}

/* The request around would have to reverse the runtime's snapshots. */
static bool is_reversed_again(const Planner *p) {
  EACH_OF (outer, p->ir->inner ? nested_ops_of_kind(p->ir, p->ir->module, OP_GRADIENT) : (Ops){0})
    EACH_OF (function, functions_under(p->ir, outer, NULL))
      if (SAME(function, p->root))
        return true;
  return false;
}

static Obstacle find_obstacle(Planner *p, const Steps *s) {
  Ir *ir = p->ir;
  if (is_reversed_again(p))
    return (Obstacle){s->loop, "its gradient is differentiated in reverse mode"};
  if (map_get(&s->callers, enclosing_function(ir, s->loop).ptr))
    return (Obstacle){s->loop, "a step calls the function that holds the loop"};
  EACH_OF (entry, callers_of(p, s->loop).entries)
    if (kind_of(ir, (Op){(void *)entry.key}) == OP_PARALLEL)
      return (Obstacle){s->loop, "it is inside a parallel region"};
  Obstacle obstacle = find_effect_obstacle(s);
  return obstacle.text ? obstacle : find_state_obstacle(s);
}

static const char *describe(const Ir *ir, Obstacle obstacle, Op loop) {
  return SAME(obstacle.op, loop) ? obstacle.text
                                 : format(ir->arena, "%s, at %s", obstacle.text,
                                          position_text(ir, location_of(obstacle.op)));
}

/* Only a root that runs both sweeps at once has a stack that lasts until the reverse sweep. */
static void keep_stacks(Planner *p, Op loop) {
  Ir *ir = p->ir;
  Map callers = callers_of(p, loop);
  EACH (entry, callers.entries) {
    Op function = {(void *)entry.key};
    if (SAME(function, p->root) && kind_of(ir, p->request) == OP_PULLBACK)
      continue;
    EACH_OF (op, own_ops(ir, function))
      if (kind_of(ir, op) == OP_ALLOCA && variable_bytes(ir, op) >= 0)
        move_to_tape(ir, op);
  }
}

static bool calls_out(const Ir *ir, Op loop) {
  return holds_kind(ir, loop, OP_LINEAR_CALL) || holds_kind(ir, loop, OP_PARALLEL) ||
         holds_kind(ir, loop, OP_LIBRARY) || holds_kind(ir, loop, OP_RULE_CALL);
}

/* An iteration does little. */
static bool is_innermost(const Ir *ir, Op loop) {
  return !holds_loop(ir, loop) && !calls_out(ir, loop);
}

static Value checkpoint_loop(Planner *p, const Steps *s) {
  Ir *ir = p->ir;
  announce_state(s, &p->announced);
  log_effects(s, &p->logged);
  p->calls = (Ops){0};
  keep_stacks(p, s->loop);
  p->any = true;
  Value loop = run_in_chunks(ir, s->loop, is_innermost(ir, s->loop) ? FLAT_CHUNK : 1);
  p->calls = (Ops){0};
  return loop;
}

/* Adds the loops that the op stands in most closely, in its function or around its calls. */
static void find_loops_around(const Planner *p, Op op, Map *seen, Map *loops) {
  Op scope = enclosing_scope(p->ir, op);
  if (is_loop(p->ir, scope))
    map_add(p->ir->arena, loops, scope.ptr);
  else if (map_add(p->ir->arena, seen, scope.ptr))
    EACH_OF (call, own_calls(p->ir, p->functions))
      if (SAME(callee_of(p->ir, call), scope))
        find_loops_around(p, call, seen, loops);
}

/* The others have no tape to bound, or one of a single iteration. */
static bool has_growing_tape(Ir *ir, Op loop) {
  bool fused = false, other = false;
  EACH_OP (op, region_block(loop, 0)) {
    fused |= kind_of(ir, op) == OP_FUSED;
    other |=
        kind_of(ir, op) != OP_FUSED &&
        (mlirOperationGetNumRegions(op) || has_attr(op, "callee") || needed_operands(ir, op).count);
  }
  return (!fused || other) && needs_tape(ir, loop);
}

static bool is_in_piece(Planner *p, Op loop) {
  EACH_OF (entry, callers_of(p, loop).entries) {
    Op caller = {(void *)entry.key};
    if (is_piece(p->ir, caller) && !has_attr(caller, "keeps_tape"))
      return true;
  }
  return false;
}

/* What the analysis says of lifetimes and of later writes holds only for outermost loops. */
static void forget_lifetimes(const Planner *p) {
  EACH (function, p->functions)
    EACH_OF (op, own_ops(p->ir, function)) {
      take_mark(op, MARK_PASSING);
      take_mark(op, MARK_SETTLED);
    }
}

typedef struct {
  Op loop;
  Op place; /* It stands where the annotation did. */
  int64_t bytes;
} Wish;
typedef VEC(Wish) Wishes;

static void take_annotation(Planner *p, Op annotation, Wishes *wishes) {
  Ir *ir = p->ir;
  Builder b = builder_before(ir, annotation);
  Map loops = {0};
  find_loops_around(p, annotation, &(Map){0}, &loops);
  if (!loops.entries.count)
    warn(ir, annotation,
         "ad_checkpoint has no effect: it does not stand in a loop [ad-checkpoint]");
  Op place = definition(build_size(&b, 0));
  int64_t bytes = 0;
  if (!constant_integer(ir, operand(annotation, 0), &bytes))
    build_external_call(&b, "__adlir_limit_snapshots", (Type){0},
                        VALUES(build_resize(&b, operand(annotation, 0), ir->i64, false)));
  EACH (entry, loops.entries) {
    Op loop = {(void *)entry.key};
    bool known = false;
    EACH (wish, *wishes)
      known |= SAME(wish.loop, loop);
    if (!known && has_growing_tape(ir, loop) && !is_in_piece(p, loop))
      PUSH(ir->arena, *wishes, (Wish){loop, place, bytes});
  }
  replace_op(annotation, VALUES(operand(annotation, 0)));
}

static void grant_wish(Planner *p, Wish wish) {
  Ir *ir = p->ir;
  Steps steps = steps_of(ir, wish.loop);
  Obstacle obstacle = find_obstacle(p, &steps);
  if (obstacle.text) {
    warn(ir, wish.place, "ad_checkpoint has no effect: %s [ad-checkpoint]",
         describe(ir, obstacle, wish.loop));
    return;
  }
  remark(ir, wish.loop, "checkpointed; the tape holds %s",
         is_innermost(ir, wish.loop) ? "a few iterations" : "one iteration");
  Value loop = checkpoint_loop(p, &steps);
  Builder b = builder_after_value(ir, loop);
  build_external_call(&b, "__adlir_loop_insist", (Type){0},
                      VALUES(loop, build_size(&b, wish.bytes)));
}

/* Inner loops come first. */
static void follow_annotations(Planner *p) {
  Wishes wishes = {0};
  EACH (function, p->functions) {
    Ops ops = own_ops(p->ir, function);
    EACH_REVERSED (op, ops)
      if (kind_of(p->ir, op) == OP_ANNOTATION)
        take_annotation(p, op, &wishes);
  }
  EACH (wish, wishes)
    if (!runs_once(p, wish.loop))
      forget_lifetimes(p);
  EACH (wish, wishes)
    grant_wish(p, wish);
}

/* One that fills an array, element by element or row by row, has no small state to go back to. */
static bool fills_array(Ir *ir, Op op) {
  Ranges ranges = {ir};
  Value index = loop_of(ir, op).index;
  bool fills = false, evolves = !carries_only_sums(ir, op) || calls_out(ir, op);
  EACH_OF (store, nested_ops_of_kind(ir, op, OP_LINEAR_STORE)) {
    Polynomial start, stride;
    if (split_linear(ir->arena, split_address(&ranges, operand(store, 1)).offset, index, &start,
                     &stride) &&
        !stride.terms.count)
      evolves = true;
    else if (SAME(enclosing_scope(ir, store), op))
      fills = true;
    else
      return true;
  }
  return fills && (!evolves || is_innermost(ir, op));
}

/* Its tape is no more than a few times the array that it goes through. */
static bool streams_array(Ir *ir, Op op) {
  Ranges ranges = {ir};
  EACH_OF (load, is_innermost(ir, op) ? nested_ops(ir, op) : (Ops){0}) {
    Polynomial start, stride;
    bool moves_floats = kind_of(ir, load) == OP_LINEAR_LOAD ||
                        (ir->inner && kind_of(ir, load) == OP_LOAD && is_float(result(load, 0)));
    if (moves_floats &&
        split_linear(ir->arena, split_address(&ranges, operand(load, 0)).offset,
                     loop_of(ir, op).index, &start, &stride) &&
        stride.terms.count)
      return true;
  }
  return false;
}

static bool is_short(Ir *ir, Op loop) {
  EACH_OF (op, nested_ops(ir, loop))
    if (is_linear_call(ir, op) || kind_of(ir, op) == OP_WHILE || kind_of(ir, op) == OP_KEEP ||
        (kind_of(ir, op) == OP_FOR && !is_constant(ir, operand(op, 1))))
      return false;
  int64_t entries;
  return is_number(tape_entries(&(Ranges){ir}, loop), &entries) && entries < SHORT_TAPE &&
         !has_attr(ir->module, MARK_BUDGET);
}

/* Of a loop or a function. One without factors
 * only copies and allocates, as in setting up, saves little. */
typedef struct {
  int size;
  bool has_factors;
  Ops callees;
} Contents;

static const Contents *contents_of(Ir *ir, Map *known, Op holder) {
  bool fresh = !map_get(known, holder.ptr);
  Contents *c = RECORD(ir->arena, known, holder.ptr, Contents);
  EACH_OF (op, fresh ? own_ops(ir, holder) : (Ops){0}) {
    OpKind kind = kind_of(ir, op);
    c->size++;
    c->has_factors |= kind == OP_LIBRARY || kind == OP_RULE_CALL ||
                      (kind == OP_LINEAR_SCALE && !is_constant(ir, operand(op, 1)));
    if (runs_own_code(ir, op))
      PUSH(ir->arena, c->callees, callee_of(ir, op));
  }
  return c;
}

static Contents reached_contents(Ir *ir, Map *known, Op loop) {
  Contents all = {0};
  Map holders = {0};
  map_add(ir->arena, &holders, loop.ptr);
  EACH (entry, holders.entries) {
    const Contents *own = contents_of(ir, known, (Op){(void *)entry.key});
    all.size += own->size;
    all.has_factors |= own->has_factors;
    EACH (callee, own->callees)
      map_add(ir->arena, &holders, callee.ptr);
  }
  return all;
}

static void note_place(Ir *ir, Op loop, const char *reason) {
  Builder b = builder_before(ir, loop);
  remark(ir, loop, "not checkpointed: %s", reason);
  Value position = build_string(&b, position_text(ir, b.location));
  build_external_call(
      &b, "__adlir_note_place", (Type){0},
      VALUES(position,
             build_string(&b, format(ir->arena, "this loop is not checkpointed, as %s", reason))));
}

/* A small loop keeps a plain copy for its short runs, in which a debugger also sees the variables
 * of its function. */
static void keep_within_budget(Planner *p, Op loop) {
  Ir *ir = p->ir;
  Steps steps = steps_of(ir, loop);
  Obstacle obstacle = find_obstacle(p, &steps);
  if (obstacle.text) {
    note_place(ir, loop, describe(ir, obstacle, loop));
    return;
  }
  remark(ir, loop, "checkpointed if its tape would pass the budget");
  if ((debug_level(ir) >= DEBUG_ARRAYS ? !calls_out(ir, loop) : is_innermost(ir, loop)) &&
      steps.ops.count < SMALL_BODY && !has_attr(ir->module, MARK_BUDGET)) {
    loop = copy_for_long_runs(ir, loop, SHORT_TAPE);
    p->calls = (Ops){0};
    steps = steps_of(ir, loop);
  }
  checkpoint_loop(p, &steps);
}

typedef struct {
  Op loop;
  int size;
} Sized;

static int compare_sizes(const void *a, const void *b) {
  return ((const Sized *)b)->size - ((const Sized *)a)->size;
}

static void choose_loops(Planner *p) {
  Ir *ir = p->ir;
  VEC(Sized) loops = {0};
  Map contents = {0};
  EACH (function, p->functions)
    EACH_OF (op, own_ops(ir, function)) {
      if (!is_outermost_loop(ir, op) || !runs_once(p, op) || holds_kind(ir, op, OP_STEPS) ||
          !has_growing_tape(ir, op) || is_short(ir, op) || streams_array(ir, op))
        continue;
      Contents all = reached_contents(ir, &contents, op);
      if (!fills_array(ir, op) && all.has_factors)
        PUSH(ir->arena, loops, (Sized){op, all.size});
      else if (!is_innermost(ir, op) && all.has_factors)
        note_place(ir, op, "it fills an array, which each snapshot would have to hold");
      p->watched |= !is_innermost(ir, op);
    }
  if (loops.count)
    qsort(loops.items, (size_t)loops.count, sizeof *loops.items, compare_sizes);
  p->watched |= loops.count;
  EACH (sized, loops)
    if (sized_at < MOST_LOOPS)
      keep_within_budget(p, sized.loop);
    else
      note_place(ir, sized.loop, "the request has too many larger ones");
}

static void checkpoint_request(Ir *ir, Op request) {
  Planner p = {ir, request, callee_of(ir, request)};
  p.functions = functions_under(ir, p.root, runs_own_code);
  survey_calls(&p);
  follow_annotations(&p);
  if (!is_reversed_again(&p))
    choose_loops(&p);
  if (p.any)
    hold_freed_blocks(ir, functions_under(ir, p.root, runs_own_code), &p.announced);
  if (p.any || (p.watched && !is_reversed_again(&p)))
    tell_runtime(ir, request);
}

void checkpoint_loops(Ir *ir) {
  checkpoint_kernel_loops(ir);
  EACH_OF (request, reverse_requests(ir))
    checkpoint_request(ir, request);
}
