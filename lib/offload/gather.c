#include "offload/gather.h"

#include "analysis/loops/races.h"
#include "ir/motion.h"
#include "ir/report.h"
#include "offload/kernels.h"
#include "offload/offload.h"

typedef struct {
  Ir *ir;
  KernelBody k;
  int axes;
  Gathers gathers;
  Map offsets; /* Value, or sum for its adjoint -> its place in a record. */
  int64_t record_bytes;
  Values parameters; /* Those that are no derivatives. */
} Gatherer;

/* The thread and the iteration that a term comes from. */
typedef struct {
  Gatherer *all;
  const Gather *g;
  Value record;
} Reader;

static int64_t recorded_size(Ir *ir, Value value) {
  return size_of(ir, is_linear(value) ? lanes_type(type_of(value)) : type_of(value));
}

static void lay_out_value(Gatherer *all, Value value) {
  if (map_get(&all->offsets, value.ptr))
    return;
  int64_t size = recorded_size(all->ir, value);
  int64_t offset = (all->record_bytes + size - 1) / size * size;
  *RECORD(all->ir->arena, &all->offsets, value.ptr, int64_t) = offset;
  all->record_bytes = offset + size;
}

static void lay_out_record(Gatherer *all) {
  EACH (g, all->gathers) {
    EACH (value, g.sums)
      lay_out_value(all, value);
    EACH (entry, g.left.entries)
      lay_out_value(all, (Value){entry.key});
  }
  int64_t alignment = 1;
  EACH (entry, all->offsets.entries) {
    int64_t size = recorded_size(all->ir, (Value){entry.key});
    alignment = size > alignment ? size : alignment;
  }
  all->record_bytes = (all->record_bytes + alignment - 1) / alignment * alignment;
}

static Value build_place(const Gatherer *all, const Builder *b, Value record, Value value) {
  return build_offset(b, record, *(int64_t *)map_get(&all->offsets, value.ptr));
}

static Value widened(const Builder *b, Value value) {
  return build_resize(b, value, b->ir->i64, false);
}

static Value build_multiply_add(const Builder *b, Value x, Value y, Value z) {
  return build_binary(b, OP_ADD, build_binary(b, OP_MUL, x, y), z);
}

static Value build_records(const Gatherer *all, const Builder *b) {
  return result(
      build_pure_call(b, RECORD_FUNCTION, b->ir->pointer, VALUES(build_size(b, all->record_bytes))),
      0);
}

/* Of the thread with these ids along the axis, and the caller's own along the others. */
static Value build_record(const Gatherer *all, const Builder *b, Value records, int axis,
                          Values ids) {
  Value number = build_size(b, 0);
  for (int level = 1; level >= 0; level--)
    for (int i = all->axes - 1; i >= 0; i--) {
      int which = AXES * level + i;
      number =
          build_multiply_add(b, number, widened(b, build_coordinate(b, AD_BLOCK_DIM + which)),
                             i == axis ? ids.items[level] : widened(b, build_coordinate(b, which)));
    }
  return build_element(b, b->ir->i8, records,
                       build_binary(b, OP_MUL, number, build_size(b, all->record_bytes)));
}

static Replica begin_replica(Gatherer *all, const Builder *b, Values parameters) {
  Replica r = {&all->k, *b};
  map_values(all->ir, &r.values, all->parameters, parameters);
  return r;
}

static void set_indices(Replica *r, const Gather *g, Values indices) {
  EACH (loop, g->loops)
    map_put(r->k->ir->arena, &r->values, loop_of(r->k->ir, loop).index.ptr,
            indices.items[loop_at].ptr);
}

/* One iteration stands for each loop, since it only adds its term to the sums. */
static Value special_value(Replica *r, Value value) {
  const Reader *reader = r->data;
  Ir *ir = r->k->ir;
  if (is_linear(value) && !map_get(&reader->g->reached, value.ptr))
    return build_value(&r->builder, OP_LINEAR_ZERO, type_of(value), NO_VALUES);
  if (is_linear(value) && defined_by(ir, value, OP_FOR).ptr)
    return replicate(r,
                     loop_of(ir, definition(value)).next.items[mlirOpResultGetResultNumber(value)]);
  if (map_get(&reader->g->left, value.ptr))
    return build_load(&r->builder, type_of(value),
                      build_place(reader->all, &r->builder, reader->record, value));
  return NO_VALUE;
}

/* Adding to the record transposes to reading the adjoint there. */
static void add_to_sums(Replica *r, const Builder *b, Ops controls) {
  const Reader *reader = r->data;
  Op nest = reader->g->loops.items[0];
  if (!controls.count) {
    EACH (sum, reader->g->sums)
      build_effect(b, OP_LINEAR_ACCUMULATE,
                   VALUES(replicate(r, sum), build_place(reader->all, b, reader->record, sum)));
    return;
  }
  Ops rest = {controls.items + 1, controls.count - 1, 0};
  if (!dependences_of(r->k, operand(controls.items[0], 0))) {
    add_to_sums(r, b, rest);
    return;
  }
  Builder arm = builder_in_new_block(b);
  Value reaches = replicate_guard(r, b, controls.items[0], nest);
  map_put(b->ir->arena, &r->mirrors, mlirOperationGetBlock(rest.count ? rest.items[0] : nest).ptr,
          &arm);
  add_to_sums(r, &arm, rest);
  build_when(b, reaches, &arm);
}

static Types repeated(const Ir *ir, Type type, int count) {
  Types types = {0};
  while (types.count < count)
    PUSH(ir->arena, types, type);
  return types;
}

static Values loaded_values(const Ir *ir, const Gather *g) {
  Values values = {0};
  EACH (load, g->loads)
    PUSH(ir->arena, values, result(load, 0));
  return values;
}

/* A linearized function of the kernel's arguments, the records, two ids, the indices, and what the
 * loads give.
 */
static Op build_term(Gatherer *all, const Gather *g) {
  Ir *ir = all->ir;
  Op function = begin_function(ir, all->k.function, "term");
  Builder b = builder_at_end(ir, function_body(function), location_of(LAST(g->loops)));
  Replica r = begin_replica(all, &b, add_block_arguments(&b, types_of(ir, all->parameters)));
  Value records = add_argument(&b, ir->pointer);
  Values ids = add_block_arguments(&b, repeated(ir, ir->i64, 2)), loaded = loaded_values(ir, g);
  set_indices(&r, g, add_block_arguments(&b, repeated(ir, ir->i64, g->loops.count)));
  map_values(ir, &r.values, loaded, add_block_arguments(&b, types_of(ir, loaded)));
  EACH (id, ids)
    map_put(ir->arena, &r.values, coordinate_in(&all->k, AXES * id_at + g->axis).ptr,
            build_exact(&b, OP_ARITH_TRUNC, ir->i32, VALUES(id)).ptr);
  Reader reader = {all, g, build_record(all, &b, records, g->axis, ids)};
  r.wanted = &g->needed;
  r.special = special_value;
  r.data = &reader;
  add_to_sums(&r, &b, controls_of(&all->k, g->loops.items[0]));
  finish_function(&b, function, NO_VALUES);
  return function;
}

/* An element, and the blocks whose terms one thread sums for it. */
typedef struct {
  Values parameters, indices;
  Value first_block, blocks, is_own;
} Share;

static Values build_sums(Gatherer *all, const Gather *g, const Builder *b, const Share *share) {
  Ir *ir = all->ir;
  Types types = types_of(ir, loaded_values(ir, g));
  Value block, thread;
  Builder outer = begin_loop(b, &block), inner = begin_loop(b, &thread);
  Values zeros = {0}, before = add_block_arguments(&outer, types),
         sums = add_block_arguments(&inner, types);
  Values inputs = {share->parameters.items, share->parameters.count, 0};
  APPEND(ir->arena, inputs,
         VALUES(build_records(all, b), thread,
                build_binary(&outer, OP_ADD, share->first_block, block)));
  APPEND(ir->arena, inputs, share->indices);
  Op terms = build_call(&inner, OP_PULLBACK, build_term(all, g), types, inputs);
  EACH (type, types) {
    sums.items[type_at] =
        build_binary(&inner, OP_LINEAR_ADD, sums.items[type_at], result(terms, type_at));
    PUSH(ir->arena, zeros, build_value(b, OP_LINEAR_ZERO, type, NO_VALUES));
  }
  Value threads = widened(b, build_coordinate(b, AD_BLOCK_DIM + g->axis));
  Values after = build_counted_loop(&outer, &inner, threads, before, sums).results;
  return build_counted_loop(b, &outer, share->blocks, zeros, after).results;
}

/* An element that no thread has read may not exist. */
static void add_sum(Gatherer *all, const Gather *g, const Builder *b, const Share *share, Op load,
                    Value sum) {
  Builder adds = builder_in_new_block(b);
  Replica r = begin_replica(all, &adds, share->parameters);
  set_indices(&r, g, share->indices);
  Values inputs = VALUES(sum, replicate(&r, operand(load, 0)));
  Arm plain = begin_arm(b), atomic = begin_arm(b);
  build_effect(&plain.builder, OP_LINEAR_ACCUMULATE, inputs);
  set_mark(build_effect(&atomic.builder, OP_LINEAR_ACCUMULATE, inputs), "contended");
  build_if(&adds, share->is_own, plain, atomic);
  build_when(b, build_not(b, build_value(b, OP_LINEAR_IS_ZERO, b->ir->i1, VALUES(sum))), &adds);
}

static bool shares_shadow(const Gatherer *all, const Gather *g) {
  EACH (other, all->gathers)
    EACH (load, other.loads)
      EACH (own, g->loads)
        if (other.number != g->number &&
            SAME(base_of(all->ir, operand(load, 0)), base_of(all->ir, operand(own, 0))))
          return true;
  return false;
}

static Value build_apart(Gatherer *all, const Gather *g, Replica *r) {
  const Builder *b = &r->builder;
  Polynomials conditions = {0};
  if (shares_shadow(all, g) || !find_apart_conditions(&all->k, g, all->axes, &conditions))
    return build_integer(b, b->ir->i1, 0);
  Value apart = build_integer(b, b->ir->i1, 1);
  EACH (condition, conditions)
    apart = build_binary(
        b, OP_AND, apart,
        build_compare(b, SGE, replicate_polynomial(r, b, condition), build_size(b, 0)));
  return apart;
}

/* The last loop's index changes fastest. */
static Values build_indices(const Builder *b, Values counts, Value element) {
  Values indices = {NEW_ARRAY(b->ir->arena, Value, counts.count), counts.count, 0};
  EACH_REVERSED (count, counts) {
    indices.items[count_at] = count_at ? build_binary(b, OP_UREM, element, count) : element;
    element = build_binary(b, OP_UDIV, element, count);
  }
  return indices;
}

/* Where there are threads to spare, several take an element, each for a part of the blocks. Gives
 * the thread's first element, its first block and their number, and whether it is the only one. */
static Values divide_work(const Builder *b, Value thread, Value threads, Value elements,
                          Value blocks) {
  Arm whole = begin_arm(b), divided = begin_arm(b);
  const Builder *d = &divided.builder;
  whole.yields = VALUES(thread, build_size(b, 0), blocks, build_integer(b, b->ir->i1, 1));
  Value parts = build_extreme(d, SLT, build_binary(d, OP_UDIV, threads, elements), blocks);
  Value part = build_binary(d, OP_UDIV, thread, elements),
        start = build_binary(d, OP_MUL, part, blocks);
  Value first = build_binary(d, OP_UDIV, start, parts);
  Value end = build_binary(d, OP_UDIV, build_binary(d, OP_ADD, start, blocks), parts);
  divided.yields = VALUES(build_select(d, build_compare(d, ULT, part, parts),
                                       build_binary(d, OP_UREM, thread, elements), elements),
                          first, build_binary(d, OP_SUB, end, first),
                          build_compare(d, EQ, parts, build_size(d, 1)));
  Value spare = build_compare(b, ULE, build_binary(b, OP_ADD, elements, elements), threads);
  return results(b->ir, build_if(b, spare, divided, whole));
}

static void gather_elements(Gatherer *all, const Gather *g, Replica *r, Values counts,
                            Value elements) {
  Ir *ir = all->ir;
  const Builder *b = &r->builder;
  Value own[AD_LANE_ID / AXES], round;
  for (int i = 0; i < COUNT_OF(own); i++)
    own[i] = widened(b, build_coordinate(b, AXES * i + g->axis));
  Value threads = build_binary(b, OP_MUL, own[2], own[3]);
  Values work =
      divide_work(b, build_multiply_add(b, own[1], own[2], own[0]), threads, elements, own[3]);
  Share share = {mapped_values(ir, &r->values, all->parameters), .first_block = work.items[1],
                 work.items[2], build_binary(b, OP_AND, work.items[3], build_apart(all, g, r))};
  Builder busy = builder_in_new_block(b), body = begin_loop(b, &round);
  Value element = build_multiply_add(&body, round, threads, work.items[0]);
  share.indices = build_indices(&body, counts, element);
  EACH_OF (sum, build_sums(all, g, &body, &share))
    add_sum(all, g, &body, &share, g->loads.items[sum_at], sum);
  Value next = build_binary(&body, OP_ADD, element, threads);
  build_open_loop(&busy, &body, build_compare(&body, ULT, next, elements), NO_VALUES, NO_VALUES);
  build_when(b, build_compare(b, ULT, work.items[0], elements), &busy);
}

/* The op before which a thread notes that it will come to the loop. Null if all do, or if the
 * loop's length is a number. */
static Op flag_place(Gatherer *all, const Gather *g) {
  bool computed = false;
  EACH (loop, g->loops)
    computed |= !is_constant(all->ir, loop_of(all->ir, loop).count);
  for (Op op = LAST(g->loops); computed && !SAME(parent_op(op), all->k.function);
       op = parent_op(op))
    if (kind_of(all->ir, parent_op(op)) == OP_IF &&
        dependences_of(&all->k, operand(parent_op(op), 0)))
      return op;
  return (Op){0};
}

static Value build_flag(const Gatherer *all, const Gather *g, const Builder *b) {
  return build_offset(b, build_records(all, b), g->number - AD_MOST_GATHERS);
}

/* A loop's count means nothing unless some thread has passed the guards around it. */
static void build_gather(Gatherer *all, const Gather *g, Replica *r, Ops controls) {
  Ir *ir = all->ir;
  Builder b = r->builder, arm = builder_in_new_block(&b);
  for (; controls.count; controls = (Ops){controls.items + 1, controls.count - 1, 0}) {
    Op control = controls.items[0];
    if (kind_of(ir, control) != OP_IF || dependences_of(&all->k, operand(control, 0)))
      continue;
    Value holds = replicate_guard(r, &b, control, LAST(g->loops));
    r->builder = arm;
    build_gather(all, g, r, (Ops){controls.items + 1, controls.count - 1, 0});
    build_when(&b, holds, &arm);
    return;
  }
  Values counts = {0};
  Value elements = build_size(&b, 1),
        flag = flag_place(all, g).ptr ? build_flag(all, g, &b) : NO_VALUE;
  Value any =
      flag.ptr ? build_compare(&b, NE, build_load(&b, ir->i8, flag), build_integer(&b, ir->i8, 0))
               : build_integer(&b, ir->i1, 1);
  EACH (loop, g->loops) {
    Value count = replicate(r, loop_of(ir, loop).count);
    PUSH(ir->arena, counts, count);
    elements = build_binary(&b, OP_MUL, elements, count);
    any = build_binary(&b, OP_AND, any, build_compare(&b, SGT, count, build_size(&b, 0)));
  }
  r->builder = arm;
  gather_elements(all, g, r, counts, elements);
  build_when(&b, any, &arm);
}

static Op build_second_launch(Gatherer *all) {
  Ir *ir = all->ir;
  Op function = begin_function(ir, all->k.function, "gather");
  Builder b = builder_at_end(ir, function_body(function), location_of(all->k.function));
  Values parameters = add_block_arguments(&b, types_of(ir, all->parameters));
  EACH (g, all->gathers) {
    b.location = location_of(LAST(g.loops));
    Replica r = begin_replica(all, &b, parameters);
    build_gather(all, &g, &r, controls_of(&all->k, LAST(g.loops)));
    remark(ir, LAST(g.loops), "adjoints are gathered along %c, in a second launch", 'x' + g.axis);
  }
  finish_function(&b, function, NO_VALUES);
  return function;
}

/* A term that is read from a cleared place transposes to leaving the sum's adjoint there. */
static void leave_value(const Gatherer *all, Value record, Value value) {
  Builder b = builder_after_value(all->ir, value);
  Value place = build_place(all, &b, record, value);
  if (!is_linear(value)) {
    build_store(&b, value, place);
    return;
  }
  build_store(&b, build_float(&b, lanes_type(type_of(value)), 0), place);
  Value probe = build_value(&b, OP_LINEAR_LOAD, type_of(value), VALUES(place));
  Value probed = build_binary(&b, OP_LINEAR_ADD, probe, probe);
  mlirValueReplaceAllUsesOfWith(value, probed);
  mlirOperationSetOperand(definition(probed), 0, value);
}

static void raise_flag(Gatherer *all, const Gather *g) {
  Op place = flag_place(all, g);
  if (IS_NULL(place))
    return;
  Builder b = builder_before(all->ir, place);
  build_store(&b, build_integer(&b, all->ir->i8, 1), build_flag(all, g, &b));
}

static void drop_scatters(Gatherer *all, Op pullback) {
  Ir *ir = all->ir;
  Map shadows = {0};
  EACH (g, all->gathers)
    EACH (load, g.loads) {
      Builder b = builder_before(ir, load);
      RECORD(ir->arena, &shadows, base_of(ir, operand(load, 0)).ptr, Ops);
      replace_op(load,
                 VALUES(build_value(&b, OP_LINEAR_ZERO, type_of(result(load, 0)), NO_VALUES)));
    }
  EACH_OF (load, nested_ops_of_kind(ir, all->k.function, OP_LINEAR_LOAD)) {
    Value base = base_of(ir, operand(load, 0));
    Ops *others = map_get(&shadows, base.ptr);
    if (others)
      PUSH(ir->arena, *others, load);
    else if (has_attr(load, "contended") && !is_parameter_of(&all->k, base) &&
             !is_constant(ir, base))
      return;
  }
  EACH (entry, shadows.entries)
    own_linear_loads(ir, pullback, *(Ops *)entry.value);
}

/* The second launch does nothing else, whichever version the first has taken. */
static void call_second_launch(const Gatherer *all, Op pullback, Op function) {
  Ir *ir = all->ir;
  Op choice = parent_op(pullback);
  Builder b = builder_before(ir, choice), second = builder_in_new_block(&b),
          fits = builder_in_new_block(&b);
  build_call(&fits, OP_FUNCTION_CALL, function, NO_TYPES,
             (Values){operands(ir, pullback).items, all->parameters.count, 0});
  build_when(&second, operand(choice, 0), &fits);
  build_external_call(&second, "__adlir_end_thread", (Type){0}, NO_VALUES);
  build_when(&b, result(build_external_call(&b, "__adlir_launch_gathers", ir->i1, NO_VALUES), 0),
             &second);
}

/* The version's test takes over what the proofs of ownership assume of the launch. */
static void test_owners_first(Gatherer *all, Op pullback) {
  Ir *ir = all->ir;
  Op choice = parent_op(pullback);
  Builder b = builder_before(ir, choice);
  Replica r = begin_replica(all, &b, operands(ir, pullback));
  EACH_OP (call, function_body(all->k.function)) {
    if (!calls_function(ir, call, OWNER_FUNCTION))
      continue;
    Builder here = builder_before(ir, call);
    mlirOperationSetOperand(
        choice, 0, build_binary(&b, OP_AND, operand(choice, 0), replicate(&r, operand(call, 1))));
    mlirOperationSetOperand(call, 1, build_integer(&here, ir->i1, 1));
  }
}

static void gather_request(Ir *ir, Op pullback) {
  Gatherer all = {ir, open_body(ir, referenced_symbol(ir, pullback)),
                  (int)integer_attr(pullback, MARK_APART)};
  Op choice = parent_op(pullback);
  bool complete, available = true;
  EACH_OF (parameter, block_arguments(ir, function_body(all.k.function)))
    if (!is_linear(parameter)) {
      available &= is_available(operand(pullback, all.parameters.count), choice);
      PUSH(ir->arena, all.parameters, parameter);
    }
  all.gathers = plan_gathers(&all.k, all.axes, &complete);
  Builder b = builder_before(ir, choice);
  if (has_attr(pullback, MARK_UNSTAGED) && !(available && complete && all.gathers.count)) {
    mlirOperationSetOperand(choice, 0, build_integer(&b, ir->i1, 0));
    return;
  }
  if (available && !all.gathers.count)
    test_owners_first(&all, pullback);
  if (!available || !all.gathers.count)
    return;
  lay_out_record(&all);
  call_second_launch(&all, pullback, build_second_launch(&all));
  EACH (g, all.gathers)
    raise_flag(&all, &g);
  drop_scatters(&all, pullback);
  b = builder_at_start(ir, function_body(all.k.function), location_of(all.k.function));
  Value record = build_record(&all, &b, build_records(&all, &b), -1, NO_VALUES);
  EACH (entry, all.offsets.entries)
    leave_value(&all, record, (Value){entry.key});
  erase_dead_ops(ir, all.k.function);
}

void gather_adjoints(Ir *ir) {
  EACH_OF (pullback, ir->gpu ? nested_ops_of_kind(ir, ir->module, OP_PULLBACK) : (Ops){0}) {
    Op choice = parent_op(pullback);
    if (has_attr(pullback, MARK_APART) && kind_of(ir, choice) == OP_IF &&
        SAME(mlirOperationGetBlock(pullback), region_block(choice, 0)))
      gather_request(ir, pullback);
    EACH_OF (function, functions_under(ir, referenced_symbol(ir, pullback), is_linear_call))
      hoist_shared_shadows(ir, function);
  }
}
