/* Hands the matrix products and convolutions in plain loops to the runtime, which gives the product
 * and each factor's adjoint a tiled nest of its own. Each sum of the primal keeps its order. The
 * plain loops stay, for small sizes and for operands that overlap. */
#include "analysis/library.h"
#include "ir/motion.h"
#include "ir/report.h"
#include "loops/contraction.h"
#include "loops/loops.h"

enum { LEAST_EXTENT = 8, LEAST_VOLUME = 4096, MOST_PRODUCTS = 48, ALIGNMENT = 64 };
enum { FIRST_SPACE = -(1 << 29) - 4 };

/* A matrix as the runtime takes it. */
typedef struct {
  Op model; /* The access that it stands for; null for memory on the tape. */
  Value values, shadow, bytes, kept;
  Polynomial strides[AXES];
  Axis down, across;
  int64_t space;
} Array;

typedef struct {
  const Contraction *c;
  Ir *ir;
  Scope scope;
  bool reverse;
  Type type;
  int64_t size;
  Array a, b, sums;
  Map values;
  Values blocks;
} Emitter;

static Value fixed(const Emitter *e, const Builder *b, Polynomial a) {
  return build_fixed(&e->c->nest, b, a);
}

static Value build_start(const Emitter *e, const Builder *b, const Walk *walk) {
  if (IS_NULL(walk->access))
    return build_null(b, e->ir->pointer);
  hoist(e->ir, walk->start.base, e->c->nest.top);
  return build_element(b, e->ir->i8, walk->start.base, fixed(e, b, walk->start.offset));
}

static Polynomial span_of(const Emitter *e, const Array *m) {
  Arena *arena = e->ir->arena;
  Polynomial bytes = number_polynomial(arena, e->size);
  EACH_OF (axis, LIST(Ints, int, m->down, m->across))
    bytes = add_multiple(
        arena, bytes, multiply(arena, m->strides[axis], add_number(arena, e->c->extents[axis], -1)),
        1);
  return bytes;
}

/* Forward mode has no tape, and frees it after the epilogue. */
static Value build_temporary(Emitter *e, const Builder *b, Value bytes, int64_t space) {
  Value memory = e->reverse
                     ? build_scratch(b, bytes, ALIGNMENT)
                     : result(build_external_call(b, "malloc", e->ir->pointer, VALUES(bytes)), 0);
  set_space(b->ir, definition(memory), space);
  if (e->reverse)
    return memory;
  build_failure_if(b, build_is_null(b, memory), "out of memory in a derivative");
  PUSH(e->ir->arena, e->blocks, memory);
  return memory;
}

static Array place_array(Emitter *e, const Builder *b, Array m, const Walk *walk,
                         const Walk *shadow, bool varies) {
  m.model = walk->access;
  m.kept = build_null(b, e->ir->pointer);
  m.strides[m.across] = number_polynomial(e->ir->arena, e->size);
  m.strides[m.down] = scaled(e->ir->arena, e->c->extents[m.across], e->size);
  for (Axis axis = ROWS; m.model.ptr && axis < AXES; axis++)
    m.strides[axis] = walk->strides[axis];
  m.bytes = fixed(e, b, span_of(e, &m));
  m.values = m.model.ptr ? build_start(e, b, walk) : build_temporary(e, b, m.bytes, m.space);
  m.shadow = m.model.ptr || !varies
                 ? build_start(e, b, shadow)
                 : own_in_direction(e->scope, build_temporary(e, b, m.bytes, m.space - 1));
  if (IS_NULL(m.model) && varies)
    set_mark(build_clear(b, m.shadow, m.bytes), MARK_UNSEEN);
  return m;
}

/* For the present iterations of the loops. */
static Value build_place(const Emitter *e, const Builder *b, const Array *m, Value start) {
  const Contraction *c = e->c;
  Value indices[AXES] = {0};
  EACH_OF (axis, LIST(Ints, int, m->down, m->across)) {
    if (IS_NULL(c->loops[axis]))
      continue;
    indices[axis] = mapped(&e->values, loop_of(e->ir, c->loops[axis]).index);
    if ((c->band & AD_BAND_UPPER) && axis == (int)banded_axis(c))
      indices[axis] =
          build_exact(b, OP_ARITH_ADD, e->ir->i64, VALUES(indices[axis], indices[ROWS]));
    Value bytes = build_exact(b, OP_ARITH_MUL, e->ir->i64,
                              VALUES(indices[axis], fixed(e, b, m->strides[axis])));
    start = build_element(b, e->ir->i8, start, bytes);
  }
  return start;
}

/* A store to the program's memory has the marks of the one that it stands for, and so is logged and
 * announced in the product's place. */
static void store_entry(const Emitter *e, const Builder *b, const Array *m, Value value) {
  bool linear = is_linear(value);
  Values inputs = VALUES(value, build_place(e, b, m, linear ? m->shadow : m->values));
  if (m->model.ptr) {
    clone_with_operands(b, linear ? e->c->c_shadow.access : m->model, inputs);
    return;
  }
  Op store =
      linear ? build_effect(b, OP_LINEAR_STORE, inputs) : build_store(b, value, inputs.items[1]);
  set_space(e->ir, store, m->space - linear);
  if (!linear)
    set_mark(store, MARK_UNSEEN);
}

static Value load_sum(const Emitter *e, const Builder *b, bool linear) {
  const Array *m = &e->sums;
  Value place = build_place(e, b, m, linear ? m->shadow : m->values);
  Value sum = linear ? build_value(b, OP_LINEAR_LOAD, bridge_linear_type(e->type), VALUES(place))
                     : build_load(b, e->type, place);
  Op model = linear ? e->c->c_shadow.access : m->model, load = definition(sum);
  if (IS_NULL(model))
    set_space(e->ir, load, m->space - linear);
  else if (has_attr(model, MARK_SPACE))
    set_attr(load, MARK_SPACE, attr_of(model, MARK_SPACE));
  if (!linear)
    unaligned(load);
  if (!linear && (IS_NULL(model) || has_attr(model, MARK_PASSING)))
    set_mark(load, model.ptr ? MARK_PASSING : MARK_STABLE);
  return sum;
}

static Value build_count(const Emitter *e, const Builder *b, Axis axis, bool by_row) {
  const Contraction *c = e->c;
  Value extent = fixed(e, b, c->extents[axis]);
  if (!by_row || axis != banded_axis(c))
    return extent;
  Value row = mapped(&e->values, loop_of(e->ir, c->loops[ROWS]).index);
  Value below = fixed(e, b, add_number(e->ir->arena, c->extents[ROWS], -1));
  Value missing =
      c->band & AD_BAND_UPPER ? row : build_exact(b, OP_ARITH_SUB, e->ir->i64, VALUES(below, row));
  return build_exact(b, OP_ARITH_SUB, e->ir->i64, VALUES(extent, missing));
}

/* Stores each entry of a computed factor, or, without one, each sum in memory as it is. */
static void fill_array(Emitter *e, const Builder *b, const Array *m, const Factor *f) {
  Ir *ir = e->ir;
  Value row, column;
  Builder outer = begin_loop(b, &row), inner = begin_loop(&outer, &column);
  e->values = (Map){0};
  map_put(ir->arena, &e->values, loop_of(ir, e->c->loops[m->down]).index.ptr, row.ptr);
  map_put(ir->arena, &e->values, loop_of(ir, e->c->loops[m->across]).index.ptr, column.ptr);
  Values entries = f ? VALUES(f->value, f->tangent) : VALUES(load_sum(e, &inner, false), NO_VALUE);
  entries.count -= IS_NULL(entries.items[1]);
  Map ops = {0};
  EACH (entry, entries)
    find_factor_ops(e->c, entry, &ops);
  EACH (op, ops.entries)
    clone_op(&inner, (Op){(void *)op.key}, &e->values);
  EACH (entry, entries)
    store_entry(e, &inner, m, mapped(&e->values, entry));
  build_counted_loop(&outer, &inner, build_count(e, &outer, m->across, m->down == ROWS), NO_VALUES,
                     NO_VALUES);
  build_counted_loop(b, &outer, build_count(e, b, m->down, false), NO_VALUES, NO_VALUES);
}

static void emit_core(Emitter *e, const Builder *b, bool last) {
  const Contraction *c = e->c;
  EACH (total, c->totals)
    if (last)
      map_put(e->ir->arena, &e->values, total.ptr, load_sum(e, b, total_at).ptr);
    else
      store_entry(e, b, &e->sums, mapped(&e->values, c->first.items[total_at]));
}

/* The prologue or the epilogue of the op, which is or holds the core. */
static void emit_phase(Emitter *e, const Builder *b, Op op, bool last) {
  const Contraction *c = e->c;
  Ir *ir = e->ir;
  if (SAME(op, c->core)) {
    emit_core(e, b, last);
    return;
  }
  Op inside = c->core;
  while (!SAME(parent_op(inside), op))
    inside = parent_op(inside);
  bool repeats = is_loop(ir, op);
  Loop loop = repeats ? loop_of(ir, op) : (Loop){0};
  Builder body = repeats ? begin_loop_like(b, &loop, &e->values) : *b;
  EACH_OF (value, last ? loop.carried : NO_VALUES)
    map_put(ir->arena, &e->values, value.ptr, add_argument(&body, type_of(value)).ptr);
  Op end = terminator(mlirOperationGetBlock(inside));
  EACH_OP (held, mlirOperationGetBlock(inside))
    if (SAME(held, inside))
      emit_phase(e, &body, held, last);
    else if (!SAME(held, end) && map_get(last ? &c->epilogue : &c->prologue, held.ptr))
      clone_op(&body, held, &e->values);
  Values given = last ? mapped_values(ir, &e->values, operands(ir, end)) : NO_VALUES;
  if (repeats) {
    Value count = SAME(op, c->loops[ROWS])      ? build_count(e, b, ROWS, false)
                  : SAME(op, c->loops[COLUMNS]) ? build_count(e, b, COLUMNS, true)
                                                : build_count(e, b, TERMS, false);
    given =
        build_counted_loop(b, &body, count,
                           last ? mapped_values(ir, &e->values, loop.initial) : NO_VALUES, given)
            .results;
  }
  if (last)
    map_values(ir, &e->values, results(ir, op), given);
}

static void note_access(const Builder *b, const char *name, const Array *m) {
  static const char *const marks[] = {MARK_SPACE, MARK_STABLE, MARK_SETTLED, MARK_PASSING};
  Op access = build_external_call(b, name, (Type){0}, VALUES(m->values, m->bytes));
  for (int i = 0; m->model.ptr && i < COUNT_OF(marks); i++)
    if (has_attr(m->model, marks[i]) && (i != 1 || result_count(m->model)))
      set_attr(access, marks[i], attr_of(m->model, marks[i]));
  if (m->model.ptr)
    return;
  set_space(b->ir, access, m->space);
  set_mark(access, MARK_PASSING);
}

static Value build_steps(const Emitter *e, const Builder *b, const Array *m, Axis axis) {
  return build_binary(b, OP_UDIV, fixed(e, b, m->strides[axis]), build_size(b, e->size));
}

static void keep_factor(const Emitter *e, const Builder *b, Array *m, bool needed) {
  if (!needed || IS_NULL(m->model) || has_attr(m->model, MARK_STABLE))
    return;
  const Polynomial *extents = e->c->extents;
  Value size = build_size(b, e->size), one = build_size(b, 1);
  bool is_signal = m == &e->b && IS_NULL(e->c->loops[ROWS]);
  m->kept =
      build_value(b, OP_KEEP, e->ir->pointer,
                  is_signal ? VALUES(m->values, one, m->bytes, one, one, one)
                            : VALUES(m->values, size, fixed(e, b, extents[m->down]),
                                     fixed(e, b, extents[m->across]), build_steps(e, b, m, m->down),
                                     build_steps(e, b, m, m->across)));
  if (has_attr(m->model, MARK_SPACE))
    set_attr(definition(m->kept), MARK_SPACE, attr_of(m->model, MARK_SPACE));
}

/* To the analyses each matrix is the bytes that it spans. */
static void emit_product(Emitter *e, const Builder *b) {
  const Contraction *c = e->c;
  Ir *ir = e->ir;
  Value one = build_size(b, 1);
  Values shape = {0}, primal = {0}, derivative = {0};
  keep_factor(e, b, &e->a, e->reverse && c->b.tangent.ptr);
  keep_factor(e, b, &e->b, e->reverse && c->a.tangent.ptr);
  APPEND(ir->arena, shape, VALUES(build_size(b, e->size), build_size(b, c->band)));
  for (Axis axis = ROWS; axis < AXES; axis++)
    PUSH(ir->arena, shape, fixed(e, b, c->extents[axis]));
  const Array *arrays[] = {&e->a, &e->b, &e->sums};
  for (int i = 0; i < COUNT_OF(arrays); i++) {
    const Array *m = arrays[i];
    note_access(b, m == &e->sums ? "__adlir_updates" : "__adlir_reads", m);
    APPEND(ir->arena, shape,
           VALUES(build_steps(e, b, m, m->down), build_steps(e, b, m, m->across)));
    APPEND(ir->arena, derivative,
           VALUES(m->values, one, m->bytes, one, one, one, m->shadow, m->kept));
    PUSH(ir->arena, primal, m->values);
  }
  PUSH(ir->arena, primal, build_size(b, c->rounding));
  APPEND(ir->arena, primal, shape);
  APPEND(ir->arena, derivative, shape);
  build_external_call(b, NATIVE_PREFIX LOOP_PRODUCT, (Type){0}, primal);
  const char *routine = e->reverse ? LOOP_PRODUCT "_adjoint" : LOOP_PRODUCT "_tangent";
  Op call =
      build_op(b, OP_LIBRARY, NO_TYPES, derivative,
               ATTRS({"routine", string_attr(ir, routine)}, {"uses", string_attr(ir, "rra")}));
  if (e->reverse)
    set_mark(call, "backward");
}

static bool has_work(const Contraction *c, const Map *phase) {
  EACH (entry, phase->entries)
    if (kind_of(c->ir, (Op){(void *)entry.key}) != OP_YIELD ||
        operand_count((Op){(void *)entry.key}))
      return true;
  return false;
}

static Values emit_fast_path(Emitter *e, const Builder *b) {
  const Contraction *c = e->c;
  e->a = place_array(e, b, (Array){.down = ROWS, TERMS, FIRST_SPACE}, &c->a.walk, &c->a.shadow,
                     c->a.tangent.ptr);
  e->b = place_array(e, b, (Array){.down = TERMS, COLUMNS, FIRST_SPACE - 2}, &c->b.walk,
                     &c->b.shadow, c->b.tangent.ptr);
  e->sums =
      place_array(e, b, (Array){.down = ROWS, COLUMNS, FIRST_SPACE - 4}, &c->c, &c->c_shadow, true);
  if (c->totals.count || has_work(c, &c->prologue))
    emit_phase(e, b, c->nest.top, false);
  if (!c->totals.count)
    fill_array(e, b, &e->sums, NULL);
  if (IS_NULL(e->a.model))
    fill_array(e, b, &e->a, &c->a);
  if (IS_NULL(e->b.model))
    fill_array(e, b, &e->b, &c->b);
  emit_product(e, b);
  e->values = (Map){0};
  if (has_work(c, &c->epilogue))
    emit_phase(e, b, c->nest.top, true);
  EACH (block, e->blocks)
    build_external_call(b, "free", (Type){0}, VALUES(block));
  return mapped_values(e->ir, &e->values, results(e->ir, c->nest.top));
}

static Bounds build_access_hull(const Nest *nest, const Builder *b, Access access) {
  Address address = split_address(nest->ranges, access.address);
  Polynomial stride;
  if (!nest->sweeps_top)
    split_linear(b->ir->arena, address.offset, loop_of(b->ir, nest->top).index, &address.offset,
                 &stride);
  Bounds hull = build_hull(nest, b, address, 0, access.bytes.ptr ? 0 : access.size);
  if (access.bytes.ptr)
    hull.high = build_binary(b, OP_ADD, hull.high,
                             build_fixed(nest, b, polynomial_of(nest->ranges, access.bytes)));
  return hull;
}

static Value build_check(const Contraction *c, const Builder *b, Conflict conflict) {
  Value apart = build_apart(b, build_access_hull(&c->nest, b, conflict.a),
                            build_access_hull(&c->nest, b, conflict.b));
  if (!conflict.by_rows)
    return apart;
  Nest row = {c->nest.ranges, c->nest.top};
  Polynomial start, stride;
  split_linear(c->ir->arena, split_address(row.ranges, conflict.a.address).offset,
               loop_of(c->ir, row.top).index, &start, &stride);
  Value width = build_joint_width(b, build_access_hull(&row, b, conflict.a),
                                  build_access_hull(&row, b, conflict.b));
  return build_binary(b, OP_OR, apart, build_compare(b, SLE, width, build_fixed(&row, b, stride)));
}

static Value build_at_least(const Emitter *e, const Builder *b, Polynomial a, int64_t least) {
  return build_compare(b, SGE, fixed(e, b, a), build_size(b, least));
}

/* No two sums are in one place, by rows or by columns. */
static Value build_distinct(const Emitter *e, const Builder *b) {
  const Contraction *c = e->c;
  Arena *arena = e->ir->arena;
  Value either = build_integer(b, e->ir->i1, 0);
  for (Axis inner = c->loops[ROWS].ptr ? ROWS : COLUMNS; inner <= COLUMNS; inner++) {
    Polynomial line = multiply(arena, c->c.strides[inner], c->extents[inner]);
    Value apart = build_at_least(e, b, c->c.strides[inner], e->size);
    if (c->loops[ROWS].ptr)
      apart = build_binary(
          b, OP_AND, apart,
          build_at_least(e, b, add_multiple(arena, c->c.strides[!inner], line, -1), 0));
    either = build_binary(b, OP_OR, either, apart);
  }
  return either;
}

static Values build_shape_tests(const Emitter *e, const Builder *b) {
  const Contraction *c = e->c;
  Arena *arena = e->ir->arena;
  Values tests = {0};
  Value volume = build_size(b, 1);
  for (Axis axis = c->loops[ROWS].ptr ? ROWS : COLUMNS; axis < AXES; axis++) {
    volume = build_binary(b, OP_MUL, volume, fixed(e, b, c->extents[axis]));
    APPEND(arena, tests,
           VALUES(build_at_least(e, b, c->extents[axis], LEAST_EXTENT),
                  build_at_least(e, b, c->a.walk.strides[axis], 0),
                  build_at_least(e, b, c->b.walk.strides[axis], 0)));
  }
  PUSH(arena, tests, build_compare(b, SGE, volume, build_size(b, LEAST_VOLUME)));
  if (c->band)
    PUSH(arena, tests,
         build_at_least(e, b, add_multiple(arena, c->extents[banded_axis(c)], c->extents[ROWS], -1),
                        0));
  if (c->c.access.ptr)
    PUSH(arena, tests, build_distinct(e, b));
  return tests;
}

/* What a guard protects may be poison without it. */
static Value build_condition(const Emitter *e, const Builder *b) {
  const Contraction *c = e->c;
  Values tests = build_shape_tests(e, b);
  EACH (guarded, c->guards) {
    Value test = operand(parent_op(guarded), 0);
    hoist(e->ir, test, c->nest.top);
    bool holds = SAME(mlirOperationGetBlock(guarded), region_block(parent_op(guarded), 0));
    PUSH(e->ir->arena, tests, holds ? test : build_not(b, test));
  }
  EACH (conflict, c->conflicts)
    PUSH(e->ir->arena, tests, build_check(c, b, conflict));
  Value all = build_integer(b, e->ir->i1, 1);
  EACH (test, tests)
    all = build_binary(b, OP_AND, all, build_value(b, OP_FREEZE, e->ir->i1, VALUES(test)));
  return build_unanimous(b, e->scope, all);
}

static bool is_small(const Contraction *c) {
  int64_t volume = 1, extent;
  for (Axis axis = c->loops[ROWS].ptr ? ROWS : COLUMNS; axis < AXES; axis++) {
    extent = is_number(c->extents[axis], &extent) ? extent : LEAST_VOLUME;
    if (extent < LEAST_EXTENT)
      return true;
    volume *= extent < LEAST_VOLUME ? extent : LEAST_VOLUME;
  }
  return volume < LEAST_VOLUME;
}

static void contract(const Contraction *c, Scope scope, bool reverse) {
  Ir *ir = c->ir;
  Emitter e = {c, ir, scope, reverse, type_of(c->a.value), size_of(ir, type_of(c->a.value))};
  Builder b = builder_before(ir, c->nest.top);
  Value condition = build_condition(&e, &b);
  Arm fast = begin_arm(&b), plain = begin_arm(&b);
  fast.yields = emit_fast_path(&e, &fast.builder);
  plain.yields = results(ir, clone_op(&plain.builder, c->nest.top, &(Map){0}));
  remark(ir, c->nest.top, "tiled as a %s, if it is large and its operands are apart",
         IS_NULL(c->loops[ROWS]) ? "convolution"
         : c->band               ? "triangular matrix product"
                                 : "matrix product");
  Op choice = build_if(&b, condition, fast, plain);
  replace_op(c->nest.top, results(ir, choice));
  erase_dead_ops(ir, choice);
}

/* Gives whether the loop was the innermost of a contraction, whose other loops it then drops from
 * `loops`. */
static bool try_loop(Footprints *footprints, Ops *loops, Scope scope, bool reverse) {
  Ir *ir = footprints->ir;
  Op op = POP(*loops);
  Contraction c = {ir, {&(Ranges){ir}, .sweeps_top = true}, .copies = ir->inner && reverse};
  if (!is_canonical_loop(ir, op) || holds_loop(ir, op) || !find_product(&c, op) ||
      (IS_NULL(c.a.tangent) && IS_NULL(c.b.tangent)) || is_small(&c) ||
      (ir->inner && (c.band || IS_NULL(c.loops[ROWS]))))
    return false;
  if (!plan_phases(&c, footprints)) {
    remark(ir, c.nest.top, "not tiled: the product cannot be taken out of the loops around it");
    return false;
  }

  while (loops->count && is_inside(LAST(*loops), c.nest.top))
    loops->count--;
  contract(&c, scope, reverse);
  return true;
}

void contract_loops(Ir *ir, Scope scope) {
  if (has_attr(ir->module, MARK_TRAP))
    return;
  Map taped = taped_functions(ir);
  Footprints footprints = {ir};
  int count = 0;
  EACH_OF (function, functions_in(ir, scope)) {
    Ops loops = {0};
    EACH_OF (op, own_ops(ir, function))
      if (kind_of(ir, op) == OP_FOR && !has_attr(op, MARK_SHORT))
        PUSH(ir->arena, loops, op);
    while (loops.count && count < MOST_PRODUCTS)
      count += try_loop(&footprints, &loops, scope, map_get(&taped, function.ptr));
  }
}
