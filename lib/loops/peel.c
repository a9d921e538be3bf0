/* Splits off the iterations at a loop's two ends in which a test of its index, such as `i > 0` or
 * `i + reach < n`, comes out otherwise than in the middle. The middle has none of those tests, and
 * so can run in vectors. */
#include "analysis/ranges.h"
#include "ir/calls.h"
#include "ir/motion.h"
#include "ir/report.h"
#include "ir/symbols.h"
#include "loops/loops.h"

/* In ops that have operands. */
enum { LARGEST_LOOP = 400, GROWTH_LIMIT = 3000, FEWEST_TRIPS = 16 };

/* It holds where start + sign * index is not negative. */
typedef struct {
  Polynomial start;
  int64_t sign;
} Bound;

typedef struct {
  Ir *ir;
  Ranges ranges;
  Loop loop;
  VEC(Bound) bounds;
  Map outcomes; /* The result of a test -> whether it holds in the middle. */
} Peeler;

static bool is_loop_argument(const Ir *ir, Value value) {
  return IS_NULL(definition(value)) &&
         is_loop(ir, mlirBlockGetParentOperation(defining_block(value)));
}

/* One that moves with an outer loop, as in `j < i`, is near neither end. */
static bool split_bound(const Peeler *p, Polynomial a, Bound *bound) {
  Polynomial stride;
  if (!split_linear(p->ir->arena, a, p->loop.index, &bound->start, &stride) ||
      !is_number(stride, &bound->sign) || bound->sign * bound->sign > 1)
    return false;
  EACH (term, bound->start.terms)
    for (int i = 0; i < term.degree; i++)
      if (is_loop_argument(p->ir, term.atoms[i]) ||
          !find_hoisted(p->ir, term.atoms[i], p->loop.op, NULL, &(Map){0}))
        return false;
  return true;
}

/* The integers that one is computed from. */
static void add_sources(const Ir *ir, Value value, Map *sources) {
  Op op = definition(value);
  if (is_constant(ir, value) || !is_integer(value) || !map_add(ir->arena, sources, value.ptr))
    return;
  for (int i = 0; op.ptr && is_speculable(ir, op) && i < operand_count(op); i++)
    add_sources(ir, operand(op, i), sources);
}

/* Whether the index at which the polynomial is zero goes with the trip count. */
static bool is_near_end(Peeler *p, Bound zero) {
  Polynomial count = polynomial_of(&p->ranges, p->loop.count);
  int64_t trips, start;
  if (is_number(count, &trips) && is_number(zero.start, &start))
    return -2 * start * zero.sign > trips;
  Map sources = {0};
  add_sources(p->ir, p->loop.count, &sources);
  EACH (term, zero.start.terms)
    for (int i = 0; i < term.degree; i++) {
      Map own = {0};
      add_sources(p->ir, term.atoms[i], &own);
      EACH (entry, own.entries)
        if (map_get(&sources, entry.key))
          return true;
    }
  return false;
}

static void note_test(Peeler *p, Op test) {
  static const bool if_greater[] = {
      [NE] = true, [SGT] = true, [SGE] = true, [UGT] = true, [UGE] = true};
  static const bool if_less[] = {[NE] = true,  [SLT] = true, [SLE] = true,
                                 [ULT] = true, [ULE] = true, [UGE] = false};
  static const bool if_equal[] = {
      [EQ] = true, [SLE] = true, [SGE] = true, [ULE] = true, [UGE] = true};
  Arena *arena = p->ir->arena;
  Bound sides[2];
  for (int i = 0; i < 2; i++)
    if (!is_integer(operand(test, i)) || mlirIntegerTypeGetWidth(type_of(operand(test, i))) < 32 ||
        !split_bound(p, polynomial_of(&p->ranges, operand(test, i)), &sides[i]))
      return;
  Bound gap = {add_multiple(arena, sides[0].start, sides[1].start, -1),
               sides[0].sign - sides[1].sign};
  if (gap.sign * gap.sign != 1 || gap.start.unknown)
    return;
  IntegerTest predicate = (IntegerTest)integer_attr(test, "predicate");
  bool greater = (gap.sign > 0) != is_near_end(p, gap),
       holds = (greater ? if_greater : if_less)[predicate];
  Polynomial start = add_number(arena, scaled(arena, gap.start, greater ? 1 : -1),
                                -(holds != if_equal[predicate]));
  PUSH(arena, p->bounds, (Bound){start, greater ? gap.sign : -gap.sign});
  for (int i = 0; predicate >= ULT && i < 2; i++)
    PUSH(arena, p->bounds, sides[i]);
  *RECORD(arena, &p->outcomes, result(test, 0).ptr, bool) = holds;
}

/* The middle goes from `ends[0]` up to `ends[1]`. A test that never runs may have a poison bound.
 */
static void build_ends(const Peeler *p, const Builder *b, Value ends[2]) {
  Value zero = build_size(b, 0), count = build_extreme(b, SGT, p->loop.count, zero), low = zero,
        high = count;
  EACH (bound, p->bounds) {
    EACH (term, bound.start.terms)
      for (int i = 0; i < term.degree; i++)
        hoist(p->ir, term.atoms[i], p->loop.op);
    Value start = build_value(b, OP_FREEZE, p->ir->i64, VALUES(build_polynomial(b, bound.start)));
    if (bound.sign > 0)
      low = build_extreme(b, SGT, low, build_binary(b, OP_SUB, zero, start));
    else if (bound.sign < 0)
      high = build_extreme(b, SLT, high, build_binary(b, OP_ADD, start, build_size(b, 1)));
    else
      high = build_select(b, build_compare(b, SLT, start, zero), zero, high);
  }
  ends[0] = build_extreme(b, SLT, low, count);
  ends[1] = build_extreme(b, SGT, high, ends[0]);
}

/* Replaces an op by what its constant conditions leave of it. */
static void fold_op(Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  int64_t bit;
  int known = -1;
  for (int i = 0;
       known < 0 && i < operand_count(op) && i < (kind == OP_AND || kind == OP_OR ? 2 : 1); i++)
    known = SAME(type_of(operand(op, i)), ir->i1) && constant_integer(ir, operand(op, i), &bit)
                ? i
                : -1;
  if (known < 0)
    return;
  Builder b = builder_before(ir, op);
  int64_t other;
  if (kind == OP_AND || kind == OP_OR) {
    replace_op(op, VALUES(operand(op, (bit != 0) == (kind == OP_AND) ? !known : known)));
  } else if (kind == OP_XOR && constant_integer(ir, operand(op, 1), &other)) {
    replace_op(op, VALUES(build_integer(&b, ir->i1, !bit != !other)));
  } else if (kind == OP_SELECT || kind == OP_LINEAR_SELECT) {
    replace_op(op, VALUES(operand(op, bit ? 1 : 2)));
  } else if (kind == OP_ABORT_IF && !bit) {
    mlirOperationDestroy(op);
  } else if (kind == OP_IF && region_block(op, !bit).ptr) {
    move_ops(&b, mlirBlockGetFirstOperation(region_block(op, !bit)),
             terminator(region_block(op, !bit)));
    replace_op(op, arm_yields(ir, op, !bit));
  }
}

static void fold_under(Ir *ir, Op holder) {
  EACH_INNER_BLOCK (block, holder)
    EACH_OP (op, block) {
      fold_under(ir, op);
      fold_op(ir, op);
    }
}

/* In `i + 1 < n ? i + 1 : i`, the sum fits the type of n wherever the test holds. */
static void keep_narrow(Peeler *p, Op test, Op twin) {
  Ir *ir = p->ir;
  Op bound = defined_by(ir, operand(test, 1), OP_SEXT);
  Bound side;
  int64_t start;
  if (IS_NULL(bound) || IS_NULL(definition(operand(twin, 0))) ||
      integer_attr(test, "predicate") != SLT ||
      !split_bound(p, polynomial_of(&p->ranges, operand(test, 0)), &side) || side.sign != 1 ||
      !is_number(side.start, &start) || start < 0)
    return;
  Value wide = operand(twin, 0);
  Type narrow = type_of(operand(bound, 0));
  Builder b = builder_after_value(ir, wide);
  Value exact = build_exact(&b, OP_ARITH_TRUNC, narrow, VALUES(wide));
  EACH_USE (use, wide) {
    Op user = mlirOpOperandGetOwner(use);
    if (kind_of(ir, user) == OP_TRUNC && SAME(type_of(result(user, 0)), narrow))
      mlirValueReplaceAllUsesOfWith(result(user, 0), exact);
  }
}

static void peel(Peeler *p) {
  Ir *ir = p->ir;
  Builder b = builder_before(ir, p->loop.op);
  Value ends[2];
  build_ends(p, &b, ends);
  Op head = clone_op(&b, p->loop.op, &(Map){0});
  mlirOperationSetOperand(head, 1, ends[0]);
  Op middle = clone_op(&b, p->loop.op, &(Map){0});
  Ops ops = nested_ops(ir, p->loop.op), twins = nested_ops(ir, middle);
  Builder before = builder_before(ir, middle);
  EACH (op, ops) {
    const bool *holds = result_count(op) ? map_get(&p->outcomes, result(op, 0).ptr) : NULL;
    if (holds && *holds)
      keep_narrow(p, op, twins.items[op_at]);
    if (holds)
      replace_op(twins.items[op_at], VALUES(build_integer(&before, ir->i1, *holds)));
  }
  fold_under(ir, middle);
  mlirOperationSetOperand(middle, 1, ends[1]);
  Loop parts = loop_of(ir, middle);
  resume_loop(&before, &parts, ends[0], results(ir, head));
  resume_loop(&b, &p->loop, ends[1], results(ir, middle));
  set_mark(head, MARK_SHORT);
  set_mark(p->loop.op, MARK_SHORT);
  remark(ir, middle, "its first and last iterations are peeled, with %d tests of its index",
         p->outcomes.entries.count);
}

/* 0 unless it is innermost, has derivatives, and has no effect that would keep it from vectors. */
static int size_if_plain(const Ir *ir, Op loop) {
  int size = 0;
  bool linear = false;
  int64_t trips = FEWEST_TRIPS;
  constant_integer(ir, operand(loop, 1), &trips);
  EACH_OF (op, nested_ops(ir, loop)) {
    OpKind kind = kind_of(ir, op);
    if (is_loop(ir, op) || keeps_loop_plain(ir, op))
      return 0;
    size += operand_count(op) > 0;
    linear |= kind == OP_LINEAR_LOAD || kind == OP_LINEAR_STORE;
  }
  return linear && trips >= FEWEST_TRIPS && is_canonical_loop(ir, loop) ? size : 0;
}

void peel_loops(Ir *ir, Scope scope) {
  int spent = 0;
  EACH_OF (op, loops_in(ir, scope)) {
    int size = holds_loop(ir, op) || has_attr(op, MARK_SHORT) ? 0 : size_if_plain(ir, op);
    if (!size || size > LARGEST_LOOP || spent + size > GROWTH_LIMIT)
      continue;
    Peeler p = {ir, {ir}, loop_of(ir, op)};
    EACH_OF (test, nested_ops_of_kind(ir, op, OP_ICMP))
      if (!only_aborts(ir, test))
        note_test(&p, test);
    spent += p.bounds.count ? size : 0;
    if (p.bounds.count)
      peel(&p);
  }
  EACH_OF (function, spent ? functions_in(ir, scope) : (Ops){0})
    erase_dead_ops(ir, function);
}
