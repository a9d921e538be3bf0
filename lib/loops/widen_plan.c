/* Finds what varies between lanes, how each access moves, and which ops have to stay serial. */
#include "analysis/loops/coverage.h"
#include "analysis/loops/sums.h"
#include "analysis/roles.h"
#include "ir/motion.h"
#include "loops/widen.h"

#include <stdlib.h>

enum { LONGEST_STEP = 4, LARGEST_PRIVATE_VARIABLE = 2048 };

bool is_varying(const WidePlan *p, Value value) { return map_get(&p->varying, value.ptr); }

bool is_lane_type(const Ir *ir, Type type) {
  Type element = bridge_linear_element(type);
  if (element.ptr)
    return bridge_linear_width(type) == 1 && is_lane_type(ir, element);
  return SAME(type, ir->f32) || SAME(type, ir->f64) || SAME(type, ir->i1) || SAME(type, ir->i8) ||
         SAME(type, ir->i32) || SAME(type, ir->i64);
}

static void vary_if(WidePlan *p, Value value, bool differs) {
  if (differs)
    map_add(p->ir->arena, &p->varying, value.ptr);
}

bool diverges(const WidePlan *p, Op op) {
  if (!is_loop(p->ir, op))
    return kind_of(p->ir, op) == OP_IF && is_varying(p, operand(op, 0));
  Loop loop = loop_of(p->ir, op);
  return is_varying(p, loop.proceed.ptr ? loop.proceed : loop.count);
}

static void vary_results(WidePlan *p, Op op) {
  Ir *ir = p->ir;
  if (is_loop(ir, op)) {
    Loop loop = loop_of(ir, op);
    vary_if(p, loop.count, diverges(p, op));
    EACH (carried, loop.carried) {
      vary_if(p, carried,
              diverges(p, op) || is_varying(p, loop.initial.items[carried_at]) ||
                  is_varying(p, loop.next.items[carried_at]));
      vary_if(p, loop.results.items[carried_at], is_varying(p, carried));
    }
    return;
  }
  const Site *site = map_get(&p->site_of, op.ptr);
  bool differs = site && site->pace == PACE_PRIVATE, branches = kind_of(ir, op) == OP_IF;
  for (int i = 0; i < operand_count(op); i++)
    differs |= is_varying(p, operand(op, i));
  for (int i = 0; i < result_count(op); i++)
    vary_if(p, result(op, i),
            differs || (branches && (is_varying(p, operand(terminator(region_block(op, 0)), i)) ||
                                     is_varying(p, operand(terminator(region_block(op, 1)), i)))));
}

static void find_varying(WidePlan *p, Ops ops) {
  EACH_OF (argument, block_arguments(p->ir, p->loop.body))
    vary_if(p, argument, true);
  for (int before = 0; before != p->varying.entries.count;) {
    before = p->varying.entries.count;
    EACH (op, ops)
      vary_results(p, op);
  }
}

static bool is_single_access(const Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  return kind == OP_LOAD || kind == OP_STORE || kind == OP_LINEAR_LOAD || kind == OP_LINEAR_STORE;
}

static bool is_clear(const Ir *ir, Op op) {
  return kind_of(ir, op) == OP_MEMSET ||
         (kind_of(ir, op) == OP_LINEAR_COPY && defined_by(ir, operand(op, 1), OP_NULL).ptr &&
          matches_any(text_attr(ir, op, "pattern"), LIST(Strings, const char *, "|[dfb]")));
}

bool allocates_block(Ir *ir, Op op) {
  return kind_of(ir, op) == OP_SCRATCH ||
         (kind_of(ir, op) == OP_CALL && has_attr(op, MARK_PASSING) &&
          role_of(ir, op) == ROLE_ALLOCATE);
}

bool frees_block(Ir *ir, Op op) {
  return kind_of(ir, op) == OP_FORGET ||
         (kind_of(ir, op) == OP_CALL && has_attr(op, MARK_PASSING) && role_of(ir, op) == ROLE_FREE);
}

static Op top_of(const WidePlan *p, Op op) {
  while (!SAME(parent_op(op), p->loop.op))
    op = parent_op(op);
  return op;
}

static void find_sites(WidePlan *p, Accesses all) {
  EACH (access, all) {
    if (allocates_block(p->ir, access.op) || frees_block(p->ir, access.op))
      continue;
    Site *site = NEW(p->ir->arena, Site);
    *site = (Site){access, top_of(p, access.op), PACE_GATHERED};
    PUSH(p->ir->arena, p->sites, site);
    map_put(p->ir->arena, &p->site_of, access.op.ptr, site);
  }
}

/* A container that may be empty chooses between its allocation and null. */
static bool starts_object(const Ir *ir, Value base, Value object) {
  for (Op op; (op = defined_by(ir, base, OP_IF)).ptr;) {
    int at = (int)mlirOpResultGetResultNumber(base);
    bool first = defined_by(ir, arm_yields(ir, op, 0).items[at], OP_NULL).ptr;
    if (!first && IS_NULL(defined_by(ir, arm_yields(ir, op, 1).items[at], OP_NULL)))
      return false;
    base = arm_yields(ir, op, first).items[at];
  }
  return SAME(base, object);
}

/* Without a tape, only the stack is at hand for the copy. */
static bool can_enlarge(Ir *ir, Value base, Op allocation, bool has_tape) {
  int64_t count;
  if (kind_of(ir, allocation) == OP_ALLOCA)
    return SAME(base, result(allocation, 0)) &&
           constant_integer(ir, operand(allocation, 0), &count) &&
           count * size_of(ir, element_type(allocation)) <= LARGEST_PRIVATE_VARIABLE;
  EACH_OF (input, operands(ir, allocation))
    if (!find_hoisted(ir, input, definition(base), NULL, &(Map){0}))
      return false;
  return has_tape && starts_object(ir, base, result(allocation, 0));
}

/* All lanes use the object alike, in elements of one size. */
static bool is_used_alike(const WidePlan *p, const Site *write, Value base) {
  EACH (site, p->sites) {
    Op op = site->access.op;
    if (!may_overlap(site->access, write->access))
      continue;
    if (IS_NULL(site->access.address) || is_varying(p, site->access.address) ||
        has_attr(op, "sharing") ||
        !(SAME(split_address(p->ranges, site->access.address).base, base) ||
          SAME(site->access.address, write->access.object)))
      return false;
    if (is_clear(p->ir, op)
            ? is_varying(p, operand(op, 1)) || is_varying(p, operand(op, 2))
            : !is_single_access(p->ir, op) || site->access.size != write->access.size)
      return false;
  }
  return true;
}

/* Its address only leads to accesses, or is compared with another. */
static bool stays_in_iteration(const WidePlan *p, Value address) {
  EACH_USE (use, address) {
    Op user = mlirOpOperandGetOwner(use);
    OpKind kind = kind_of(p->ir, user);
    int at = (int)mlirOpOperandGetOperandNumber(use);
    if (kind == OP_GEP || (kind == OP_YIELD && kind_of(p->ir, parent_op(user)) == OP_IF)
            ? !stays_in_iteration(p, kind == OP_GEP ? result(user, 0) : result(parent_op(user), at))
        : kind == OP_STORE
            ? at == 0
            : !map_get(&p->site_of, user.ptr) && kind != OP_ICMP && kind != OP_POINTER_TO_INT &&
                  !frees_block(p->ir, user) && !only_aborts(p->ir, user))
      return false;
  }
  return true;
}

static bool is_scratch_of(const WidePlan *p, Surroundings *around, Access write, Value base) {
  Ir *ir = p->ir;
  if (is_defined_inside(write.object, p->loop.op))
    return around->has_tape && allocates_block(ir, definition(write.object)) &&
           starts_object(ir, base, write.object) && stays_in_iteration(p, write.object);
  if (is_defined_inside(base, p->loop.op) ||
      !can_enlarge(ir, base, definition(write.object), around->has_tape))
    return false;
  Map *known = RECORD(ir->arena, &around->scratch, p->plain.ptr, Map);
  if (!map_get(known, write.object.ptr))
    *RECORD(ir->arena, known, write.object.ptr, bool) =
        is_scratch(&around->ranges, around->all, write, p->plain);
  return *(bool *)map_get(known, write.object.ptr);
}

static void find_privates(WidePlan *p, Surroundings *around) {
  Map tried = {0};
  EACH (write, p->sites) {
    Access access = write->access;
    if (!(access.traits & WRITES) || !is_single_access(p->ir, access.op) || !is_local(access) ||
        IS_NULL(access.object) || !map_add(p->ir->arena, &tried, access.object.ptr))
      continue;
    Value base = split_address(p->ranges, access.address).base;
    if (!is_used_alike(p, write, base) || !is_scratch_of(p, around, access, base))
      continue;
    map_put(p->ir->arena, &p->privates, base.ptr, definition(access.object).ptr);
    EACH (site, p->sites)
      site->pace = may_overlap(site->access, access) ? PACE_PRIVATE : site->pace;
  }
}

static bool is_uniform(const WidePlan *p, Polynomial a) {
  EACH (term, a.terms)
    for (int i = 0; i < term.degree; i++)
      if (is_varying(p, term.atoms[i]))
        return false;
  return !a.unknown;
}

static bool is_under_mask(const WidePlan *p, Op op) {
  for (op = parent_op(op); !SAME(op, p->loop.op); op = parent_op(op))
    if (diverges(p, op))
      return true;
  return false;
}

static Type accessed_type(const Site *site) {
  Op op = site->access.op;
  return type_of(result_count(op) ? result(op, 0) : operand(op, 0));
}

static void find_walk(WidePlan *p, Site *site) {
  Access access = site->access;
  if (IS_NULL(access.address) || !is_single_access(p->ir, access.op))
    return;
  if (site->pace != PACE_PRIVATE && !is_varying(p, access.address))
    site->pace = PACE_UNIFORM;
  site->masked = site->pace == PACE_GATHERED && is_under_mask(p, access.op);
  Address address = split_address(p->ranges, access.address);
  if (is_varying(p, address.base) ||
      !split_linear(p->ir->arena, address.offset, p->loop.index, &site->start, &site->stride) ||
      !is_uniform(p, site->start) || !is_uniform(p, site->stride))
    return;
  site->base = address.base;
  int64_t bytes;
  if (is_number(site->stride, &bytes) && bytes % access.size == 0 &&
      !has_attr(access.op, "sharing") && is_lane_type(p->ir, accessed_type(site)) &&
      !SAME(accessed_type(site), p->ir->i1))
    site->step = bytes / access.size;
}

/* In elements, from `a` to `b`. */
static bool are_neighbours(const WidePlan *p, const Site *a, const Site *b, int64_t *distance) {
  int64_t bytes;
  if (!a->step || a->step != b->step || !SAME(a->base, b->base) ||
      !SAME(accessed_type(a), accessed_type(b)) ||
      !is_number(add_multiple(p->ir->arena, b->start, a->start, -1), &bytes) ||
      bytes % a->access.size)
    return false;
  *distance = bytes / a->access.size;
  return true;
}

/* An address that every iteration uses is valid in every lane. */
static void lift_mask(const WidePlan *p, Site *site) {
  int64_t distance;
  EACH (other, p->sites)
    if (site->masked && SAME(other->top, other->access.op) &&
        !map_get(&p->serial, other->top.ptr) && are_neighbours(p, site, other, &distance) &&
        !distance && !holds_kind(p->ir, p->loop.op, OP_ABORT_IF))
      site->masked = false;
  if (site->pace == PACE_GATHERED && site->step == 1)
    site->pace = PACE_VECTOR;
}

static bool can_widen_inside(const WidePlan *p, Op op, bool masked) {
  EACH_INNER_BLOCK (block, op)
    EACH_OP (inner, block)
      if (!SAME(inner, terminator(block)) && !can_widen(p, inner, masked))
        return false;
  return true;
}

bool can_widen(const WidePlan *p, Op op, bool masked) {
  Ir *ir = p->ir;
  bool differs = false;
  EACH_OF (output, results(ir, op)) {
    differs |= is_varying(p, output);
    if (is_varying(p, output) && !is_pointer(output) && !is_lane_type(ir, type_of(output)))
      return false;
  }
  const Site *site = map_get(&p->site_of, op.ptr);
  if (site && (site->access.traits & WRITES))
    return !masked &&
           (is_clear(ir, op) ? site->pace == PACE_PRIVATE
                             : is_single_access(ir, op) && is_lane_type(ir, accessed_type(site)));
  if (site)
    return is_single_access(ir, op) &&
           (site->pace != PACE_PRIVATE || is_lane_type(ir, accessed_type(site)));
  if (is_loop(ir, op) || kind_of(ir, op) == OP_IF)
    return can_widen_inside(p, op, masked || diverges(p, op));
  if (allocates_block(ir, op) || frees_block(ir, op))
    return !is_varying(p, operand(op, 0)) && !is_varying(p, operand(op, operand_count(op) - 1));
  if (kind_of(ir, op) == OP_TIE || is_doomed(ir, op))
    return !masked || !is_doomed(ir, op);
  return masked && differs ? is_speculable(ir, op)
                           : !mlirOperationGetNumRegions(op) && bridge_is_effect_free(op);
}

bool is_serial_value(const WidePlan *p, Value value) {
  if (!SAME(defining_block(value), p->loop.body) || SAME(value, p->loop.index))
    return false;
  return definition(value).ptr ? map_get(&p->serial, definition(value).ptr) != NULL
                               : !p->sums[mlirBlockArgumentGetArgNumber(value) - 1];
}

/* What follows a serial check may rely on it. */
static void spread_serial(WidePlan *p) {
  bool checked = false;
  EACH_OP (top, p->loop.body) {
    Ops ops = nested_ops(p->ir, top);
    PUSH(p->ir->arena, ops, top);
    bool waits = checked || map_get(&p->serial, top.ptr);
    EACH (op, ops)
      for (int i = 0; !waits && i < operand_count(op); i++)
        waits = is_serial_value(p, operand(op, i));
    if (!waits || SAME(top, terminator(p->loop.body)))
      continue;
    map_add(p->ir->arena, &p->serial, top.ptr);
    checked |= is_doomed(p->ir, top) || holds_kind(p->ir, top, OP_ABORT_IF);
  }
}

/* A load moves up to the first of the two, and a store down to the last. */
static bool can_join(const WidePlan *p, const Site *a, const Site *b) {
  const Site *moved = a->access.traits & WRITES ? a : b;
  static const char *const marks[] = {MARK_STABLE, MARK_UNDOABLE, MARK_SETTLED, MARK_PASSING,
                                      MARK_SPACE,  MARK_UNSEEN,   MARK_HIDDEN};
  Op first = a->access.op, last = b->access.op;
  if (!SAME(mlirOperationGetBlock(first), mlirOperationGetBlock(last)) ||
      (a->access.traits ^ b->access.traits) & WRITES)
    return false;
  for (int i = 0; i < COUNT_OF(marks); i++)
    if (!SAME(attr_of(first, marks[i]), attr_of(last, marks[i])))
      return false;
  for (Op op = first; !SAME(op, last); op = mlirOperationGetNextInBlock(op))
    if (is_doomed(p->ir, op) || holds_kind(p->ir, op, OP_ABORT_IF))
      return false;
  EACH (site, p->sites) {
    Op place = (site->access.traits | a->access.traits) & WRITES
                   ? ancestor_beside(site->access.op, first)
                   : first;
    int64_t distance;
    if (SAME(mlirOperationGetBlock(place), mlirOperationGetBlock(first)) &&
        mlirOperationIsBeforeInBlock(first, place) && mlirOperationIsBeforeInBlock(place, last) &&
        may_overlap(site->access, moved->access) &&
        !(are_neighbours(p, site, moved, &distance) && distance % site->step))
      return false;
  }
  return true;
}

static bool may_join(const WidePlan *p, const Site *site) {
  return !site->leader && site->pace != PACE_PRIVATE && !map_get(&p->serial, site->top.ptr) &&
         site->step <= LONGEST_STEP &&
         site->step > ((site->access.traits & (LINEAR | WRITES)) != LINEAR);
}

/* The members of a struct, if all are read or all are written; and a stencil's derivatives, whose
 * adjoints would otherwise each wait for the store of the one before. */
static void join_neighbours(const WidePlan *p, int from) {
  Site *leader = p->sites.items[from];
  Sites group = {0};
  int64_t low = 0, high = 0, distance;
  unsigned members = 0;
  for (int i = from; i < p->sites.count; i++) {
    Site *site = p->sites.items[i];
    if (!may_join(p, site) || !are_neighbours(p, leader, site, &distance) ||
        llabs(distance) > 2 * leader->step + 1 || !can_join(p, leader, site))
      continue;
    PUSH(p->ir->arena, group, site);
    site->first = distance;
    low = distance < low ? distance : low;
    high = distance > high ? distance : high;
    members |= 1U << (distance + 3 * leader->step) % leader->step;
  }
  bool joins = group.count > 1 && members == (1U << leader->step) - 1;
  bool stores = leader->access.traits & WRITES;
  EACH (site, group)
    joins &= !stores || (group.count == leader->step && high - low < leader->step &&
                         can_join(p, site, LAST(group)));
  leader = stores ? LAST(group) : leader;
  EACH (site, group) {
    site->first = joins ? site->first - low : 0;
    site->leader = joins ? leader : NULL;
    leader->masked |= joins && site->masked;
    site->pace = joins ? PACE_VECTOR : site->pace;
  }
  leader->length = high - low + 1 + (p->lanes - 1) * leader->step;
}

static bool keeps_privates(const WidePlan *p) {
  EACH_OF (op, nested_ops(p->ir, p->loop.op)) {
    bool allocates = allocates_block(p->ir, op), known = !allocates && !frees_block(p->ir, op);
    if (known || only_aborts(p->ir, op))
      continue;
    EACH (entry, p->privates.entries)
      known |= allocates
                   ? entry.value == op.ptr
                   : entry.key == operand(op, 0).ptr && is_inside((Op){entry.value}, p->loop.op);
    if (!known || map_get(&p->serial, top_of(p, op).ptr))
      return false;
  }
  EACH (site, p->sites)
    if (site->pace == PACE_PRIVATE &&
        (map_get(&p->serial, site->top.ptr) || is_varying(p, site->access.address) ||
         (site->access.bytes.ptr &&
          (is_varying(p, site->access.bytes) || is_varying(p, operand(site->access.op, 1))))))
      return false;
  return true;
}

const char *plan_lanes(WidePlan *p, Surroundings *around) {
  Ir *ir = p->ir;
  p->sums = NEW_ARRAY(ir->arena, bool, p->loop.carried.count);
  find_sites(p, accesses_in(around->footprints, p->loop.op));
  EACH (site, p->sites)
    if (site->access.traits & (OPAQUE | DEFERS | ALLOCATES | MIXED | LIBRARY | TEAMWORK))
      return "it allocates, or has an effect that must keep its place";
  Ops ops = nested_ops(ir, p->loop.op);
  find_varying(p, ops);
  find_privates(p, around);
  find_varying(p, ops);
  EACH (site, p->sites)
    if (p->scope.directions > 1 && site->pace != PACE_PRIVATE && (site->access.traits & LINEAR) &&
        is_varying(p, site->access.address) && may_merge_lanes(ir, site->access.object))
      return "the request's directions fill the vectors";
  EACH (site, p->sites)
    find_walk(p, site);
  EACH (carried, p->loop.carried)
    p->sums[carried_at] =
        is_lane_type(ir, type_of(carried)) && (is_linear(carried) || is_float(carried)) &&
        !SAME(carried, p->loop.next.items[carried_at]) && is_sum(ir, &p->loop, carried_at);
  EACH_OP (op, p->loop.body)
    if (!SAME(op, terminator(p->loop.body)) && !can_widen(p, op, false))
      map_add(ir->arena, &p->serial, op.ptr);
  do
    spread_serial(p);
  while (settle_order(p));
  EACH (site, p->sites)
    lift_mask(p, site);
  EACH (site, p->sites)
    if (may_join(p, site))
      join_neighbours(p, site_at);
  EACH (site, p->sites)
    if (around->has_tape && !map_get(&p->serial, site->top.ptr) &&
        is_single_access(ir, site->access.op) && can_pack(p, site))
      site->pace = PACE_PACKED;
  return keeps_privates(p) ? NULL : "its iterations use scratch memory in different ways";
}
