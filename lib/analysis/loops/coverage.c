/* A read is covered when the writes that surely come before it span its bytes. The search goes
 * backwards from the read, and outwards through the ops around it. */
#include "analysis/loops/coverage.h"

#include "ir/motion.h"

typedef VEC(Extent) Extents;

typedef struct {
  Ranges *r;
  Arena *arena;
  Access read;
  Extent wanted;
  Polynomials facts; /* At the read. */
  Op repeated;       /* The loop whose earlier iterations are being searched. */
  Map writes;        /* Op -> the Extent that it writes, or itself if it only holds such ops. */
} Search;

Extent extent_of(Ranges *r, Access access) {
  if (IS_NULL(access.address))
    return (Extent){0};
  Arena *arena = r->ir->arena;
  Address place = split_address(r, access.address);
  Polynomial length =
      access.bytes.ptr ? polynomial_of(r, access.bytes) : number_polynomial(arena, access.size);
  return (Extent){place.base, place.offset, add_multiple(arena, place.offset, length, 1)};
}

/* The extent of the first `count` iterations. */
static bool sweep(Ranges *r, const Loop *loop, Polynomial count, Extent *extent) {
  Arena *arena = r->ir->arena;
  Polynomial length = add_multiple(arena, extent->end, extent->begin, -1), start, stride;
  if (is_defined_inside(extent->base, loop->op) || varies_inside(length, loop->op) ||
      !split_linear(arena, extent->begin, loop->index, &start, &stride) ||
      varies_inside(start, loop->op))
    return false;
  Polynomial distance = multiply(arena, stride, count);
  Polynomial top = add_multiple(arena, start, length, 1);
  if (are_equal(arena, stride, length))
    *extent = (Extent){extent->base, start, add_multiple(arena, start, distance, 1)};
  else if (are_equal(arena, stride, scaled(arena, length, -1)))
    *extent = (Extent){extent->base, add_multiple(arena, top, distance, 1), top};
  else
    return false;
  return true;
}

bool sweep_extent(Ranges *r, Op loop, Extent *extent) {
  Loop parts = loop_of(r->ir, loop);
  if (!is_defined_inside(extent->base, loop) && !varies_inside(extent->begin, loop) &&
      !varies_inside(extent->end, loop))
    return parts.proceed.ptr ||
           proves_order(r, facts_in(r, mlirOperationGetBlock(loop)),
                        number_polynomial(r->ir->arena, 1), polynomial_of(r, parts.count));
  return IS_NULL(parts.proceed) && sweep(r, &parts, polynomial_of(r, parts.count), extent);
}

static void add_extent(const Search *s, Extents *extents, Extent extent) {
  enum { LIMIT = 64 };
  EACH (known, *extents) {
    bool after = are_equal(s->arena, known.end, extent.begin);
    if (!after && !are_equal(s->arena, known.begin, extent.end))
      continue;
    extents->items[known_at] = LAST(*extents);
    extents->count--;
    add_extent(
        s, extents,
        (Extent){extent.base, after ? known.begin : extent.begin, after ? extent.end : known.end});
    return;
  }
  if (extents->count < LIMIT)
    PUSH(s->arena, *extents, extent);
}

static void add_written(Search *s, Op op, Extents *extents);

static Extents written_in(Search *s, Block block) {
  Extents extents = {0};
  if (block.ptr)
    EACH_OP (op, block)
      add_written(s, op, &extents);
  return extents;
}

static bool is_taken_for_read(const Search *s, Value condition, int arm) {
  if (s->repeated.ptr && is_defined_inside(condition, s->repeated))
    return false;
  for (Op op = s->read.op; parent_op(op).ptr; op = parent_op(op))
    if (kind_of(s->r->ir, parent_op(op)) == OP_IF && SAME(operand(parent_op(op), 0), condition))
      return SAME(mlirOperationGetBlock(op), region_block(parent_op(op), arm));
  return false;
}

static bool is_written_by(const Search *s, Extents extents, Extent wanted, Polynomials facts) {
  EACH (extent, extents)
    if (proves_order(s->r, facts, extent.begin, wanted.begin) &&
        proves_order(s->r, facts, wanted.end, extent.end))
      return true;
  return false;
}

/* An arm's extent counts if the other arm writes it too, or is taken only when it is empty. */
static void add_conditional(Search *s, Op op, Extents *extents) {
  Extents arms[] = {written_in(s, region_block(op, 0)), written_in(s, region_block(op, 1))};
  for (int arm = 0; arm < 2; arm++)
    EACH (extent, arms[arm]) {
      Polynomials otherwise =
          with_condition(s->r, facts_in(s->r, mlirOperationGetBlock(op)), operand(op, 0), arm);
      if (!varies_inside(extent.begin, op) && !varies_inside(extent.end, op) &&
          (is_taken_for_read(s, operand(op, 0), arm) ||
           proves_order(s->r, otherwise, extent.end, extent.begin) ||
           is_written_by(s, arms[!arm], extent, otherwise)))
        add_extent(s, extents, extent);
    }
}

static void add_written(Search *s, Op op, Extents *extents) {
  const void *entry = map_get(&s->writes, op.ptr);
  if (entry && entry != op.ptr) {
    add_extent(s, extents, *(const Extent *)entry);
  } else if (entry && kind_of(s->r->ir, op) == OP_IF) {
    add_conditional(s, op, extents);
  } else if (entry && is_loop(s->r->ir, op)) {
    EACH_OF (extent, written_in(s, region_block(op, 0)))
      if (sweep_extent(s->r, op, &extent))
        add_extent(s, extents, extent);
  }
}

static void add_earlier_iterations(Search *s, Op op, Extents *extents) {
  Loop loop = loop_of(s->r->ir, op);
  s->repeated = op;
  Extents inner = written_in(s, loop.body);
  s->repeated = (Op){0};
  EACH (extent, inner)
    if (sweep(s->r, &loop, atom_polynomial(s->arena, loop.index), &extent))
      add_extent(s, extents, extent);
}

/* A read outside its object would be undefined. */
static Polynomials with_bounds(Search *s, Polynomials facts) {
  Ir *ir = s->r->ir;
  Op source = definition(s->read.object);
  OpKind kind = kind_of(ir, source);
  if (kind != OP_SCRATCH && kind != OP_ALLOCA)
    return facts;
  Value base = s->wanted.base;
  for (Op op; (op = defined_by(ir, base, OP_IF)).ptr;) {
    int at = (int)mlirOpResultGetResultNumber(base);
    base = arm_yields(ir, op, is_constant(ir, arm_yields(ir, op, 0).items[at])).items[at];
  }
  if (!SAME(base, s->read.object) || s->read.bytes.ptr)
    return facts;
  Polynomial size = scaled(s->arena, polynomial_of(s->r, operand(source, 0)),
                           kind == OP_ALLOCA ? size_of(ir, element_type(source)) : 1);
  facts = with_fact(s->r, facts, s->wanted.begin);
  return with_fact(s->r, facts, add_multiple(s->arena, size, s->wanted.end, -1));
}

static void note_writes(Search *s, Accesses all) {
  EACH (write, all) {
    if (!(write.traits & WRITES) || (write.traits & (READS | DEFERS)) ||
        !SAME(write.object, s->read.object) || (write.traits ^ s->read.traits) & LINEAR)
      continue;
    Extent extent = extent_of(s->r, write);
    if (!SAME(extent.base, s->wanted.base))
      continue;
    *RECORD(s->arena, &s->writes, write.op.ptr, Extent) = extent;
    for (Op op = parent_op(write.op); op.ptr; op = parent_op(op))
      map_put(s->arena, &s->writes, op.ptr, op.ptr);
  }
}

/* Adds what comes before `op` in its block; false on meeting `loop`. */
static bool add_preceding(Search *s, Op op, Op loop, Extents *extents) {
  Ops ops = block_ops(s->r->ir, mlirOperationGetBlock(op));
  EACH_REVERSED (earlier, ops) {
    if (!mlirOperationIsBeforeInBlock(earlier, op))
      continue;
    if (is_inside(loop, earlier))
      return false;
    add_written(s, earlier, extents);
  }
  return true;
}

static bool is_covered(Ranges *r, Accesses all, Access read, Op loop) {
  Search s = {r, r->ir->arena, read, extent_of(r, read)};
  if (IS_NULL(s.wanted.base) || IS_NULL(read.object))
    return false;
  s.facts = with_bounds(&s, facts_in(r, mlirOperationGetBlock(read.op)));
  note_writes(&s, all);
  Extents extents = {0};
  for (Op op = read.op;; op = parent_op(op)) {
    bool open = add_preceding(&s, op, loop, &extents);
    if (is_written_by(&s, extents, s.wanted, s.facts))
      return true;
    if (!open || is_inside(loop, parent_op(op)))
      return false;
    if (is_loop(r->ir, parent_op(op)))
      add_earlier_iterations(&s, parent_op(op), &extents);
  }
}

bool is_scratch(Ranges *r, Accesses all, Access write, Op loop) {
  if (!is_local(write) || IS_NULL(write.object))
    return false;
  EACH (read, all)
    if ((read.traits & READS) && may_overlap(read, write) && may_follow(r->ir, read, loop) &&
        !is_covered(r, all, read, loop))
      return false;
  return true;
}
