/* The reverse sweep of loops and branches. What it needs of a region's values is computed again if
 * that is cheap. Otherwise it waits in a memref that has an element for each iteration; a tensor
 * waits there as a buffer of its own. */
#include "arrays/derivative.h"

#include "ir/motion.h"

enum { FIRST_CAPACITY = 16 };

/* A region's block, and the one that reverses it. */
typedef struct {
  Sweep *outer, inner;
  Op op;
  Block forward;
  Value count;            /* Null if it is not known beforehand. */
  Value position, mirror; /* The iteration, in each of the two. */
  Builder restoring;
  Map restored;
  Values stores; /* To free after the reverse op. */
} Reversal;

static bool is_local(const Reversal *r, Value value) {
  return SAME(defining_block(value), r->forward);
}

static bool is_cheap(const Reversal *r, Op op) {
  Ir *ir = r->outer->d->ir;
  if (r->outer->in_body && (kind_of(ir, r->op) == OP_IF || is_named(op, "memref.load")))
    return true;
  if (mlirOperationGetNumRegions(op) || !bridge_is_effect_free(op) || is_named(op, "linalg.index"))
    return is_named(op, "linalg.index");
  EACH_OF (input, operands(ir, op))
    if (is_local(r, input) && (is_float(input) || is_tensor(input)))
      return false;
  return !is_float(result(op, 0)) || is_among(op, "arith.* tensor.extract");
}

/* The store of a loop whose count is not known lies behind a handle, and doubles as it fills. */
static Value grown_store(const Builder *b, Value handle, Value position) {
  Value store = read_element(b, handle, NO_VALUES);
  Arm grow = begin_arm(b), keep = {builder_in_new_block(b), VALUES(store)};
  Value capacity = apply(&grow.builder, "arith.addi", VALUES(position, position));
  grow.yields = VALUES(apply(&grow.builder, "memref.realloc", VALUES(store, capacity)));
  perform(&grow.builder, "memref.store", VALUES(grow.yields.items[0], handle));
  return result(build_if(b, make_compare(b, EQ, position, extent_along(b, store, 0)), grow, keep),
                0);
}

static Value save(Reversal *r, Value value) {
  Ir *ir = r->outer->d->ir;
  Builder before = builder_before(ir, r->op), b = builder_after_value(ir, value);
  Value item = is_tensor(value) ? copy_array(&b, value, new_array_like(&b, false, value)) : value;
  Value capacity = r->count.ptr
                       ? r->count
                       : apply(&before, "arith.addi",
                               VALUES(make_index(&before, FIRST_CAPACITY), make_index(&before, 0)));
  Value store = new_array(&before, false, type_of(item), VALUES(capacity)), target = store;
  if (IS_NULL(r->count)) {
    Value handle = new_array(&before, false, type_of(store), NO_VALUES);
    perform(&before, "memref.store", VALUES(store, handle));
    target = grown_store(&b, handle, r->position);
    Builder after = builder_after_value(ir, result(r->op, 0));
    store = read_element(&after, handle, NO_VALUES);
    free_array(&after, handle);
  }
  perform(&b, "memref.store", VALUES(item, target, r->position));
  PUSH(ir->arena, r->stores, store);
  item = read_element(&r->restoring, store, VALUES(r->mirror));
  if (!is_tensor(value))
    return item;
  free_array(&r->inner.b, item);
  return view_as_tensor(&r->restoring, item);
}

static void restore_operands(Reversal *r, Op op);

static Value restore(Reversal *r, Value value) {
  Ir *ir = r->outer->d->ir;
  if (map_get(&r->restored, value.ptr))
    return mapped(&r->restored, value);
  Op op = definition(value);
  if (IS_NULL(op) || !is_cheap(r, op)) {
    Value saved = save(r, value);
    map_put(ir->arena, &r->restored, value.ptr, saved.ptr);
    return saved;
  }
  Op copy = mlirOperationClone(op);
  restore_operands(r, copy);
  mlirBlockInsertOwnedOperationBefore(r->restoring.block, r->restoring.before, copy);
  map_values(ir, &r->restored, results(ir, op), results(ir, copy));
  return mapped(&r->restored, value);
}

static void restore_operands(Reversal *r, Op op) {
  EACH_OF (input, operands(r->outer->d->ir, op))
    if (is_local(r, input))
      mlirOperationSetOperand(op, input_at, restore(r, input));
  EACH_INNER_BLOCK (block, op)
    EACH_OP (inner, block)
      restore_operands(r, inner);
}

static void restore_all(Reversal *r) {
  Ir *ir = r->outer->d->ir;
  Ops ops = block_ops(ir, r->inner.b.block);
  EACH (op, ops)
    restore_operands(r, op);
}

/* The outer values whose adjoints the reverse op has to pass through. */
static Values varied_captures(const Sweep *s, Op op) {
  Values varied = {0};
  EACH_OF (value, captured_values(s->d->ir, op))
    if (varies(s->d, value) && !is_memref(value) && !(s->in_body && is_tensor(value)))
      PUSH(s->d->ir->arena, varied, value);
  return varied;
}

static Values full_adjoints(const Sweep *s, Values values) {
  Values adjoints = {0};
  EACH (value, values)
    PUSH(s->d->ir->arena, adjoints, full_adjoint(s, value));
  return adjoints;
}

static Values where_varied(const Sweep *s, Values values, Values models) {
  Values chosen = {0};
  EACH (model, models)
    if (varies(s->d, model) && !is_memref(model))
      PUSH(s->d->ir->arena, chosen, values.items[model_at]);
  return chosen;
}

static Reversal begin_reversal(Sweep *s, Op op, Block forward, Builder b) {
  Reversal r = {s, *s, op, forward};
  r.inner.adjoints = (Map){0};
  r.inner.b = b;
  return r;
}

/* What is restored comes before all that is built from here on. */
static void begin_restoring(Reversal *r) {
  r->restoring = builder_before(r->inner.b.ir, definition(make_index(&r->inner.b, 0)));
}

/* Gives the adjoints of `wanted`. */
static Values reverse_region(Reversal *r, Values wanted) {
  reverse_block(&r->inner, r->forward);
  Values adjoints = full_adjoints(&r->inner, wanted);
  restore_all(r);
  return adjoints;
}

static void free_stores(const Reversal *r) {
  EACH (store, r->stores)
    free_array(&r->outer->b, store);
}

void reverse_loop(Sweep *s, Op op) {
  Ir *ir = s->d->ir;
  Range range = range_of(ir, op);
  Values captures = varied_captures(s, op), outputs = captures, inputs = captures;
  outputs.capacity = inputs.capacity = 0;
  APPEND(ir->arena, outputs, where_varied(s, range.results, range.results));
  APPEND(ir->arena, inputs, where_varied(s, range.carried, range.results));
  Values initial = full_adjoints(s, outputs);
  Value step;
  Reversal r = begin_reversal(s, op, range.body, begin_range(&s->b, &step));
  r.count = kind_of(ir, op) == OP_FOR ? range.count : NO_VALUE;
  r.position = range.index;
  Value last = apply(&s->b, "arith.subi", VALUES(range.count, make_index(&s->b, 1)));
  r.mirror = apply(&r.inner.b, "arith.subi", VALUES(last, step));
  begin_restoring(&r);
  map_put(ir->arena, &r.restored, range.index.ptr, r.mirror.ptr);
  EACH (capture, captures)
    set_adjoint(&r.inner, capture, add_argument(&r.inner.b, type_of(capture)));
  EACH_OF (next, where_varied(s, range.next, range.results))
    add_adjoint(&r.inner, next, add_argument(&r.inner.b, type_of(next)));
  Values next = reverse_region(&r, inputs);
  Values sums = results(ir, end_range(&s->b, &r.inner.b, range.count, initial, next));
  EACH (capture, captures)
    set_adjoint(s, capture, sums.items[capture_at]);
  EACH_OF (first, where_varied(s, range.initial, range.results))
    add_adjoint(s, first, sums.items[captures.count + first_at]);
  free_stores(&r);
}

void reverse_branch(Sweep *s, Op op) {
  Ir *ir = s->d->ir;
  Values captures = varied_captures(s, op), sums = full_adjoints(s, captures);
  Builder before = builder_before(ir, op);
  Reversal sides[2];
  Arm arms[2];
  for (int side = 0; side < 2; side++) {
    Reversal *r = &sides[side];
    *r = begin_reversal(s, op, region_block(op, side), builder_in_new_block(&s->b));
    r->count = make_index(&before, 1);
    r->position = r->mirror = make_index(&before, 0);
    begin_restoring(r);
    map_values(ir, &r->inner.adjoints, captures, sums);
    EACH_OF (yielded, arm_yields(ir, op, side))
      add_adjoint(&r->inner, yielded, adjoint_of(s, result(op, yielded_at)));
    arms[side] = (Arm){r->inner.b, r->forward.ptr ? reverse_region(r, captures) : sums};
  }
  map_values(ir, &s->adjoints, captures,
             results(ir, build_if(&s->b, operand(op, 0), arms[0], arms[1])));
  free_stores(&sides[0]);
  free_stores(&sides[1]);
}
