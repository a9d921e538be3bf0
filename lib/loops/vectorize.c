/* Puts a vector loop in front of an innermost loop, which keeps the iterations that are left over,
 * or all of them when the run-time overlap check fails. Values that have to be computed in order,
 * such as the primal's sums, still are. */
#include "ir/motion.h"
#include "ir/report.h"
#include "ir/vectors.h"
#include "loops/loops.h"
#include "loops/vectorizer.h"

/* A varying value in the vector loop: a vector, or a scalar for each lane. */
typedef struct {
  Value vector, lanes[MAX_LANES];
} Bundle;

typedef struct {
  VectorPlan *p;
  Ir *ir;
  Map bundles;
  Map uniform;   /* Value -> its copy in the vector loop. */
  Map variables; /* Private variable -> the one that holds its lanes. */
} Emitter;

static Type vector_type(const Emitter *e, Type element) {
  return mlirVectorTypeGet(1, &(int64_t){e->p->lanes}, element);
}

/* The lane of the iteration that is this many after the first. */
static int lane_of(const Emitter *e, int iteration) {
  return e->p->descending ? e->p->lanes - 1 - iteration : iteration;
}

static Bundle *bundle_of(Emitter *e, Value value) {
  return RECORD(e->ir->arena, &e->bundles, value.ptr, Bundle);
}

static Value scalar_of(const Emitter *e, const Builder *b, Value value, int lane) {
  const Bundle *bundle = map_get(&e->bundles, value.ptr);
  if (!bundle)
    return mapped(&e->uniform, value);
  return bundle->vector.ptr ? build_lane(b, bundle->vector, lane) : bundle->lanes[lane];
}

static Value vector_of(const Emitter *e, const Builder *b, Value value) {
  const Bundle *bundle = map_get(&e->bundles, value.ptr);
  if (bundle && bundle->vector.ptr)
    return bundle->vector;
  Value vector = build_poison(b, vector_type(e, type_of(value)));
  for (int lane = 0; lane < e->p->lanes; lane++)
    vector = build_value(b, OP_INSERT_ELEMENT, type_of(vector),
                         VALUES(vector, scalar_of(e, b, value, lane), build_size(b, lane)));
  return vector;
}

/* Lane i of the result is lane `first` + i * `step` of the two vectors joined. */
static Value build_window(const Builder *b, Value low, Value high, int first, int step) {
  Ints mask = {0};
  while (mask.count < member_count(type_of(low)))
    PUSH(b->ir->arena, mask, first + mask.count * step);
  return build_shuffle(b, low, high, mask);
}

static Value build_sum(const Builder *b, Value left, Value right) {
  Named flags = {"fastmath", parse_attr(b->ir, "#arith.fastmath<reassoc,nsz,contract>")};
  return result(build_op(b, OP_FLOAT_ADD, TYPES(type_of(left)), VALUES(left, right), ATTRS(flags)),
                0);
}

static Op like_access(Op access, const Stream *s) {
  static const char *const kept[] = {"alignment", MARK_SPACE};
  for (int i = 0; i < COUNT_OF(kept); i++)
    if (has_attr(s->access.op, kept[i]))
      set_attr(access, kept[i], attr_of(s->access.op, kept[i]));
  return access;
}

/* An alignment of the scalar holds for the vector too, which starts at one of them. */
static Value load_at(const Builder *b, const Stream *s, Type type, Value address) {
  return result(like_access(definition(build_load(b, type, address)), s), 0);
}

static void add_at(const Builder *b, const Stream *s, Value term, Value address) {
  like_access(build_store(b, build_sum(b, load_at(b, s, type_of(term), address), term), address),
              s);
}

static Value new_variable(const Emitter *e, Type element) {
  Builder top = builder_at_entry(e->ir, e->p->loop.op);
  return build_variable(&top, vector_type(e, element));
}

static bool is_reversed(const Emitter *e, const Stream *s) {
  return s->walk == WALK_CONSECUTIVE && (s->stride < 0) != e->p->descending;
}

static Value in_memory_order(const Emitter *e, const Builder *b, const Stream *s, Value vector) {
  return is_reversed(e, s) ? build_window(b, vector, vector, e->p->lanes - 1, -1) : vector;
}

static Value vector_address(Emitter *e, const Builder *b, const Stream *s, Type element) {
  if (s->walk == WALK_CONSECUTIVE)
    return scalar_of(e, b, s->access.address, is_reversed(e, s) ? e->p->lanes - 1 : 0);
  Value *variable = RECORD(e->ir->arena, &e->variables, s->access.address.ptr, Value);
  return *variable = variable->ptr ? *variable : new_variable(e, element);
}

/* Each member adds the terms of `lead` iterations ago, some of which the last vector had. */
static void gather_addition(Emitter *e, const Builder *b, Stream *s) {
  Value term = vector_of(e, b, s->term);
  if (s->lead) {
    Value earlier = build_load(b, type_of(term), s->variable);
    build_store(b, term, s->variable);
    term = e->p->descending ? build_window(b, term, earlier, s->lead, 1)
                            : build_window(b, earlier, term, e->p->lanes - s->lead, 1);
  }
  Stream *last = s->gatherer;
  last->gathered = last->gathered.ptr ? build_sum(b, last->gathered, term) : term;
  if (!--last->members)
    add_at(b, last, in_memory_order(e, b, last, last->gathered),
           vector_address(e, b, last, type_of(s->term)));
}

static void emit_addition(Emitter *e, const Builder *b, Stream *s) {
  if (s->gatherer) {
    gather_addition(e, b, s);
  } else if (s->walk == WALK_SCATTERED) {
    for (int lane = 0; lane < e->p->lanes; lane++)
      add_at(b, s, scalar_of(e, b, s->term, lane), scalar_of(e, b, s->access.address, lane));
  } else if (s->walk == WALK_FIXED) {
    Value term = vector_of(e, b, s->term);
    build_store(b, build_sum(b, build_load(b, type_of(term), s->variable), term), s->variable);
  } else {
    add_at(b, s, in_memory_order(e, b, s, vector_of(e, b, s->term)),
           vector_address(e, b, s, type_of(s->term)));
  }
}

static void emit_vector_access(Emitter *e, const Builder *b, const Stream *s) {
  Op op = s->access.op;
  if (result_count(op)) {
    Type element = type_of(result(op, 0));
    Value loaded = load_at(b, s, vector_type(e, element), vector_address(e, b, s, element));
    bundle_of(e, result(op, 0))->vector = in_memory_order(e, b, s, loaded);
    return;
  }
  Value value = in_memory_order(e, b, s, vector_of(e, b, operand(op, 0)));
  like_access(build_store(b, value, vector_address(e, b, s, type_of(operand(op, 0)))), s);
}

static void emit_lane(Emitter *e, const Builder *b, Op op, int lane) {
  Values inputs = operands(e->ir, op);
  for (int i = 0; i < inputs.count; i++)
    inputs.items[i] = scalar_of(e, b, inputs.items[i], lane);
  Op copy = clone_with_operands(b, op, inputs);
  if (result_count(op))
    bundle_of(e, result(op, 0))->lanes[lane] = result(copy, 0);
}

static Values vectors_of(const Emitter *e, const Builder *b, Values values) {
  Values vectors = {0};
  EACH (value, values) {
    Value vector = vector_of(e, b, value);
    PUSH(e->ir->arena, vectors, vector);
  }
  return vectors;
}

static bool wants_vectors(const Emitter *e, Op op) {
  for (int i = 0; i < operand_count(op); i++) {
    const Bundle *bundle = map_get(&e->bundles, operand(op, i).ptr);
    if (bundle && bundle->vector.ptr)
      return true;
  }
  return is_float(result(op, 0));
}

static void emit_pure(Emitter *e, const Builder *b, Op op) {
  enum { LEAST_CALL_BYTES = 16 };
  Value output = result(op, 0), vector = NO_VALUE;
  if (has_attr(op, MARK_VECTOR) &&
      e->p->lanes * size_of(e->ir, type_of(output)) >= LEAST_CALL_BYTES) {
    vector = build_vector_call(b, op, vectors_of(e, b, operands(e->ir, op)));
  } else if (is_elementwise(e->ir, op) && wants_vectors(e, op)) {
    vector = result(clone_with_operands(b, op, vectors_of(e, b, operands(e->ir, op))), 0);
    mlirValueSetType(vector, vector_type(e, type_of(output)));
  }
  for (int lane = 0; IS_NULL(vector) && lane < e->p->lanes; lane++)
    emit_lane(e, b, op, lane);
  bundle_of(e, output)->vector = vector;
}

static void emit_op(Emitter *e, const Builder *outer, Op op);

static void emit_tie(const Emitter *e, const Builder *b, Op op) {
  clone_with_operands(b, op, VALUES(build_any(b, vector_of(e, b, operand(op, 0)))));
}

static void emit_if(Emitter *e, const Builder *b, Op op) {
  Arm arms[] = {begin_arm(b), begin_arm(b)};
  for (int i = 0; i < 2 && region_block(op, i).ptr; i++) {
    EACH_OP (inner, region_block(op, i))
      emit_op(e, &arms[i].builder, inner);
    arms[i].yields = vectors_of(e, &arms[i].builder, arm_yields(e->ir, op, i));
  }
  Op copy = build_if(b, mapped(&e->uniform, operand(op, 0)), arms[0], arms[1]);
  for (int i = 0; i < result_count(op); i++)
    bundle_of(e, result(op, i))->vector = result(copy, i);
}

static void emit_op(Emitter *e, const Builder *outer, Op op) {
  Builder b = *outer;
  b.location = location_of(op);
  Stream *s = map_get(&e->p->stream_of, op.ptr);
  if (kind_of(e->ir, op) == OP_YIELD || map_get(&e->p->absorbed, op.ptr))
    return;
  if (kind_of(e->ir, op) == OP_IF)
    emit_if(e, &b, op);
  else if (kind_of(e->ir, op) == OP_TIE)
    emit_tie(e, &b, op);
  else if (result_count(op) && !map_get(&e->p->varying, result(op, 0).ptr))
    clone_op(&b, op, &e->uniform);
  else if (!s)
    emit_pure(e, &b, op);
  else if (s->term.ptr)
    emit_addition(e, &b, s);
  else if (s->walk != WALK_SCATTERED)
    emit_vector_access(e, &b, s);
  else
    for (int i = 0; i < e->p->lanes; i++)
      emit_lane(e, &b, op, lane_of(e, i));
}

/* `state` holds the carried values, and has the serial ones brought forward. */
static void emit_serial(Emitter *e, const Builder *b, Values state) {
  const VectorPlan *p = e->p;
  for (int i = 0; i < p->lanes; i++) {
    EACH (carried, p->loop.carried)
      if (p->carries[carried_at] == CARRY_SERIAL)
        bundle_of(e, carried)->lanes[lane_of(e, i)] = state.items[carried_at];
    EACH_OP (op, p->loop.body)
      if (map_get(&p->serial, op.ptr))
        emit_lane(e, b, op, lane_of(e, i));
    EACH (next, p->loop.next)
      if (p->carries[next_at] == CARRY_SERIAL)
        state.items[next_at] = scalar_of(e, b, next, lane_of(e, i));
  }
}

static Values emit_body(Emitter *e, const Builder *b, Value round, Values initial) {
  const VectorPlan *p = e->p;
  Value first = build_exact(b, OP_ARITH_MUL, e->ir->i64, VALUES(round, build_size(b, p->lanes)));
  for (int i = 0; i < p->lanes; i++)
    bundle_of(e, p->loop.index)->lanes[lane_of(e, i)] =
        build_exact(b, OP_ARITH_ADD, e->ir->i64, VALUES(first, build_size(b, i)));
  Values state = {0};
  EACH (carried, p->loop.carried) {
    PUSH(e->ir->arena, state, add_argument(b, type_of(initial.items[carried_at])));
    if (p->carries[carried_at] == CARRY_SUM)
      bundle_of(e, carried)->vector = LAST(state);
  }
  EACH_OP (op, p->loop.body)
    if (map_get(&p->feeding, op.ptr) && !map_get(&p->serial, op.ptr))
      emit_op(e, b, op);
  emit_serial(e, b, state);
  EACH_OP (op, p->loop.body)
    if (!map_get(&p->feeding, op.ptr))
      emit_op(e, b, op);
  EACH (next, p->loop.next)
    if (p->carries[next_at] == CARRY_SUM)
      state.items[next_at] = vector_of(e, b, next);
  return state;
}

/* Computes a value of the loop's body for the iteration `index`, outside the loop. */
static Value foresee(const Emitter *e, const Builder *b, Value value, Value index) {
  const Loop *loop = &e->p->loop;
  Op op = definition(value);
  if (!is_defined_inside(value, loop->op))
    return value;
  if (IS_NULL(op))
    return SAME(value, loop->index) ? index
                                    : loop->initial.items[mlirBlockArgumentGetArgNumber(value) - 1];
  Values inputs = operands(e->ir, op);
  for (int i = 0; i < inputs.count; i++)
    inputs.items[i] = foresee(e, b, inputs.items[i], index);
  return result(clone_with_operands(b, op, inputs), 0);
}

/* An address that only some iterations use may be poison in the first. */
static Value first_address(const Emitter *e, const Builder *b, const Stream *s) {
  Value address = foresee(e, b, s->access.address, build_size(b, 0));
  return build_value(b, OP_FREEZE, e->ir->i64, VALUES(build_resize(b, address, e->ir->i64, false)));
}

static Value build_span(const Emitter *e, const Builder *b, const Stream *s) {
  Value size = build_size(b, s->access.size);
  return s->walk == WALK_FIXED ? size : build_binary(b, OP_MUL, e->p->loop.count, size);
}

/* Streams that move alike need only keep their distance. Others must not meet at all. */
static Value build_no_hazard(const Emitter *e, const Builder *b, Hazard h) {
  Value gap = build_binary(b, OP_SUB, first_address(e, b, h.a), first_address(e, b, h.b));
  bool alike =
      h.a->walk == WALK_CONSECUTIVE && h.b->walk == h.a->walk && h.a->stride == h.b->stride;
  bool gathered = h.a->gatherer || h.b->gatherer;
  Value reach = alike ? build_size(b, (gathered ? 2 : 1) * h.a->access.size * e->p->lanes)
                      : build_binary(b, OP_ADD, build_span(e, b, h.a), build_span(e, b, h.b));
  Value slack = build_binary(b, OP_SUB, reach, build_size(b, 1));
  Value apart = build_compare(b, UGT, build_binary(b, OP_ADD, gap, slack),
                              build_binary(b, OP_ADD, slack, slack));
  return alike && !gathered
             ? build_binary(b, OP_OR, apart, build_compare(b, EQ, gap, build_size(b, 0)))
             : apart;
}

static void clear_variables(const Emitter *e, const Builder *b) {
  EACH (s, e->p->streams)
    if (s->term.ptr && (s->walk == WALK_FIXED || s->lead)) {
      s->variable = new_variable(e, type_of(s->term));
      build_store(b, build_null(b, vector_type(e, type_of(s->term))), s->variable);
    }
}

/* Adds to memory what is still held in registers after `done` iterations. */
static void flush_variable(const Emitter *e, const Builder *b, const Stream *s, Value done) {
  Value held = build_load(b, vector_type(e, type_of(s->term)), s->variable);
  if (s->walk == WALK_FIXED)
    add_at(b, s, build_sum_of_lanes(b, held), foresee(e, b, s->access.address, done));
  for (int back = 1; back <= s->lead; back++) {
    Value index = build_binary(b, OP_SUB, done, build_size(b, back));
    add_at(b, s, build_lane(b, held, lane_of(e, e->p->lanes - back)),
           foresee(e, b, s->access.address, index));
  }
}

/* LLVM would unroll these for long runs, at a price that short ones cannot pay. */
static void keep_as_it_is(const Ir *ir, Op loop) {
  set_attr(loop, "loop_annotation",
           parse_attr(ir, "#llvm.loop_annotation<unroll = <disable = true>, isVectorized = true>"));
}

/* Gives the number of iterations done, then the carried values. */
static Values emit_vector_loop(Emitter *e, const Builder *b) {
  const VectorPlan *p = e->p;
  Values initial = {0};
  EACH (value, p->loop.initial) {
    bool sum = p->carries[value_at] == CARRY_SUM;
    PUSH(e->ir->arena, initial, sum ? build_null(b, vector_type(e, type_of(value))) : value);
    if (p->carries[value_at] == CARRY_UNCHANGED)
      map_put(e->ir->arena, &e->uniform, p->loop.carried.items[value_at].ptr, value.ptr);
  }
  clear_variables(e, b);
  Value lanes = build_size(b, p->lanes), rounds = build_binary(b, OP_UDIV, p->loop.count, lanes);
  Value round;
  Builder body = begin_loop(b, &round);
  Loop loop = build_counted_loop(b, &body, rounds, initial, emit_body(e, &body, round, initial));
  keep_as_it_is(e->ir, loop.op);
  Values outputs = {0};
  PUSH(e->ir->arena, outputs, build_binary(b, OP_MUL, rounds, lanes));
  EACH (s, p->streams)
    if (s->variable.ptr)
      flush_variable(e, b, s, outputs.items[0]);
  EACH (value, loop.results) {
    if (p->carries[value_at] == CARRY_SUM)
      value = build_sum(b, p->loop.initial.items[value_at], build_sum_of_lanes(b, value));
    PUSH(e->ir->arena, outputs, value);
  }
  return outputs;
}

static Values unless_skipped(const Emitter *e, const Builder *b, Value condition, Arm taken) {
  Arm skipped = begin_arm(b);
  PUSH(e->ir->arena, skipped.yields, build_size(&skipped.builder, 0));
  APPEND(e->ir->arena, skipped.yields, e->p->loop.initial);
  return results(e->ir, build_if(b, condition, taken, skipped));
}

static void vectorize(VectorPlan *p) {
  Emitter e = {p, p->ir};
  Builder b = builder_before(p->ir, p->loop.op);
  Arm long_enough = begin_arm(&b), safe = begin_arm(&b);
  Value apart = build_integer(&long_enough.builder, p->ir->i1, 1);
  EACH (hazard, p->hazards)
    apart = build_binary(&long_enough.builder, OP_AND, apart,
                         build_no_hazard(&e, &long_enough.builder, hazard));
  safe.yields = emit_vector_loop(&e, &safe.builder);
  long_enough.yields = unless_skipped(&e, &long_enough.builder, apart, safe);
  Value fills = build_compare(&b, SGE, p->loop.count, build_size(&b, p->lanes));
  Values state = unless_skipped(&e, &b, fills, long_enough);
  resume_loop(&b, &p->loop, state.items[0], values_from(state, 1));
  keep_as_it_is(p->ir, p->loop.op);
}

static void vectorize_function(Ir *ir, Footprints *footprints, Op function) {
  EACH_OF (op, nested_ops_of_kind(ir, function, OP_FOR)) {
    if (!is_canonical_loop(ir, op) || holds_loop(ir, op))
      continue;
    if (has_attr(op, MARK_SHORT)) {
      keep_as_it_is(ir, op);
      continue;
    }
    VectorPlan p = {ir, loop_of(ir, op)};
    const char *obstacle = plan_vectors(&p, footprints);
    const char *sweep = has_attr(op, MARK_REVERSE) ? "reverse" : "forward";
    if (!obstacle) {
      remark(ir, op, "%s loop vectorised in %d lanes", sweep, p.lanes);
      vectorize(&p);
    } else if (*obstacle) {
      remark(ir, op, "%s loop not vectorised: %s", sweep, obstacle);
    }
  }
  erase_dead_ops(ir, function);
}

void vectorize_loops(Ir *ir) {
  Footprints footprints = {ir};
  EACH_OF (function, ir->device ? (Ops){0} : module_functions(ir))
    if (kind_of(ir, function) == OP_FUNCTION && !function_note(ir, function, "optsize"))
      vectorize_function(ir, &footprints, function);
}
