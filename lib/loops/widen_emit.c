/* Carries out a WidePlan. A varying value is a vector, a scalar for each lane, or both; each form
 * is made from the other when it is first asked for. Both arms of a varying branch run, under a
 * mask. The idle lanes get zero adjoints, which no factor can spoil. */
#include "analysis/roles.h"
#include "ir/motion.h"
#include "ir/tables.h"
#include "ir/vectors.h"
#include "loops/loops.h"
#include "loops/widen.h"

enum { SHORT_ARM = 24, ALIGNMENT = 64 };

typedef struct {
  Value vector, lanes[MOST_LANES];
} Bundle;

typedef struct {
  WidePlan *p;
  Ir *ir;
  Builder before; /* The loop. */
  Map bundles;
  Map uniform; /* Value -> its copy. */
  Map copies;  /* The base of scratch memory -> the memory with a lane axis. */
  Value mask;  /* Null where all lanes run. */
} Widener;

static Bundle *bundle_of(Widener *w, Value value) {
  return RECORD(w->ir->arena, &w->bundles, value.ptr, Bundle);
}

static Values lanes_in(const Widener *w, Bundle *bundle) {
  return (Values){bundle->lanes, w->p->lanes};
}

static Value vector_of(Widener *w, Value value) {
  Bundle *bundle = bundle_of(w, value);
  if (bundle->vector.ptr)
    return bundle->vector;
  Value own = is_varying(w->p, value) ? bundle->lanes[w->p->lanes - 1] : mapped(&w->uniform, value);
  Builder b =
      is_varying(w->p, value) || !SAME(own, value) ? builder_after_value(w->ir, own) : w->before;
  return bundle->vector = is_varying(w->p, value) ? build_vector(&b, lanes_in(w, bundle))
                                                  : build_splat(&b, own, w->p->lanes);
}

static Value lane_of(Widener *w, Value value, int lane) {
  if (!is_varying(w->p, value))
    return mapped(&w->uniform, value);
  Bundle *bundle = bundle_of(w, value);
  Builder b = bundle->lanes[lane].ptr ? w->before : builder_after_value(w->ir, bundle->vector);
  EACH_OF (one, bundle->lanes[lane].ptr ? NO_VALUES : build_lanes(&b, bundle->vector))
    bundle->lanes[one_at] = one;
  return bundle->lanes[lane];
}

/* `map` has what earlier serial ops gave in this lane. */
static Op clone_for_lane(Widener *w, const Builder *outer, Op op, int lane, Map *map) {
  Builder b = *outer;
  b.location = location_of(op);
  Ops ops = nested_ops(w->ir, op);
  PUSH(w->ir->arena, ops, op);
  EACH (user, ops)
    EACH_OF (input, operands(w->ir, user))
      if (!is_defined_inside(input, op) && !map_get(map, input.ptr))
        map_put(w->ir->arena, map, input.ptr, lane_of(w, input, lane).ptr);
  return clone_op(&b, op, map);
}

static void emit_by_lanes(Widener *w, const Builder *b, Op op) {
  for (int lane = 0; lane < w->p->lanes; lane++) {
    Op copy = clone_for_lane(w, b, op, lane, &(Map){0});
    for (int i = 0; i < result_count(op); i++)
      bundle_of(w, result(op, i))->lanes[lane] = result(copy, i);
  }
}

/* These take one factor or condition for all lanes too. */
static bool takes_scalar(const Ir *ir, Op op, int at) {
  OpKind kind = kind_of(ir, op);
  return kind == OP_LINEAR_SCALE ? at == 1
                                 : (kind == OP_LINEAR_SELECT || kind == OP_SELECT) && at == 0;
}

static bool has_vector_form(Ir *ir, Op op) {
  static const bool kinds[OP_KIND_COUNT] = {
      [OP_FCMP] = true,         [OP_ICMP] = true,          [OP_SELECT] = true,
      [OP_FREEZE] = true,       [OP_FP_EXTEND] = true,     [OP_FP_TRUNCATE] = true,
      [OP_INT_TO_FLOAT] = true, [OP_UINT_TO_FLOAT] = true, [OP_TRUNC] = true,
      [OP_ZEXT] = true,         [OP_SEXT] = true,          [OP_AND] = true,
      [OP_OR] = true,           [OP_XOR] = true,           [OP_ADD] = true,
      [OP_SUB] = true,          [OP_MUL] = true,           [OP_SHL] = true,
      [OP_LSHR] = true,         [OP_ARITH_ADD] = true,     [OP_ARITH_SUB] = true,
      [OP_ARITH_MUL] = true,    [OP_ARITH_TRUNC] = true,   [OP_LINEAR_ADD] = true,
      [OP_LINEAR_SCALE] = true, [OP_LINEAR_SELECT] = true, [OP_LINEAR_CAST] = true};
  for (int i = 0; i < operand_count(op); i++)
    if (!is_lane_type(ir, type_of(operand(op, i))))
      return false;
  return result_count(op) == 1 && !is_pointer(result(op, 0)) &&
         (kinds[kind_of(ir, op)] || rule_of(ir, op));
}

/* Integers get both forms, since an address is cheaper from scalars. What is not used goes later.
 */
static void emit_pure(Widener *w, const Builder *b, Op op) {
  Ir *ir = w->ir;
  bool scalars = !has_vector_form(ir, op), counts = is_integer(result(op, 0));
  Values inputs = operands(ir, op);
  EACH (input, inputs)
    counts &= is_integer(input) && !SAME(type_of(input), ir->i1);
  if (scalars || (counts && kind_of(ir, op) != OP_ICMP))
    emit_by_lanes(w, b, op);
  if (scalars)
    return;
  EACH (input, inputs)
    inputs.items[input_at] = takes_scalar(ir, op, input_at) && !is_varying(w->p, input)
                                 ? mapped(&w->uniform, input)
                                 : vector_of(w, input);
  Value vector = result(clone_with_operands(b, op, inputs), 0);
  mlirValueSetType(vector, wide_type(type_of(vector), w->p->lanes));
  if (has_exact_vector_form(ir, op))
    set_mark(definition(vector), MARK_VECTOR);
  bundle_of(w, result(op, 0))->vector = vector;
}

static Value times_lanes(const Widener *w, const Builder *b, Value count) {
  return build_exact(b, OP_ARITH_MUL, w->ir->i64,
                     VALUES(build_resize(b, count, w->ir->i64, true), build_size(b, w->p->lanes)));
}

static Value private_address(Widener *w, const Builder *b, Value address) {
  Op gep = defined_by(w->ir, address, OP_GEP);
  if (IS_NULL(gep))
    return mapped(&w->copies, mapped(&w->uniform, address));
  Value place = private_address(w, b, operand(gep, 0));
  EACH_OF (index, gep_indices(w->ir, gep)) {
    Value steps = index.known ? build_size(b, index.number)
                              : build_resize(b, mapped(&w->uniform, index.value), w->ir->i64, true);
    steps = build_exact(b, OP_ARITH_MUL, w->ir->i64,
                        VALUES(steps, build_size(b, index.stride * w->p->lanes)));
    place = build_element(b, w->ir->i8, place, steps);
  }
  return place;
}

/* It keeps the hints, but not the scalar's type for C's aliasing rules. */
static Op emit_wide_access(const Builder *b, Op op, Value address, int64_t length, Value stored) {
  bool loads = result_count(op);
  Op copy = clone_with_operands(b, op, loads ? VALUES(address) : VALUES(stored, address));
  take_mark(copy, "tbaa");
  if (has_attr(copy, "alignment"))
    unaligned(copy);
  if (loads)
    mlirValueSetType(result(copy, 0), wide_type(type_of(result(op, 0)), (int)length));
  return copy;
}

/* What lies between the addresses of two busy lanes is valid. So unless the first or the last lane
 * is idle, one load will do. Otherwise the elements beyond the busy lanes repeat the nearest. */
static Value emit_masked_load(Widener *w, const Builder *b, const Site *site, int64_t length) {
  Ir *ir = w->ir;
  Op op = site->access.op;
  int lanes = w->p->lanes;
  Values busy = build_lanes(b, w->mask), elements = {0};
  Value start = build_indexed(b, ir->i8, lane_of(w, site->access.address, 0),
                              build_size(b, -site->first * site->access.size));
  Arm whole = begin_arm(b), part = begin_arm(b);
  whole.yields = results(ir, emit_wide_access(&whole.builder, op, start, length, NO_VALUE));
  const Builder *slow = &part.builder;
  Value low = build_size(slow, 0), high = low, origin = lane_of(w, site->access.address, 0);
  EACH (runs, busy) {
    int back = lanes - 1 - runs_at;
    low = build_select(slow, busy.items[back], build_size(slow, back * site->step), low);
    origin = build_select(slow, busy.items[back], lane_of(w, site->access.address, back), origin);
    high = build_select(slow, runs, build_size(slow, length - 1 - back * site->step), high);
  }
  while (elements.count < length) {
    Value at = build_size(slow, elements.count);
    at = build_select(slow, build_compare(slow, SLT, at, low), low, at);
    at = build_select(slow, build_compare(slow, SGT, at, high), high, at);
    at = build_binary(slow, OP_SUB, at,
                      build_binary(slow, OP_ADD, low, build_size(slow, site->first)));
    Value place = build_indexed(
        slow, ir->i8, origin, build_binary(slow, OP_MUL, at, build_size(slow, site->access.size)));
    Op one = clone_with_operands(slow, op, VALUES(place));
    take_mark(one, "tbaa");
    take_mark(one, MARK_WRITERS);
    PUSH(ir->arena, elements, result(one, 0));
  }
  part.yields = VALUES(build_vector(slow, elements));
  take_mark(definition(whole.yields.items[0]), MARK_WRITERS);
  return result(build_if(b, build_binary(b, OP_AND, busy.items[0], LAST(busy)), whole, part), 0);
}

/* Puts a member's lanes among those of the others. */
static Value build_interleaved(const Builder *b, const Site *site, Value whole, Value member) {
  int first = (int)site->first, step = (int)site->step, length = (int)site->leader->length;
  Value spread = build_spread(b, member, first, step, length);
  if (IS_NULL(whole) || is_linear(whole))
    return whole.ptr ? build_binary(b, OP_LINEAR_ADD, whole, spread) : spread;
  Ints mask = {0};
  while (mask.count < length)
    PUSH(b->ir->arena, mask, mask.count + (mask.count % step == first ? length : 0));
  return build_shuffle(b, whole, spread, mask);
}

static Value emit_joined_access(Widener *w, const Builder *b, Site *site) {
  Op op = site->access.op;
  Site *leader = site->leader;
  if (!result_count(op))
    leader->whole = build_interleaved(b, site, leader->whole, vector_of(w, operand(op, 0)));
  if (site == leader && site->masked) {
    leader->whole = emit_masked_load(w, b, site, site->length);
  } else if (site == leader) {
    Value first =
        build_offset(b, lane_of(w, site->access.address, 0), -site->first * site->access.size);
    Op copy = emit_wide_access(b, op, first, site->length, leader->whole);
    take_mark(copy, MARK_WRITERS);
    leader->whole = result_count(op) ? result(copy, 0) : NO_VALUE;
  }
  return result_count(op)
             ? build_slice(b, leader->whole, (int)site->first, (int)site->step, w->p->lanes)
             : NO_VALUE;
}

static Value emit_vector_access(Widener *w, const Builder *b, const Site *site) {
  if (site->masked)
    return emit_masked_load(w, b, site, w->p->lanes);
  Op op = site->access.op;
  Value address = site->access.address,
        stored = result_count(op) ? NO_VALUE : vector_of(w, operand(op, 0));
  address = site->pace == PACE_PRIVATE ? private_address(w, b, address) : lane_of(w, address, 0);
  Op copy = emit_wide_access(b, op, address, w->p->lanes, stored);
  return stored.ptr ? NO_VALUE : result(copy, 0);
}

/* An idle lane reads where a busy one does. */
static void emit_masked_gather(Widener *w, const Builder *b, const Site *site) {
  Values busy = build_lanes(b, w->mask);
  Value address = site->access.address, valid = lane_of(w, address, 0);
  for (int lane = 1; lane < w->p->lanes; lane++)
    valid = build_select(b, busy.items[lane], lane_of(w, address, lane), valid);
  EACH (runs, busy) {
    Value place = build_select(b, runs, lane_of(w, address, runs_at), valid);
    bundle_of(w, result(site->access.op, 0))->lanes[runs_at] =
        result(clone_with_operands(b, site->access.op, VALUES(place)), 0);
  }
}

static void emit_access(Widener *w, const Builder *b, Site *site) {
  Op op = site->access.op;
  Value address = site->access.address, vector = NO_VALUE;
  if (site->pace == PACE_UNIFORM)
    clone_op(b, op, &w->uniform);
  else if (site->masked && site->pace == PACE_GATHERED)
    emit_masked_gather(w, b, site);
  else if (site->pace == PACE_GATHERED)
    emit_by_lanes(w, b, op);
  else if (site->pace == PACE_PACKED)
    vector = emit_packed_load(
        w->p, b, site, mapped(&w->uniform, loop_of(w->ir, enclosing_scope(w->ir, op)).index));
  else if (site->access.bytes.ptr)
    clone_with_operands(b, op,
                        VALUES(private_address(w, b, address), mapped(&w->uniform, operand(op, 1)),
                               times_lanes(w, b, mapped(&w->uniform, site->access.bytes))));
  else
    vector = site->leader ? emit_joined_access(w, b, site) : emit_vector_access(w, b, site);
  if (vector.ptr)
    bundle_of(w, result(op, 0))->vector = vector;
}

/* What a region op passes for `values`, which stand for `models`: a scalar, a vector, or a pointer
 * for each lane. */
static Values passed_values(Widener *w, Values models, Values values) {
  Values passed = {0};
  EACH (value, values) {
    bool differs = is_varying(w->p, models.items[value_at]);
    for (int lane = 0; lane < (differs && is_pointer(value) ? w->p->lanes : 1); lane++) {
      Value one = differs && !is_pointer(value) ? vector_of(w, value) : lane_of(w, value, lane);
      PUSH(w->ir->arena, passed, one);
    }
  }
  return passed;
}

static void receive_values(Widener *w, Values values, Values passed) {
  int at = 0;
  EACH (value, values)
    if (!is_varying(w->p, value))
      map_put(w->ir->arena, &w->uniform, value.ptr, passed.items[at++].ptr);
    else if (!is_pointer(value))
      bundle_of(w, value)->vector = passed.items[at++];
    else
      for (int lane = 0; lane < w->p->lanes; lane++)
        bundle_of(w, value)->lanes[lane] = passed.items[at++];
}

static void emit_op(Widener *w, const Builder *outer, Op op);

static void emit_block(Widener *w, const Builder *b, Block block) {
  EACH_OP (op, block)
    if (!SAME(op, terminator(block)) && !map_get(&w->p->serial, op.ptr))
      emit_op(w, b, op);
}

static Values emit_arm(Widener *w, const Builder *b, Op op, int arm) {
  if (IS_NULL(region_block(op, arm)))
    return NO_VALUES;
  emit_block(w, b, region_block(op, arm));
  return passed_values(w, results(w->ir, op), arm_yields(w->ir, op, arm));
}

/* Zero in the idle lanes, where it may be poison. */
static Value build_masked(const Builder *b, Value mask, Value vector) {
  return mask.ptr ? build_select(b, mask, vector, build_null(b, type_of(vector))) : vector;
}

static bool runs_freely(Ir *ir, Block block) {
  int count = 0;
  if (block.ptr)
    EACH_OP (op, block) {
      const Rule *rule = rule_of(ir, op);
      if (!SAME(op, terminator(block)) && (!is_speculable(ir, op) || (rule && !rule->cheap)))
        return false;
      count += operand_count(op) > 0;
    }
  return count <= SHORT_ARM;
}

/* It is skipped if no lane takes it, so what is the same in all lanes needs no mask. It then gives
 * the other arm's values, if those are at hand, so that a sum stays one. */
static Values emit_masked_arm(Widener *w, const Builder *b, Op op, int arm, Value mask,
                              Values others) {
  Value outer = w->mask;
  w->mask = build_masked(b, outer, mask);
  bool guarded = !runs_freely(w->ir, region_block(op, arm));
  Arm taken = guarded ? begin_arm(b) : (Arm){*b}, skipped = guarded ? begin_arm(b) : taken;
  taken.yields = emit_arm(w, &taken.builder, op, arm);
  EACH_OF (value, guarded ? taken.yields : NO_VALUES)
    PUSH(w->ir->arena, skipped.yields,
         others.count ? others.items[value_at] : build_zero(&skipped.builder, type_of(value)));
  Values given =
      guarded ? results(w->ir, build_if(b, build_any(b, w->mask), taken, skipped)) : taken.yields;
  w->mask = outer;
  return given;
}

/* Of two lists that passed_values gives, in which all vary. */
static Values build_blend(const Widener *w, const Builder *b, Value mask, Values chosen,
                          Values otherwise) {
  Values tests = build_lanes(b, mask);
  int pointers = 0;
  EACH (value, chosen) {
    Value test = is_pointer(value) ? tests.items[pointers++ % w->p->lanes] : mask;
    chosen.items[value_at] =
        build_value(b, is_linear(value) ? OP_LINEAR_SELECT : OP_SELECT, type_of(value),
                    VALUES(test, value, otherwise.items[value_at]));
  }
  return chosen;
}

static Values emit_both_arms(Widener *w, const Builder *b, Op op) {
  Value holds = vector_of(w, operand(op, 0));
  Value fails =
      build_binary(b, OP_XOR, holds, build_splat(b, build_integer(b, w->ir->i1, 1), w->p->lanes));
  int first = runs_freely(w->ir, region_block(op, 1));
  Values arms[2];
  arms[first] = emit_masked_arm(w, b, op, first, first ? fails : holds, NO_VALUES);
  arms[!first] = emit_masked_arm(w, b, op, !first, first ? holds : fails, arms[first]);
  return build_blend(w, b, holds, arms[0], arms[1]);
}

static Values emit_if(Widener *w, const Builder *b, Op op) {
  if (is_varying(w->p, operand(op, 0)))
    return emit_both_arms(w, b, op);
  Arm arms[] = {begin_arm(b), begin_arm(b)};
  for (int i = 0; i < 2; i++)
    arms[i].yields = emit_arm(w, &arms[i].builder, op, i);
  return results(w->ir, build_if(b, mapped(&w->uniform, operand(op, 0)), arms[0], arms[1]));
}

static void emit_inner_loop(Widener *w, const Builder *b, Op op) {
  Loop loop = loop_of(w->ir, op);
  Values initial = passed_values(w, loop.carried, loop.initial);
  Builder body = begin_loop_like(b, &loop, &w->uniform);
  EACH (value, initial)
    add_argument(&body, type_of(value));
  receive_values(w, loop.carried, values_from(block_arguments(w->ir, body.block), 1));
  emit_block(w, &body, loop.body);
  Loop copy = build_loop_like(b, &body, &loop, &w->uniform, initial,
                              passed_values(w, loop.carried, loop.next));
  if (IS_NULL(loop.proceed))
    set_mark(copy.op, MARK_INTERLEAVED);
  receive_values(w, loop.results, copy.results);
}

static Value build_greatest(const Builder *b, Value vector) {
  Values lanes = build_lanes(b, vector);
  Value most = POP(lanes);
  EACH (lane, lanes)
    most = build_extreme(b, SGT, lane, most);
  return most;
}

/* It runs until its last lane is done, and the others keep their values. A loop without a trip
 * count also carries its mask, and the counts so far. */
static void emit_divergent_loop(Widener *w, const Builder *b, Op op) {
  Ir *ir = w->ir;
  Loop loop = loop_of(ir, op);
  int lanes = w->p->lanes;
  Value outer = w->mask, index;
  Value counts = loop.proceed.ptr ? build_null(b, wide_type(ir->i64, lanes))
                                  : build_masked(b, outer, vector_of(w, loop.count));
  Values initial = passed_values(w, loop.carried, loop.initial), carried = {0};
  Builder body = begin_loop(b, &index);
  map_put(ir->arena, &w->uniform, loop.index.ptr, index.ptr);
  EACH (value, initial)
    PUSH(ir->arena, carried, add_argument(&body, type_of(value)));
  receive_values(w, loop.carried, carried);
  Value busy = w->mask = loop.proceed.ptr
                             ? add_argument(&body, wide_type(ir->i1, lanes))
                             : build_compare(&body, SLT, build_splat(&body, index, lanes), counts);
  emit_block(w, &body, loop.body);
  Values next = build_blend(w, &body, busy, passed_values(w, loop.carried, loop.next), carried);
  Loop copy;
  if (loop.proceed.ptr) {
    Value onward = build_masked(&body, busy, vector_of(w, loop.proceed)),
          before = add_argument(&body, type_of(counts));
    APPEND(
        ir->arena, next,
        VALUES(onward, build_binary(&body, OP_ADD, before,
                                    build_value(&body, OP_ZEXT, type_of(counts), VALUES(busy)))));
    APPEND(ir->arena, initial,
           VALUES(outer.ptr ? outer : build_splat(b, build_integer(b, ir->i1, 1), lanes), counts));
    copy = build_open_loop(b, &body, build_any(&body, onward), initial, next);
    bundle_of(w, loop.count)->vector = LAST(copy.results);
  } else {
    copy = build_counted_loop(b, &body, build_greatest(b, counts), initial, next);
    set_mark(copy.op, MARK_INTERLEAVED);
  }
  w->mask = outer;
  receive_values(w, loop.results, copy.results);
}

static Value build_size_of(const Builder *b, Op allocation, Values inputs) {
  return kind_of(b->ir, allocation) == OP_SCRATCH ? inputs.items[0]
                                                  : build_allocated_bytes(b, allocation, inputs);
}

static Value standing_for(Op allocation, Value copy) {
  static const char *const marks[] = {MARK_SPACE, MARK_LANES};
  for (int i = 0; i < COUNT_OF(marks); i++)
    if (has_attr(allocation, marks[i]))
      set_attr(definition(copy), marks[i], attr_of(allocation, marks[i]));
  return copy;
}

static void emit_allocation(Widener *w, const Builder *b, Op op) {
  Value bytes = times_lanes(
      w, b, build_size_of(b, op, mapped_values(w->ir, &w->uniform, operands(w->ir, op))));
  Value copy = standing_for(op, build_scratch(b, bytes, ALIGNMENT));
  if (kind_of(w->ir, op) == OP_CALL && effect_of(w->ir, op)->kind == EffectAllocateZeroed)
    set_mark(build_clear(b, copy, bytes), MARK_UNSEEN);
  map_put(w->ir->arena, &w->uniform, result(op, 0).ptr, copy.ptr);
}

static void emit_tie(Widener *w, const Builder *b, Op op) {
  Value ties = build_masked(b, w->mask, vector_of(w, operand(op, 0)));
  clone_with_operands(b, op, VALUES(build_any(b, ties)));
}

static void emit_op(Widener *w, const Builder *outer, Op op) {
  Ir *ir = w->ir;
  Builder b = *outer;
  b.location = location_of(op);
  Site *site = map_get(&w->p->site_of, op.ptr);
  if (site)
    emit_access(w, &b, site);
  else if (kind_of(ir, op) == OP_IF)
    receive_values(w, results(ir, op), emit_if(w, &b, op));
  else if (is_loop(ir, op))
    (diverges(w->p, op) ? emit_divergent_loop : emit_inner_loop)(w, &b, op);
  else if (allocates_block(ir, op))
    emit_allocation(w, &b, op);
  else if (frees_block(ir, op))
    return;
  else if (kind_of(ir, op) == OP_TIE)
    emit_tie(w, &b, op);
  else if (is_doomed(ir, op))
    emit_by_lanes(w, &b, op);
  else if (result_count(op) && is_varying(w->p, result(op, 0)))
    emit_pure(w, &b, op);
  else
    clone_op(&b, op, &w->uniform);
}

static void emit_index(Widener *w, const Builder *b, Value round) {
  Bundle *index = bundle_of(w, w->p->loop.index);
  Value first = times_lanes(w, b, round);
  Values offsets = {0};
  for (int lane = 0; lane < w->p->lanes; lane++) {
    PUSH(w->ir->arena, offsets, build_size(b, lane));
    index->lanes[lane] = build_exact(b, OP_ARITH_ADD, w->ir->i64, VALUES(first, LAST(offsets)));
  }
  Value all = build_splat(b, first, w->p->lanes);
  index->vector = build_binary(b, OP_ADD, all, build_vector(b, offsets));
}

/* `state` holds the carried values, and is brought forward. */
static void emit_serial(Widener *w, const Builder *b, Values state) {
  const WidePlan *p = w->p;
  for (int lane = 0; lane < p->lanes; lane++) {
    Map map = {0};
    EACH (carried, p->loop.carried)
      if (!p->sums[carried_at])
        map_put(w->ir->arena, &map, carried.ptr, state.items[carried_at].ptr);
    EACH_OP (op, p->loop.body)
      if (map_get(&p->serial, op.ptr))
        clone_for_lane(w, b, op, lane, &map);
    EACH (next, p->loop.next) {
      bool serial = definition(next).ptr && map_get(&p->serial, definition(next).ptr);
      if (!p->sums[next_at])
        state.items[next_at] =
            map_get(&map, next.ptr) ? mapped(&map, next) : lane_of(w, next, lane);
      else if (serial)
        bundle_of(w, next)->lanes[lane] = mapped(&map, next);
    }
  }
}

static Values emit_body(Widener *w, const Builder *b, Value round, Values initial) {
  const WidePlan *p = w->p;
  Values state = {0};
  EACH (carried, p->loop.carried) {
    PUSH(w->ir->arena, state, add_argument(b, type_of(initial.items[carried_at])));
    bundle_of(w, carried)->vector = p->sums[carried_at] ? LAST(state) : NO_VALUE;
  }
  emit_index(w, b, round);
  EACH (site, p->sites)
    if (site->pace == PACE_PACKED)
      emit_packing(p, b, site, lanes_in(w, bundle_of(w, p->loop.index)));
  emit_block(w, b, p->loop.body);
  emit_serial(w, b, state);
  EACH (next, p->loop.next)
    if (p->sums[next_at])
      state.items[next_at] = vector_of(w, next);
  return state;
}

static Value build_total(const Builder *b, Value sum, Value vector) {
  Attrs flags = ATTRS({"fastmath", parse_attr(b->ir, "#arith.fastmath<reassoc>")});
  EACH_OF (term, build_lanes(b, vector))
    sum = is_linear(sum)
              ? build_binary(b, OP_LINEAR_ADD, sum, term)
              : result(build_op(b, OP_FLOAT_ADD, TYPES(type_of(sum)), VALUES(sum, term), flags), 0);
  return sum;
}

/* The copy lives as long as the memory itself. */
static Value enlarge(const Widener *w, Value base, Op allocation) {
  Ir *ir = w->ir;
  EACH_OF (input, operands(ir, allocation))
    hoist(ir, input, definition(base));
  Builder b = builder_after_value(ir, base);
  Value bytes, copy;
  if (kind_of(ir, allocation) == OP_ALLOCA) {
    int64_t count = 0;
    constant_integer(ir, operand(allocation, 0), &count);
    bytes = build_size(&b, count * size_of(ir, element_type(allocation)) * w->p->lanes);
    copy = build_alloca(&b, ir->i8, bytes, ALIGNMENT);
  } else {
    bytes = build_size_of(&b, allocation, operands(ir, allocation));
    if (!SAME(base, result(allocation, 0)))
      bytes = build_select(&b, build_is_null(&b, base), build_size(&b, 0), bytes);
    copy = build_scratch(&b, bytes = times_lanes(w, &b, bytes), ALIGNMENT);
  }
  set_mark(build_clear(&b, copy, bytes), MARK_UNSEEN);
  return standing_for(allocation, copy);
}

void emit_lanes(WidePlan *p) {
  Ir *ir = p->ir;
  Widener w = {p, ir, builder_before(ir, p->loop.op)};
  const Builder *b = &w.before;
  EACH (entry, p->privates.entries)
    if (!is_inside((Op){entry.value}, p->loop.op))
      map_put(ir->arena, &w.copies, entry.key,
              enlarge(&w, (Value){entry.key}, (Op){entry.value}).ptr);
  EACH (site, p->sites)
    if (site->pace == PACE_PACKED)
      prepare_packing(p, b, site);
  Value safe = build_checks(p, b), zero = build_size(b, 0), round;
  safe = build_binary(b, OP_AND, safe, build_compare(b, SGT, p->loop.count, zero));
  Value rounds =
      build_binary(b, OP_UDIV, build_select(b, safe, p->loop.count, zero), build_size(b, p->lanes));
  int64_t count;
  bool known = !p->checks.count && constant_integer(ir, p->loop.count, &count);
  rounds = known ? build_size(b, count / p->lanes) : rounds;
  Values initial = {0};
  EACH (value, p->loop.initial)
    PUSH(ir->arena, initial,
         p->sums[value_at] ? build_zero(b, wide_type(type_of(value), p->lanes)) : value);
  Builder body = begin_loop(b, &round);
  Loop wide = build_counted_loop(b, &body, rounds, initial, emit_body(&w, &body, round, initial));
  set_mark(wide.op, MARK_INTERLEAVED);
  Attr rarity =
      mlirIntegerAttrGet(ir->i64, has_attr(p->plain, MARK_RARITY) ? MOST_LANES : p->lanes);
  set_attr(wide.op, MARK_RARITY, rarity);
  set_attr(p->plain, MARK_RARITY, mlirIntegerAttrGet(ir->i64, MOST_LANES));
  EACH (value, wide.results)
    if (p->sums[value_at])
      wide.results.items[value_at] = build_total(b, p->loop.initial.items[value_at], value);
  Loop plain = loop_of(ir, p->plain);
  resume_loop(b, &plain, times_lanes(&w, b, rounds), wide.results);
  if (known)
    mlirOperationSetOperand(p->plain, 1, build_size(b, count % p->lanes));
  if (!p->checks.count) {
    set_mark(p->plain, MARK_INTERLEAVED);
    set_mark(p->plain, MARK_SHORT);
  }
}
