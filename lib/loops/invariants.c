/* Takes an access to a fixed place out of its loop, with that to its derivative, whose adjoint is
 * then summed in a register. LLVM has left those that it could not tell apart from a store, as in
 * `a[i][j] -= a[i][k] * a[j][k]`, and the loads under a test of the index, as in `if (i != j)`. */
#include "analysis/loops/coverage.h"
#include "ir/motion.h"
#include "ir/vectors.h"
#include "loops/loops.h"

enum { MOST_ACCESSES = 400 };

typedef struct {
  Ir *ir;
  Loop loop;
  Ranges ranges;
  Accesses all;
  Map guards; /* An arm -> whether some iteration takes it. */
} Hoister;

/* An order or a difference between the index and a fixed number. Any iteration for which such a
 * test holds shows it for the first or the last. */
static bool tests_index(const Hoister *h, Op branch, bool arm) {
  Op test = defined_by(h->ir, operand(branch, 0), OP_ICMP);
  if (IS_NULL(test) || is_pointer(operand(test, 0)) ||
      integer_attr(test, "predicate") == (arm ? NE : EQ) || integer_attr(test, "predicate") >= ULT)
    return false;
  Ranges ranges = {h->ir};
  Polynomial start, stride;
  int64_t step;
  return split_linear(h->ir->arena,
                      add_multiple(h->ir->arena, polynomial_of(&ranges, operand(test, 0)),
                                   polynomial_of(&ranges, operand(test, 1)), -1),
                      h->loop.index, &start, &stride) &&
         !varies_inside(start, h->loop.op) && is_number(stride, &step) && step;
}

/* For the iteration `index`, before the loop. Null if it needs more than the index. */
static Value build_ahead(const Hoister *h, const Builder *b, Value value, Value index) {
  Op op = definition(value);
  if (SAME(value, h->loop.index) || !is_defined_inside(value, h->loop.op))
    return SAME(value, h->loop.index) ? index : value;
  if (IS_NULL(op) || !is_speculable(h->ir, op))
    return NO_VALUE;
  Values inputs = operands(h->ir, op);
  EACH (input, inputs)
    if (IS_NULL(inputs.items[input_at] = build_ahead(h, b, input, index)))
      return NO_VALUE;
  return result(clone_with_operands(b, op, inputs), 0);
}

static Value build_guard(Hoister *h, Block block) {
  Op branch = mlirBlockGetParentOperation(block);
  bool arm = !SAME(block, region_block(branch, 0));
  Value *guard = RECORD(h->ir->arena, &h->guards, block.ptr, Value);
  if (guard->ptr || !tests_index(h, branch, arm))
    return *guard;
  Builder b = builder_before(h->ir, h->loop.op);
  Value last = build_binary(&b, OP_SUB, h->loop.count, build_size(&b, 1));
  Value at_first = build_ahead(h, &b, operand(branch, 0), build_size(&b, 0));
  Value at_last = build_ahead(h, &b, operand(branch, 0), last);
  if (at_first.ptr)
    *guard = arm ? build_not(&b, build_binary(&b, OP_AND, at_first, at_last))
                 : build_binary(&b, OP_OR, at_first, at_last);
  return *guard;
}

static void hoist_load(Hoister *h, Op load) {
  Op holder = parent_op(load);
  bool always = SAME(holder, h->loop.op);
  if (!(always || (kind_of(h->ir, holder) == OP_IF && SAME(parent_op(holder), h->loop.op))))
    return;
  Value guard = always ? NO_VALUE : build_guard(h, mlirOperationGetBlock(load));
  if (!always && IS_NULL(guard))
    return;
  hoist(h->ir, operand(load, 0), h->loop.op);
  if (always) {
    mlirOperationMoveBefore(load, h->loop.op);
    return;
  }
  Builder b = builder_before(h->ir, h->loop.op);
  Arm runs = begin_arm(&b), never = begin_arm(&b);
  runs.yields = results(h->ir, clone_op(&runs.builder, load, &(Map){0}));
  never.yields = VALUES(build_zero(&never.builder, type_of(result(load, 0))));
  replace_op(load, results(h->ir, build_if(&b, guard, runs, never)));
}

static bool is_number_load(const Ir *ir, Op op) {
  return (kind_of(ir, op) == OP_LINEAR_LOAD && !has_attr(op, "sharing")) ||
         (kind_of(ir, op) == OP_LOAD && is_float(result(op, 0)));
}

static bool stays_clear_of(Hoister *h, Access access, Access fixed) {
  Extent own = extent_of(&h->ranges, access), other = extent_of(&h->ranges, fixed);
  if (!may_overlap(access, fixed))
    return true;
  Polynomials facts = facts_in(&h->ranges, mlirOperationGetBlock(access.op));
  return own.base.ptr && SAME(own.base, other.base) &&
         (proves_order(&h->ranges, facts, own.end, other.begin) ||
          proves_order(&h->ranges, facts, other.end, own.begin));
}

static bool is_unchanged(Hoister *h, Access load) {
  EACH (write, h->all)
    if ((write.traits & WRITES) && !has_attr(load.op, MARK_STABLE) &&
        !stays_clear_of(h, write, load))
      return false;
  return true;
}

/* A store in each iteration, and the loads of the same place. */
typedef struct {
  Op store;
  Ops loads;
} Accumulator;
typedef VEC(Accumulator) Accumulators;

static bool find_accumulator(Hoister *h, Access store, Accumulator *sum) {
  Ir *ir = h->ir;
  OpKind kind = kind_of(ir, store.op);
  *sum = (Accumulator){store.op};
  if (!(kind == OP_LINEAR_STORE || (kind == OP_STORE && is_float(operand(store.op, 0)))) ||
      has_attr(store.op, "sharing") || !SAME(parent_op(store.op), h->loop.op) ||
      !find_hoisted(ir, store.address, h->loop.op, NULL, &(Map){0}))
    return false;
  EACH (access, h->all) {
    bool reads = is_number_load(ir, access.op) && SAME(access.address, store.address) &&
                 SAME(type_of(result(access.op, 0)), type_of(operand(store.op, 0))) &&
                 SAME(parent_op(access.op), h->loop.op) &&
                 mlirOperationIsBeforeInBlock(access.op, store.op);
    if (reads)
      PUSH(ir->arena, sum->loads, access.op);
    else if (!SAME(access.op, store.op) && !stays_clear_of(h, access, store))
      return false;
  }
  return true;
}

/* The loop carries what the sums hold, and stores it at its end. */
static void promote(const Hoister *h, Accumulators sums) {
  Ir *ir = h->ir;
  Loop loop = h->loop;
  Builder b = builder_before(ir, loop.op);
  EACH (sum, sums)
    hoist(ir, operand(sum.store, 1), loop.op);
  Builder body = take_body(ir, loop.op);
  EACH (sum, sums) {
    Type type = type_of(operand(sum.store, 0));
    Value held = add_argument(&body, type);
    Value first = sum.loads.count ? result(clone_op(&b, sum.loads.items[0], &(Map){0}), 0)
                                  : build_zero(&b, type);
    PUSH(ir->arena, loop.initial, first);
    EACH (load, sum.loads) {
      EACH (next, loop.next)
        loop.next.items[next_at] = SAME(next, result(load, 0)) ? held : next;
      replace_op(load, VALUES(held));
    }
  }
  EACH (sum, sums)
    PUSH(ir->arena, loop.next, operand(sum.store, 0));
  Values given = build_counted_loop(&b, &body, loop.count, loop.initial, loop.next).results;
  EACH (sum, sums) {
    mlirOperationSetOperand(sum.store, 0, given.items[loop.results.count + sum_at]);
    mlirOperationMoveBefore(sum.store, loop.op);
  }
  replace_op(loop.op, (Values){given.items, loop.results.count});
}

static void hoist_from(Footprints *footprints, Op loop) {
  Ir *ir = footprints->ir;
  Hoister h = {ir, loop_of(ir, loop), {ir}, accesses_in(footprints, loop)};
  if (h.all.count > MOST_ACCESSES || (traits_of(h.all) & (OPAQUE | MIXED | TEAMWORK | LIBRARY)) ||
      holds_kind(ir, loop, OP_ABORT_IF) || holds_kind(ir, loop, OP_ANNOTATION) ||
      holds_kind(ir, loop, OP_OBSERVE) ||
      !proves_order(&h.ranges, facts_in(&h.ranges, mlirOperationGetBlock(loop)),
                    number_polynomial(ir->arena, 1), polynomial_of(&h.ranges, h.loop.count)))
    return;
  Ops loads = {0};
  Accumulators sums = {0};
  Accumulator sum;
  EACH (access, h.all)
    if (is_number_load(ir, access.op) && find_hoisted(ir, access.address, loop, NULL, &(Map){0}) &&
        is_unchanged(&h, access))
      PUSH(ir->arena, loads, access.op);
    else if (find_accumulator(&h, access, &sum))
      PUSH(ir->arena, sums, sum);
  EACH (load, loads)
    hoist_load(&h, load);
  h.loop = loop_of(ir, loop);
  if (sums.count)
    promote(&h, sums);
}

/* What an outermost loop reads decides whether it is fused or checkpointed, so those stay. */
void hoist_invariants(Ir *ir, Scope scope) {
  Footprints footprints = {ir};
  EACH_OF (loop, loops_in(ir, scope))
    if (is_canonical_loop(ir, loop) && !holds_loop(ir, loop) && !is_outermost_loop(ir, loop) &&
        holds_kind(ir, loop, OP_LINEAR_LOAD))
      hoist_from(&footprints, loop);
}
