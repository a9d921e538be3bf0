/* Calls that the user has given a rule, or has said have no derivative. */
#include "diff/linearizer.h"
#include "ir/report.h"

enum { RULE_TAPE_BYTES = 16 };

static Type result_type(Op op) { return result_count(op) ? type_of(result(op, 0)) : (Type){0}; }

static Values call_rule(const Builder *b, Op op, const char *role, Values inputs) {
  Type type = same_text(role, "reverse") ? (Type){0} : result_type(op);
  return results(b->ir, build_external_call(b, text_attr(b->ir, op, role), type, inputs));
}

static Part whole(const Ir *ir, Value value) { return (Part){0, scalar_kind(ir, type_of(value))}; }

static Values floats_among(const Ir *ir, Values values) {
  Values floats = {0};
  EACH (value, values)
    if (is_float(value))
      PUSH(ir->arena, floats, value);
  return floats;
}

Value build_doubles(const Builder *b, int count) {
  return build_alloca(b, b->ir->f64, build_size(b, count), sizeof(double));
}

static Value read_double(const Builder *b, Value doubles, int at, Type type) {
  Value value = build_load(b, b->ir->f64, build_offset(b, doubles, at * (int64_t)sizeof(double)));
  return SAME(type, b->ir->f64) ? value : build_value(b, OP_FP_TRUNCATE, type, VALUES(value));
}

Value wrap_double(const Builder *b, Value doubles, int at, Type type) {
  return build_value(b, OP_LINEAR_WRAP, bridge_linear_type(type),
                     VALUES(read_double(b, doubles, at, type)));
}

static Builder function_start(Linearizer *l, const Builder *b) {
  return builder_at_start(l->ir, function_body(linearized(l, l->function)), b->location);
}

static Value sum_of_terms(Linearizer *l, const Builder *b, Values floats, Value partials, int first,
                          Type type) {
  Value sum = NO_VALUE;
  EACH (input, floats) {
    Value term = find_channel(l, input, whole(l->ir, input));
    if (IS_NULL(term))
      continue;
    if (!SAME(type_of(term), type))
      term = build_value(b, OP_LINEAR_CAST, type, VALUES(term));
    term = build_binary(b, OP_LINEAR_SCALE, term,
                        read_double(b, partials, first + input_at, bridge_linear_element(type)));
    sum = sum.ptr ? build_binary(b, OP_LINEAR_ADD, sum, term) : term;
  }
  return sum;
}

static void find_float_parts(Ir *ir, Type type, int64_t offset, Parts *parts) {
  for (int64_t i = 0; (is_struct_type(type) || is_sequence_type(type)) && i < member_count(type);
       i++)
    find_float_parts(ir, member_type(type, i), offset + member_offset(ir, type, i), parts);
  if (scalar_kind(ir, type) & HOLDS_FLOAT)
    PUSH(ir->arena, *parts, (Part){offset, scalar_kind(ir, type)});
}

/* A result that is a struct has a row of partials for each of its floats. */
static void apply_partials(Linearizer *l, const Builder *b, Op op) {
  Ir *ir = l->ir;
  Values inputs = mapped_values(ir, &l->values, operands(ir, op));
  Values floats = floats_among(ir, operands(ir, op));
  Value output = result(op, 0);
  Parts parts = {0};
  find_float_parts(ir, type_of(output), 0, &parts);
  Builder start = function_start(l, b);
  PUSH(ir->arena, inputs, build_doubles(&start, parts.count * floats.count));
  map_values(ir, &l->values, results(ir, op), call_rule(b, op, "partials", inputs));
  EACH (part, parts)
    set_channel(l, output, part,
                sum_of_terms(l, b, floats, LAST(inputs), part_at * floats.count,
                             channel_type(l, output, part)));
}

bool lacks_shadow(const Program *p, Value pointer) {
  return origin_of(p, pointer) != ORIGIN_SHADOWED || !has_shadow(p, cell_of(p, pointer));
}

/* A rule uses its shadows unasked, so constant memory gets one that nothing else reads. */
static Value shadow_for_rule(const Linearizer *l, const Builder *b, Value pointer) {
  Value address = primal(l, pointer), shadow = shadow_of(l, pointer);
  if (!lacks_shadow(l->p, pointer))
    return shadow;
  Arm arms[] = {begin_arm(b), begin_arm(b)};
  arms[0].yields = VALUES(build_mirror(l, &arms[0].builder, address));
  arms[1].yields = VALUES(shadow);
  return result(build_if(b, build_compare(b, EQ, shadow, address), arms[0], arms[1]), 0);
}

static Values paired_inputs(const Linearizer *l, const Builder *b, Op op) {
  Values inputs = operands(l->ir, op), paired = {0};
  EACH (input, inputs) {
    PUSH(l->ir->arena, paired, primal(l, input));
    if (is_pointer(input))
      PUSH(l->ir->arena, paired, shadow_for_rule(l, b, input));
    else if (is_float(input) && !l->p->reverse)
      PUSH(l->ir->arena, paired,
           build_value(b, OP_LINEAR_UNWRAP, type_of(input),
                       VALUES(channel(l, b, input, whole(l->ir, input)))));
  }
  return paired;
}

static void apply_forward_rule(Linearizer *l, const Builder *b, Op op) {
  Builder start = function_start(l, b);
  Values inputs = paired_inputs(l, b, op), outputs = floats_among(l->ir, results(l->ir, op));
  PUSH(l->ir->arena, inputs, build_doubles(&start, 1));
  map_values(l->ir, &l->values, results(l->ir, op), call_rule(b, op, "forward", inputs));
  EACH (output, outputs)
    set_channel(l, output, whole(l->ir, output), wrap_double(b, LAST(inputs), 0, type_of(output)));
}

static Value seed_for_rule(const Builder *b, Op turn) {
  Ir *ir = b->ir;
  if (!result_count(turn))
    return build_float(b, ir->f64, 0);
  Type type = bridge_linear_element(type_of(result(turn, 0)));
  Value seed = build_value(b, OP_LINEAR_UNWRAP, type, results(ir, turn));
  return SAME(type, ir->f64) ? seed : build_value(b, OP_FP_EXTEND, ir->f64, VALUES(seed));
}

static Types linear_types(const Ir *ir, Values values) {
  Values floats = floats_among(ir, values);
  Types types = {0};
  EACH (value, floats)
    PUSH(ir->arena, types, bridge_linear_type(type_of(value)));
  return types;
}

/* The two rules as one function that is split between its sweeps, as transposing would have made
 * it. */
static Op build_sweeps(Ir *ir, Op op, Types parameters) {
  Op function = begin_function(ir, referenced_symbol(ir, op), "sweeps");
  Builder b = builder_at_end(ir, function_body(function), location_of(op));
  Values inputs = {0}, saved = {0}, adjoints = {0}, floats = floats_among(ir, operands(ir, op));
  EACH (type, parameters)
    PUSH(ir->arena, inputs, add_argument(&b, type));
  PUSH(ir->arena, inputs, build_scratch(&b, build_size(&b, RULE_TAPE_BYTES), sizeof(double)));
  Values outputs = call_rule(&b, op, "augment", inputs);
  Op turn = build_op(&b, OP_TURN, linear_types(ir, outputs), outputs, NO_ATTRS);
  Value doubles = build_doubles(&b, floats.count);
  EACH (input, inputs)
    PUSH(ir->arena, saved, build_saved(&b, b.block, input));
  APPEND(ir->arena, saved, VALUES(seed_for_rule(&b, turn), doubles));
  call_rule(&b, op, "reverse", saved);
  EACH (input, floats)
    PUSH(ir->arena, adjoints, wrap_double(&b, doubles, input_at, type_of(input)));
  finish_function(&b, function, adjoints);
  return function;
}

static void apply_reverse_rule(Linearizer *l, const Builder *b, Op op) {
  Ir *ir = l->ir;
  Values inputs = paired_inputs(l, b, op), floats = floats_among(ir, operands(ir, op));
  Op sweeps = build_sweeps(ir, op, types_of(ir, inputs));
  EACH (input, floats)
    PUSH(ir->arena, inputs, channel(l, b, input, whole(ir, input)));
  Types types = types_of(ir, results(ir, op));
  APPEND(ir->arena, types, linear_types(ir, results(ir, op)));
  Values given = results(ir, build_call(b, OP_RULE_CALL, sweeps, types, inputs));
  map_values(ir, &l->values, results(ir, op), given);
  if (given.count > result_count(op))
    set_channel(l, result(op, 0), whole(ir, result(op, 0)), LAST(given));
}

/* An object that foreign code is given, and a copy from before the call. */
typedef struct {
  Value object, bytes, copy;
} Watch;

/* Null where the size is not known. */
static Value object_size(const Linearizer *l, const Builder *b, Value object) {
  Ir *ir = l->ir;
  Op source = definition(object);
  Role role = source.ptr ? role_of(ir, source) : ROLE_INERT;
  if (role == ROLE_GLOBAL)
    return build_size(b, size_of(ir, global_type(referenced_symbol(ir, source))));
  if (role == ROLE_ALLOCA)
    return build_binary(b, OP_MUL, build_size(b, size_of(ir, element_type(source))),
                        build_resize(b, primal(l, operand(source, 0)), ir->i64, false));
  if (role != ROLE_ALLOCATE)
    return NO_VALUE;
  return build_select(b, build_is_null(b, primal(l, object)), build_size(b, 0),
                      allocated_bytes(l, b, source));
}

static void clear_changed(Linearizer *l, const Builder *b, Watch watch) {
  Ir *ir = l->ir;
  unsigned kinds = node_kinds(cell_of(l->p, watch.object).node);
  Type word = (kinds & HOLDS_F32) && !(kinds & (HOLDS_F64 | HOLDS_POINTER)) ? ir->i32 : ir->i64;
  Value index;
  Builder body = begin_loop(b, &index), changed = builder_in_new_block(b);
  Value now = build_load(&body, word, build_element(&body, word, primal(l, watch.object), index));
  Value before = build_load(&body, word, build_element(&body, word, watch.copy, index));
  build_shadow_copy(l, &changed, watch.object,
                    VALUES(build_element(&changed, word, shadow_of(l, watch.object), index)),
                    build_size(&changed, size_of(ir, word)), "|b");
  build_when(&body, build_compare(&body, NE, now, before), &changed);
  Value count = build_binary(b, OP_UDIV, watch.bytes, build_size(b, size_of(ir, word)));
  build_counted_loop(b, &body, count, NO_VALUES, NO_VALUES);
  build_external_call(b, "free", (Type){0}, VALUES(watch.copy));
}

/* What it overwrites on a device would keep the derivative of what was there. */
static bool hides_device_write(const Linearizer *l, Op op, int at) {
  Value input = operand(op, at);
  bool writes = kind_of(l->ir, op) == OP_LAUNCH
                    ? lists_number(op, "writes", at - LAUNCH_EXTENTS)
                    : is_device_call(l->ir, definition(base_of(l->ir, input)));
  return writes && may_have_shadow(l, input) && holds_varied(l->p, cell_of(l->p, input));
}

/* What such a call writes has no derivative, and only comparing can tell what that is. */
static void linearize_muted(Linearizer *l, const Builder *b, Op op) {
  Values inputs = operands(l->ir, op);
  VEC(Watch) watches = {0};
  EACH (input, inputs) {
    Watch watch = {base_of(l->ir, input)};
    if (hides_device_write(l, op, input_at))
      report(l->ir, op,
             "code without a derivative may write device memory that holds derivatives; give it a "
             "buffer of its own [ad-unsupported]");
    if (kind_of(l->ir, op) == OP_LAUNCH)
      continue;
    if (!is_pointer(input) || lacks_shadow(l->p, input) || l->ir->device ||
        !holds_varied(l->p, cell_of(l->p, input)) ||
        IS_NULL(watch.bytes = object_size(l, b, watch.object)))
      continue;
    watch.copy = result(build_external_call(b, "malloc", l->ir->pointer, VALUES(watch.bytes)), 0);
    set_mark(build_copy(b, OP_MEMCPY, watch.copy, primal(l, watch.object), watch.bytes),
             MARK_UNSEEN);
    PUSH(l->ir->arena, watches, watch);
  }
  clone_op(b, op, &l->values);
  EACH (watch, watches)
    clear_changed(l, b, watch);
}

void linearize_opaque(Linearizer *l, const Builder *b, Op op) {
  if (has_attr(op, MARK_MUTED))
    linearize_muted(l, b, op);
  else if (!is_varied_call(l->p, op))
    clone_op(b, op, &l->values);
  else if (kind_of(l->ir, op) == OP_LAUNCH)
    linearize_launch(l, b, op);
  else if (takes_route(l->p, op, BY_PARTIALS))
    apply_partials(l, b, op);
  else
    (l->p->reverse ? apply_reverse_rule : apply_forward_rule)(l, b, op);
}
