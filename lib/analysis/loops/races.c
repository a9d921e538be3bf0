#include "analysis/loops/races.h"

#include "ir/control.h"
#include "ir/symbols.h"
#include "ir/teams.h"

#include <stdlib.h>

enum { SEARCH_DEPTH = 12, LARGEST = 1 << 20 };

/* Multiples of these, along x, make up an index: the thread's id, the id of its block's first
 * thread, a loop's index times the number of all threads, and 1. */
enum { THREAD, BLOCK_START, ROUND, ONE, TERMS };

typedef struct {
  bool known;
  int64_t times[TERMS];
} Index;

static Value unextended(const Ir *ir, Value value) {
  for (Op op; (op = definition(value)).ptr; value = operand(op, 0)) {
    OpKind kind = kind_of(ir, op);
    bool narrows = (kind == OP_TRUNC || kind == OP_ARITH_TRUNC) && SAME(type_of(value), ir->i32);
    if (kind != OP_SEXT && kind != OP_ZEXT && !narrows)
      break;
  }
  return value;
}

static bool reads(const Ir *ir, Value value, const char *coordinate) {
  Op op = definition(unextended(ir, value));
  return op.ptr && same_text(op_name(op), coordinate) && same_text(text_attr(ir, op, "axis"), "x");
}

static bool is_product(const Ir *ir, Value value, const char *first, const char *second) {
  Op op = defined_by(ir, unextended(ir, value), OP_MUL);
  for (int i = 0; op.ptr && i < 2; i++)
    if (reads(ir, operand(op, i), first) && reads(ir, operand(op, 1 - i), second))
      return true;
  return false;
}

static bool is_round(const Ir *ir, Value value) {
  Op op = defined_by(ir, value, OP_MUL);
  return op.ptr && is_product(ir, operand(op, 1), "offload.block_dim", "offload.grid_dim");
}

static Index term(int which, int64_t times) {
  Index index = {llabs(times) < LARGEST};
  index.times[which] = times;
  return index;
}

static Index combined(Index a, Index b, int64_t factor) {
  a.known &= b.known && llabs(factor) < LARGEST;
  for (int i = 0; a.known && i < TERMS; i++)
    a.known = llabs(a.times[i] += factor * b.times[i]) < LARGEST;
  return a;
}

static Index index_of(const Ir *ir, Value value, int depth) {
  int64_t number;
  value = unextended(ir, value);
  if (constant_integer(ir, value, &number))
    return term(ONE, number);
  if (reads(ir, value, "offload.thread_id"))
    return term(THREAD, 1);
  if (is_product(ir, value, "offload.block_id", "offload.block_dim") || is_round(ir, value))
    return term(is_round(ir, value) ? ROUND : BLOCK_START, 1);
  Op op = definition(value);
  OpKind kind = op.ptr && depth ? kind_of(ir, op) : OP_OTHER;
  if (kind == OP_ADD || kind == OP_ARITH_ADD || kind == OP_SUB)
    return combined(index_of(ir, operand(op, 0), depth - 1),
                    index_of(ir, operand(op, 1), depth - 1), kind == OP_SUB ? -1 : 1);
  for (int i = 0; kind == OP_MUL && i < 2; i++)
    if (constant_integer(ir, operand(op, i), &number))
      return combined(term(ONE, 0), index_of(ir, operand(op, 1 - i), depth - 1), number);
  return (Index){0};
}

/* In bytes from the address's base. */
static Index offset_of(Ir *ir, Value address) {
  Op op = definition(address);
  if (SAME(base_of(ir, address), address))
    return term(ONE, 0);
  Index offset = offset_of(ir, operand(op, 0));
  GepIndices indices = kind_of(ir, op) == OP_GEP ? gep_indices(ir, op) : (GepIndices){0};
  Type type = indices.count ? element_type(op) : (Type){0};
  EACH (index, indices) {
    bool member = index_at && is_struct_type(type);
    if (member)
      offset = combined(offset, term(ONE, member_offset(ir, type, index.number)), 1);
    type = index_at ? member_type(type, member ? index.number : 0) : type;
    if (!member)
      offset = combined(
          offset, index.known ? term(ONE, index.number) : index_of(ir, index.value, SEARCH_DEPTH),
          size_of(ir, type));
  }
  return offset;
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
} Races;

bool runs_in_team(const Program *p, Op function) { return map_get(&p->in_team, function.ptr); }

bool is_shared_node(const Program *p, const Node *node) {
  return node && (p->ir->device ? node->flags & (NODE_DUPLICATED | NODE_GLOBAL | NODE_ALIASED)
                                : map_get(&p->shared, node) != NULL);
}

static void share_nodes(Program *p, Cell cell) {
  Nodes nodes = reachable_nodes(p, cell);
  EACH (node, nodes)
    map_put(p->ir->arena, &p->shared, node, SHARED_BY_TEAM);
}

/* A team's threads have in common what it is given, the globals, and what those lead to. */
void find_teams(Program *p) {
  EACH (step, p->steps) {
    if (step.role != ROLE_CALL || IS_NULL(called_team(p->ir, step.op)))
      continue;
    Ops functions = functions_under(p->ir, referenced_symbol(p->ir, step.op));
    EACH (function, functions)
      map_add(p->ir->arena, &p->in_team, function.ptr);
    for (int i = 0; i < operand_count(step.op); i++)
      share_nodes(p, cell_of(p, operand(step.op, i)));
  }
  if (!p->in_team.entries.count)
    return;
  EACH (global, p->globals)
    share_nodes(p, global_cell(p, global));
  EACH (step, p->steps) {
    bool makes = step.role == ROLE_ALLOCA || step.role == ROLE_ALLOCATE;
    const Node *node = makes ? cell_of(p, result(step.op, 0)).node : NULL;
    if (is_shared_node(p, node) && runs_in_team(p, step.function))
      map_put(p->ir->arena, &p->shared, node, SHARED_BY_MAKER);
  }
}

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
  Index offset = offset_of(r->p->ir, address);
  int64_t stride = offset.times[THREAD], first = offset.times[ONE];
  if (!object->seen) {
    *object = (Object){true, false, object->shared, stride, first, first};
    r->parameters += !object->shared;
  }
  object->lowest = first < object->lowest ? first : object->lowest;
  object->highest = first + bytes > object->highest ? first + bytes : object->highest;
  object->spoiled |= !bytes || !offset.known || stride != object->stride ||
                     object->highest - object->lowest > llabs(stride) ||
                     offset.times[BLOCK_START] != (object->shared ? 0 : stride) ||
                     (offset.times[ROUND] && (object->shared || offset.times[ROUND] != stride));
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
  Races r = {p};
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
