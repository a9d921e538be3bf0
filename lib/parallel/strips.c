/* Takes the claims of shared shadows out of an innermost reverse loop, which can then vectorise.
 * The loop is cut into strips that reach no further than a claim does. A strip that reads adjoints
 * on which there may be windows runs as it was. */
#include "adlir/runtime.h"
#include "analysis/ranges.h"
#include "ir/motion.h"
#include "ir/report.h"
#include "ir/teams.h"
#include "lower/lower.h"
#include "parallel/claims.h"

#include <stdlib.h>

/* In bytes. A strip's length is a multiple of any number of lanes. */
enum { WIDEST_STRIDE = 64, WIDEST_GROUP = 512, ROUNDING = 16 };

/* Accesses that walk side by side, at known distances from `start`. */
typedef struct {
  Value base;
  Polynomial start;
  int64_t stride, size, lowest, highest;
  bool adds;
  Value origin; /* What stands for `start` in the present strip. */
} Group;

typedef struct {
  Op op;
  Group *group;
  int64_t distance;
} Member;

typedef struct {
  Ir *ir;
  Map *tables;
  Loop loop;
  VEC(Group *) groups;
  VEC(Member) members;
  Ops exclusive;
} Strips;

static bool join_group(const Strips *s, Group *g, Group own, int64_t *distance) {
  if (!SAME(g->base, own.base) || g->stride != own.stride || g->size != own.size ||
      g->adds != own.adds ||
      !is_number(add_multiple(s->ir->arena, own.start, g->start, -1), distance))
    return false;
  int64_t lowest = *distance < g->lowest ? *distance : g->lowest;
  int64_t highest = *distance > g->highest ? *distance : g->highest;
  if (*distance % g->size || highest - lowest > WIDEST_GROUP)
    return false;
  g->lowest = lowest;
  g->highest = highest;
  return true;
}

static bool add_member(Strips *s, Ranges *ranges, Op op) {
  Ir *ir = s->ir;
  Address address = split_address(ranges, shadow_address(op));
  Group own = {address.base, .size = shadow_size(ir, op), .adds = !result_count(op)};
  Polynomial stride;
  if (!split_linear(ir->arena, address.offset, s->loop.index, &own.start, &stride) ||
      !is_number(stride, &own.stride) || llabs(own.stride) > WIDEST_STRIDE ||
      own.stride % own.size || varies_inside(own.start, s->loop.op) ||
      !hoist(ir, own.base, s->loop.op))
    return false;
  Member member = {op};
  EACH (group, s->groups)
    if (!member.group && join_group(s, group, own, &member.distance))
      member.group = group;
  if (!member.group) {
    member = (Member){op, NEW(ir->arena, Group)};
    *member.group = own;
    PUSH(ir->arena, s->groups, member.group);
  }
  PUSH(ir->arena, s->members, member);
  return true;
}

/* A claim inside the loop may make a window after the strip has looked for them. */
static void find_members(Strips *s, Ops ops) {
  Ranges ranges = {s->ir};
  bool claims_inside = false;
  EACH (op, ops) {
    if (kind_of(s->ir, op) != OP_LINEAR_ACCUMULATE || !is_shared_by_team(s->ir, op))
      continue;
    if (is_exclusive(s->ir, op))
      PUSH(s->ir->arena, s->exclusive, op);
    else
      claims_inside |= !add_member(s, &ranges, op);
  }
  EACH (op, ops)
    if (!claims_inside && result_count(op) && is_shared_by_team(s->ir, op))
      add_member(s, &ranges, op);
}

static int64_t strip_length(const Strips *s) {
  int64_t length = INT64_C(1) << 40;
  EACH (g, s->groups) {
    int64_t room = AD_CLAIM_BYTES - (g->highest - g->lowest);
    if (g->stride && room / llabs(g->stride) < length)
      length = room / llabs(g->stride) / ROUNDING * ROUNDING;
  }
  return length;
}

static Value times(const Builder *b, Value count, int64_t factor) {
  return build_binary(b, OP_MUL, count, build_size(b, factor));
}

/* Sets the origin, and gives whether windows may lie on a group that reads. */
static Value enter_group(const Strips *s, const Builder *b, Group *g, Value first, Value count) {
  Ir *ir = s->ir;
  Value offset = build_binary(b, OP_ADD, build_polynomial(b, g->start), times(b, first, g->stride));
  Value reach = times(b, build_binary(b, OP_SUB, count, build_size(b, 1)), llabs(g->stride));
  Value below = build_size(b, -g->lowest);
  below = g->stride < 0 ? build_binary(b, OP_ADD, below, reach) : below;
  Value lowest = build_indexed(b, ir->i8, g->base, build_binary(b, OP_SUB, offset, below));
  if (g->adds) {
    g->origin = build_indexed(b, ir->i8, build_claim(b, s->tables, lowest, g->size), below);
    /* The vectoriser has to see one base, not the way to it. */
    g->origin = build_value(b, OP_FREEZE, ir->pointer, VALUES(g->origin));
    return NO_VALUE;
  }
  Value bytes = build_binary(b, OP_ADD, reach, build_size(b, g->highest - g->lowest + g->size));
  return result(build_external_call(b, "__adlir_has_windows", ir->i1,
                                    VALUES(build_resize(b, lowest, ir->i64, false), bytes)),
                0);
}

/* A copy of the loop, for `count` iterations from `first` on. */
static Values build_strip(const Strips *s, const Builder *b, Value first, Value count, Values state,
                          bool direct) {
  Ir *ir = s->ir;
  Map map = {0};
  Value index;
  Builder body = begin_loop(b, &index);
  map_values(ir, &map, VALUES(s->loop.index),
             VALUES(build_exact(&body, OP_ARITH_ADD, ir->i64, VALUES(first, index))));
  EACH (carried, s->loop.carried)
    map_put(ir->arena, &map, carried.ptr, add_argument(&body, type_of(carried)).ptr);
  Map copies = {0};
  EACH_OP (op, s->loop.body) {
    if (SAME(op, terminator(s->loop.body)))
      break;
    Op copy = clone_op(&body, op, &map);
    Ops from = nested_ops(ir, op), to = nested_ops(ir, copy);
    map_put(ir->arena, &copies, op.ptr, copy.ptr);
    EACH (inner, from)
      map_put(ir->arena, &copies, inner.ptr, to.items[inner_at].ptr);
  }
  for (int i = 0; direct && i < s->members.count; i++) {
    Member m = s->members.items[i];
    Op copy = {map_get(&copies, m.op.ptr)};
    Builder at = builder_before(ir, copy);
    Value offset =
        build_binary(&at, OP_ADD, times(&at, index, m.group->stride), build_size(&at, m.distance));
    if (m.group->adds)
      mlirOperationSetOperand(copy, 1, build_element(&at, ir->i8, m.group->origin, offset));
    take_mark(copy, "sharing");
  }
  Loop strip = build_counted_loop(b, &body, count, state, mapped_values(ir, &map, s->loop.next));
  set_mark(strip.op, MARK_REVERSE);
  return strip.results;
}

/* All claims come before the search for windows. */
static Values build_claimed_strip(const Strips *s, const Builder *b, Value first, Value count,
                                  Values state) {
  Value blocked = NO_VALUE;
  for (int adds = 1; adds >= 0; adds--)
    EACH (group, s->groups) {
      Value found = group->adds == adds ? enter_group(s, b, group, first, count) : NO_VALUE;
      if (found.ptr)
        blocked = blocked.ptr ? build_binary(b, OP_OR, blocked, found) : found;
    }
  if (IS_NULL(blocked))
    return build_strip(s, b, first, count, state, true);
  Arm arms[] = {begin_arm(b), begin_arm(b)};
  for (int i = 0; i < 2; i++)
    arms[i].yields = build_strip(s, &arms[i].builder, first, count, state, i);
  return results(s->ir, build_if(b, blocked, arms[0], arms[1]));
}

static void cut_into_strips(const Strips *s) {
  Ir *ir = s->ir;
  Builder b = builder_before(ir, s->loop.op);
  int64_t length = strip_length(s);
  Value most = build_size(&b, length), zero = build_size(&b, 0), round;
  Value total = build_select(&b, build_compare(&b, SGT, s->loop.count, zero), s->loop.count, zero);
  Value rounds =
      build_binary(&b, OP_UDIV, build_binary(&b, OP_ADD, total, build_size(&b, length - 1)), most);
  Builder body = begin_loop(&b, &round);
  EACH (value, s->loop.initial)
    add_argument(&body, type_of(value));
  Values state = values_from(block_arguments(ir, body.block), 1);
  Loop outer = build_counted_loop(&b, &body, rounds, s->loop.initial, state);
  body = builder_before(ir, terminator(outer.body));
  Value first = times(&body, round, length), left = build_binary(&body, OP_SUB, total, first);
  Value count = build_select(&body, build_compare(&body, SLT, left, most), left, most);
  Values next = build_claimed_strip(s, &body, first, count, state);
  mlirOperationSetOperands(body.before, next.count, next.items);
  replace_op(s->loop.op, outer.results);
}

/* A claim ends at a barrier, and windows may appear at an event; a call may hold either. */
static bool is_straight(const Ir *ir, Ops ops) {
  EACH (op, ops) {
    OpKind kind = kind_of(ir, op);
    if (is_loop(ir, op) || kind == OP_TEAM_BARRIER || kind == OP_RECALL || kind == OP_EVENT ||
        (callee_of(ir, op).ptr && !is_doomed(ir, parent_op(op))))
      return false;
  }
  return true;
}

void claim_by_strips(Ir *ir) {
  Map tables = {0};
  Ops loops = holds_kind(ir, ir->module, OP_PARALLEL) ? nested_ops_of_kind(ir, ir->module, OP_FOR)
                                                      : (Ops){0};
  EACH (op, loops) {
    Ops ops = is_canonical_loop(ir, op) && !holds_loop(ir, op) ? nested_ops(ir, op) : (Ops){0};
    if (!ops.count || !is_straight(ir, ops))
      continue;
    Strips s = {ir, &tables, loop_of(ir, op)};
    find_members(&s, ops);
    EACH (addition, s.exclusive)
      take_mark(addition, "sharing");
    if (s.members.count)
      cut_into_strips(&s);
  }
}
