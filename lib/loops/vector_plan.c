/* Decides whether an innermost loop can run several iterations at once. Each op then runs for all
 * lanes before the next does, which is right unless two accesses within that many iterations of
 * each other overlap. Two additions to memory may overlap in any way, since their order is free. */
#include "analysis/loops/sums.h"
#include "ir/motion.h"
#include "ir/tables.h"
#include "ir/teams.h"
#include "loops/vectorizer.h"

#include <stdlib.h>
#include <string.h>

enum { HAZARD_LIMIT = 40, OP_LIMIT = 1500 };
/* Each op that runs lane by lane has to be paid for by this many that do not. */
enum { PER_SERIAL_OP = 6 };

static bool is_number_type(const Ir *ir, Type type) {
  return SAME(type, ir->f32) || SAME(type, ir->f64) || SAME(type, ir->i1) || SAME(type, ir->i8) ||
         SAME(type, ir->i32) || SAME(type, ir->i64);
}

bool is_elementwise(Ir *ir, Op op) {
  static const bool kinds[OP_KIND_COUNT] = {
      [OP_FCMP] = true,        [OP_SELECT] = true,       [OP_FP_EXTEND] = true, [OP_TRUNC] = true,
      [OP_FP_TRUNCATE] = true, [OP_INT_TO_FLOAT] = true, [OP_ZEXT] = true,      [OP_AND] = true,
      [OP_OR] = true,          [OP_XOR] = true};
  for (int i = 0; i < operand_count(op); i++)
    if (!is_number_type(ir, type_of(operand(op, i))))
      return false;
  const Rule *rule = rule_of(ir, op);
  if (result_count(op) != 1 || !is_number_type(ir, type_of(result(op, 0))))
    return false;
  return rule ? !*rule->libm || ((rule->cheap || same_text(rule->libm, "sqrt")) && *rule->op)
              : kinds[kind_of(ir, op)];
}

static bool varies(const VectorPlan *p, Value value) { return map_get(&p->varying, value.ptr); }

static int use_count(Value value) {
  int count = 0;
  EACH_USE (use, value)
    count++;
  return count;
}

static Carry carry_of(const VectorPlan *p, int at) {
  Value value = p->loop.carried.items[at];
  if (SAME(value, p->loop.next.items[at]))
    return CARRY_UNCHANGED;
  return is_number_type(p->ir, type_of(value)) && is_sum(p->ir, &p->loop, at) ? CARRY_SUM
                                                                              : CARRY_SERIAL;
}

/* A stack variable whose address goes nowhere. */
static bool is_variable(const Ir *ir, Value address) {
  if (IS_NULL(defined_by(ir, address, OP_ALLOCA)))
    return false;
  EACH_USE (use, address) {
    OpKind kind = kind_of(ir, mlirOpOperandGetOwner(use));
    if (kind != OP_LOAD && (kind != OP_STORE || !mlirOpOperandGetOperandNumber(use)))
      return false;
  }
  return true;
}

static Value accessed(const Ir *ir, Op op) {
  return kind_of(ir, op) == OP_STORE ? operand(op, 0) : result(op, 0);
}

/* All its uses are of one float type, and come after a store of the same iteration. */
static bool is_private_variable(const VectorPlan *p, Value address) {
  if (!is_variable(p->ir, address))
    return false;
  EACH_USE (candidate, address) {
    Op store = mlirOpOperandGetOwner(candidate);
    bool first = kind_of(p->ir, store) == OP_STORE && is_inside(store, p->loop.op) &&
                 is_float(operand(store, 0));
    EACH_USE (use, address) {
      Op user = mlirOpOperandGetOwner(use);
      first = first && SAME(type_of(accessed(p->ir, user)), type_of(operand(store, 0)));
      while (user.ptr && !SAME(mlirOperationGetBlock(user), mlirOperationGetBlock(store)))
        user = parent_op(user);
      first = first && user.ptr && !mlirOperationIsBeforeInBlock(user, store);
    }
    if (first)
      return true;
  }
  return false;
}

static const char *find_varying(VectorPlan *p, Ops ops) {
  Ir *ir = p->ir;
  map_add(ir->arena, &p->varying, p->loop.index.ptr);
  p->carries = NEW_ARRAY(ir->arena, Carry, p->loop.carried.count);
  EACH (carried, p->loop.carried)
    if ((p->carries[carried_at] = carry_of(p, carried_at)))
      map_add(ir->arena, &p->varying, carried.ptr);
  EACH (op, ops) {
    OpKind kind = kind_of(ir, op);
    if (kind == OP_ABORT_IF || (kind == OP_IF && varies(p, operand(op, 0))))
      return "it branches";
    if (kind != OP_IF && kind != OP_YIELD && kind != OP_TIE && kind != OP_LOAD &&
        kind != OP_STORE &&
        (mlirOperationGetNumRegions(op) || !bridge_is_effect_free(op) || result_count(op) != 1))
      return "it calls a function or copies memory";
    bool differs = kind == OP_IF || (kind == OP_LOAD && is_private_variable(p, operand(op, 0)));
    for (int i = 0; i < operand_count(op); i++)
      differs |= varies(p, operand(op, i));
    for (int i = 0; differs && i < result_count(op); i++) {
      if (kind == OP_IF && !is_number_type(ir, type_of(result(op, i))))
        return "it branches";
      map_add(ir->arena, &p->varying, result(op, i).ptr);
    }
  }
  return NULL;
}

/* Absorbs the load and the add that stand right before the store. */
static Value added_term(VectorPlan *p, Op store) {
  Op add = kind_of(p->ir, store) == OP_STORE ? definition(operand(store, 0)) : (Op){0};
  Op load =
      is_reassociable_addition(p->ir, add) ? defined_by(p->ir, operand(add, 0), OP_LOAD) : (Op){0};
  if (IS_NULL(load) || !SAME(operand(load, 0), operand(store, 1)) || !is_elementwise(p->ir, add) ||
      !SAME(mlirOperationGetNextInBlock(load), add) ||
      !SAME(mlirOperationGetNextInBlock(add), store) || use_count(result(load, 0)) != 1 ||
      use_count(result(add, 0)) != 1)
    return NO_VALUE;
  map_add(p->ir->arena, &p->absorbed, load.ptr);
  map_add(p->ir->arena, &p->absorbed, add.ptr);
  return operand(add, 1);
}

static bool is_fixed(const VectorPlan *p, Polynomial a) {
  EACH (term, a.terms)
    for (int i = 0; i < term.degree; i++)
      if (varies(p, term.atoms[i]))
        return false;
  return true;
}

static Walk find_walk(VectorPlan *p, Ranges *ranges, Stream *s) {
  if (!varies(p, s->access.address))
    return is_private_variable(p, s->access.address) ? WALK_PRIVATE : WALK_FIXED;
  Address address = split_address(ranges, s->access.address);
  Type type = type_of(accessed(p->ir, s->access.op));
  Polynomial stride;
  s->base = address.base;
  bool consecutive =
      split_linear(p->ir->arena, address.offset, p->loop.index, &s->start, &stride) &&
      is_number(stride, &s->stride) && llabs(s->stride) == s->access.size && !varies(p, s->base) &&
      is_fixed(p, s->start) && is_number_type(p->ir, type) && !SAME(type, p->ir->i1);
  return consecutive ? WALK_CONSECUTIVE : WALK_SCATTERED;
}

static bool is_unconditional(const VectorPlan *p, Op op) { return SAME(parent_op(op), p->loop.op); }

static const char *find_streams(VectorPlan *p, Accesses accesses) {
  Ranges ranges = {p->ir};
  EACH_REVERSED (access, accesses) {
    if (access.traits & OPAQUE)
      return "it has a volatile or atomic access";
    if (map_get(&p->absorbed, access.op.ptr))
      continue;
    Stream *s = RECORD(p->ir->arena, &p->stream_of, access.op.ptr, Stream);
    *s = (Stream){access, .term = added_term(p, access.op)};
    s->walk = find_walk(p, &ranges, s);
    if (s->walk == WALK_FIXED && (access.traits & WRITES) &&
        (IS_NULL(s->term) ||
         !(is_unconditional(p, access.op) || is_variable(p->ir, access.address))))
      return "every iteration stores to the same place";
    PUSH(p->ir->arena, p->streams, s);
  }
  return NULL;
}

/* In bytes from `a` to `b`, if that is a known number. */
static bool known_distance(const VectorPlan *p, const Stream *a, const Stream *b, int64_t *bytes) {
  return a->walk == WALK_CONSECUTIVE && b->walk == WALK_CONSECUTIVE && a->stride == b->stride &&
         SAME(a->base, b->base) &&
         is_number(add_multiple(p->ir->arena, b->start, a->start, -1), bytes);
}

static bool conflicts(const VectorPlan *p, const Stream *a, const Stream *b) {
  if (is_variable(p->ir, a->access.address) || is_variable(p->ir, b->access.address)) {
    if (!SAME(a->access.address, b->access.address) || a->walk == WALK_PRIVATE)
      return false;
  }
  return ((a->access.traits | b->access.traits) & WRITES) && !(a->term.ptr && b->term.ptr) &&
         may_overlap(a->access, b->access);
}

/* The iterations by which `s` reaches an element before `other` does, if they could be gathered. */
static int lead_over(const VectorPlan *p, const Stream *s, const Stream *other) {
  int64_t bytes;
  if (IS_NULL(s->term) || IS_NULL(other->term) || !is_unconditional(p, s->access.op) ||
      !is_unconditional(p, other->access.op) || !known_distance(p, other, s, &bytes) ||
      !SAME(type_of(s->term), type_of(other->term)) || bytes % s->stride)
    return -1;
  return bytes / s->stride <= p->lanes ? (int)(bytes / s->stride) : -1;
}

static bool can_gather(const VectorPlan *p, const Stream *s) {
  int64_t bytes;
  EACH (other, p->streams)
    if (conflicts(p, s, other) && known_distance(p, s, other, &bytes))
      return false;
  return true;
}

static void gather_neighbours(VectorPlan *p) {
  EACH (last, p->streams) {
    bool gathers = !last->gatherer && can_gather(p, last), leads = false;
    EACH (other, p->streams) {
      gathers = gathers && (other->gatherer || lead_over(p, last, other) <= 0);
      leads |= !other->gatherer && lead_over(p, other, last) > 0;
    }
    EACH (s, p->streams)
      if (gathers && leads && !s->gatherer && lead_over(p, s, last) >= 0) {
        s->gatherer = last;
        s->lead = lead_over(p, s, last);
        last->members++;
      }
  }
}

/* It can be computed for any iteration, outside the loop. */
static bool can_foresee(const VectorPlan *p, Value value) {
  Op op = definition(value);
  if (!is_defined_inside(value, p->loop.op) || IS_NULL(op))
    return !varies(p, value) || SAME(value, p->loop.index);
  bool loads = kind_of(p->ir, op) == OP_LOAD && !varies(p, value) && is_unconditional(p, op);
  for (int i = 0; i < operand_count(op); i++)
    if (!can_foresee(p, operand(op, i)))
      return false;
  return loads || is_speculable(p->ir, op);
}

static bool settle_conflict(VectorPlan *p, const Stream *a, const Stream *b) {
  int64_t bytes;
  if (known_distance(p, a, b, &bytes))
    return !bytes || llabs(bytes) >= p->lanes * a->access.size;
  EACH (known, p->hazards)
    if (SAME(known.a->access.address, a->access.address) && known.a->gatherer == a->gatherer &&
        SAME(known.b->access.address, b->access.address) && known.b->gatherer == b->gatherer &&
        known.a->access.size == a->access.size && known.b->access.size == b->access.size)
      return true;
  PUSH(p->ir->arena, p->hazards, (Hazard){a, b});
  return a->walk != WALK_SCATTERED && b->walk != WALK_SCATTERED &&
         !SAME(a->access.address, b->access.address) && p->hazards.count <= HAZARD_LIMIT &&
         can_foresee(p, a->access.address) && can_foresee(p, b->access.address);
}

/* `streams` are in reverse order. The loads that feed serial values move to the front. */
static const char *find_hazards(VectorPlan *p) {
  EACH (a, p->streams) {
    if (a->term.ptr && (a->walk == WALK_FIXED || a->gatherer) && !can_foresee(p, a->access.address))
      return "it adds to an address that it loads";
    for (int i = a_at + 1; i < p->streams.count; i++) {
      const Stream *earlier = p->streams.items[i];
      if (conflicts(p, a, earlier) &&
          (map_get(&p->feeding, a->access.op.ptr) || !settle_conflict(p, a, earlier)))
        return "an iteration may use what another one stores";
    }
  }
  return NULL;
}

/* Gives whether the value depends on a serial one. */
static bool note_feeding(VectorPlan *p, Value value) {
  Op op = definition(value);
  if (!is_defined_inside(value, p->loop.op))
    return false;
  if (IS_NULL(op))
    return !SAME(value, p->loop.index) && varies(p, value);
  if (map_add(p->ir->arena, &p->feeding, op.ptr))
    for (int i = 0; i < operand_count(op); i++)
      if (note_feeding(p, operand(op, i)))
        map_add(p->ir->arena, &p->serial, op.ptr);
  return map_get(&p->serial, op.ptr);
}

static const char *find_serial(VectorPlan *p) {
  EACH (next, p->loop.next)
    if (p->carries[next_at] == CARRY_SERIAL)
      note_feeding(p, next);
  EACH (entry, p->feeding.entries) {
    Op op = {(void *)entry.key};
    const Stream *s = map_get(&p->stream_of, op.ptr);
    if (kind_of(p->ir, op) == OP_IF ||
        (s && (s->walk == WALK_PRIVATE || map_get(&p->serial, op.ptr))))
      return "each iteration waits for the one before";
  }
  return NULL;
}

static bool has_carry(const VectorPlan *p, Carry carry) {
  for (int i = 0; i < p->loop.carried.count; i++)
    if (p->carries[i] == carry)
      return true;
  return false;
}

/* LLVM calls no vector math here, gives up on additions that overlap, and would not prefetch the
 * tape. The rest it does well. */
static const char *judge_gain(const VectorPlan *p, Ops ops) {
  int balance = 0, arithmetic = 0;
  bool adds = has_carry(p, CARRY_SUM);
  EACH (op, ops) {
    if (!result_count(op) || !varies(p, result(op, 0)) || map_get(&p->serial, op.ptr))
      continue;
    if (has_attr(op, MARK_VECTOR))
      return NULL;
    arithmetic += rule_of(p->ir, op) != NULL;
  }
  bool waits = has_carry(p, CARRY_SERIAL) && arithmetic < p->serial.entries.count * PER_SERIAL_OP;
  EACH (s, p->streams) {
    adds |= s->term.ptr ||
            (s->access.space.ptr && is_tape_array(mlirIntegerAttrGetValueInt(s->access.space)));
    balance += s->walk == WALK_SCATTERED ? -2 : s->walk == WALK_CONSECUTIVE;
  }
  return !adds          ? ""
         : waits        ? "each iteration waits for the one before"
         : balance <= 0 ? "its accesses are not consecutive"
                        : NULL;
}

static void choose_lanes(VectorPlan *p, Ops ops) {
  int64_t widest = 4, direction = 0;
  EACH (op, ops)
    if (result_count(op) && SAME(type_of(result(op, 0)), p->ir->f64))
      widest = 8;
  EACH (s, p->streams)
    direction += s->walk != WALK_CONSECUTIVE ? 0 : s->stride > 0 ? 1 : -1;
  p->lanes = (int)(vector_bytes(p->ir, outer_function(p->ir, p->loop.op)) / widest);
  p->descending = direction < 0;
}

const char *plan_vectors(VectorPlan *p, Footprints *footprints) {
  Ops ops = nested_ops(p->ir, p->loop.op);
  EACH (op, ops)
    if (result_count(op) && mlirTypeIsAVector(type_of(result(op, 0))))
      return "";
  if (ops.count > OP_LIMIT)
    return "it is too large";
  const char *obstacle = find_varying(p, ops);
  obstacle = obstacle ? obstacle : find_streams(p, accesses_in(footprints, p->loop.op));
  obstacle = obstacle ? obstacle : find_serial(p);
  obstacle = obstacle ? obstacle : judge_gain(p, ops);
  if (obstacle)
    return obstacle;
  choose_lanes(p, ops);
  int64_t count;
  if (constant_integer(p->ir, p->loop.count, &count) && count < p->lanes)
    return "it is too short";
  gather_neighbours(p);
  return find_hazards(p);
}
