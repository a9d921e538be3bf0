/* A tile of shared memory hides which adjoint a term belongs to. Where each thread stores to a slot
 * of its own, the address of a load says which thread has stored it, and so what. The reader then
 * computes that itself. */
#include "offload/staging.h"

#include "analysis/loops/footprint.h"
#include "analysis/paths.h"
#include "ir/motion.h"

#include <stdlib.h>

enum { MOST_OPS = 64 }; /* Of what a reader computes again. */

/* Stores, or copies, to the same bytes of a thread's slot. */
typedef struct {
  Ops ops;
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

static int64_t least_stride(const Tile *tile, int64_t above) {
  int64_t least = 0;
  for (int axis = 0; axis < AXES; axis++)
    if (tile->strides[axis] > above && (!least || tile->strides[axis] < least))
      least = tile->strides[axis];
  return least;
}

static bool add_writer(Stager *s, Tile *tile, Op op, Value address) {
  Ir *ir = s->ir;
  Writer writer = {{0},
                   0,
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
    if (other.offset < writer.offset + writer.bytes && writer.offset < other.offset + other.bytes) {
      PUSH(ir->arena, tile->writers.items[other_at].ops, op);
      return other.offset == writer.offset && other.bytes == writer.bytes;
    }
  PUSH(ir->arena, writer.ops, op);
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
  bool cheap = seen->entries.count <= MOST_OPS && (!rule_of(ir, op) || rule_of(ir, op)->cheap);
  EACH_OF (input, inputs_to(ir, value))
    cheap = cheap && is_cheap(s, input, ids, seen);
  return cheap;
}

static bool is_known_value(Stager *s, const Tile *tile, Value value) {
  return !(dependences_of(&s->k, value) & ON_STATE) &&
         is_cheap(s, value, slot_ids(tile), &(Map){0});
}

/* The ifs around the op that are not around `place`. */
static Ops guards_of(const KernelBody *k, Op op, Op place) {
  Ops all = controls_of(k, op);
  int common = controls_of(k, ancestor_beside(op, place)).count;
  return (Ops){all.items + common, all.count - common, 0};
}

/* One of its ops has run in every thread, as often as the reader has come there, but for the
 * threads that a guard keeps out for good. */
static bool is_known_writer(Stager *s, const Tile *tile, Ops ops, Op load) {
  Ir *ir = s->ir;
  Op first = ancestor_beside(ops.items[0], load);
  bool known = true, in_loop = false;
  EACH_OF (control, controls_of(&s->k, first)) {
    in_loop |= kind_of(ir, control) == OP_FOR;
    unsigned forbidden = ON_STATE | (ON_THREAD & (in_loop ? ~0U : ~slot_ids(tile)));
    known = known && kind_of(ir, control) != OP_WHILE &&
            !(dependences_of(&s->k, operand(control, kind_of(ir, control) == OP_FOR)) & forbidden);
  }
  EACH (op, ops) {
    bool copies = kind_of(ir, op) != OP_STORE;
    Op own = ancestor_beside(op, load);
    known = known && SAME(mlirOperationGetBlock(own), mlirOperationGetBlock(first)) &&
            mlirOperationIsBeforeInBlock(own, ancestor_beside(load, op)) &&
            is_known_value(s, tile, operand(op, copies)) &&
            (copies ? is_read_only(&s->k, operand(op, 1))
                    : SAME(type_of(operand(op, 0)), type_of(result(load, 0))));
    EACH_OF (guard, guards_of(&s->k, op, load))
      known =
          known && kind_of(ir, guard) == OP_IF && is_known_value(s, tile, operand(guard, 0)) &&
          !(dependences_of(&s->k, operand(guard, 0)) & (ON_BRANCH | (ON_THREAD & ~slot_ids(tile))));
  }
  return known && one_always_runs(ir, ops, mlirOperationGetBlock(first));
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
    return is_known_writer(s, tile, writer.ops, load);
  }
  return false;
}

static bool plan_tile(Stager *s, const Tile *tile) {
  int64_t stride = require_own_slots(s, tile);
  bool known = stride;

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
    in_loop |= !SAME(enclosing_scope(s->ir, reading.load),
                     enclosing_scope(s->ir, reading.writer.ops.items[0]));
  return in_loop && only_tiles_need_barriers(s);
}

/* What one op has written, if it has run. */
static Value build_stored(Replica *r, const Reading *reading, Op op) {
  if (kind_of(r->k->ir, op) == OP_STORE)
    return replicate(r, operand(op, 0));
  Value address = build_offset(&r->builder, replicate(r, operand(op, 1)), reading->offset);
  return result(clone_with_operands(&r->builder, reading->load, VALUES(address)), 0);
}

static Value build_guards(Replica *r, Ops guards, Op op) {
  Value all = build_integer(&r->builder, r->k->ir->i1, 1);
  EACH (guard, guards)
    all = build_select(&r->builder, all, replicate_guard(r, &r->builder, guard, op), all);
  return all;
}

/* The last of the first `count` ops that has run. */
static Value build_latest(Replica *r, const Reading *reading, int count) {
  Op op = reading->writer.ops.items[count - 1];
  if (count == 1)
    return build_stored(r, reading, op);
  Value ran = build_guards(r, guards_of(r->k, op, reading->load), op);
  Arm arms[2];
  for (int i = 0; i < 2; i++) {
    Replica inner = replica_within(r, arms[i].builder = builder_in_new_block(&r->builder));
    arms[i].yields = (Values){0};
    Value value = i ? build_latest(&inner, reading, count - 1) : build_stored(&inner, reading, op);
    PUSH(r->k->ir->arena, arms[i].yields, value);
  }
  return result(build_if(&r->builder, ran, arms[0], arms[1]), 0);
}

/* A slot whose thread has left holds nothing, so that reads as zero. */
static Value build_written(Replica *r, const Reading *reading, Ops controls) {
  Ir *ir = r->k->ir;
  if (!controls.count)
    return build_latest(r, reading, reading->writer.ops.count);
  Ops rest = {controls.items + 1, controls.count - 1, 0};
  if (kind_of(ir, controls.items[0]) != OP_IF ||
      !(dependences_of(r->k, operand(controls.items[0], 0)) & ON_THREAD))
    return build_written(r, reading, rest);
  Value ran = replicate_guard(r, &r->builder, controls.items[0], reading->load),
        loaded = result(reading->load, 0);
  Arm arms[] = {begin_arm(&r->builder), begin_arm(&r->builder)};
  Replica inner = replica_within(r, arms[0].builder);
  arms[0].yields = VALUES(build_written(&inner, reading, rest));
  arms[1].yields = VALUES(is_float(loaded) ? build_float(&arms[1].builder, type_of(loaded), 0)
                                           : build_null(&arms[1].builder, type_of(loaded)));
  return result(build_if(&r->builder, ran, arms[0], arms[1]), 0);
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
  return build_written(
      &other, reading,
      controls_of(&s->k, ancestor_beside(reading->writer.ops.items[0], reading->load)));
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
