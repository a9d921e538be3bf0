/* A tile of shared memory hides which adjoint a term belongs to. Where each thread stores to a slot
 * of its own, the address of a load says which thread has stored it, and so what. The reader then
 * computes that itself. */
#include "offload/staging.h"

#include "analysis/loops/footprint.h"
#include "ir/motion.h"

#include <stdlib.h>

enum { MOST_OPS = 64 }; /* Of what a reader computes again. */

/* A store or a copy to `offset` within the thread's slot. */
typedef struct {
  Op op;
  int64_t offset, bytes;
} Writer;

typedef struct {
  VEC(Writer) writers;
  Ops loads;
  int64_t strides[AXES]; /* 0 along an axis whose threads have the same slot. */
} Tile;

typedef struct {
  Op load;
  Writer writer;
  int64_t offset; /* In what that writes. */
  Polynomial ids[AXES];
  const Tile *tile;
} Reading;

typedef struct {
  Ir *ir;
  KernelBody k;
  Grid grid;
  Map tiles; /* Global -> Tile. */
  VEC(Reading) readings;
  Polynomials conditions;
} Stager;

static Op shared_array_of(const Ir *ir, Value address) {
  Op named = is_pointer(address) ? defined_by(ir, base_of(ir, address), OP_ADDRESS_OF) : (Op){0};
  Op global = named.ptr ? referenced_symbol(ir, named) : named;
  return global.ptr && is_shared_global(ir, global) ? global : (Op){0};
}

/* The store to shared memory that ends an arm, or null. */
static Op last_store(const Ir *ir, Op branch, int arm) {
  Ops ops = region_block(branch, arm).ptr ? block_ops(ir, region_block(branch, arm)) : (Ops){0};
  Op store = ops.count > 1 ? ops.items[ops.count - 2] : (Op){0};
  return store.ptr && kind_of(ir, store) == OP_STORE && shared_array_of(ir, operand(store, 1)).ptr
             ? store
             : (Op){0};
}

/* Two arms that store to one place, as at the edge of a matrix, choose a value for one store. */
static void merge_stores(Ir *ir, Op branch) {
  Op stores[] = {last_store(ir, branch, 0), last_store(ir, branch, 1)};
  if (IS_NULL(stores[0]) || IS_NULL(stores[1]) ||
      !SAME(type_of(operand(stores[0], 0)), type_of(operand(stores[1], 0))))
    return;
  Ranges ranges = {ir, .modular = true};
  Address places[] = {split_address(&ranges, operand(stores[0], 1)),
                      split_address(&ranges, operand(stores[1], 1))};
  if (!SAME(places[0].base, places[1].base) ||
      !are_equal(ir->arena, places[0].offset, places[1].offset) ||
      !hoist(ir, operand(stores[0], 1), branch))
    return;
  Arm arms[2];
  for (int i = 0; i < 2; i++) {
    Values yields = arm_yields(ir, branch, i);
    PUSH(ir->arena, yields, operand(stores[i], 0));
    arms[i].yields = yields;
  }
  Builder b = builder_before(ir, branch);
  for (int i = 0; i < 2; i++) {
    arms[i].builder = builder_in_new_block(&b);
    move_ops(&arms[i].builder, mlirBlockGetFirstOperation(region_block(branch, i)), stores[i]);
  }
  Values outputs = results(ir, build_if(&b, operand(branch, 0), arms[0], arms[1]));
  clone_with_operands(&b, stores[0], VALUES(POP(outputs), operand(stores[0], 1)));
  replace_op(branch, outputs);
}

static int64_t least_stride(const Tile *tile, int64_t above) {
  int64_t least = 0;
  for (int axis = 0; axis < AXES; axis++)
    if (tile->strides[axis] > above && (!least || tile->strides[axis] < least))
      least = tile->strides[axis];
  return least;
}

static bool add_writer(Stager *s, Tile *tile, Op op, Value address) {
  Ir *ir = s->ir;
  Writer writer = {op, 0,
                   kind_of(ir, op) == OP_STORE ? stored_size(ir, type_of(operand(op, 0)))
                                               : constant_length(ir, op)};
  Polynomial rest = split_address(&s->grid.ranges, address).offset;
  for (int axis = 0; axis < AXES; axis++) {
    Polynomial stride;
    int64_t step;
    if (!split_linear(ir->arena, rest, s->grid.coordinates[axis], &rest, &stride) ||
        !is_number(stride, &step) || step < 0 ||
        (tile->writers.count && step != tile->strides[axis]))
      return false;
    tile->strides[axis] = step;
  }
  if (!is_number(rest, &writer.offset) || writer.offset < 0 || writer.bytes <= 0 ||
      writer.offset + writer.bytes > least_stride(tile, 0))
    return false;
  EACH (other, tile->writers)
    if (other.offset < writer.offset + writer.bytes && writer.offset < other.offset + other.bytes)
      return false;
  PUSH(ir->arena, tile->writers, writer);
  return true;
}

static bool add_use(Stager *s, Op op, int at) {
  Ir *ir = s->ir;
  Op global = shared_array_of(ir, operand(op, at));
  OpKind kind = kind_of(ir, op);
  if (IS_NULL(global) || kind == OP_GEP || kind == OP_SPACE_CAST || kind == OP_TYPED)
    return true;
  Tile *tile = RECORD(ir->arena, &s->tiles, global.ptr, Tile);
  if (kind == OP_LOAD)
    PUSH(ir->arena, tile->loads, op);
  return kind == OP_LOAD || (kind == (at ? OP_STORE : OP_MEMCPY) && at < 2 &&
                             add_writer(s, tile, op, operand(op, at)));
}

static unsigned slot_ids(const Tile *tile) {
  unsigned ids = 0;
  for (int axis = 0; axis < AXES; axis++)
    ids |= (unsigned)(tile->strides[axis] > 0) << axis;
  return ids;
}

static bool is_cheap(Stager *s, Value value, unsigned ids, Map *seen) {
  Ir *ir = s->ir;
  Op op = definition(value);
  if (!(dependences_of(&s->k, value) & ids) || !map_add(ir->arena, seen, value.ptr))
    return true;
  Values inputs = operands(ir, op);
  for (int arm = 0; kind_of(ir, op) == OP_IF && arm < 2; arm++)
    PUSH(ir->arena, inputs, arm_yields(ir, op, arm).items[mlirOpResultGetResultNumber(value)]);
  bool cheap = seen->entries.count <= MOST_OPS && (!rule_of(ir, op) || rule_of(ir, op)->cheap);
  EACH (input, inputs)
    cheap = cheap && is_cheap(s, input, ids, seen);
  return cheap;
}

/* Every thread has run it as often as the reader, but for those that a guard keeps out for good. */
static bool is_known_writer(Stager *s, const Tile *tile, Op op) {
  Ir *ir = s->ir;
  bool copies = kind_of(ir, op) != OP_STORE, in_loop = false;
  EACH_OF (control, controls_of(&s->k, op)) {
    if (kind_of(ir, control) != OP_IF && kind_of(ir, control) != OP_FOR)
      return false;
    in_loop |= kind_of(ir, control) == OP_FOR;
    unsigned forbidden = ON_STATE | (ON_THREAD & (in_loop ? ~0U : ~slot_ids(tile)));
    if (dependences_of(&s->k, operand(control, kind_of(ir, control) == OP_FOR)) & forbidden)
      return false;
  }
  Value source = operand(op, copies);
  return !(dependences_of(&s->k, source) & ON_STATE) && (!copies || is_read_only(&s->k, source)) &&
         is_cheap(s, source, slot_ids(tile), &(Map){0});
}

/* Takes the terms that are multiples of the stride out of `rest`, and gives their quotient. */
static Polynomial take_multiples(Arena *arena, Polynomial *rest, int64_t stride) {
  Polynomial quotient = {0};
  EACH (term, rest->terms) {
    term.factor = !term.degree || term.factor % stride == 0 ? term.factor / stride : 0;
    if (term.factor)
      quotient = add_multiple(arena, quotient, monomial_polynomial(arena, term), 1);
  }
  *rest = add_multiple(arena, *rest, quotient, -stride);
  return quotient;
}

/* Gives the offset in the slot; negative if the writer cannot be told. */
static int64_t find_ids(Stager *s, Reading *reading, int64_t stride, Polynomial rest) {
  Arena *arena = s->ir->arena;
  int axis = 0;
  while (reading->tile->strides[axis] != stride)
    axis++;
  Polynomial extent = atom_polynomial(arena, s->grid.coordinates[AD_BLOCK_DIM + axis]);
  reading->ids[axis] = take_multiples(arena, &rest, stride);
  if (!prove_below(&s->grid, reading->load, reading->ids[axis], extent, &s->conditions))
    return -1;
  int64_t below = 0, offset;
  for (int other = 0; other < AXES; other++) {
    int64_t own = reading->tile->strides[other];
    if (own == stride && other != axis)
      return -1;
    below = own < stride && own > below ? own : below;
  }
  return below ? find_ids(s, reading, below, rest) : is_number(rest, &offset) ? offset : -1;
}

/* No two threads that differ in their slot's ids have the same slot. Gives the greatest stride. */
static int64_t require_own_slots(Stager *s, const Tile *tile) {
  Arena *arena = s->ir->arena;
  int64_t greatest = 0;
  for (int axis = 0; axis < AXES; axis++) {
    int64_t stride = tile->strides[axis], next = stride ? least_stride(tile, stride) : 0;
    Polynomial extent = atom_polynomial(arena, s->grid.coordinates[AD_BLOCK_DIM + axis]);
    if (next)
      PUSH(arena, s->conditions, add_number(arena, scaled(arena, extent, -1), next / stride));
    greatest = stride > greatest ? stride : greatest;
  }
  return greatest;
}

static bool precedes(Op writer, Op load) {
  while (load.ptr && !SAME(mlirOperationGetBlock(load), mlirOperationGetBlock(writer)))
    load = parent_op(load);
  return load.ptr && mlirOperationIsBeforeInBlock(writer, load);
}

static bool plan_load(Stager *s, const Tile *tile, Op load, int64_t stride) {
  Ir *ir = s->ir;
  Reading reading = {load, .tile = tile};
  Polynomial place = split_address(&s->grid.ranges, operand(load, 0)).offset;
  int64_t offset = place.unknown ? -1 : find_ids(s, &reading, stride, place);
  Type type = type_of(result(load, 0));
  EACH (writer, tile->writers) {
    reading.writer = writer;
    reading.offset = offset - writer.offset;
    if (offset < 0 || reading.offset < 0 || reading.offset + stored_size(ir, type) > writer.bytes)
      continue;
    PUSH(ir->arena, s->readings, reading);
    return precedes(writer.op, load) &&
           (kind_of(ir, writer.op) != OP_STORE || SAME(type, type_of(operand(writer.op, 0))));
  }
  return false;
}

static bool plan_tile(Stager *s, const Tile *tile) {
  int64_t stride = require_own_slots(s, tile);
  bool known = stride;
  EACH (writer, tile->writers)
    known = known && is_known_writer(s, tile, writer.op);
  EACH (load, tile->loads)
    known = known && plan_load(s, tile, load, stride);
  return known;
}

/* No thread reads or writes after a barrier what another has written before it. */
static bool only_tiles_need_barriers(const Stager *s) {
  Ops barriers = nested_ops_of_kind(s->ir, s->k.function, OP_BARRIER);
  EACH (step, s->grid.p->steps)
    EACH_OF (address, step.role == ROLE_INERT || step.role == ROLE_ADDRESS
                          ? NO_VALUES
                          : operands(s->ir, step.op)) {
      if (!map_get(&s->k.written, base_of(s->ir, address).ptr))
        continue;
      EACH (barrier, barriers)
        if (may_follow(s->ir, (Access){barrier}, step.op))
          return false;
    }
  return !s->k.writes_anywhere;
}

/* A block that must be as large as a tile is taken to be no larger, which fixes its extent. */
static void fix_extent(Stager *s, int axis) {
  Arena *arena = s->ir->arena;
  Polynomial extent = atom_polynomial(arena, s->grid.coordinates[AD_BLOCK_DIM + axis]);
  int64_t least = 1, number;
  EACH (condition, s->conditions)
    if (is_number(add_multiple(arena, extent, condition, -1), &number) && number > least)
      least = number;
  if (least > 1)
    PUSH(arena, s->conditions, add_number(arena, scaled(arena, extent, -1), least));
}

static bool plan_tiles(Stager *s) {
  EACH (step, s->grid.p->steps)
    for (int i = 0; i < operand_count(step.op); i++)
      if (!add_use(s, step.op, i))
        return false;
  EACH (entry, s->tiles.entries)
    if (!plan_tile(s, entry.value))
      return false;
  for (int axis = 0; axis < AXES; axis++)
    fix_extent(s, axis);
  bool in_loop = false;
  EACH (reading, s->readings)
    in_loop |=
        !SAME(enclosing_scope(s->ir, reading.load), enclosing_scope(s->ir, reading.writer.op));
  return in_loop && only_tiles_need_barriers(s);
}

/* A slot whose thread has left holds nothing, so that reads as zero. */
static Value build_written(Replica *r, const Reading *reading, Ops controls) {
  Ir *ir = r->k->ir;
  Op writer = reading->writer.op;
  Builder b = r->builder;
  Type type = type_of(result(reading->load, 0));
  if (!controls.count && kind_of(ir, writer) == OP_STORE)
    return replicate(r, operand(writer, 0));
  if (!controls.count) {
    Value address = build_offset(&b, replicate(r, operand(writer, 1)), reading->offset);
    return result(clone_with_operands(&b, reading->load, VALUES(address)), 0);
  }
  Ops inner = {controls.items + 1, controls.count - 1, 0};
  if (kind_of(ir, controls.items[0]) != OP_IF ||
      !(dependences_of(r->k, operand(controls.items[0], 0)) & ON_THREAD))
    return build_written(r, reading, inner);
  Value ran = replicate_guard(r, &b, controls.items[0], writer);
  Arm arms[] = {begin_arm(&b), begin_arm(&b)};
  r->builder = arms[0].builder;
  arms[0].yields = VALUES(build_written(r, reading, inner));
  arms[1].yields =
      VALUES(is_float(result(reading->load, 0)) ? build_float(&arms[1].builder, type, 0)
                                                : build_null(&arms[1].builder, type));
  return result(build_if(&b, ran, arms[0], arms[1]), 0);
}

static Value build_reading(Stager *s, const Reading *reading) {
  Ir *ir = s->ir;
  Builder b = builder_before(ir, reading->load);
  Replica own = {&s->k, b, .place = reading->load};
  Replica other = {&s->k, b, .place = reading->load, .replaced = slot_ids(reading->tile)};
  for (int i = 0; i < AD_LANE_ID; i++)
    if (s->k.coordinates[i].ptr)
      map_put(ir->arena, &own.values, s->grid.coordinates[i].ptr, s->k.coordinates[i].ptr);
  for (int axis = 0; axis < AXES; axis++)
    if (reading->tile->strides[axis])
      map_put(ir->arena, &other.values, s->k.coordinates[axis].ptr,
              build_exact(&b, OP_ARITH_TRUNC, ir->i32,
                          VALUES(replicate_polynomial(&own, &b, reading->ids[axis])))
                  .ptr);
  return build_written(&other, reading, controls_of(&s->k, reading->writer.op));
}

static void remove_tiles(Stager *s) {
  Ir *ir = s->ir;
  EACH (reading, s->readings)
    mlirValueReplaceAllUsesOfWith(result(reading.load, 0), build_reading(s, &reading));
  EACH (step, s->grid.p->steps) {
    OpKind kind = kind_of(ir, step.op);
    bool accesses = kind == OP_LOAD || kind == OP_STORE || kind == OP_MEMCPY || kind == OP_TYPED;
    if (kind == OP_BARRIER ||
        (accesses && shared_array_of(ir, operand(step.op, kind == OP_STORE)).ptr))
      mlirOperationDestroy(step.op);
  }
  erase_dead_ops(ir, s->k.function);
  run_passes_on(ir, s->k.function, "cse");
}

Value read_through_shared(const Program *p, const Builder *b, const Map *values) {
  Ir *ir = p->ir;
  Ops branches = nested_ops_of_kind(ir, p->root, OP_IF);
  EACH_REVERSED (branch, branches)
    merge_stores(ir, branch);
  Stager s = {ir, open_body(ir, p->root)};
  s.grid = open_grid(list_steps(ir, p->request));
  Value shaped = NO_VALUE;
  if (plan_tiles(&s)) {
    shaped = build_conditions(b, values, s.conditions);
    remove_tiles(&s);
    set_mark(p->request, MARK_UNSTAGED);
  }
  close_grid(&s.grid);
  return shaped;
}
