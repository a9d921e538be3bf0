/* A sum of the primal may not be reordered, so its loop waits for each addition. Where an outer
 * loop computes many such sums, as a matrix product does, this runs several side by side, each in
 * its own order. What they read in common is then read once, and has its adjoint added once. */
#include "analysis/loops/footprint.h"
#include "ir/motion.h"
#include "ir/report.h"
#include "loops/loops.h"

enum { COPIES = 4, OP_LIMIT = 120 };

typedef struct {
  Ir *ir;
  Loop loop;
  Map late; /* The body's ops that write, or depend on a carried value. They keep their order. */
  Map copies[COPIES];
} Weaver;

static bool uses_late_value(const Weaver *w, Op root) {
  Ops ops = nested_ops(w->ir, root);
  PUSH(w->ir->arena, ops, root);
  EACH (op, ops)
    for (int i = 0; i < operand_count(op); i++) {
      Value value = operand(op, i);
      if (SAME(defining_block(value), w->loop.body) && !SAME(value, w->loop.index) &&
          (IS_NULL(definition(value)) || map_get(&w->late, definition(value).ptr)))
        return true;
    }
  return false;
}

static void find_late_ops(Weaver *w, Accesses accesses) {
  EACH (access, accesses) {
    Op op = access.op;
    while (!SAME(parent_op(op), w->loop.op))
      op = parent_op(op);
    if ((access.traits & WRITES) || meets(access, accesses, WRITES))
      map_add(w->ir->arena, &w->late, op.ptr);
  }
  EACH_OP (op, w->loop.body)
    if (uses_late_value(w, op))
      map_add(w->ir->arena, &w->late, op.ptr);
}

/* An scf.if or scf.for that goes the same way in every iteration. */
static bool is_shared_control(const Weaver *w, Op op) {
  OpKind kind = kind_of(w->ir, op);
  return (kind == OP_IF || (kind == OP_FOR && is_canonical_loop(w->ir, op))) &&
         find_hoisted(w->ir, operand(op, kind == OP_FOR), w->loop.op, NULL, &(Map){0});
}

/* A loop that waits for its own arithmetic, and has none that could hide the wait. */
static bool waits(const Weaver *w, Op op) {
  if (!is_shared_control(w, op))
    return false;
  if (kind_of(w->ir, op) == OP_FOR && !holds_loop(w->ir, op)) {
    EACH_OF (value, loop_of(w->ir, op).carried)
      if (is_float(value))
        return !holds_kind(w->ir, op, OP_IF);
  }
  for (int i = 0; i < mlirOperationGetNumRegions(op) && region_block(op, i).ptr; i++)
    EACH_OP (inner, region_block(op, i))
      if (waits(w, inner))
        return true;
  return false;
}

static Values all_copies(const Weaver *w, Values values) {
  Values all = {0};
  for (int i = 0; i < COPIES; i++)
    APPEND(w->ir->arena, all, mapped_values(w->ir, &w->copies[i], values));
  return all;
}

static void map_copies(Weaver *w, Values values, Values all) {
  for (int i = 0; i < COPIES; i++)
    map_values(w->ir, &w->copies[i], values, values_from(all, i * values.count));
}

static void weave_op(Weaver *w, const Builder *outer, Op op);

static Values weave_block(Weaver *w, const Builder *b, Block block) {
  EACH_OP (op, block)
    if (!SAME(op, terminator(block)))
      weave_op(w, b, op);
  return all_copies(w, operands(w->ir, terminator(block)));
}

static void weave_if(Weaver *w, const Builder *b, Op op) {
  Arm arms[] = {begin_arm(b), begin_arm(b)};
  for (int i = 0; i < 2 && region_block(op, i).ptr; i++)
    arms[i].yields = weave_block(w, &arms[i].builder, region_block(op, i));
  Op woven = build_if(b, mapped(&w->copies[0], operand(op, 0)), arms[0], arms[1]);
  map_copies(w, results(w->ir, op), results(w->ir, woven));
}

static void weave_loop(Weaver *w, const Builder *b, Op op) {
  Loop loop = loop_of(w->ir, op);
  Value index;
  Builder body = begin_loop(b, &index);
  Values initial = all_copies(w, loop.initial);
  EACH (value, initial)
    add_argument(&body, type_of(value));
  for (int i = 0; i < COPIES; i++)
    map_put(w->ir->arena, &w->copies[i], loop.index.ptr, index.ptr);
  map_copies(w, loop.carried, values_from(block_arguments(w->ir, body.block), 1));
  Values next = weave_block(w, &body, loop.body);
  Loop woven = build_counted_loop(b, &body, mapped(&w->copies[0], loop.count), initial, next);
  map_copies(w, loop.results, woven.results);
}

static bool is_common(const Weaver *w, Op op) {
  for (int i = 0; i < operand_count(op); i++)
    for (int copy = 1; copy < COPIES; copy++)
      if (!SAME(mapped(&w->copies[copy], operand(op, i)), mapped(&w->copies[0], operand(op, i))))
        return false;
  return !mlirOperationGetNumRegions(op);
}

static void weave_op(Weaver *w, const Builder *outer, Op op) {
  Builder b = *outer;
  b.location = location_of(op);
  if (is_shared_control(w, op)) {
    (kind_of(w->ir, op) == OP_IF ? weave_if : weave_loop)(w, &b, op);
    return;
  }
  bool common = is_common(w, op);
  Op first = clone_op(&b, op, &w->copies[0]);
  for (int i = 1; i < COPIES; i++)
    if (common)
      map_values(w->ir, &w->copies[i], results(w->ir, op), results(w->ir, first));
    else
      clone_op(&b, op, &w->copies[i]);
}

static Values weave_body(Weaver *w, const Builder *b, Value round) {
  Ir *ir = w->ir;
  Value first = build_exact(b, OP_ARITH_MUL, ir->i64, VALUES(round, build_size(b, COPIES)));
  for (int i = 0; i < COPIES; i++)
    map_put(ir->arena, &w->copies[i], w->loop.index.ptr,
            build_exact(b, OP_ARITH_ADD, ir->i64, VALUES(first, build_size(b, i))).ptr);
  Values state = {0};
  EACH (carried, w->loop.carried)
    PUSH(ir->arena, state, add_argument(b, type_of(carried)));
  Op last = terminator(w->loop.body);
  EACH_OP (op, w->loop.body)
    if (!map_get(&w->late, op.ptr) && !SAME(op, last))
      weave_op(w, b, op);
  for (int i = 0; i < COPIES; i++) {
    map_values(ir, &w->copies[i], w->loop.carried, state);
    EACH_OP (op, w->loop.body)
      if (map_get(&w->late, op.ptr) && !SAME(op, last))
        clone_op(b, op, &w->copies[i]);
    state = mapped_values(ir, &w->copies[i], w->loop.next);
  }
  return state;
}

/* Once is enough, also for the loops that ad-fuse moves into a closure. */
static void mark_nest(const Ir *ir, Op outer) {
  Ops loops = nested_ops_of_kind(ir, outer, OP_FOR);
  PUSH(ir->arena, loops, outer);
  EACH (loop, loops)
    set_mark(loop, MARK_INTERLEAVED);
}

/* The loop itself keeps the iterations that are left over. */
static void interleave(Weaver *w) {
  Builder b = builder_before(w->ir, w->loop.op);
  Value copies = build_size(&b, COPIES), zero = build_size(&b, 0), round;
  Value count = build_select(&b, build_compare(&b, SGT, w->loop.count, zero), w->loop.count, zero);
  Value rounds = build_binary(&b, OP_UDIV, count, copies);
  Builder body = begin_loop(&b, &round);
  Loop woven = build_counted_loop(&b, &body, rounds, w->loop.initial, weave_body(w, &body, round));
  resume_loop(&b, &w->loop, build_binary(&b, OP_MUL, rounds, copies), woven.results);
  mark_nest(w->ir, woven.op);
  mark_nest(w->ir, w->loop.op);
  remark(w->ir, w->loop.op, "%d iterations run side by side", COPIES);
}

static bool is_candidate(const Ir *ir, Op op) {
  for (Op around = op; !is_callable(ir, around); around = parent_op(around))
    if (has_attr(around, MARK_INTERLEAVED))
      return false;
  Ops ops = holds_loop(ir, op) && is_canonical_loop(ir, op) ? nested_ops(ir, op) : (Ops){0};
  int size = 0;
  bool linear = false;
  EACH (inner, ops) {
    OpKind kind = kind_of(ir, inner);
    if (is_doomed(ir, inner) || has_attr(inner, MARK_INTERLEAVED) || kind == OP_WHILE ||
        is_closure(ir, inner) || kind == OP_LINEAR_CALL || kind == OP_FUNCTION_CALL ||
        kind == OP_ALLOCA || kind == OP_LINEAR_REQUIRE_ZERO)
      return false;
    size += operand_count(inner) > 0;
    linear |= result_count(inner) && is_linear(result(inner, 0));
  }
  return linear && size <= OP_LIMIT;
}

static void try_loop(Footprints *footprints, Op op, unsigned obstacles) {
  Weaver w = {footprints->ir, loop_of(footprints->ir, op)};
  Accesses accesses = accesses_in(footprints, op);
  if (traits_of(accesses) & obstacles)
    return;
  find_late_ops(&w, accesses);
  EACH_OP (inner, w.loop.body)
    if (!map_get(&w.late, inner.ptr) && waits(&w, inner)) {
      interleave(&w);
      return;
    }
}

static void interleave_loops(Ir *ir, bool only_sums) {
  Footprints footprints = {ir};
  /* An inner tangent's loops are left to the request around it. */
  Map taped = ir->inner ? taped_functions(ir) : (Map){0};
  EACH_OF (op, ir->device ? (Ops){0} : nested_ops_of_kind(ir, ir->module, OP_FOR))
    if ((!ir->inner || map_get(&taped, enclosing_function(ir, op).ptr)) &&
        (!only_sums || is_outermost_loop(ir, op)) && is_candidate(ir, op))
      try_loop(&footprints, op,
               OPAQUE | DEFERS | ALLOCATES | MIXED | LIBRARY | (only_sums ? WRITES : 0));
}

void interleave_sums(Ir *ir) { interleave_loops(ir, true); }
void interleave_nests(Ir *ir) { interleave_loops(ir, false); }
