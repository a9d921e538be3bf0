/* What the passes before ad-transpose ask of a linearized loop, and do to one. */
#include "analysis/library.h"
#include "analysis/loops/sums.h"
#include "ir/motion.h"
#include "ir/tables.h"
#include "tape/tape.h"

typedef struct {
  Ir *ir;
  Op loop;
  Map seen;
  bool saves;
} Estimate;

static bool is_recomputed(Ir *ir, Op op) {
  if (kind_of(ir, op) == OP_LOAD)
    return has_attr(op, MARK_STABLE);
  const Rule *rule = rule_of(ir, op);
  return !mlirOperationGetNumRegions(op) && bridge_is_effect_free(op) &&
         kind_of(ir, op) != OP_FCMP && (!rule || rule->cheap || has_attr(op, MARK_PARTIAL));
}

static void note_needed(Estimate *e, Value value) {
  if (is_linear(value) || !is_defined_inside(value, e->loop) ||
      !map_add(e->ir->arena, &e->seen, value.ptr))
    return;
  Op op = definition(value);
  if (op.ptr && is_recomputed(e->ir, op)) {
    for (int i = 0; i < operand_count(op); i++)
      note_needed(e, operand(op, i));
  } else if (op.ptr || mlirBlockArgumentGetArgNumber(value)) {
    e->saves = true;
  }
}

static bool has_transpose(const Ir *ir, Op op) {
  if (mlirOperationGetNumRegions(op) || SAME(op, terminator(mlirOperationGetBlock(op))))
    return false;
  return kind_of(ir, op) == OP_LINEAR_COPY || kind_of(ir, op) == OP_LINEAR_STORE ||
         (kind_of(ir, op) != OP_LINEAR_ZERO && result_count(op) && is_linear(result(op, 0)));
}

bool needs_tape(Ir *ir, Op loop) {
  Estimate e = {ir, loop};
  Ops ops = nested_ops(ir, loop);
  EACH (op, ops) {
    if (kind_of(ir, op) == OP_LINEAR_CALL || kind_of(ir, op) == OP_RULE_CALL ||
        kind_of(ir, op) == OP_SCRATCH || kind_of(ir, op) == OP_LIBRARY)
      return true;
    if (!has_transpose(ir, op))
      continue;
    for (int i = 0; i < operand_count(op); i++)
      note_needed(&e, operand(op, i));
    for (Op around = parent_op(op); !SAME(around, loop); around = parent_op(around))
      note_needed(&e, is_loop(ir, around) ? loop_of(ir, around).count : operand(around, 0));
  }
  return e.saves;
}

enum { GUESSED_COUNT = 32, GUESSED_CALL = 256 };

static Polynomial kept_entries(Ranges *r, Op keep, Op outermost) {
  Polynomial count = multiply(r->ir->arena, polynomial_of(r, operand(keep, ROWS_MEMBER)),
                              polynomial_of(r, operand(keep, COLUMNS_MEMBER)));
  return count.unknown || varies_inside(count, outermost)
             ? number_polynomial(r->ir->arena, GUESSED_CALL)
             : count;
}

static Polynomial entries_in(Ranges *r, Op op, Op outermost) {
  Arena *arena = r->ir->arena;
  if (kind_of(r->ir, op) == OP_KEEP)
    return kept_entries(r, op, outermost);
  if (kind_of(r->ir, op) == OP_LINEAR_CALL)
    return number_polynomial(arena, GUESSED_CALL);
  bool repeats = is_loop(r->ir, op);
  Polynomial sum = number_polynomial(arena, repeats);
  if (!mlirOperationGetNumRegions(op) || has_attr(op, MARK_DOOMED) ||
      (repeats && !needs_tape(r->ir, op)))
    return (Polynomial){0};
  for (int i = 0; i < (repeats ? 1 : 2) && region_block(op, i).ptr; i++)
    EACH_OP (inner, region_block(op, i))
      sum = add_multiple(arena, sum, entries_in(r, inner, outermost), 1);
  if (!repeats)
    return sum;
  Polynomial count = polynomial_of(r, loop_of(r->ir, op).count);
  bool known = kind_of(r->ir, op) == OP_FOR && !varies_inside(count, outermost);
  return known ? multiply(arena, sum, count) : scaled(arena, sum, GUESSED_COUNT);
}

Polynomial tape_entries(Ranges *r, Op loop) {
  return kind_of(r->ir, loop) == OP_FOR ? entries_in(r, loop, loop) : (Polynomial){.unknown = true};
}

static bool is_numeric(Type type) {
  for (int64_t i = 0; is_struct_type(type) && i < member_count(type); i++)
    if (!is_numeric(member_type(type, i)))
      return false;
  return is_struct_type(type) || mlirTypeIsAFloat(type) || mlirTypeIsAInteger(type) ||
         bridge_linear_element(type).ptr;
}

bool passes_on_pointers(const Ir *ir, Op op) {
  bool repeats = is_loop(ir, op);
  Values outputs = repeats ? loop_of(ir, op).next : results(ir, op);
  EACH (output, outputs)
    if (!is_numeric(type_of(output)) &&
        (!repeats || (definition(output).ptr && is_defined_inside(output, op))))
      return true;
  return false;
}

Op begin_loop_tail(Ir *ir, const Loop *loop) {
  Op last = terminator(loop->body);
  Builder b = builder_before(ir, last);
  Value one = build_size(&b, 1);
  if (loop->proceed.ptr)
    mlirOperationSetOperand(last, 1,
                            build_exact(&b, OP_ARITH_ADD, ir->i64, VALUES(loop->index, one)));
  return definition(one);
}

bool carries_only_sums(const Ir *ir, Op op) {
  Loop loop = loop_of(ir, op);
  EACH (carried, loop.carried)
    if (is_linear(carried) && !is_sum(ir, &loop, carried_at))
      return false;
  return true;
}

static bool is_doomed(Op op) {
  while (op.ptr && !has_attr(op, MARK_DOOMED))
    op = parent_op(op);
  return op.ptr;
}

bool is_outermost_loop(const Ir *ir, Op op) {
  return is_loop(ir, op) && SAME(outermost_loop(ir, op), op) && !is_doomed(op) &&
         is_canonical_loop(ir, op);
}

Op copy_for_long_runs(Ir *ir, Op loop, int64_t least) {
  Polynomial entries = tape_entries(&(Ranges){ir}, loop);
  if (entries.unknown)
    return loop;
  Builder b = builder_before(ir, loop);
  Arm arms[] = {begin_arm(&b), begin_arm(&b)};
  Op copy = {0};
  for (int i = 1; i >= 0; i--) {
    copy = clone_op(&arms[i].builder, loop, &(Map){0});
    arms[i].yields = results(ir, copy);
  }
  Value is_long = build_compare(&b, SGE, build_polynomial(&b, entries), build_size(&b, least));
  replace_op(loop, results(ir, build_if(&b, is_long, arms[0], arms[1])));
  return copy;
}
