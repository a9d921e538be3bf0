/* Runs a piece of the program's reverse sweep right after its forward sweep, so that the tape holds
 * only that piece. The piece is a call, or an iteration of a loop that carries only sums; its
 * adjoints have to be known early, from the seeds alone.
 *
 * Where they are not, a long loop is replayed: the forward sweep runs it without a tape, and the
 * reverse sweep, which knows the adjoints, runs it again, fused.
 *
 * This pass puts each piece in an ad.fused or an ad.replayed. ad-transpose does the rest. */
#include "analysis/loops/races.h"
#include "analysis/loops/sums.h"
#include "ir/report.h"
#include "ir/teams.h"
#include "schedule/schedule.h"
#include "schedule/tape_size.h"

/* A tape with fewer entries than this costs less than a second forward sweep. */
static int64_t least_replayed(const Ir *ir) { return ir->gpu ? 64 : 1 << 20; }
/* Each piece looks at all the accesses of its function, which bounds their number in a huge one. */
enum { EFFORT_LIMIT = 500000 };

typedef struct {
  Op function;
  bool exclusive; /* It never runs as two halves. */
} Root;

typedef struct {
  Ir *ir;
  Footprints footprints;
  VEC(Root) roots;
  Map seen, call_counts;
} Fuser;

typedef struct {
  Fuser *f;
  Ir *ir;
  Root root;
  Ranges ranges;
  Accesses all;
  int effort;
  Map fused, replayed; /* The loops and calls that will be. */
  Map last;            /* The calls among them that nothing follows. */
} Scope;

typedef struct {
  Op op;
  Accesses inside, later; /* One of each kind. `later` are outside, without the early stores. */
  Map hoisted;
  Map loads; /* Those that could move before it. */
} Piece;

static void count_calls(Fuser *f, Op root) {
  EACH_OF (call, nested_ops_of_kind(f->ir, root, OP_LINEAR_CALL))
    ++*RECORD(f->ir->arena, &f->call_counts, referenced_symbol(f->ir, call).ptr, int);
}

static void add_root(Fuser *f, Op call, bool exclusive) {
  Op function = code_run_by(f->ir, call);
  exclusive &= *RECORD(f->ir->arena, &f->call_counts, function.ptr, int) <= 1;
  if (map_add(f->ir->arena, &f->seen, function.ptr))
    PUSH(f->ir->arena, f->roots, (Root){function, exclusive});
}

static bool meets_barrier(Accesses all) {
  EACH (access, all)
    if (has_traits(access, TEAMWORK | DEFERS))
      return true;
  return false;
}

/* The reverse sweep starts with the function's last stores, so their adjoints can be taken at once.
 */
static void mark_early_stores(Scope *s) {
  Block body = function_body(s->root.function);
  /* Before a barrier, other threads may still add to what they overwrite. */
  if (meets_barrier(s->all) ||
      (s->ir->gpu && reaches_kind(s->ir, s->root.function, NULL, OP_WARP_SHUFFLE)))
    return;
  EACH_REVERSED (access, s->all) {
    if (!(access.traits & LINEAR) || is_local(access))
      continue;
    Map ops = {0};
    if (kind_of(s->ir, access.op) != OP_LINEAR_STORE ||
        !SAME(mlirOperationGetBlock(access.op), body) || IS_NULL(access.object) ||
        definition(access.object).ptr ||
        !find_hoisted(s->ir, access.address, mlirBlockGetFirstOperation(body), NULL, &ops))
      return;
    set_mark(access.op, "early");
  }
}

/* It stands in a block around `op`, so the program reaches it whenever it reaches `op`. */
static bool can_load_before(const Scope *s, Access load, Op op, Accesses from) {
  return kind_of(s->ir, load.op) == OP_LOAD && !(load.traits & OPAQUE) &&
         SAME(parent_op(load.op), s->root.function) && !is_inside(load.op, op) && load.object.ptr &&
         !meets(load, from, WRITES);
}

static bool can_afford_piece(Scope *s) {
  s->effort += s->effort <= EFFORT_LIMIT ? s->all.count : 0;
  return s->effort <= EFFORT_LIMIT;
}

static Piece piece_of(Scope *s, Op op) {
  Arena *arena = s->ir->arena;
  Piece piece = {op};
  Accesses from = accesses_from(s->ir, s->all, op), kinds = distinct_accesses(s->ir, from);
  EACH (access, from) {
    if (is_inside(access.op, op))
      PUSH(arena, piece.inside, access);
    else if (!has_attr(access.op, "early"))
      PUSH(arena, piece.later, access);
    int64_t offset;
    if (can_load_before(s, access, op, kinds) &&
        is_number(split_address(&s->ranges, access.address).offset, &offset))
      map_add(arena, &piece.loads, access.op.ptr);
  }
  piece.inside = distinct_accesses(s->ir, piece.inside);
  piece.later = distinct_accesses(s->ir, piece.later);
  return piece;
}

static Value any_seed(EarlyAdjoints *e, Op user, int at) {
  return build_value(&e->builder, OP_LINEAR_ZERO, type_of(operand(user, at)), NO_VALUES);
}

static Value hoisted_primal(EarlyAdjoints *e, Value value) {
  Piece *piece = e->data;
  return find_hoisted(e->builder.ir, value, piece->op, &piece->loads, &piece->hoisted) ? value
                                                                                       : NO_VALUE;
}

/* Builds them in a block that is thrown away. */
static bool has_early_adjoints(Scope *s, Piece *piece) {
  Builder b = builder_before(s->ir, piece->op);
  EarlyAdjoints e = {builder_in_new_block(&b), any_seed, hoisted_primal, piece, &s->replayed};
  bool known = true;
  EACH_OF (output, results(s->ir, piece->op))
    known = known && (!is_linear(output) || build_early_adjoint(&e, output).ptr);
  mlirBlockDestroy(e.builder.block);
  return known;
}

static bool is_private(Scope *s, const Piece *piece, Access access) {
  return is_allocated_in(access, piece->op) ||
         (is_loop(s->ir, piece->op) && is_scratch(&s->ranges, s->all, access, piece->op));
}

/* What it allocates is given back at its end, so no pointer may outlive it. */
static const char *memory_obstacle(Scope *s, const Piece *piece) {
  unsigned traits = traits_of(piece->inside);
  if (traits & DEFERS)
    return "it frees or overwrites memory that the reverse sweep needs";
  if (passes_on_pointers(s->ir, piece->op) && (traits & ALLOCATES))
    return "memory that it allocates may outlive it";
  EACH (access, piece->inside) {
    bool pointers = (access.traits & POINTERS) && (traits & ALLOCATES);
    if ((pointers || has_traits(access, LINEAR | WRITES)) && !is_private(s, piece, access))
      return "it writes memory that may be read later";
    if (has_traits(access, LINEAR | READS) && meets(access, piece->later, LINEAR | WRITES) &&
        !is_private(s, piece, access))
      return "memory that it reads may be overwritten later";
  }
  return NULL;
}

/* The reverse of the piece may take these back, although the forward sweep goes on. */
static void mark_private_writes(Scope *s, const Piece *piece) {
  EACH (kind, piece->inside) {
    if ((kind.traits & (WRITES | LINEAR)) != WRITES || IS_NULL(kind.object) ||
        !is_private(s, piece, kind))
      continue;
    EACH (access, s->all)
      if ((access.traits & (WRITES | LINEAR)) == WRITES && access.address.ptr &&
          !(access.traits & OPAQUE) && SAME(access.object, kind.object) &&
          is_inside(access.op, piece->op))
        set_mark(access.op, MARK_PRIVATE);
  }
}

static bool is_repeatable(Scope *s, const Piece *piece) {
  EACH (access, piece->inside) {
    bool primal_write = (access.traits & (WRITES | LINEAR)) == WRITES;
    if ((access.traits & (OPAQUE | LIBRARY)) ||
        ((primal_write || (access.traits & UNSTABLE)) && !is_private(s, piece, access)))
      return false;
  }
  return s->root.exclusive;
}

/* Each iteration gives its own terms, which are added outside it. */
static void fuse_loop(Scope *s, Op op) {
  Ir *ir = s->ir;
  repeat_owners(ir, op);
  Loop loop = loop_of(ir, op);
  Op last = terminator(loop.body), end = begin_loop_tail(ir, &loop);
  Builder start = builder_at_start(ir, loop.body, location_of(op)), b = builder_before(ir, last);
  EACH (carried, loop.carried) {
    if (!is_linear(carried))
      continue;
    int at = operand_count(last) - loop.carried.count + carried_at;
    mlirValueReplaceAllUsesOfWith(carried,
                                  build_value(&start, OP_LINEAR_ZERO, type_of(carried), NO_VALUES));
    mlirOperationSetOperand(last, at, build_binary(&b, OP_LINEAR_ADD, carried, operand(last, at)));
  }
  Op piece = enclose_ops(ir, mlirBlockGetFirstOperation(loop.body), end, OP_FUSED, NO_VALUES);
  add_root(s->f, piece, s->root.exclusive);
}

static void replay_loop(Scope *s, Op op) {
  count_calls(s->f, op);
  op = copy_for_long_runs(s->ir, op, least_replayed(s->ir));
  enclose_ops(s->ir, op, mlirOperationGetNextInBlock(op), OP_REPLAYED, NO_VALUES);
  fuse_loop(s, op);
}

static bool is_short(Scope *s, Op loop) {
  int64_t count;
  return is_number(tape_entries(&s->ranges, loop), &count) && count < least_replayed(s->ir);
}

/* The request around an inner one has to see each block of its tape as an allocation, so it takes
 * only iterations that need none. */
static bool suits_inner_request(Scope *s, Op loop) {
  return !holds_loop(s->ir, loop) &&
         !(traits_of(accesses_in(&s->f->footprints, loop)) & (ALLOCATES | LIBRARY | OPAQUE)) &&
         !holds_kind(s->ir, loop, OP_LINEAR_CALL) && !holds_kind(s->ir, loop, OP_PARALLEL);
}

static void plan_loop(Scope *s, Op op) {
  Ir *ir = s->ir;
  if (!carries_only_sums(ir, op)) {
    remark(ir, op, "not fused: it carries a derivative that is not a sum");
    return;
  }
  if (!can_afford_piece(s)) {
    remark(ir, op, "not fused: its function is too large");
    return;
  }
  Piece piece = piece_of(s, op);
  const char *obstacle = memory_obstacle(s, &piece);
  if (obstacle) {
    remark(ir, op, "not fused: %s", obstacle);
  } else if (has_early_adjoints(s, &piece)) {
    remark(ir, op, "fused with its reverse; the tape holds one iteration");
    mark_private_writes(s, &piece);
    move_before(&piece.hoisted, op);
    map_add(ir->arena, &s->fused, op.ptr);
  } else if (!ir->inner && is_repeatable(s, &piece) && !is_short(s, op)) {
    remark(ir, op, "replayed and fused when it is long, as its adjoint is known only later");
    map_add(ir->arena, &s->replayed, op.ptr);
  } else {
    remark(ir, op, "not fused: its adjoint is known only later, and it is %s",
           is_short(s, op) ? "short" : "not repeatable");
  }
}

/* The reverse sweep would begin with it anyway. */
static bool is_last(const Scope *s, const Piece *piece) {
  EACH (access, s->all)
    if (!SAME(access.op, piece->op) && (access.traits & ~DEFERS) &&
        may_follow(s->ir, access, piece->op))
      return false;
  return SAME(outermost_loop(s->ir, piece->op), piece->op);
}

/* Their adjoints wait in variables until the reverse sweep comes. */
static bool takes_derivative_from_loop(const Ir *ir, Op call) {
  Op loop = outermost_loop(ir, call);
  EACH_OF (input, operands(ir, call))
    if (is_linear(input) && is_defined_inside(input, loop))
      return true;
  return false;
}

/* How long a team's loops are is not known before it runs. A tape for a nest is taken to be long.
 */
static bool tapes_a_nest(Ir *ir, Op function) {
  EACH_OF (op, own_ops(ir, function))
    if (is_outermost_loop(ir, op) && (holds_loop(ir, op) || holds_kind(ir, op, OP_LINEAR_CALL)) &&
        needs_tape(ir, op) && carries_only_sums(ir, op))
      return true;
  return false;
}

static void consider_replay(Scope *s, const Piece *piece, Op call) {
  if (!is_closure(s->ir, call) || !is_repeatable(s, piece) ||
      !tapes_a_nest(s->ir, code_run_by(s->ir, call)))
    return;
  remark(s->ir, call, "the region is replayed, as its adjoint is known only later");
  map_add(s->ir->arena, &s->replayed, call.ptr);
}

static void plan_call(Scope *s, Op call) {
  if (takes_derivative_from_loop(s->ir, call) || !can_afford_piece(s))
    return;
  Piece piece = piece_of(s, call);
  bool last = is_last(s, &piece);
  if (!last && memory_obstacle(s, &piece))
    return;
  if (!has_early_adjoints(s, &piece)) {
    if (!memory_obstacle(s, &piece))
      consider_replay(s, &piece, call);
    return;
  }
  move_before(&piece.hoisted, call);
  map_add(s->ir->arena, &s->fused, call.ptr);
  if (last)
    map_add(s->ir->arena, &s->last, call.ptr);
}

/* Later loops come first, since a sum's adjoint cannot be followed through one that is replayed. */
static void plan_pieces(Scope *s) {
  Ir *ir = s->ir;
  Ops ops = own_ops(ir, s->root.function);
  EACH_REVERSED (op, ops)
    if (is_outermost_loop(ir, op) && !holds_kind(ir, op, OP_CHECKPOINTED) &&
        !holds_kind(ir, op, OP_STEPS) && needs_tape(ir, op) &&
        (!ir->inner || suits_inner_request(s, op)))
      plan_loop(s, op);
  EACH_OF (op, ir->inner ? (Ops){0} : ops) {
    const void *loop = is_linear_call(ir, op) ? outermost_loop(ir, op).ptr : NULL;
    if (is_piece(ir, op) && kind_of(ir, op) != OP_FUSED && kind_of(ir, op) != OP_STEPS)
      add_root(s->f, op, true);
    else if (loop && !is_piece(ir, op) && !map_get(&s->fused, loop) && !map_get(&s->replayed, loop))
      plan_call(s, op);
  }
}

static void make_piece(Scope *s, Op op, bool replayed) {
  if (is_loop(s->ir, op)) {
    (replayed ? replay_loop : fuse_loop)(s, op);
    return;
  }
  Op piece = enclose_call(s->ir, op, replayed ? OP_REPLAYED : OP_FUSED, NO_ATTRS);
  if (map_get(&s->last, op.ptr))
    set_mark(piece, "keeps_tape");
  add_root(s->f, piece, replayed || s->root.exclusive);
}

static void fuse_in_root(Fuser *f, Root root) {
  Ir *ir = f->ir;
  Scope s = {f, ir, root, {ir}, accesses_in(&f->footprints, root.function)};
  if ((traits_of(s.all) & MIXED) || (ir->gpu && reaches_kind(ir, root.function, NULL, OP_BARRIER)))
    return;
  mark_early_stores(&s);
  plan_pieces(&s);
  /* An adjoint that is taken early holds a register. */
  EACH (access, s.all)
    if (ir->gpu && !s.fused.entries.count)
      take_mark(access.op, "early");
  EACH (entry, s.fused.entries)
    make_piece(&s, (Op){(void *)entry.key}, false);
  EACH (entry, s.replayed.entries)
    make_piece(&s, (Op){(void *)entry.key}, true);
}

void fuse_sweeps(Ir *ir) {
  Fuser f = {ir, {ir}};
  count_calls(&f, ir->module);
  EACH_OF (pullback, ir->device && (!ir->gpu || ir->inner)
                         ? (Ops){0}
                         : nested_ops_of_kind(ir, ir->module, OP_PULLBACK))
    add_root(&f, pullback, true);
  EACH (root, f.roots)
    fuse_in_root(&f, root);
}
