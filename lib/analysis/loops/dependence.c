/* A later run of the write is in the same iteration of every loop around both, or in a later one of
 * some such loop. In each case its address is bounded by putting in the ends of the free indices.
 */
#include "analysis/loops/dependence.h"

#include "ir/control.h"
#include "ir/motion.h"

typedef struct {
  Ranges *r;
  Polynomials facts; /* At the load. */
  Access write;
  Extent written, read;
} Question;

/* Lowers `bound` to its least over the iterations from `first` on. `scope` is the outermost op
 * whose values are free. */
static bool minimize(const Question *q, Op op, Polynomial first, Op scope, Polynomial *bound) {
  Arena *arena = q->r->ir->arena;
  Loop loop = loop_of(q->r->ir, op);
  Polynomial start, stride, zero = {0};
  if (!split_linear(arena, *bound, loop.index, &start, &stride) || varies_inside(stride, scope))
    return false;
  if (!proves_order(q->r, q->facts, zero, stride)) {
    if (loop.proceed.ptr || !proves_order(q->r, q->facts, stride, zero))
      return false;
    first = add_number(arena, polynomial_of(q->r, loop.count), -1);
  }
  *bound = add_multiple(arena, start, multiply(arena, stride, first), 1);
  return !varies_inside(start, op);
}

/* With `later`, the runs in later iterations of the loop `scope`; else all those inside `scope`. */
static bool stays_above(const Question *q, Polynomial bound, Polynomial limit, Op scope,
                        bool later) {
  Ir *ir = q->r->ir;
  for (Op op = q->write.op; !SAME(op, parent_op(scope)); op = parent_op(op)) {
    if (!is_loop(ir, op))
      continue;
    Polynomial first = {0};
    if (later && SAME(op, scope))
      first = add_number(ir->arena, atom_polynomial(ir->arena, loop_of(ir, op).index), 1);
    if (!is_canonical_loop(ir, op) || !minimize(q, op, first, scope, &bound))
      return false;
  }
  return proves_order(q->r, q->facts, limit, bound);
}

static bool misses(const Question *q, Op scope, bool later) {
  Arena *arena = q->r->ir->arena;
  return !is_defined_inside(q->read.base, scope) &&
         (stays_above(q, q->written.begin, q->read.end, scope, later) ||
          stays_above(q, scaled(arena, q->written.end, -1), scaled(arena, q->read.begin, -1), scope,
                      later));
}

/* It holds the write, or is the write, and stands in the innermost block or op that holds both. */
static Op branch_of(Op write, Op load) {
  while (!is_inside(load, parent_op(write)))
    write = parent_op(write);
  return write;
}

bool keeps_ahead_of(Ranges *r, Access write, Access load) {
  Question q = {r, facts_in(r, mlirOperationGetBlock(load.op)), write, extent_of(r, write),
                extent_of(r, load)};
  if (IS_NULL(q.read.base) || !SAME(q.read.base, q.written.base) || (write.traits & OPAQUE))
    return false;
  Op own = branch_of(write.op, load.op), other = branch_of(load.op, write.op);
  if (SAME(mlirOperationGetBlock(own), mlirOperationGetBlock(other)) &&
      mlirOperationIsBeforeInBlock(other, own) && !misses(&q, own, false))
    return false;
  for (Op op = parent_op(own); op.ptr; op = parent_op(op))
    if (is_loop(r->ir, op) && !misses(&q, op, true))
      return false;
  return true;
}

static bool are_one_step_apart(Ranges *r, Op loop, Value written, Value read) {
  Arena *arena = r->ir->arena;
  Address to = split_address(r, written), from = split_address(r, read);
  Polynomial start, stride;
  if (!SAME(to.base, from.base) ||
      !split_linear(arena, from.offset, loop_of(r->ir, loop).index, &start, &stride) ||
      !stride.terms.count)
    return false;
  return are_equal(arena, to.offset, add_multiple(arena, from.offset, stride, 1)) ||
         are_equal(arena, to.offset, add_multiple(arena, from.offset, stride, -1));
}

bool links_neighbours(Ranges *r, Op loop) {
  enum { MOST_PAIRS = 400 };
  Values written = {0}, read = {0};
  EACH_OF (op, nested_ops(r->ir, loop)) {
    OpKind kind = kind_of(r->ir, op);
    if (kind == OP_LINEAR_ACCUMULATE || kind == OP_LINEAR_STORE)
      PUSH(r->ir->arena, written, operand(op, 1));
    else if (kind == OP_LINEAR_TAKE || kind == OP_LINEAR_LOAD)
      PUSH(r->ir->arena, read, operand(op, 0));
  }
  EACH_OF (to, written.count * read.count <= MOST_PAIRS ? written : NO_VALUES)
    EACH (from, read)
      if (are_one_step_apart(r, loop, to, from))
        return true;
  return false;
}
