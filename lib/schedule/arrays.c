/* A nest that reads an array many times over, as a matrix product does, would save every read if
 * the array is overwritten later. It reads a copy instead, which the reverse sweep can read again.
 */
#include "ir/report.h"
#include "schedule/schedule.h"
#include "schedule/tape_size.h"

enum { COPY_SPACE = -(1 << 29), USE_DEPTH = 3, ALIGNMENT = 8, ACCESS_LIMIT = 4000 };
/* So few are left to ad-undo, which weighs the whole request. */
enum { FEW_READS = 8 };

typedef struct {
  Polynomial stride, count;
} Dimension;

/* What a load reads while the loop `top` runs. */
typedef struct {
  Op top;
  Value base;
  Polynomial start, length;
  VEC(Dimension) dimensions;
  Ops guards; /* For each scf.if on the way, the op in it that leads to the load. */
} Nest;

static bool is_factor(const Ir *ir, Value value, int depth) {
  EACH_USE (use, value) {
    Op user = mlirOpOperandGetOwner(use);
    if (kind_of(ir, user) == OP_LINEAR_SCALE ||
        (depth && has_attr(user, MARK_PARTIAL) && is_factor(ir, result(user, 0), depth - 1)))
      return true;
  }
  return false;
}

/* Sets the length. False unless the reads leave no gaps, and come back to the same elements. */
static bool measure(Arena *arena, Nest *nest, int64_t size) {
  bool *placed = NEW_ARRAY(arena, bool, nest->dimensions.count), rereads = false;
  Polynomial element = nest->length = number_polynomial(arena, size);
  int count = 0;
  for (int round = 0; round < nest->dimensions.count; round++)
    EACH (d, nest->dimensions) {
      bool again = are_equal(arena, d.stride, (Polynomial){0});
      bool beyond = are_equal(arena, d.stride, nest->length);
      if (placed[d_at] || !(again || beyond || are_equal(arena, d.stride, element)))
        continue;
      nest->length = add_multiple(arena, nest->length,
                                  multiply(arena, d.stride, add_number(arena, d.count, -1)), 1);
      int64_t times;
      rereads |= !beyond && !(is_number(d.count, &times) && times <= FEW_READS);
      placed[d_at] = true;
      count++;
    }
  return rereads && count == nest->dimensions.count && !nest->length.unknown;
}

static bool is_fixed_in(const Ir *ir, const Nest *nest, Op loop) {
  bool fixed = !is_defined_inside(nest->base, loop) && !varies_inside(nest->start, loop);
  EACH (d, nest->dimensions)
    fixed = fixed && !varies_inside(d.stride, loop) && !varies_inside(d.count, loop);
  EACH (guarded, nest->guards)
    fixed = fixed && find_hoisted(ir, operand(parent_op(guarded), 0), loop, NULL, &(Map){0});
  return fixed;
}

static bool is_written_in(Accesses writes, Op op) {
  EACH (write, writes)
    if (is_inside(write.op, op))
      return true;
  return false;
}

/* The outermost one that will do. `writes` are those that may overlap the load. */
static Nest find_nest(Ranges *r, Access load, Accesses writes) {
  Ir *ir = r->ir;
  Address address = split_address(r, load.address);
  Nest nest = {.base = address.base, .start = address.offset}, best = {0};
  for (Op op = load.op; !is_callable(ir, parent_op(op)); op = parent_op(op)) {
    Op around = parent_op(op);
    if (kind_of(ir, around) == OP_IF) {
      PUSH(ir->arena, nest.guards, op);
      continue;
    }
    Dimension d;
    if (kind_of(ir, around) != OP_FOR || is_written_in(writes, around) ||
        !split_linear(ir->arena, nest.start, loop_of(ir, around).index, &nest.start, &d.stride))
      break;
    d.count = polynomial_of(r, loop_of(ir, around).count);
    PUSH(ir->arena, nest.dimensions, d);
    nest.top = around;
    if (is_fixed_in(ir, &nest, around) && measure(ir->arena, &nest, load.size))
      best = nest;
  }
  return best;
}

/* Nothing is copied unless the load runs. */
static Value build_length(const Builder *b, const Nest *nest) {
  Value length = build_polynomial(b, nest->length), zero = build_size(b, 0);
  EACH (d, nest->dimensions)
    length =
        build_select(b, build_compare(b, SGT, build_polynomial(b, d.count), zero), length, zero);
  EACH (guarded, nest->guards) {
    Value condition = operand(parent_op(guarded), 0);
    bool holds = SAME(mlirOperationGetBlock(guarded), region_block(parent_op(guarded), 0));
    length = build_select(b, condition, holds ? length : zero, holds ? zero : length);
  }
  return length;
}

static void read_from_copy(Ranges *r, Access load, const Nest *nest) {
  Ir *ir = r->ir;
  EACH (guarded, nest->guards)
    hoist(ir, operand(parent_op(guarded), 0), nest->top);
  Builder b = builder_before(ir, nest->top);
  Value length = build_length(&b, nest), copy = build_scratch(&b, length, ALIGNMENT);
  Op fill =
      build_copy(&b, OP_MEMCPY, copy,
                 build_indexed(&b, ir->i8, nest->base, build_polynomial(&b, nest->start)), length);
  set_space(ir, fill, COPY_SPACE);
  b = builder_before(ir, load.op);
  Polynomial offset =
      add_multiple(ir->arena, split_address(r, load.address).offset, nest->start, -1);
  Value value = build_load(&b, type_of(result(load.op, 0)),
                           build_element(&b, ir->i8, copy, build_polynomial(&b, offset)));
  set_space(ir, definition(value), COPY_SPACE);
  set_mark(definition(value), MARK_STABLE);
  mlirValueReplaceAllUsesOfWith(result(load.op, 0), value);
  remark(ir, nest->top, "an array that it reads many times is saved once");
}

/* In a function that runs both sweeps at once, only its own writes count. */
static void save_arrays_in(Footprints *footprints, Op function, bool joint) {
  Ir *ir = footprints->ir;
  Ranges ranges = {ir};
  Accesses all = accesses_in(footprints, function);
  if (all.count > ACCESS_LIMIT)
    return;
  EACH (load, all) {
    if (kind_of(ir, load.op) != OP_LOAD || (load.traits & (UNSTABLE | OPAQUE)) != UNSTABLE ||
        !is_loop(ir, enclosing_scope(ir, load.op)) || !is_factor(ir, result(load.op, 0), USE_DEPTH))
      continue;
    Accesses writes = {0};
    EACH (write, all)
      if ((write.traits & WRITES) && may_overlap(load, write) && may_follow(ir, write, load.op))
        PUSH(ir->arena, writes, write);
    Nest nest = joint && !writes.count ? (Nest){0} : find_nest(&ranges, load, writes);
    if (nest.top.ptr)
      read_from_copy(&ranges, load, &nest);
  }
}

void save_arrays_once(Ir *ir) {
  Footprints footprints = {ir};
  CallWalk walk = {ir, is_linear_call};
  Map joint = {0};
  EACH_OF (op, ir->device ? (Ops){0} : nested_ops(ir, ir->module)) {
    if (kind_of(ir, op) == OP_PULLBACK)
      walk_calls(&walk, callee_of(ir, op));
    if (kind_of(ir, op) == OP_PULLBACK || (is_piece(ir, op) && kind_of(ir, op) != OP_STEPS))
      map_add(ir->arena, &joint, code_run_by(ir, op).ptr);
  }
  EACH_REVERSED (function, walk.functions)
    save_arrays_in(&footprints, function, map_get(&joint, function.ptr));
}
