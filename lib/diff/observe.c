/* Gives each observed variable that ever varies a companion for its derivative.
 *
 * A reverse sweep is to show each line with the variables as that line left them. So at the start
 * of a line, backward observers give back what the line goes on to assign, and bring the adjoints
 * of what it reads up to date. At the end of a block they give back all that it assigned. */
#include "diff/observe.h"

typedef struct {
  int64_t orders; /* Of the derivatives that inner requests have given the variable. */
  Map varied;     /* The names, among those, that this request differentiates. */
} History;

bool is_binding(const Ir *ir, Op op) {
  return kind_of(ir, op) == OP_OBSERVE && has_attr(op, "variable") && !has_attr(op, "backward");
}

static History *history_of(Linearizer *l, Op op) {
  return RECORD(l->ir->arena, &l->histories, attr_of(op, "variable").ptr, History);
}

void find_observed_derivatives(Linearizer *l) {
  EACH (function, l->p->functions)
    if (debug_level(l->ir) >= DEBUG_VALUES)
      bind_region_results(l->ir, function);
  EACH (step, l->p->steps) {
    if (!is_binding(l->ir, step.op) || has_attr(l->p->request, "sparsity"))
      continue;
    History *history = history_of(l, step.op);
    history->orders |= integer_attr(step.op, "order");
    if (operand_count(step.op) && needed_parts(l, operand(step.op, 0)).count)
      map_add(l->ir->arena, &history->varied, attr_of(step.op, "name").ptr);
  }
}

static Observer derivative_of(Linearizer *l, Op op) {
  Observer observer = observer_of(l->ir, op);
  int level = 0;
  while (history_of(l, op)->orders >> level)
    level++;
  observer.order |= INT64_C(1) << level;
  observer.name = level ? format(l->ir->arena, "d%d_%s", level + 1, observer.name)
                        : format(l->ir->arena, "d_%s", observer.name);
  return observer;
}

static void show_zero(const Builder *b, Observer observer, Value like) {
  unsigned bits = 8 * (unsigned)stored_size(b->ir, type_of(like));
  Type type = is_pointer(like) ? type_of(like) : mlirIntegerTypeGet(b->ir->context, bits);
  build_observer(b, observer, VALUES(build_null(b, type)));
}

static void show_channels(Linearizer *l, const Builder *b, Observer observer, Value value) {
  Parts parts = needed_parts(l, value);
  int64_t start = observer.offset;
  bool adjoints_pending = l->p->reverse && !observer.backward;
  if (!parts.count || (!is_pointer(value) && (!is_float(value) || adjoints_pending)))
    show_zero(b, observer, value);
  EACH (part, parts) {
    observer.offset = start + part.offset;
    if (part.kind == HOLDS_POINTER || !adjoints_pending)
      build_observer(b, observer, VALUES(channel(l, b, value, part)));
  }
}

static void show_derivative(Linearizer *l, const Builder *b, Op op, bool backward) {
  if (!map_get(&history_of(l, op)->varied, attr_of(op, "name").ptr))
    return;
  Observer observer = derivative_of(l, op);
  observer.backward = backward;
  if (operand_count(op))
    show_channels(l, b, observer, operand(op, 0));
  else
    build_observer(b, observer, NO_VALUES);
}

bool is_observed_later(const Linearizer *l, Value variable) {
  EACH_USE (use, variable) {
    Op user = mlirOpOperandGetOwner(use);
    if (is_binding(l->ir, user) && observer_of(l->ir, user).kind == SEE_ADDRESS)
      return !SAME(l->function, l->p->root) && !l->ir->inner;
  }
  return false;
}

/* A called function's stack variables are gone by the time of its reverse sweep. */
static bool outlasts_sweep(const Linearizer *l, Op op) {
  return observer_of(l->ir, op).kind != SEE_ADDRESS || SAME(l->function, l->p->root) ||
         !operand_count(op) || IS_NULL(defined_by(l->ir, primal(l, operand(op, 0)), OP_ALLOCA));
}

static void bring_back(Linearizer *l, const Builder *where, Op op, bool with_primal) {
  Builder b = *where;
  b.location = location_of(op);
  Observer observer = observer_of(l->ir, op);
  observer.backward = true;
  if (with_primal)
    build_observer(&b, observer,
                   outlasts_sweep(l, op) ? mapped_values(l->ir, &l->values, operands(l->ir, op))
                                         : NO_VALUES);
  show_derivative(l, &b, op, true);
}

const char *binding_key(const Ir *ir, Op op) {
  Observer o = observer_of(ir, op);
  return intern(ir, text_ref(format(ir->arena, "%lld %lld %lld %lld", (long long)o.variable,
                                    (long long)o.order, (long long)o.offset, (long long)o.lane)));
}

/* Null if it is not known. */
static Op current_binding(const Linearizer *l, const char *key) {
  for (const Bindings *bindings = l->bindings; bindings; bindings = bindings->outer) {
    const Op *found = map_get(&bindings->current, key);
    if (found)
      return *found;
  }
  return (Op){0};
}

static void refresh_adjoints(Linearizer *l, const Builder *b, Op reader, Map *done) {
  for (int i = 0; i < operand_count(reader); i++) {
    Value value = operand(reader, i);
    if (is_pointer(value) || !needed_parts(l, value).count ||
        !map_add(l->ir->arena, done, value.ptr))
      continue;
    EACH_USE (use, value) {
      Op user = mlirOpOperandGetOwner(use);
      if (is_binding(l->ir, user) && SAME(current_binding(l, binding_key(l->ir, user)), user) &&
          map_add(l->ir->arena, done, user.ptr))
        bring_back(l, b, user, false);
    }
  }
}

static bool starts_line(const Ir *ir, Op op) {
  return kind_of(ir, op) == OP_OBSERVE && integer_attr(op, "kind") == SEE_LINE &&
         !has_attr(op, "backward");
}

/* The line runs from `first` to the start of the next. */
static void undo_line(Linearizer *l, const Builder *b, Op first) {
  Ir *ir = l->ir;
  Map done = {0};
  Ops readers = {0};
  for (Op op = first; op.ptr && !starts_line(ir, op); op = mlirOperationGetNextInBlock(op)) {
    Op earlier = is_binding(ir, op) ? current_binding(l, binding_key(ir, op)) : (Op){0};
    if (earlier.ptr && map_add(ir->arena, &done, earlier.ptr))
      bring_back(l, b, earlier, true);
    if (kind_of(ir, op) != OP_OBSERVE)
      PUSH(ir->arena, readers, op);
  }
  EACH (reader, readers)
    refresh_adjoints(l, b, reader, &done);
}

static bool steps_back(const Linearizer *l) {
  return l->p->reverse && debug_level(l->ir) == DEBUG_STEPS;
}

/* A line that passes a derivative on unchanged has no code of its own in the reverse sweep. */
static void stop_on_way_back(const Linearizer *l, const Builder *where, Value assigned) {
  if (IS_NULL(l->bindings->line) || !needed_parts(l, assigned).count)
    return;
  Builder b = *where;
  b.location = location_of(l->bindings->line);
  Observer observer = new_observer(SEE_LINE, "");
  observer.backward = true;
  build_observer(&b, observer, NO_VALUES);
}

void linearize_observer(Linearizer *l, const Builder *b, Op op) {
  if (has_attr(op, "backward"))
    return;
  if (starts_line(l->ir, op) && steps_back(l)) {
    undo_line(l, b, mlirOperationGetNextInBlock(op));
    l->bindings->line = op;
  }
  clone_op(b, op, &l->values);
  if (!is_binding(l->ir, op))
    return;
  *RECORD(l->ir->arena, &l->bindings->current, binding_key(l->ir, op), Op) = op;
  show_derivative(l, b, op, false);
  if (l->p->reverse && operand_count(op) && !is_pointer(operand(op, 0))) {
    stop_on_way_back(l, b, operand(op, 0));
    show_derivative(l, b, op, true);
  }
}

void enter_observed_block(Linearizer *l, const Builder *b, Block block, Bindings *bindings) {
  *bindings = (Bindings){l->bindings};
  l->bindings = bindings;
  if (steps_back(l))
    undo_line(l, b, mlirBlockGetFirstOperation(block));
}

/* What an arm or a loop has assigned is unknown after it, until an observer says otherwise. */
static void forget_assigned(Linearizer *l, const Bindings *inner, Block block) {
  Op around = mlirBlockGetParentOperation(block);
  bool arm_follows = kind_of(l->ir, around) == OP_IF && SAME(block, region_block(around, 0)) &&
                     region_block(around, 1).ptr;
  Map *forgotten = &inner->outer->forgotten;
  EACH (entry, inner->current.entries)
    map_add(l->ir->arena, forgotten, entry.key);
  if (arm_follows)
    return;
  EACH (entry, forgotten->entries)
    *RECORD(l->ir->arena, &inner->outer->current, entry.key, Op) = (Op){0};
  *forgotten = (Map){0};
}

void leave_observed_block(Linearizer *l, const Builder *b, Block block) {
  const Bindings *bindings = l->bindings;
  EACH (entry, bindings->current.entries) {
    Op op = *(Op *)entry.value;
    if (op.ptr && l->p->reverse && (steps_back(l) || locates_array(observer_of(l->ir, op))))
      bring_back(l, b, op, true);
  }
  if (bindings->outer)
    forget_assigned(l, bindings, block);
  l->bindings = bindings->outer;
}
