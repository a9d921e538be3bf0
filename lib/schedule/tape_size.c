#include "schedule/tape_size.h"
#include "analysis/library.h"

typedef struct {
  Ir *ir;
  Op loop;
  Map seen;
  bool saves;
} Estimate;

static bool is_cheap(Ir *ir, Op op) {
  if (kind_of(ir, op) == OP_LOAD)
    return has_attr(op, MARK_STABLE);
  const Rule *rule = lanewise_rule(ir, op);
  return !mlirOperationGetNumRegions(op) && bridge_is_effect_free(op) &&
         kind_of(ir, op) != OP_FCMP && (!rule || rule->cheap || has_attr(op, MARK_PARTIAL));
}

static void note_needed(Estimate *e, Value value) {
  if (is_linear(value) || !is_defined_inside(value, e->loop) ||
      !map_add(e->ir->arena, &e->seen, value.ptr))
    return;
  Op op = definition(value);
  if (op.ptr && is_cheap(e->ir, op)) {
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
  EACH_OF (op, nested_ops(ir, loop)) {
    if (is_linear_call(ir, op) || kind_of(ir, op) == OP_RULE_CALL ||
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

enum { GUESSED_COUNT = 32, GUESSED_CALL = 256, GUESSED_LAUNCH = 1 << 24 };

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
  if (keeps_launch(r->ir, op))
    return number_polynomial(arena, GUESSED_LAUNCH);
  if (is_linear_call(r->ir, op))
    return number_polynomial(arena, GUESSED_CALL);
  bool repeats = is_loop(r->ir, op);
  Polynomial sum = number_polynomial(arena, repeats);
  if (repeats ? !needs_tape(r->ir, op) : kind_of(r->ir, op) != OP_IF)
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
