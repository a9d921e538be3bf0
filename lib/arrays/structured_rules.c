/* The derivative of a structured op is structured ops over the same loops.
 *
 * A tangent is computed beside its value, but for a contraction's, which is two contractions. An
 * adjoint is added through the map by which its operand was read, so a broadcast becomes a sum and
 * a transpose its inverse. What the body needs of the forward op it computes again. */
#include "arrays/derivative.h"

#include "ir/motion.h"

/* Copies the body's ops, and finds what varies among the copies. Gives what it yields. */
static Values clone_body(Derivative *d, const Generic *g, const Structured *s, Map *values) {
  EACH_OP (op, s->body)
    if (!SAME(op, terminator(s->body)))
      clone_op(&g->body, op, values);
  spread_activity(d, g->body.block);
  return mapped_values(d->ir, values, s->yields);
}

static void bind(Derivative *d, Map *values, Value old, Value new) {
  map_put(d->ir->arena, values, old.ptr, new.ptr);
  if (varies(d, old))
    mark_varied(d, new);
}

static Value target_of(const Structured *s, int output) {
  return s->tensors ? result(s->op, output) : s->outputs.items[output].array;
}

static void add_contraction_tangents(Derivative *d, const Structured *s) {
  Builder b = builder_before(d->ir, s->op);
  Value sum = tangent_of(d, &b, s->outputs.items[0].array);
  EACH (input, s->inputs) {
    if (!varies(d, input.array))
      continue;
    Values arrays = operands(d->ir, s->op);
    arrays.items[input_at] = tangent_of(d, &b, input.array);
    LAST(arrays) = sum;
    Op product = clone_with_operands(&b, s->op, arrays);
    sum = s->tensors ? result(product, 0) : sum;
  }
  set_tangent(d, target_of(s, 0), sum);
}

void add_structured_tangents(Derivative *d, Op op) {
  Ir *ir = d->ir;
  Structured s = structured_of(ir, op);
  if (is_contraction(ir, &s)) {
    add_contraction_tangents(d, &s);
    return;
  }
  Builder b = builder_before(ir, op);
  Generic g = begin_generic(&b, s.loops);
  Map values = {0};
  EACH (input, s.inputs) {
    bind(d, &values, input.element, add_input(&g, input.array, input.map));
    if (varies(d, input.array) && is_array(input.array))
      set_tangent(d, mapped(&values, input.element),
                  add_input(&g, tangent_of(d, &b, input.array), input.map));
  }
  EACH (output, s.outputs)
    bind(d, &values, output.element, add_output(&g, output.array, output.map));
  Ints varied = {0};
  EACH (output, s.outputs)
    if (varies(d, target_of(&s, output_at)) || varies(d, output.element)) {
      set_tangent(d, mapped(&values, output.element),
                  add_output(&g, tangent_of(d, &b, output.array), output.map));
      PUSH(ir->arena, varied, output_at);
    }
  perform(&g.body, "linalg.yield", clone_body(d, &g, &s, &values));
  add_tangents(d, g.body.block);
  Values yields = operands(ir, terminator(g.body.block)), outputs = {0};
  mlirOperationDestroy(terminator(g.body.block));
  EACH (at, varied)
    PUSH(ir->arena, yields, tangent_of(d, &g.body, yields.items[at]));
  end_generic(&g, yields);
  EACH (output, g.outputs)
    PUSH(ir->arena, outputs, output.array);
  EACH (at, varied)
    set_tangent(d, outputs.items[at], outputs.items[s.outputs.count + at_at]);
  discard(d, op, outputs);
}

/* How an output's old values take part. */
typedef enum {
  EACH_ONCE, /* Each is read and written at one point of the loops, as an input would be. */
  SUMMED,
  FOLDED /* Any other reduction. It is taken to run in order. */
} Part;

typedef struct {
  Part part;
  Value seed;    /* The adjoint of what the body yields, or null. */
  Value history; /* If it is FOLDED: its old value at each point. */
} Output;

typedef struct {
  Sweep *sweep;
  Structured s;
  Output *outputs;
  Map kept;           /* Memref -> its copy. */
  Values temporaries; /* To free at the end. */
} Transposer;

static Value kept(Transposer *t, Value array) {
  if (!map_get(&t->kept, array.ptr)) {
    Value copy = preserved(t->sweep, t->s.op, array, &t->temporaries);
    map_put(t->sweep->d->ir->arena, &t->kept, array.ptr, copy.ptr);
  }
  return mapped(&t->kept, array);
}

/* Only the memrefs that a finished op turns out to read are copied. */
static void keep_what_is_read(Transposer *t, Op op, const Generic *g, const Map *primal) {
  Ir *ir = t->sweep->d->ir;
  EACH (input, g->inputs)
    if (map_get(primal, input.element.ptr) && mlirValueGetFirstUse(input.element).ptr)
      mlirOperationSetOperand(op, input_at, kept(t, input.array));
  EACH_OF (inner, nested_ops(ir, op))
    if (is_named(inner, "memref.load") && map_get(primal, operand(inner, 0).ptr))
      mlirOperationSetOperand(inner, 0, kept(t, operand(inner, 0)));
}

/* The element of an array over all the loops, at the point that the fold reaches as long before its
 * end as this one after its start. */
static Value read_mirrored(const Generic *g, Value array, MlirAffineMap folded) {
  const Builder *b = &g->body;
  Values indices = {0};
  for (int loop = 0; loop < g->loops; loop++) {
    Value index = result(make_op(b, "linalg.index", TYPES(index_type(b->ir)), NO_VALUES,
                                 parse_attrs(b->ir, "dim = %d", loop)),
                         0);
    Value last = apply(g->outer, "arith.subi",
                       VALUES(extent_along(g->outer, array, loop), make_index(g->outer, 1)));
    PUSH(b->ir->arena, indices,
         follows_loop(folded, loop) ? index : apply(b, "arith.subi", VALUES(last, index)));
  }
  return read_element(b, array, indices);
}

static Value new_over_loops(Transposer *t, const Builder *b, Type element) {
  Builder before = builder_before(b->ir, t->s.op);
  Values counts = {0};
  for (int loop = 0; loop < t->s.loops; loop++)
    PUSH(b->ir->arena, counts, trip_count(&before, &t->s, loop));
  PUSH(b->ir->arena, t->temporaries, new_array(b, t->s.tensors, element, counts));
  return LAST(t->temporaries);
}

static Sweep sweep_in(const Transposer *t, const Generic *g) {
  return (Sweep){t->sweep->d, g->body, .in_body = true};
}

/* Runs the op once more, before it runs, to note each fold's old values. Gives the slope at each
 * point of the new value of output `varied` by its old one. */
static Value record_folds(Transposer *t, int varied) {
  Derivative *d = t->sweep->d;
  Ir *ir = d->ir;
  Builder b = builder_before(ir, t->s.op);
  Generic g = begin_generic(&b, t->s.loops);
  Map values = {0};
  Values scratch = {0};
  EACH (input, t->s.inputs)
    bind(d, &values, input.element, add_input(&g, input.array, input.map));
  EACH (output, t->s.outputs) {
    PUSH(ir->arena, scratch,
         t->s.tensors ? output.array
                      : copy_array(&b, output.array, new_array_like(&b, false, output.array)));
    bind(d, &values, output.element, add_output(&g, LAST(scratch), output.map));
  }
  Values yields = clone_body(d, &g, &t->s, &values);
  EACH (output, t->s.outputs) {
    add_output(&g, new_over_loops(t, &b, element_of(output.array)), identity_map(ir, g.loops));
    PUSH(ir->arena, yields, mapped(&values, output.element));
  }
  Sweep local = sweep_in(t, &g);
  Value old = mapped(&values, t->s.outputs.items[varied].element);
  add_adjoint(&local, yields.items[varied], make_number(&b, type_of(old), 1));
  reverse_block(&local, g.body.block);
  add_output(&g, new_over_loops(t, &b, type_of(old)), identity_map(ir, g.loops));
  PUSH(ir->arena, yields, full_adjoint(&local, old));
  end_generic(&g, yields);
  EACH (array, scratch) {
    t->outputs[array_at].history = g.outputs.items[scratch.count + array_at].array;
    free_array(&b, array);
  }
  return LAST(g.outputs).array;
}

/* One operand, or one value that the body captures, whose adjoint is wanted. */
typedef struct {
  Value value, element; /* What the body calls it. */
  MlirAffineMap map;    /* Null unless it is an array among the operands. */
} Wanted;

static Value old_element(Transposer *t, Generic *g, int at, Map *primal) {
  Access output = t->s.outputs.items[at];
  if (t->outputs[at].part == SUMMED)
    return make_number(&g->body, type_of(output.element), 0);
  if (t->outputs[at].part == FOLDED)
    return add_input(g, t->outputs[at].history, identity_map(g->body.ir, g->loops));
  Value element = add_input(g, output.array, output.map);
  map_add(g->body.ir->arena, primal, element.ptr);
  return element;
}

/* Fills in the body, and gives the adjoint of the wanted element at one point. */
static Value transpose_body(Transposer *t, Generic *g, Sweep *local, Wanted wanted, Map *primal) {
  Derivative *d = local->d;
  Map values = {0};
  EACH_OF (captured, captured_values(d->ir, t->s.op))
    map_add(d->ir->arena, primal, captured.ptr);
  Values seeds = {0};
  EACH (output, t->s.outputs) {
    Output own = t->outputs[output_at];
    PUSH(d->ir->arena, seeds,
         IS_NULL(own.seed)    ? NO_VALUE
         : own.part == FOLDED ? read_mirrored(g, own.seed, output.map)
                              : add_input(g, own.seed, output.map));
  }
  EACH (input, t->s.inputs) {
    Value element = add_input(g, input.array, input.map);
    bind(d, &values, input.element, element);
    map_add(d->ir->arena, primal, element.ptr);
  }
  EACH (output, t->s.outputs)
    bind(d, &values, output.element, old_element(t, g, output_at, primal));
  EACH_OF (yielded, clone_body(d, g, &t->s, &values))
    add_adjoint(local, yielded, seeds.items[yielded_at]);
  reverse_block(local, g->body.block);
  return adjoint_of(local, mapped(&values, wanted.element));
}

static void transpose_for_operand(Transposer *t, Wanted wanted) {
  Sweep *sweep = t->sweep;
  const Builder *b = &sweep->b;
  Generic g = begin_generic(b, t->s.loops);
  Sweep local = sweep_in(t, &g);
  Map primal = {0};
  Value term = transpose_body(t, &g, &local, wanted, &primal);
  term = term.ptr ? term : make_number(b, element_of(wanted.value), 0);
  bool is_first = t->s.tensors && IS_NULL(adjoint_of(sweep, wanted.value)) &&
                  mlirAffineMapIsPermutation(wanted.map);
  Value sum = add_output(
      &g, is_first ? room_like(b, wanted.value, true) : full_adjoint(sweep, wanted.value),
      wanted.map);
  keep_what_is_read(t, end_generic(&g, VALUES(is_first ? term : add_values(&g.body, sum, term))),
                    &g, &primal);
  set_adjoint(sweep, wanted.value, g.outputs.items[0].array);
}

/* The terms of a scalar are summed in the output. Those of an array, which the body reads at any
 * index, are added to a memref from the body. */
static void transpose_for_capture(Transposer *t, Wanted wanted) {
  Sweep *sweep = t->sweep;
  const Builder *b = &sweep->b;
  Generic g = begin_generic(b, t->s.loops);
  Sweep local = sweep_in(t, &g);
  Map primal = {0};
  Value value = wanted.value, zero = make_number(b, element_of(value), 0);
  if (is_array(value)) {
    local.gathered = value;
    local.scattered = is_memref(value) ? full_adjoint(sweep, value)
                                       : fill_array(b, room_like(b, value, false), zero);
  }
  Value term = transpose_body(t, &g, &local, wanted, &primal);
  Value sum =
      add_output(&g, fill_array(b, new_array(b, t->s.tensors, type_of(zero), NO_VALUES), zero),
                 mlirAffineMapZeroResultGet(b->ir->context, g.loops, 0));
  sum = term.ptr && !is_array(value) ? add_values(&g.body, sum, term) : sum;
  keep_what_is_read(t, end_generic(&g, VALUES(sum)), &g, &primal);
  if (!is_array(value))
    add_adjoint(sweep, value, read_element(b, g.outputs.items[0].array, NO_VALUES));
  free_array(b, g.outputs.items[0].array);
  if (is_tensor(value)) {
    set_adjoint(sweep, value,
                add_values(b, full_adjoint(sweep, value), view_as_tensor(b, local.scattered)));
    free_array(b, local.scattered);
  }
}

/* What the other outputs' seeds give, at each point, to the old value of a fold. */
static Value side_terms(Transposer *t, int at) {
  const Builder *b = &t->sweep->b;
  Value old = t->s.outputs.items[at].element;
  Generic g = begin_generic(b, t->s.loops);
  Sweep local = sweep_in(t, &g);
  Map primal = {0};
  Value term = transpose_body(t, &g, &local, (Wanted){.element = old}, &primal);
  add_output(&g, new_over_loops(t, b, type_of(old)), identity_map(b->ir, g.loops));
  term = term.ptr ? term : make_number(b, type_of(old), 0);
  keep_what_is_read(t, end_generic(&g, VALUES(term)), &g, &primal);
  return g.outputs.items[0].array;
}

static bool is_seeded(const Transposer *t) {
  for (int i = 0; i < t->s.outputs.count; i++)
    if (t->outputs[i].seed.ptr)
      return true;
  return false;
}

/* Carries the adjoint back through the fold, and notes it at each point, mirrored. */
static void unfold(Transposer *t, int at) {
  Sweep *sweep = t->sweep;
  Access output = t->s.outputs.items[at];
  Value slopes = record_folds(t, at);
  t->outputs[at].seed = NO_VALUE;
  Value others = is_seeded(t) ? side_terms(t, at) : NO_VALUE;
  Value seed = full_adjoint(sweep, target_of(&t->s, at));
  Generic g = begin_generic(&sweep->b, t->s.loops);
  Value adjoint = add_output(&g, seed, output.map);
  add_output(&g, new_over_loops(t, &sweep->b, type_of(adjoint)),
             identity_map(sweep->b.ir, g.loops));
  Value earlier = scale(&g.body, adjoint, read_mirrored(&g, slopes, output.map));
  if (others.ptr)
    earlier = add_values(&g.body, earlier, read_mirrored(&g, others, output.map));
  end_generic(&g, VALUES(earlier, adjoint));
  t->outputs[at].seed = g.outputs.items[1].array;
  if (t->s.tensors)
    add_adjoint(sweep, output.array, g.outputs.items[0].array);
}

static void transpose_contraction(Transposer *t, int at) {
  Sweep *sweep = t->sweep;
  Access own = t->s.inputs.items[at], other = t->s.inputs.items[!at];
  Access seed = {t->outputs[0].seed, t->s.outputs.items[0].map};
  other.array = kept(t, other.array);
  Access sums = {full_adjoint(sweep, own.array), own.map};
  set_adjoint(sweep, own.array, build_contraction(&sweep->b, t->s.loops, sums, seed, other));
}

typedef VEC(Wanted) WantedList;

static WantedList find_wanted(const Transposer *t) {
  const Derivative *d = t->sweep->d;
  WantedList list = {0};
  Map scalars = {0};
  Values captured = captured_values(d->ir, t->s.op);
  EACH_OF (access, all_accesses(d->ir, &t->s)) {
    int output = access_at - t->s.inputs.count;
    if (!is_array(access.array))
      PUSH(d->ir->arena, captured, access.array);
    else if (varies(d, access.array) && mlirValueGetFirstUse(access.element).ptr &&
             (output < 0 || t->outputs[output].part == EACH_ONCE))
      PUSH(d->ir->arena, list, (Wanted){access.array, access.element, access.map});
  }
  EACH (value, captured)
    if (varies(d, value) && map_add(d->ir->arena, &scalars, value.ptr))
      PUSH(d->ir->arena, list, (Wanted){value, value});
  return list;
}

static Part part_of(const Ir *ir, const Structured *s, int at) {
  return mlirAffineMapIsPermutation(s->outputs.items[at].map) ? EACH_ONCE
         : sums_into(ir, s, at)                               ? SUMMED
                                                              : FOLDED;
}

/* The body may read arrays, but do nothing else with them. */
static bool has_plain_body(const Derivative *d, const Structured *s) {
  EACH_OF (op, nested_ops(d->ir, s->op)) {
    bool reads = is_among(op, "memref.load tensor.extract *.dim");
    EACH_OF (input, operands(d->ir, op))
      if (is_array(input) && !reads)
        return false;
    if (!reads && !has_attr(op, MARK_FORWARD) && !mlirOperationGetNumRegions(op) &&
        !primitive_rule(d->ir, op) && !is_named(op, "cf.assert") && !bridge_is_effect_free(op))
      return false;
  }
  return true;
}

/* No two points that differ in a loop which the map follows reach one element. */
static bool is_regular(MlirAffineMap map) {
  for (int loop = 0; loop < mlirAffineMapGetNumDims(map); loop++)
    if (follows_loop(map, loop) && axis_of_loop(map, loop) < 0)
      return false;
  return true;
}

/* Gives a FOLDED output, or -1. At most one of those may vary, which is then the one. */
static int classify_outputs(Transposer *t) {
  Derivative *d = t->sweep->d;
  int folded = -1;
  EACH (output, t->s.outputs) {
    Value target = target_of(&t->s, output_at);
    Output *own = &t->outputs[output_at];
    own->part = part_of(d->ir, &t->s, output_at);
    if (varies(d, target))
      own->seed = t->s.tensors ? adjoint_of(t->sweep, target) : full_adjoint(t->sweep, target);
    if (own->part != FOLDED)
      continue;
    bool taken = folded >= 0 && varies(d, target_of(&t->s, folded));
    if (varies(d, target) && (taken || !is_regular(output.map)))
      meet_obstacle(d, t->s.op);
    folded = taken ? folded : output_at;
  }
  if (!has_plain_body(d, &t->s))
    meet_obstacle(d, t->s.op);
  return folded;
}

/* What was in an output before passes its adjoint on, or ends here. */
static void settle_output(Transposer *t, int at, bool is_read) {
  const Builder *b = &t->sweep->b;
  Output *own = &t->outputs[at];
  if (t->s.tensors && own->part == SUMMED)
    add_adjoint(t->sweep, t->s.outputs.items[at].array, own->seed);
  if (t->s.tensors || own->part != EACH_ONCE || IS_NULL(own->seed))
    return;
  Value shadow = own->seed;
  if (is_read) {
    own->seed = copy_array(b, shadow, new_array_like(b, false, shadow));
    PUSH(b->ir->arena, t->temporaries, own->seed);
  }
  fill_array(b, shadow, make_number(b, element_of(shadow), 0));
}

void reverse_structured(Sweep *s, Op op) {
  Ir *ir = s->d->ir;
  Transposer t = {s, structured_of(ir, op)};
  t.outputs = NEW_ARRAY(ir->arena, Output, t.s.outputs.count);
  int folded = classify_outputs(&t);
  if (!is_seeded(&t) || s->d->obstacle.ptr)
    return;
  if (folded >= 0 && varies(s->d, target_of(&t.s, folded)))
    unfold(&t, folded);
  else if (folded >= 0)
    record_folds(&t, folded);
  WantedList list = find_wanted(&t);
  for (int i = 0; i < t.s.outputs.count; i++)
    settle_output(&t, i, list.count);
  bool contracts = is_contraction(ir, &t.s) && t.outputs[0].part == SUMMED;
  EACH (wanted, list)
    if (contracts)
      transpose_contraction(&t, !SAME(wanted.element, t.s.inputs.items[0].element));
    else
      (wanted.map.ptr ? transpose_for_operand : transpose_for_capture)(&t, wanted);
  EACH (array, t.temporaries)
    free_array(&s->b, array);
}
