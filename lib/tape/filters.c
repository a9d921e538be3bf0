/* A filter is a loop whose iterations have nothing to reverse unless they pass some tests, such as
 * a cutoff. Its reverse loop visits only those that passed, so the others cost it no time and no
 * tape. Whether an iteration is idle is found by running its reverse on symbols. */
#include "ir/motion.h"
#include "ir/report.h"
#include "tape/tape.h"

enum { LEAST_ARM_OPS = 16, MOST_TESTS = 8 };

/* One reverse iteration. A symbol is `zero`, a carried value, or null for anything else. */
typedef struct {
  Ir *ir;
  const Map *conditions; /* Value -> whether it holds. */
  Map symbols;           /* A linear value, or a variable for what it holds -> its symbol. */
} Trial;

static const char zero;

static const void *symbol_of(const Trial *t, Value value) {
  return defined_by(t->ir, value, OP_LINEAR_ZERO).ptr ? &zero : map_get(&t->symbols, value.ptr);
}

static const void *sum_of(const void *a, const void *b) {
  return a == &zero ? b : b == &zero ? a : NULL;
}

static bool assign(Trial *t, Value value, const void *symbol) {
  map_put(t->ir->arena, &t->symbols, value.ptr, symbol);
  return symbol;
}

/* No other iteration sees what the variable holds. */
static bool begins_lifetime(const Ir *ir, Op store) {
  if (IS_NULL(defined_by(ir, operand(store, 1), OP_ALLOCA)))
    return false;
  EACH_USE (use, operand(store, 1)) {
    Op user = mlirOpOperandGetOwner(use);
    while (user.ptr && !SAME(mlirOperationGetBlock(user), mlirOperationGetBlock(store)))
      user = parent_op(user);
    if (IS_NULL(user) || mlirOperationIsBeforeInBlock(user, store))
      return false;
  }
  return true;
}

static bool is_idle_block(Trial *t, Block block, bool surely_runs);

static bool is_idle_branch(Trial *t, Op op, bool surely_runs) {
  const bool *holds = map_get(t->conditions, operand(op, 0).ptr);
  for (int arm = 0; arm < 2; arm++)
    if ((!holds || *holds != arm) && region_block(op, arm).ptr &&
        !is_idle_block(t, region_block(op, arm), surely_runs && holds))
      return false;
  return true;
}

static bool is_idle(Trial *t, Op op, bool surely_runs) {
  const void *first = operand_count(op) ? symbol_of(t, operand(op, 0)) : NULL;
  const void *last = operand_count(op) ? symbol_of(t, operand(op, operand_count(op) - 1)) : NULL;
  switch (kind_of(t->ir, op)) {
  case OP_IF:
    return is_idle_branch(t, op, surely_runs);
  case OP_LINEAR_STORE:
    return surely_runs && begins_lifetime(t->ir, op) && assign(t, operand(op, 1), first);
  case OP_LINEAR_ACCUMULATE:
    return first == &zero ||
           (surely_runs && last && assign(t, operand(op, 1), sum_of(first, last)));
  case OP_LINEAR_LOAD:
    assign(t, result(op, 0), first);
    return true;
  case OP_LINEAR_ADD:
    assign(t, result(op, 0), sum_of(first, last));
    return true;
  case OP_LINEAR_SELECT:
    assign(t, result(op, 0), symbol_of(t, operand(op, 1)) == last ? last : NULL);
    return true;
  case OP_LINEAR_SCALE:
  case OP_LINEAR_CAST:
    assign(t, result(op, 0), first == &zero ? first : NULL);
    return true;
  case OP_LOAD:
    return is_plain(op);
  case OP_RESTORE:
    return true;
  default:
    return !mlirOperationGetNumRegions(op) && bridge_is_effect_free(op);
  }
}

static bool is_idle_block(Trial *t, Block block, bool surely_runs) {
  EACH_OP (op, block)
    if (!is_idle(t, op, surely_runs))
      return false;
  return true;
}

static bool is_idle_iteration(Ir *ir, const Loop *loop, const Map *conditions) {
  Trial t = {ir, conditions};
  EACH (carried, loop->carried)
    assign(&t, carried, carried.ptr);
  bool idle = is_idle_block(&t, loop->body, true);
  EACH (next, loop->next)
    idle &= symbol_of(&t, next) == loop->carried.items[next_at].ptr;
  return idle;
}

typedef struct {
  Ir *ir;
  Loop reverse;
  Map conditions; /* Value -> whether it holds in the iterations that pass. */
  Blocks blocks;  /* Those that they run: the reverse loop's body, and an arm for each test. */
  Op forward_loop, start; /* `start` is the first op of the innermost forward arm. */
  SavedValues outer;      /* What is saved outside that arm. */
} Filter;

static bool add_test(Filter *f) {
  Ir *ir = f->ir;
  int tried = 0;
  EACH_OP (op, LAST(f->blocks)) {
    if (kind_of(ir, op) != OP_IF || nested_ops(ir, op).count < LEAST_ARM_OPS)
      continue;
    if (map_get(&f->conditions, operand(op, 0).ptr) || tried++ == MOST_TESTS)
      return false;
    bool *holds = RECORD(ir->arena, &f->conditions, operand(op, 0).ptr, bool);
    for (int arm = 0; arm < 2 && region_block(op, arm).ptr; arm++) {
      *holds = arm;
      if (!is_idle_iteration(ir, &f->reverse, &f->conditions))
        continue;
      *holds = !arm;
      PUSH(ir->arena, f->blocks, region_block(op, arm));
      return true;
    }
    map_put(ir->arena, &f->conditions, operand(op, 0).ptr, NULL);
  }
  return false;
}

static Saved saved_for(const Ir *ir, Op restore) {
  Op slot = restore.ptr ? defined_by(ir, operand(restore, 0), OP_SLOT) : restore;
  return slot.ptr ? saved_in(ir, slot) : (Saved){0};
}

static Saved saved_as(const Ir *ir, Value value) {
  return saved_for(ir, defined_by(ir, value, OP_RESTORE));
}

/* A save runs as often as its restore, so it shows which forward block mirrors the arm. */
static Block find_forward_arm(const Filter *f) {
  EACH_OP (op, LAST(f->blocks))
    if (kind_of(f->ir, op) == OP_RESTORE && saved_for(f->ir, op).save.ptr)
      return mlirOperationGetBlock(saved_for(f->ir, op).save);
  Op branch = mlirBlockGetParentOperation(LAST(f->blocks));
  Saved flag = saved_as(f->ir, operand(branch, 0));
  if (IS_NULL(flag.save) ||
      !SAME(mlirOperationGetBlock(flag.restore), mlirOperationGetBlock(branch)))
    return (Block){0};
  EACH_OP (op, mlirOperationGetBlock(flag.save))
    if (kind_of(f->ir, op) == OP_IF && SAME(operand(op, 0), operand(flag.save, 0)))
      return region_block(op, !SAME(LAST(f->blocks), region_block(branch, 0)));
  return (Block){0};
}

/* Each has to be saved in the arm instead. */
static bool find_outer_slots(Filter *f) {
  Ir *ir = f->ir;
  Op branch = mlirBlockGetParentOperation(LAST(f->blocks));
  EACH_OF (restore, nested_ops_of_kind(ir, f->reverse.op, OP_RESTORE)) {
    Saved saved = saved_for(ir, restore);
    if (saved.save.ptr && is_inside(restore, branch) && is_inside(saved.save, parent_op(f->start)))
      continue;
    bool passed = false;
    EACH (block, f->blocks)
      passed |= SAME(block, mlirOperationGetBlock(restore));
    if (IS_NULL(saved.save) || !passed || !is_inside(saved.save, f->forward_loop) ||
        !is_available(operand(saved.save, 0), f->start))
      return false;
    PUSH(ir->arena, f->outer, saved);
  }
  return true;
}

/* As build_forward_index makes it. */
static bool is_forward_index(const Filter *f, Op op) {
  Op last = kind_of(f->ir, op) == OP_ARITH_SUB ? defined_by(f->ir, operand(op, 0), OP_ARITH_SUB)
                                               : (Op){0};
  int64_t one;
  return last.ptr && SAME(operand(last, 0), f->reverse.count) &&
         constant_integer(f->ir, operand(last, 1), &one) && one == 1;
}

/* Tests of integers alone mostly pass, as `i != j` does. */
static bool tests_floats(const Ir *ir, Value flag, int depth) {
  Op op = definition(flag);
  if (IS_NULL(op) || !SAME(type_of(flag), ir->i1) || depth > MOST_TESTS)
    return is_float(flag);
  Values inputs = operands(ir, op);
  for (int arm = 0; kind_of(ir, op) == OP_IF && arm < 2; arm++)
    PUSH(ir->arena, inputs, arm_yields(ir, op, arm).items[mlirOpResultGetResultNumber(flag)]);
  EACH (input, inputs)
    if (tests_floats(ir, input, depth + 1))
      return true;
  return false;
}

static bool find_filter(Filter *f, Op loop) {
  Ir *ir = f->ir;
  f->reverse = loop_of(ir, loop);
  PUSH(ir->arena, f->blocks, f->reverse.body);
  int tests = 0;
  while (f->blocks.count <= MOST_TESTS && add_test(f)) {
    Op save = saved_as(ir, operand(mlirBlockGetParentOperation(LAST(f->blocks)), 0)).save;
    tests = save.ptr && tests_floats(ir, operand(save, 0), 0) ? f->blocks.count - 1 : tests;
  }
  for (; f->blocks.count > tests + 1; f->blocks.count--)
    map_put(ir->arena, &f->conditions, operand(mlirBlockGetParentOperation(LAST(f->blocks)), 0).ptr,
            NULL);
  Block arm = tests ? find_forward_arm(f) : (Block){0};
  if (IS_NULL(arm))
    return false;
  f->start = mlirBlockGetFirstOperation(arm);
  f->forward_loop = enclosing_scope(ir, f->start);
  EACH_USE (use, f->reverse.index)
    if (!is_forward_index(f, mlirOpOperandGetOwner(use)))
      return false;
  return stand_in_mirrored_loops(ir, f->start, terminator(f->reverse.body)) && find_outer_slots(f);
}

void mark_filters(Ir *ir) {
  EACH_OF (loop, ir->device ? (Ops){0} : nested_ops_of_kind(ir, ir->module, OP_FOR)) {
    if (!has_attr(loop, MARK_REVERSE) || !is_canonical_loop(ir, loop) ||
        !find_filter(&(Filter){ir}, loop))
      continue;
    set_mark(loop, MARK_FILTER);
    remark(ir, loop, "reverse loop visits only the iterations that pass its tests");
  }
}

static void move_outer_slots(const Filter *f) {
  Ir *ir = f->ir;
  EACH (saved, f->outer) {
    const bool *holds = map_get(&f->conditions, result(saved.restore, 0).ptr);
    Builder b = builder_before(ir, saved.restore);
    if (holds)
      erase_saved_value(saved, build_integer(&b, ir->i1, *holds));
    else
      mlirOperationMoveBefore(saved.save, f->start);
  }
}

static void save_index(const Filter *f, Block entry) {
  Ir *ir = f->ir;
  Value restored = NO_VALUE;
  Builder b = builder_at_start(ir, f->reverse.body, location_of(f->reverse.op));
  for (MlirOpOperand use; (use = mlirValueGetFirstUse(f->reverse.index)).ptr;) {
    if (IS_NULL(restored)) {
      restored = build_saved(&b, entry, loop_of(ir, f->forward_loop).index);
      mlirOperationMoveBefore(saved_as(ir, restored).save, f->start);
    }
    Op last = definition(operand(mlirOpOperandGetOwner(use), 0));
    replace_op(mlirOpOperandGetOwner(use), VALUES(restored));
    if (IS_NULL(mlirValueGetFirstUse(result(last, 0))))
      mlirOperationDestroy(last);
  }
}

static void count_passes(const Filter *f, Block entry, Value counter) {
  Ir *ir = f->ir;
  Builder b = builder_before(ir, f->forward_loop);
  build_store(&b, build_size(&b, 0), counter);
  b = builder_before(ir, f->start);
  Value before = build_load(&b, ir->i64, counter);
  build_store(&b, build_binary(&b, OP_ADD, before, build_size(&b, 1)), counter);
  b = builder_before(ir, mlirOperationGetNextInBlock(f->forward_loop));
  Value count = build_load(&b, ir->i64, counter);
  b = builder_before(ir, f->reverse.op);
  mlirOperationSetOperand(f->reverse.op, 1, build_saved(&b, entry, count));
  Saved old = saved_as(ir, f->reverse.count);
  if (old.save.ptr && IS_NULL(mlirValueGetFirstUse(f->reverse.count)))
    erase_saved_value(old, f->reverse.count);
}

Op compact_filter(Ir *ir, Op loop, Value counter) {
  Filter f = {ir};
  if (!is_canonical_loop(ir, loop) || !find_filter(&f, loop))
    return (Op){0};
  Block entry = function_body(enclosing_function(ir, loop));
  Builder b = builder_before(ir, f.start);
  f.start = definition(build_size(&b, 0));
  move_outer_slots(&f);
  save_index(&f, entry);
  count_passes(&f, entry, counter);
  return f.start;
}
