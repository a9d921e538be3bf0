#include "analysis/loops/races.h"

#include "ir/teams.h"

#include <stdlib.h>

enum { SEARCH_DEPTH = 12 };

/* Multiples of these, along x, make up an index: the thread's id, the id of its block's first
 * thread, the number of all threads times anything, and 1. */
enum { THREAD, BLOCK_START, ROUND, ONE, TERMS };

typedef struct {
  bool known;
  int64_t times[TERMS];
} Index;

static bool reads(const Ir *ir, Value value, const char *coordinate) {
  Op op = definition(value);
  return op.ptr && same_text(op_name(op), coordinate) && same_text(text_attr(ir, op, "axis"), "x");
}

/* TERMS if it is none of them. */
static int classify(const Ir *ir, Monomial term) {
  static const char *const names[] = {"offload.thread_id", "offload.block_id", "offload.block_dim",
                                      "offload.grid_dim"};
  enum { THREAD_ID = 1, BLOCK_ID = 2, BLOCK_DIM = 4, GRID_DIM = 8 };
  unsigned found = 0;
  for (int i = 0; i < term.degree; i++)
    for (int k = 0; k < COUNT_OF(names); k++)
      found |= (unsigned)reads(ir, term.atoms[i], names[k]) << k;
  if ((found & BLOCK_DIM) && (found & GRID_DIM))
    return ROUND;
  if (term.degree == 2 && found == (BLOCK_ID | BLOCK_DIM))
    return BLOCK_START;
  return !term.degree ? ONE : term.degree == 1 && found == THREAD_ID ? THREAD : TERMS;
}

/* In bytes from the address's base. */
static Index offset_of(Ranges *ranges, Value address) {
  Polynomial offset = split_address(ranges, address).offset;
  Index index = {!offset.unknown};
  EACH (term, offset.terms) {
    int which = classify(ranges->ir, term);
    index.known &= which != TERMS;
    if (which != TERMS)
      index.times[which] =
          which == ROUND ? gcd(index.times[which], term.factor) : index.times[which] + term.factor;
  }
  return index;
}

static bool varies_in_warp(Ir *ir, Value value, int depth) {
  Op op = definition(value);
  if (IS_NULL(op))
    return false;
  if (!depth || reads(ir, value, "offload.thread_id") || mlirOperationGetNumRegions(op) ||
      kind_of(ir, op) == OP_CALL || kind_of(ir, op) == OP_FUNCTION_CALL)
    return true;
  for (int i = 0; i < operand_count(op); i++)
    if (varies_in_warp(ir, operand(op, i), depth - 1))
      return true;
  return false;
}

/* All the loads from one parameter or shared array. */
typedef struct {
  bool seen, spoiled, shared;
  int64_t stride, lowest, highest;
} Object;

typedef struct {
  const Program *p;
  Map objects;  /* Parameter or global -> Object. */
  bool spoiled; /* Some load may be from any of them. */
  int parameters;
  Ranges ranges;
} Races;

static bool may_race(const Program *p, Value address) {
  Cell cell = cell_of(p, address);
  return holds_varied(p, cell) && origin_of(p, address) != ORIGIN_CONSTANT &&
         is_shared_node(p, cell.node);
}

static Object *object_of(Races *r, Value address) {
  Ir *ir = r->p->ir;
  Value base = base_of(ir, address);
  Op named = defined_by(ir, base, OP_ADDRESS_OF);
  bool shared = named.ptr && is_shared_global(ir, referenced_symbol(ir, named));
  if (!shared && root_parameter_of(r->p, address) < 0)
    return NULL;
  Object *object =
      RECORD(ir->arena, &r->objects, shared ? referenced_symbol(ir, named).ptr : base.ptr, Object);
  object->shared = shared;
  return object;
}

/* `bytes` is 0 for a copy. */
static void add_load(Races *r, Value address, int64_t bytes) {
  Object *object = object_of(r, address);
  r->spoiled |= !object;
  if (!object)
    return;
  Index offset = offset_of(&r->ranges, address);
  int64_t stride = offset.times[THREAD], first = offset.times[ONE];
  if (!object->seen) {
    *object = (Object){true, false, object->shared, stride, first, first};
    r->parameters += !object->shared;
  }
  object->lowest = first < object->lowest ? first : object->lowest;
  object->highest = first + bytes > object->highest ? first + bytes : object->highest;
  object->spoiled |=
      !bytes || !offset.known || stride != object->stride ||
      object->highest - object->lowest > llabs(stride) ||
      offset.times[BLOCK_START] != (object->shared ? 0 : stride) ||
      (offset.times[ROUND] && (object->shared || !stride || offset.times[ROUND] % stride));
}

static const char *sharing_of(Races *r, Value address) {
  const Object *object = r->spoiled ? NULL : object_of(r, address);
  if (object && !object->spoiled && (object->shared || has_attr(r->p->request, "uniform")))
    return object->shared ? "block" : r->parameters > 1 ? "apart" : "grid";
  return varies_in_warp(r->p->ir, address, SEARCH_DEPTH) ? NULL : "uniform";
}

static Map find_team_sharing(const Program *p) {
  Map sharing = {0};
  EACH (step, p->steps)
    for (int i = 0; runs_in_team(p, step.function) && i < operand_count(step.op); i++) {
      Value address = operand(step.op, i);
      if (is_pointer(address) && may_race(p, address))
        map_put(p->ir->arena, &sharing, address.ptr, map_get(&p->shared, cell_of(p, address).node));
    }
  return sharing;
}

Map find_sharing(const Program *p) {
  if (!p->ir->device)
    return find_team_sharing(p);
  Races r = {p, .ranges = {p->ir, .modular = true}};
  EACH (step, p->steps) {
    if (step.role == ROLE_LOAD && is_varied(p, result(step.op, 0)) &&
        may_race(p, operand(step.op, 0)))
      add_load(&r, operand(step.op, 0), stored_size(p->ir, type_of(result(step.op, 0))));
    else if (step.role == ROLE_COPY && may_race(p, operand(step.op, 1)))
      add_load(&r, operand(step.op, 1), 0);
    r.spoiled |= kind_of(p->ir, step.op) == OP_CUSTOM;
  }
  Map sharing = {0};
  EACH (step, p->steps)
    if (step.role == ROLE_LOAD && is_varied(p, result(step.op, 0)) &&
        may_race(p, operand(step.op, 0)))
      map_put(p->ir->arena, &sharing, operand(step.op, 0).ptr, sharing_of(&r, operand(step.op, 0)));
  return sharing;
}
