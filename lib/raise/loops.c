/* Recovers counted loops.
 *
 * A carried value that moves by a fixed step is rewritten in terms of the loop's index, so that a
 * reverse sweep can compute it instead of saving it. When the condition compares such a value with
 * a bound, the trip count follows, and the scf.while becomes an scf.for. */
#include "ir/motion.h"
#include "ir/report.h"
#include "raise/raise.h"

#include <stdlib.h>

typedef struct {
  Value initial, carried, next;
  Value step; /* It moves by step * multiple; null counts as 1. */
  int64_t multiple;
  Type element;                      /* What a pointer counts in. */
  int64_t stride;                    /* The multiple, in bytes for a pointer. */
  bool signed_exact, unsigned_exact; /* It does not wrap. */
} Induction;

/* Looks through the merges with paths that leave the loop, where the value is poison. */
static Value when_defined(const Ir *ir, Value value) {
  for (Op op; (op = defined_by(ir, value, OP_IF)).ptr;) {
    int at = (int)mlirOpResultGetResultNumber(value);
    Value chosen = arm_yields(ir, op, 0).items[at], otherwise = arm_yields(ir, op, 1).items[at];
    bool first = defined_by(ir, otherwise, OP_POISON).ptr;
    if (!first && !defined_by(ir, chosen, OP_POISON).ptr)
      break;
    value = first ? chosen : otherwise;
  }
  return value;
}

static bool match_step(Ir *ir, Op op, Induction *induction) {
  OpKind kind = kind_of(ir, op);
  bool first = operand_count(op) && SAME(operand(op, 0), induction->carried);
  if (kind == OP_GEP && first) {
    GepIndices indices = gep_indices(ir, op);
    GepIndex index = indices.items[0];
    induction->element = element_type(op);
    induction->multiple = index.known ? index.number : 1;
    induction->stride = size_of(ir, induction->element) * induction->multiple;
    induction->step = index.known ? NO_VALUE : index.value;
    induction->unsigned_exact = true;
    return indices.count == 1;
  }
  if (!is_integer(induction->carried) ||
      mlirIntegerTypeGetWidth(type_of(induction->carried)) > 64 ||
      !(kind == OP_ADD ? first || SAME(operand(op, 1), induction->carried)
                       : kind == OP_SUB && first))
    return false;
  int64_t number = 1;
  induction->step = operand(op, first);
  if (constant_integer(ir, induction->step, &number))
    induction->step = NO_VALUE;
  if (number == INT64_MIN)
    return false;
  induction->stride = induction->multiple = kind == OP_SUB ? -number : number;
  induction->signed_exact = bridge_has_no_signed_wrap(op);
  induction->unsigned_exact = bridge_has_no_unsigned_wrap(op) && number > 0;
  return true;
}

static bool match_induction(Ir *ir, const Loop *loop, int at, Induction *induction) {
  *induction = (Induction){loop->initial.items[at], loop->carried.items[at], loop->next.items[at]};
  Op op = definition(when_defined(ir, induction->next));
  return op.ptr && !SAME(type_of(induction->carried), ir->i1) && match_step(ir, op, induction) &&
         (IS_NULL(induction->step) || !is_defined_inside(induction->step, loop->op));
}

static Value closed_form(const Builder *b, const Induction *induction, Value index) {
  Ir *ir = b->ir;
  Value distance = index;
  Value factors[] = {induction->step.ptr ? build_resize(b, induction->step, ir->i64, true)
                                         : NO_VALUE,
                     induction->multiple == 1 ? NO_VALUE : build_size(b, induction->multiple)};
  for (int i = 0; i < 2; i++)
    if (factors[i].ptr)
      distance = build_binary(b, OP_MUL, distance, factors[i]);
  Type type = type_of(induction->carried);
  if (is_pointer_type(type))
    return build_indexed(b, induction->element, induction->initial, distance);
  Value start = build_resize(b, induction->initial, ir->i64, true);
  if (!induction->signed_exact)
    return build_resize(b, build_binary(b, OP_ADD, start, distance), type, true);
  Value sum = build_exact(b, OP_ARITH_ADD, ir->i64, VALUES(start, distance));
  return SAME(type, ir->i64) ? sum : build_exact(b, OP_ARITH_TRUNC, type, VALUES(sum));
}

/* The loop goes on while `value + offset test bound`. The loop has a trip count if the value is an
 * induction's carried or next. */
typedef struct {
  IntegerTest test;
  Value value, bound;
  int64_t offset;
  Op addition; /* Of the offset, if there is one. */
} Exit;

static bool match_exit(const Ir *ir, const Loop *loop, Exit *exit) {
  static const IntegerTest swapped[] = {EQ, NE, SGT, SGE, SLT, SLE, UGT, UGE, ULT, ULE};
  Op flip = defined_by(ir, loop->proceed, OP_XOR);
  int64_t mask;
  if (flip.ptr && !(constant_integer(ir, operand(flip, 1), &mask) && mask))
    return false;
  Op compare = defined_by(ir, flip.ptr ? operand(flip, 0) : loop->proceed, OP_ICMP);
  if (IS_NULL(compare))
    return false;
  IntegerTest test = (IntegerTest)integer_attr(compare, "predicate");
  test = flip.ptr ? negated_test(test) : test;
  bool swap = !is_defined_inside(operand(compare, 0), loop->op);
  *exit = (Exit){swap ? swapped[test] : test, operand(compare, swap), operand(compare, !swap)};
  return !is_defined_inside(exit->bound, loop->op);
}

static bool is_of(const Induction *induction, Value value) {
  return SAME(value, induction->carried) || SAME(value, induction->next);
}

/* As in `i + 2 < n`. */
static Exit split_offset(const Ir *ir, const Induction *induction, Exit exit) {
  Op addition = defined_by(ir, exit.value, OP_ADD);
  int64_t offset;
  if (is_of(induction, exit.value) || IS_NULL(addition) ||
      !constant_integer(ir, operand(addition, 1), &offset))
    return exit;
  return (Exit){exit.test, operand(addition, 0), exit.bound, offset, addition};
}

/* The cost models look for a constant. Small numbers mean the same with or without a sign. */
static bool is_small_number(const Ir *ir, Value value, int64_t *number) {
  return (SAME(type_of(value), ir->i32) || SAME(type_of(value), ir->i64)) &&
         constant_integer(ir, value, number) && *number >= 0 && *number < 1 << 30;
}

static bool is_countable(const Ir *ir, const Induction *induction, Exit exit) {
  enum { LONGEST_STRIDE = 1 << 16 }; /* To wrap in 64 bits, it would have to run for years. */
  bool unit = induction->stride == 1 || induction->stride == -1, is_signed = exit.test < ULT;
  if (!is_of(induction, exit.value) || !induction->stride || exit.test == EQ)
    return false;
  /* A step of the wrong sign would overflow. A kernel's loop stays, as its owners are proved from
   * its test, and each thread would have to divide. */
  if (induction->step.ptr)
    return !ir->device && induction->signed_exact && is_signed && exit.test != NE &&
           !exit.addition.ptr;

  if (exit.test == NE)
    return unit || (!exit.addition.ptr && (induction->signed_exact || induction->unsigned_exact));
  bool exact = is_signed ? induction->signed_exact &&
                               (!exit.addition.ptr || bridge_has_no_signed_wrap(exit.addition))
                         : induction->unsigned_exact && !exit.addition.ptr;
  exact |= is_less_test(exit.test) && SAME(type_of(exit.value), ir->i64) &&
           induction->stride <= LONGEST_STRIDE;
  return is_less_test(exit.test) == (induction->stride > 0) &&
         (exact || (unit && is_strict_test(exit.test)));
}

/* 0 if it is not known. */
static int64_t known_trip_count(const Ir *ir, const Induction *induction, Exit exit) {
  int64_t first, bound, stride = llabs(induction->stride);
  if (!is_small_number(ir, induction->initial, &first) ||
      !is_small_number(ir, exit.bound, &bound) || stride >= 1 << 30 || induction->step.ptr ||
      exit.offset < 0 || exit.offset >= 1 << 30)
    return 0;
  first += exit.offset + (SAME(exit.value, induction->next) ? induction->stride : 0);
  int64_t gap = induction->stride > 0 ? bound - first : first - bound;
  gap -= is_strict_test(exit.test);
  return first < 0 || gap < 0 ? 0 : gap / stride + (exit.test == NE ? 1 : 2);
}

static Value build_stride(const Builder *b, const Induction *induction, Type type, bool negated) {
  Value constant = build_integer(b, type, negated ? -induction->stride : induction->stride);
  return induction->step.ptr
             ? build_binary(b, OP_MUL, build_resize(b, induction->step, type, true), constant)
             : constant;
}

static Value build_trip_count(const Builder *b, const Induction *induction, Exit exit) {
  Ir *ir = b->ir;
  if (known_trip_count(ir, induction, exit))
    return build_size(b, known_trip_count(ir, induction, exit));
  Type type = is_pointer(exit.bound) ? ir->i64 : type_of(exit.bound);
  Value first = build_resize(b, induction->initial, type, true);
  Value bound = build_resize(b, exit.bound, type, true);
  if (SAME(exit.value, induction->next))
    first = build_binary(b, OP_ADD, first, build_stride(b, induction, type, false));
  if (exit.offset)
    first = build_binary(b, OP_ADD, first, build_integer(b, type, exit.offset));
  bool upwards = exit.test == NE ? induction->stride > 0 : is_less_test(exit.test);
  Value gap = build_binary(b, OP_SUB, upwards ? bound : first, upwards ? first : bound);
  gap = build_resize(b, gap, ir->i64, false);
  if (is_strict_test(exit.test))
    gap = build_binary(b, OP_SUB, gap, build_size(b, 1));
  Value stride = build_stride(b, induction, ir->i64, !upwards);
  if (induction->step.ptr) /* It may be 0 in a loop that runs once. */
    stride =
        build_select(b, build_compare(b, EQ, stride, build_size(b, 0)), build_size(b, 1), stride);
  gap = build_binary(b, OP_UDIV, gap, stride);
  Value count = build_binary(b, OP_ADD, gap, build_size(b, exit.test == NE ? 1 : 2));
  if (exit.test == NE)
    return count;
  Value repeats = build_compare(b, exit.test, first, bound);
  return build_select(b, repeats, count, build_size(b, 1));
}

static bool is_used(Value value) { return mlirValueGetFirstUse(value).ptr; }

/* It no longer carries the values that nothing reads. */
static void make_counted(Ir *ir, const Loop *loop, Value count) {
  Builder b = builder_before(ir, loop->op);
  Builder body = take_body(ir, loop->op);
  Values initial = {0}, next = {0}, kept = {0};
  Map passed_on = {0};
  EACH (value, loop->next)
    map_add(ir->arena, &passed_on, value.ptr);
  EACH (carried, loop->carried) {
    if (!is_used(carried) && !is_used(loop->results.items[carried_at]) &&
        !map_get(&passed_on, carried.ptr)) {
      mlirBlockEraseArgument(loop->body, 1 + kept.count);
      continue;
    }
    PUSH(ir->arena, initial, loop->initial.items[carried_at]);
    PUSH(ir->arena, next, loop->next.items[carried_at]);
    PUSH(ir->arena, kept, loop->results.items[carried_at]);
  }
  Loop counted = build_counted_loop(&b, &body, count, initial, next);
  EACH (value, kept)
    mlirValueReplaceAllUsesOfWith(value, counted.results.items[value_at]);
  replace_op(loop->op, VALUES(count));
}

static bool is_step_behind(const Ir *ir, Value initial, const Induction *leader) {
  int64_t first, second;
  Op sum = defined_by(ir, leader->initial, OP_ADD);
  if (constant_integer(ir, initial, &first) && constant_integer(ir, leader->initial, &second))
    return (uint64_t)second - (uint64_t)first == (uint64_t)leader->multiple;
  return sum.ptr && SAME(operand(sum, 0), initial) &&
         constant_integer(ir, operand(sum, 1), &second) && second == leader->multiple;
}

/* A loop that tests `i + 1` carries that, and takes i from the iteration before. */
static void replace_followers(const Builder *b, const Loop *loop, const Induction *leader) {
  EACH (next, loop->next) {
    Induction follower = *leader;
    follower.initial = loop->initial.items[next_at];
    follower.signed_exact = false;
    if (SAME(next, leader->carried) && IS_NULL(leader->step) && is_integer(next) &&
        is_step_behind(b->ir, follower.initial, leader))
      mlirValueReplaceAllUsesOfWith(loop->carried.items[next_at],
                                    closed_form(b, &follower, loop->index));
  }
}

static void raise_loop(Ir *ir, Op op) {
  Loop loop = loop_of(ir, op);
  /* Remarks name a loop by the place of its test. */
  Location test = source_position(mlirValueGetLocation(loop.proceed));
  if (test.ptr && mlirLocationFileLineColRangeGetStartLine(test))
    mlirOperationSetLocation(op, test);
  Builder before = builder_before(ir, op);
  Builder start = builder_at_start(ir, loop.body, before.location);
  Exit exit;
  bool bounded = match_exit(ir, &loop, &exit);
  Value count = NO_VALUE;
  EACH (carried, loop.carried) {
    Induction induction;
    if (!match_induction(ir, &loop, carried_at, &induction))
      continue;
    Exit own = bounded ? split_offset(ir, &induction, exit) : (Exit){0};
    if (bounded && is_countable(ir, &induction, own))
      count = build_trip_count(&before, &induction, own);
    replace_followers(&start, &loop, &induction);
    mlirValueReplaceAllUsesOfWith(carried, closed_form(&start, &induction, loop.index));
  }
  if (count.ptr)
    make_counted(ir, &loop, count);
}

void raise_loops(Ir *ir) {
  EACH_OF (function, requested_functions(ir)) {

    Ops loops = nested_ops_of_kind(ir, function, OP_WHILE);
    EACH_REVERSED (loop, loops)
      if (is_canonical_loop(ir, loop))
        raise_loop(ir, loop);
    erase_dead_ops(ir, function);
  }
}
