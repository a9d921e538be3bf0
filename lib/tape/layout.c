/* Gives every slot an address that depends only on the iteration that it belongs to.
 *
 * A counted loop takes room for all its iterations before it starts: one array for each slot if it
 * is innermost, so that both sweeps vectorise, and one record for each iteration otherwise. A loop
 * without a count takes a record in each iteration, linked to the one before. Either way its
 * storage is one pointer, which is saved in the scope around it. A function that is split
 * between its sweeps has a frame, which its caller saves in turn. An arm of a branch that saves
 * much links records of its own, so that a run which skips it takes no room for them. So does the
 * arm of a filter, for its whole loop. A slot whose save and restore do not stand in mirrored
 * loops, as after some of MLIR's passes, is a linked stack. */
#include "ir/motion.h"
#include "ir/teams.h"
#include "tape/names.h"
#include "tape/tape.h"

enum { WORD = 8, LEAST_ARM_BYTES = 24, LINE = 64 };

typedef struct {
  Op forward, reverse; /* The two loops, or the function twice, or an op in each of two arms. */
  SavedValues slots;
} Scope;

typedef struct {
  Ir *ir;
  Op function, turn;
  Map scopes;  /* Forward op -> Scope. */
  Map filters; /* Forward loop -> Filter. */
  int64_t spaces;
} Layout;

static Scope *scope_of(Layout *l, Op forward, Op reverse) {
  Scope *scope = map_get(&l->scopes, forward.ptr);
  if (scope)
    return scope;
  if (!SAME(forward, l->function))
    scope_of(l, enclosing_scope(l->ir, forward), enclosing_scope(l->ir, reverse));
  scope = RECORD(l->ir->arena, &l->scopes, forward.ptr, Scope);
  *scope = (Scope){forward, reverse};
  return scope;
}

static void add_slot(Layout *l, Saved saved) {
  Scope *scope =
      scope_of(l, enclosing_scope(l->ir, saved.save), enclosing_scope(l->ir, saved.restore));
  PUSH(l->ir->arena, scope->slots, saved);
}

/* Saves a loop's storage in the scope around it, and gives it back before the reverse loop. */
static Value hand_over(Layout *l, const Scope *scope, Value storage) {
  Builder b = builder_before(l->ir, scope->reverse);
  Value restored = build_saved(&b, function_body(l->function), storage);
  add_slot(l, saved_in(l->ir, definition(operand(definition(restored), 0))));
  return restored;
}

static Type slot_type(Saved saved) { return type_of(result(saved.restore, 0)); }

/* An i1 is kept as a byte, since a vector of them is packed in another way than an array. */
static Type stored_type(const Ir *ir, Saved saved) {
  return SAME(slot_type(saved), ir->i1) ? ir->i8 : slot_type(saved);
}

static void lower_slot(Ir *ir, Saved saved, Value save_at, Value restore_at, int64_t space) {
  Builder b = builder_before(ir, saved.save);
  Type type = stored_type(ir, saved);
  bool widened = !SAME(type, slot_type(saved));
  Value value = operand(saved.save, 0);
  set_space(ir, build_store(&b, widened ? build_resize(&b, value, type, false) : value, save_at),
            space);
  b = builder_before(ir, saved.restore);
  value = build_load(&b, type, restore_at);
  set_space(ir, definition(value), space);
  erase_saved_value(saved, widened ? build_resize(&b, value, ir->i1, false) : value);
}

/* Wider slots come first, so that each is aligned. Gives the size of one of each. */
static int64_t assign_offsets(Ir *ir, const Scope *scope, int64_t *offsets) {
  int64_t size = 0;
  for (int64_t alignment = LINE; alignment; alignment /= 2)
    EACH (saved, scope->slots) {
      int64_t own = alignment_of(ir, slot_type(saved));
      if ((own < LINE ? own : LINE) == alignment) {
        offsets[saved_at] = size;
        size += size_of(ir, slot_type(saved));
      }
    }
  return size;
}

static void lower_record(Ir *ir, const Scope *scope, const int64_t *offsets, Value forward,
                         Value reverse) {
  EACH (saved, scope->slots) {
    Builder save = builder_before(ir, saved.save), restore = builder_before(ir, saved.restore);
    Value save_at = build_offset(&save, forward, offsets[saved_at]);
    lower_slot(ir, saved, save_at, build_offset(&restore, reverse, offsets[saved_at]),
               RECORD_SPACE);
  }
}

static bool is_innermost(const Ir *ir, Op loop) {
  EACH_OF (op, nested_ops(ir, loop))
    if (is_loop(ir, op) || kind_of(ir, op) == OP_FORWARD_CALL)
      return false;
  return true;
}

static Value times(const Builder *b, Value count, int64_t size) {
  return build_exact(b, OP_ARITH_MUL, b->ir->i64, VALUES(count, build_size(b, size)));
}

/* One sweep's view of a counted loop's storage. */
typedef struct {
  Builder before, start;
  Value base, count, index;
} Sweep;

static Sweep sweep_of(Ir *ir, Op op) {
  Loop loop = loop_of(ir, op);
  return (Sweep){builder_before(ir, op), builder_at_start(ir, loop.body, location_of(op)), NO_VALUE,
                 loop.count, loop.index};
}

static Value element_address(const Sweep *s, Op user, Type type, int64_t offset) {
  Ir *ir = s->before.ir;
  Value array = build_element(&s->before, ir->i8, s->base, times(&s->before, s->count, offset));
  Builder b = builder_before(ir, user);
  return build_element(&b, type, array, s->index);
}

static Value record_address(const Sweep *s, int64_t size) {
  return build_element(&s->start, s->start.ir->i8, s->base, times(&s->start, s->index, size));
}

static int64_t whole_words(int64_t size) { return (size + WORD - 1) / WORD * WORD; }

static void name_arrays(Layout *l, const Scope *scope, const Sweep sweeps[2],
                        const int64_t *offsets, int64_t stride) {
  TapeView views[] = {{&sweeps[0].before, sweeps[0].base, sweeps[0].count},
                      {&sweeps[1].before, sweeps[1].base, sweeps[1].count}};
  Map names = {0};
  EACH (saved, scope->slots) {
    Value row = observe_tape(views, saved.save, offsets[saved_at], stride, &names);
    if (row.ptr)
      hand_over(l, scope, row);
  }
}

static void lower_counted(Layout *l, const Scope *scope, const int64_t *offsets, int64_t size) {
  Ir *ir = l->ir;
  Sweep forward = sweep_of(ir, scope->forward), reverse = sweep_of(ir, scope->reverse);
  /* The analysis can tell a record's members apart, but not arrays of unknown length. */
  bool arrays = !ir->inner && is_innermost(ir, scope->forward);
  int64_t alignment = WORD;
  EACH (saved, scope->slots)
    alignment = alignment_of(ir, slot_type(saved)) >= LINE / 2 ? LINE : alignment;
  size = arrays ? size : whole_words(size);
  forward.base = build_scratch(&forward.before, times(&forward.before, forward.count, size),
                               arrays ? alignment : WORD);
  reverse.base = hand_over(l, scope, forward.base);
  reverse.index = build_forward_index(&reverse.start, scope->reverse);
  name_arrays(l, scope, (Sweep[]){forward, reverse}, offsets, arrays ? 0 : size);
  if (!arrays) {
    Value record = record_address(&forward, size);
    lower_record(ir, scope, offsets, record, record_address(&reverse, size));
    return;
  }
  EACH (saved, scope->slots) {
    Type type = stored_type(ir, saved);
    Value save_at = element_address(&forward, saved.save, type, offsets[saved_at]);
    lower_slot(ir, saved, save_at,
               element_address(&reverse, saved.restore, type, offsets[saved_at]),
               RECORD_SPACE - ++l->spaces);
  }
}

/* A stack variable of the sweep that `reverse` names. */
static Value sweep_variable(const Layout *l, bool reverse, Type type) {
  Builder b = builder_at_start(l->ir, function_body(l->function), location_of(l->function));
  if (reverse && l->turn.ptr)
    b.before = mlirOperationGetNextInBlock(l->turn);
  set_mark(l->function, "no_inline"); /* As finish_function says. */
  return build_variable(&b, type);
}

/* `newest` is a variable that holds the address of the last record. The link follows `size` bytes.
 */
static Value push_record(const Builder *b, Value newest, int64_t size) {
  Value record = build_scratch(b, build_size(b, size + WORD), WORD);
  Value previous = build_load(b, b->ir->pointer, newest);
  set_space(b->ir, build_store(b, previous, build_offset(b, record, size)), RECORD_SPACE);
  build_store(b, record, newest);
  return record;
}

static Value pop_record(const Builder *b, Value newest, int64_t size) {
  Value record = build_load(b, b->ir->pointer, newest);
  Value previous = build_load(b, b->ir->pointer, build_offset(b, record, size));
  set_space(b->ir, definition(previous), RECORD_SPACE);
  build_store(b, previous, newest);
  return record;
}

static void lower_linked(Layout *l, const Scope *scope, const int64_t *offsets, int64_t size) {
  Ir *ir = l->ir;
  Loop loop = loop_of(ir, scope->forward);
  Value newest = sweep_variable(l, false, ir->pointer),
        unread = sweep_variable(l, true, ir->pointer);
  Builder b = builder_at_start(ir, loop.body, location_of(loop.op));
  Value record = push_record(&b, newest, whole_words(size));
  b = builder_after_value(ir, loop.count);
  Value last = hand_over(l, scope, build_load(&b, ir->pointer, newest));
  b = builder_before(ir, scope->reverse);
  build_store(&b, last, unread);
  b = builder_at_start(ir, region_block(scope->reverse, 0), b.location);
  lower_record(ir, scope, offsets, record, pop_record(&b, unread, whole_words(size)));
}

/* The variables through which the two sweeps reach the last record of a linked stack. */
typedef struct {
  Value newest, unread;
} Stack;

static Stack begin_stack(const Layout *l) {
  Ir *ir = l->ir;
  Value newest = sweep_variable(l, false, ir->pointer), unread = newest;
  if (l->turn.ptr) {
    unread = sweep_variable(l, true, ir->pointer);
    Builder b = builder_before(ir, l->turn), reverse = builder_after_value(ir, unread);
    build_store(&reverse, build_saved(&reverse, b.block, build_load(&b, ir->pointer, newest)),
                unread);
  }
  return (Stack){newest, unread};
}

static void lower_stack(Layout *l, Op slot) {
  Ir *ir = l->ir;
  Stack stack = begin_stack(l);
  for (MlirOpOperand use; (use = mlirValueGetFirstUse(result(slot, 0))).ptr;) {
    Op op = mlirOpOperandGetOwner(use);
    Builder b = builder_before(ir, op);
    Type type = type_of(result_count(op) ? result(op, 0) : operand(op, 0));
    int64_t size = whole_words(size_of(ir, type));
    if (!result_count(op))
      build_store(&b, operand(op, 0), push_record(&b, stack.newest, size));
    replace_op(op, result_count(op)
                       ? VALUES(build_load(&b, type, pop_record(&b, stack.unread, size)))
                       : NO_VALUES);
  }
  mlirOperationDestroy(slot);
}

typedef struct {
  Op passed; /* It stands in the forward arm of the iterations that pass. */
  Stack stack;
} Filter;

/* It is an arm that some runs of its scope may take and others not. */
static bool is_conditional(const Layout *l, Op op) {
  Op branch = parent_op(op), scope = enclosing_scope(l->ir, op);
  const Filter *filter = map_get(&l->filters, scope.ptr);
  return !(filter && SAME(parent_op(filter->passed), branch)) && kind_of(l->ir, branch) == OP_IF &&
         is_defined_inside(operand(branch, 0), scope) && (l->turn.ptr || !SAME(scope, l->function));
}

/* The two ops stand in the blocks that push and pop the records. */
static void lower_records(Ir *ir, const Scope *scope, const int64_t *offsets, int64_t size,
                          Stack stack, Op there, Op back) {
  Builder forward =
              builder_at_start(ir, mlirOperationGetBlock(there), location_of(parent_op(there))),
          reverse = builder_at_start(ir, mlirOperationGetBlock(back), location_of(parent_op(back)));
  Value record = push_record(&forward, stack.newest, whole_words(size));
  lower_record(ir, scope, offsets, record, pop_record(&reverse, stack.unread, whole_words(size)));
}

/* Gives false if the arm saves too little to be worth a record. */
static bool lower_arm(Layout *l, const Scope *arm) {
  int64_t *offsets = NEW_ARRAY(l->ir->arena, int64_t, arm->slots.count);
  int64_t size = assign_offsets(l->ir, arm, offsets);
  if (whole_words(size) < LEAST_ARM_BYTES)
    return false;
  lower_records(l->ir, arm, offsets, size, begin_stack(l), arm->forward, arm->reverse);
  return true;
}

static void compact_filters(Layout *l) {
  Ir *ir = l->ir;
  EACH_OF (loop, nested_ops_of_kind(ir, l->function, OP_FOR)) {
    Op arm = take_mark(loop, MARK_FILTER)
                 ? compact_filter(ir, loop, sweep_variable(l, false, ir->i64))
                 : (Op){0};
    if (arm.ptr)
      *RECORD(ir->arena, &l->filters, enclosing_scope(ir, arm).ptr, Filter) =
          (Filter){arm, begin_stack(l)};
  }
}

/* Gives whether there are any. */
static bool lower_arms(Layout *l, SavedValues all) {
  Arena *arena = l->ir->arena;
  Map arms = {0};
  EACH (saved, all) {
    if (l->ir->device || l->ir->inner || !is_conditional(l, saved.save))
      continue;
    Scope *arm = RECORD(arena, &arms, mlirOperationGetBlock(saved.save).ptr, Scope);
    if (!arm->slots.count)
      *arm = (Scope){saved.save, saved.restore};
    if (SAME(mlirOperationGetBlock(saved.restore), mlirOperationGetBlock(arm->reverse)))
      PUSH(arena, arm->slots, saved);
  }
  bool any = false;
  EACH (entry, arms.entries)
    any |= lower_arm(l, entry.value);
  return any;
}

/* Merging equal ops or hoisting constants may leave the reverse sweep with a forward one's value.
 */
static Value past_turn(const Layout *l, const Builder *b, Map *copies, Value value) {
  Op op = definition(value);
  if (map_get(copies, value.ptr) || !is_available(value, l->turn) ||
      defined_by(l->ir, value, OP_SLOT).ptr)
    return mapped(copies, value);
  bool pure = op.ptr && is_speculable(l->ir, op);
  for (int i = 0; pure && i < operand_count(op); i++)
    past_turn(l, b, copies, operand(op, i));
  if (pure)
    clone_op(b, op, copies);
  else
    map_put(l->ir->arena, copies, value.ptr, build_saved(b, b->block, value).ptr);
  return mapped(copies, value);
}

static void separate_sweeps(const Layout *l) {
  Builder b = builder_before(l->ir, mlirOperationGetNextInBlock(l->turn));
  Ops ops = nested_ops(l->ir, l->function);
  Map copies = {0};
  bool reverse = false;
  EACH (op, ops) {
    for (int i = 0; reverse && i < operand_count(op); i++)
      mlirOperationSetOperand(op, i, past_turn(l, &b, &copies, operand(op, i)));
    reverse |= SAME(op, l->turn);
  }
}

/* The function keeps its forward sweep, and gives its frame as a last result. */
static void split_function(Layout *l, Op reverse, const Scope *scope, const int64_t *offsets,
                           int64_t size) {
  Ir *ir = l->ir;
  Builder top = builder_at_start(ir, function_body(l->function), location_of(l->function));
  Builder b = builder_at_end(ir, function_body(reverse), top.location);
  Value frame =
      size ? build_scratch(&top, build_size(&top, size), WORD) : build_null(&top, ir->pointer);
  lower_record(ir, scope, offsets, frame, add_argument(&b, ir->pointer));
  Values outputs = operands(ir, l->turn), seeds = {0};
  for (int i = 0; i < result_count(l->turn); i++)
    PUSH(ir->arena, seeds, add_argument(&b, type_of(result(l->turn, i))));
  Op last = terminator(top.block);
  move_ops(&b, mlirOperationGetNextInBlock(l->turn), (Op){0});
  replace_op(l->turn, seeds);
  Values adjoints = operands(ir, last);
  mlirOperationDestroy(last);
  finish_function(&b, reverse, adjoints);
  PUSH(ir->arena, outputs, frame);
  top.before = (Op){0};
  finish_function(&top, l->function, outputs);
}

static void lower_scope(Layout *l, Map *halves, const Scope *scope) {
  Ir *ir = l->ir;
  int64_t *offsets = NEW_ARRAY(ir->arena, int64_t, scope->slots.count);
  int64_t size = assign_offsets(ir, scope, offsets);
  const Filter *filter = map_get(&l->filters, scope->forward.ptr);
  if (filter) {
    lower_records(ir, scope, offsets, size, filter->stack, filter->passed,
                  terminator(region_block(scope->reverse, 0)));
  } else if (kind_of(ir, scope->forward) == OP_FOR) {
    lower_counted(l, scope, offsets, size);
  } else if (kind_of(ir, scope->forward) == OP_WHILE) {
    lower_linked(l, scope, offsets, size);
  } else if (l->turn.ptr) {
    Op reverse = begin_function(ir, l->function, "reverse");
    map_put(ir->arena, halves, l->function.ptr, reverse.ptr);
    split_function(l, reverse, scope, offsets, whole_words(size));
  } else {
    EACH (saved, scope->slots) {
      Value variable = sweep_variable(l, false, stored_type(ir, saved));
      lower_slot(ir, saved, variable, variable, RECORD_SPACE);
    }
  }
}

static void lay_out_function(Ir *ir, Map *halves, Op function) {
  Layout l = {ir, function, find_turn(ir, function)};
  if (l.turn.ptr)
    separate_sweeps(&l);
  compact_filters(&l);
  Ops stacks = {0};
  SavedValues all = find_saved_values(ir, function, &stacks);
  EACH (slot, stacks)
    lower_stack(&l, slot);
  if (lower_arms(&l, all) || stacks.count)
    all = find_saved_values(ir, function, &stacks);
  scope_of(&l, function, function);
  EACH (saved, all)
    add_slot(&l, saved);
  /* A scope is entered after the one around it, so this goes from the inside out. */
  EACH_REVERSED (entry, l.scopes.entries)
    lower_scope(&l, halves, entry.value);
}

void lay_out_tapes(Ir *ir) {
  EACH_OF (deadline, nested_ops_of_kind(ir, ir->module, OP_DEADLINE)) {
    Op restore = defined_by(ir, operand(deadline, 0), OP_RESTORE);
    mlirOperationDestroy(deadline);
    if (restore.ptr)
      mlirOperationDestroy(restore);
  }
  Map halves = {0}; /* Function -> its reverse half. */
  EACH_OF (function, module_functions(ir))
    lay_out_function(ir, &halves, function);
  EACH_OF (call, nested_ops_of_kind(ir, ir->module, OP_REVERSE_CALL)) {
    Op half = {map_get(&halves, callee_of(ir, call).ptr)};
    if (half.ptr)
      replace_call(ir, call, half, operands(ir, call));
  }
}
