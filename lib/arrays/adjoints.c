/* The reverse sweep of the ops that have no region. It names the forward sweep's values freely;
 * regions.c then saves those that it cannot reach. */
#include "arrays/derivative.h"

#include "ir/control.h"

Value adjoint_of(const Sweep *s, Value value) { return (Value){map_get(&s->adjoints, value.ptr)}; }

Value full_adjoint(const Sweep *s, Value value) {
  if (is_memref(value))
    return tangent_of(s->d, &s->b, value);
  return adjoint_of(s, value).ptr ? adjoint_of(s, value) : zeros_like(&s->b, value);
}

void set_adjoint(Sweep *s, Value value, Value adjoint) {
  if (!is_memref(value))
    map_put(s->d->ir->arena, &s->adjoints, value.ptr, adjoint.ptr);
}

void add_adjoint(Sweep *s, Value value, Value term) {
  if (IS_NULL(term) || !varies(s->d, value))
    return;
  Value sum = is_memref(value) ? full_adjoint(s, value) : adjoint_of(s, value);
  set_adjoint(s, value, sum.ptr ? add_values(&s->b, sum, term) : term);
}

Value preserved(Sweep *s, Op op, Value array, Values *copies) {
  if (!is_memref(array) || !is_overwritten(s->d, op, array))
    return array;
  Builder b = builder_before(s->d->ir, op);
  PUSH(b.ir->arena, *copies, copy_array(&b, array, new_array_like(&b, false, array)));
  return LAST(*copies);
}

static Value write_element(const Builder *b, Value number, Value array, Values indices) {
  Values inputs = VALUES(number, array);
  APPEND(b->ir->arena, inputs, indices);
  if (is_tensor(array))
    return make(b, "tensor.insert", type_of(array), inputs);
  perform(b, "memref.store", inputs);
  return array;
}

static void reverse_read(Sweep *s, Op op, Value adjoint) {
  Value array = operand(op, 0);
  if (s->in_body && !SAME(array, s->gathered))
    return;
  Values indices = values_from(operands(s->d->ir, op), 1);
  Value sums = s->in_body ? s->scattered : full_adjoint(s, array);
  Value sum = add_values(&s->b, read_element(&s->b, sums, indices), adjoint);
  set_adjoint(s, array, write_element(&s->b, sum, sums, indices));
}

/* `adjoint` is of the tensor that results, or the memref's shadow. */
static void reverse_write(Sweep *s, Op op, Value adjoint) {
  Values indices = values_from(operands(s->d->ir, op), 2);
  add_adjoint(s, operand(op, 0), read_element(&s->b, adjoint, indices));
  Value rest = write_element(&s->b, zeros_like(&s->b, operand(op, 0)), adjoint, indices);
  if (is_tensor(rest))
    add_adjoint(s, operand(op, 1), rest);
}

/* The two may be one buffer. */
static void reverse_copy(Sweep *s, Op op, Value shadow) {
  const Builder *b = &s->b;
  bool passes = varies(s->d, operand(op, 0));
  Value taken = passes ? copy_array(b, shadow, new_array_like(b, false, shadow)) : NO_VALUE;
  fill_array(b, shadow, make_number(b, element_of(shadow), 0));
  add_adjoint(s, operand(op, 0), taken);
  if (passes)
    free_array(b, taken);
}

static void reverse_materialize(Sweep *s, Op op, Value shadow) {
  add_adjoint(s, operand(op, 0), copy_tensor(&s->b, view_as_tensor(&s->b, shadow)));
  fill_array(&s->b, shadow, make_number(&s->b, element_of(shadow), 0));
}

static void reverse_to_tensor(Sweep *s, Op op, Value adjoint) {
  Value term = copy_array(&s->b, adjoint, new_array_like(&s->b, false, adjoint));
  add_adjoint(s, operand(op, 0), term);
  free_array(&s->b, term);
}

static void reverse_tensor_copy(Sweep *s, Op op, Value adjoint) {
  if (operand_count(op))
    add_adjoint(s, operand(op, 0), adjoint);
}

/* The slice that `op` extracts or inserts, from `whole` or with `part` into it. */
static Value slice_like(const Builder *b, Op op, Value part, Value whole) {
  Ir *ir = b->ir;
  bool inserts = is_named(op, "tensor.insert_slice");
  Values inputs = part.ptr ? VALUES(part, whole) : VALUES(whole);
  APPEND(ir->arena, inputs, values_from(operands(ir, op), 1 + inserts));
  int32_t sizes[] = {1, 1, 0, 0, 0};
  for (int i = 0; i < 3; i++)
    sizes[2 + i] = mlirDenseI32ArrayGetElement(attr_of(op, "operandSegmentSizes"), 1 + inserts + i);
  Attrs attrs = ATTRS({"operandSegmentSizes",
                       mlirDenseI32ArrayGet(ir->context, part.ptr ? 5 : 4, sizes + !part.ptr)});
  EACH_OF (name, LIST(Strings, const char *, "static_offsets", "static_sizes", "static_strides"))
    PUSH(ir->arena, attrs, (Named){name, attr_of(op, name)});
  Type type = type_of(part.ptr ? whole : inserts ? operand(op, 0) : result(op, 0));
  return result(make_op(b, part.ptr ? "tensor.insert_slice" : "tensor.extract_slice", TYPES(type),
                        inputs, attrs),
                0);
}

static void reverse_extract_slice(Sweep *s, Op op, Value adjoint) {
  Value whole = full_adjoint(s, operand(op, 0));
  if (adjoint_of(s, operand(op, 0)).ptr)
    adjoint = add_values(&s->b, slice_like(&s->b, op, NO_VALUE, whole), adjoint);
  set_adjoint(s, operand(op, 0), slice_like(&s->b, op, adjoint, whole));
}

static void reverse_insert_slice(Sweep *s, Op op, Value adjoint) {
  add_adjoint(s, operand(op, 0), slice_like(&s->b, op, NO_VALUE, adjoint));
  if (varies(s->d, operand(op, 1)))
    add_adjoint(s, operand(op, 1),
                slice_like(&s->b, op, zeros_like(&s->b, operand(op, 0)), adjoint));
}

static Values source_extents(Op op, const Builder *b) {
  Builder early = builder_before(b->ir, op);
  return extents_of(&early, operand(op, 0));
}

static void reverse_collapse(Sweep *s, Op op, Value adjoint) {
  Ir *ir = s->d->ir;
  Type type = type_of(operand(op, 0));
  Values inputs = VALUES(adjoint);
  VEC(int64_t) shape = {0};
  EACH_OF (extent, source_extents(op, &s->b)) {
    PUSH(ir->arena, shape, mlirShapedTypeGetDimSize(type, extent_at));
    if (mlirShapedTypeIsDynamicDim(type, extent_at))
      PUSH(ir->arena, inputs, extent);
  }
  Attrs attrs =
      ATTRS({"reassociation", attr_of(op, "reassociation")},
            {"static_output_shape", mlirDenseI64ArrayGet(ir->context, shape.count, shape.items)});
  add_adjoint(s, operand(op, 0),
              result(make_op(&s->b, "tensor.expand_shape", TYPES(type), inputs, attrs), 0));
}

static void reverse_expand(Sweep *s, Op op, Value adjoint) {
  Op collapsed = make_op(&s->b, "tensor.collapse_shape", TYPES(type_of(operand(op, 0))),
                         VALUES(adjoint), ATTRS({"reassociation", attr_of(op, "reassociation")}));
  add_adjoint(s, operand(op, 0), result(collapsed, 0));
}

static void reverse_reshape(Sweep *s, Op op, Value adjoint) {
  Ir *ir = s->d->ir;
  Values extents = source_extents(op, &s->b);
  Type type = mlirRankedTensorTypeGet(1, &(int64_t){extents.count}, index_type(ir), (Attr){0});
  Value shape = make(&s->b, "tensor.from_elements", type, extents);
  add_adjoint(s, operand(op, 0),
              make(&s->b, op_name(op), type_of(operand(op, 0)), VALUES(adjoint, shape)));
}

static void reverse_cast(Sweep *s, Op op, Value adjoint) {
  const char *name = is_named(op, "arith.extf")     ? "arith.truncf"
                     : is_named(op, "arith.truncf") ? "arith.extf"
                                                    : op_name(op);
  add_adjoint(s, operand(op, 0), make(&s->b, name, type_of(operand(op, 0)), VALUES(adjoint)));
}

static void reverse_elements(Sweep *s, Op op, Value adjoint) {
  Ir *ir = s->d->ir;
  EACH_OF (element, operands(ir, op)) {
    Values indices = {NEW_ARRAY(ir->arena, Value, rank_of(adjoint)), rank_of(adjoint)};
    for (int64_t axis = indices.count - 1, rest = element_at; axis >= 0; axis--) {
      int64_t extent = mlirShapedTypeGetDimSize(type_of(adjoint), axis);
      indices.items[axis] = make_index(&s->b, rest % extent);
      rest /= extent;
    }
    add_adjoint(s, element, read_element(&s->b, adjoint, indices));
  }
}

static void reverse_splat(Sweep *s, Op op, Value adjoint) {
  const Builder *b = &s->b;
  Value sum = fill_array(b, new_array(b, true, element_of(adjoint), NO_VALUES),
                         zeros_like(b, operand(op, 0)));
  Generic g = begin_generic(b, rank_of(adjoint));
  Value term = add_input(&g, adjoint, identity_map(b->ir, g.loops));
  sum = add_output(&g, sum, mlirAffineMapZeroResultGet(b->ir->context, g.loops, 0));
  end_generic(&g, VALUES(add_values(&g.body, sum, term)));
  add_adjoint(s, operand(op, 0), read_element(b, g.outputs.items[0].array, NO_VALUES));
}

static void reverse_select(Sweep *s, Op op, Value adjoint) {
  for (int side = 1; side < 3; side++) {
    if (!varies(s->d, operand(op, side)))
      continue;
    Values inputs = VALUES(operand(op, 0), adjoint, adjoint);
    inputs.items[3 - side] = zeros_like(&s->b, result(op, 0));
    add_adjoint(s, operand(op, side),
                build_value(&s->b, OP_ARITH_SELECT, type_of(adjoint), inputs));
  }
}

static void reverse_primitive(Sweep *s, Op op, Value adjoint) {
  EACH_OF (input, operands(s->d->ir, op))
    if (varies(s->d, input))
      add_adjoint(s, input, scale_by_partial(&s->b, op, input_at, adjoint));
}

/* The forward rule is linear in its tangents, so its gradient by them is the reverse rule. */
static Values transpose_rule(const Builder *b, Op op, Values seeds) {
  Ir *ir = b->ir;
  Values inputs = operands(ir, op), floats = float_values(ir, inputs);
  const char *activities = "";
  EACH (input, floats)
    PUSH(ir->arena, inputs, zeros_like(b, input));
  for (int i = 0; i < inputs.count; i++)
    activities = format(ir->arena, "%s%s\"%s\"", activities, i ? ", " : "",
                        i < operand_count(op) ? "const" : "out");
  APPEND(ir->arena, inputs, seeds);
  Types types = types_of(ir, seeds);
  APPEND(ir->arena, types, types_of(ir, floats));
  Attrs attrs = parse_attrs(ir, "activity = [%s]", activities);
  PUSH(ir->arena, attrs, (Named){"callee", attr_of(op, MARK_FORWARD)});
  return values_from(results(ir, build_op(b, OP_GRADIENT, types, inputs, attrs)), seeds.count);
}

static void reverse_foreign(Sweep *s, Op op) {
  Ir *ir = s->d->ir;
  Values seeds = {0};
  EACH_OF (output, float_values(ir, results(ir, op)))
    PUSH(ir->arena, seeds, full_adjoint(s, output));
  Values terms = has_attr(op, MARK_BACKWARD) ? call_rule(&s->b, op, MARK_BACKWARD, seeds)
                                             : transpose_rule(&s->b, op, seeds);
  EACH_OF (input, float_values(ir, operands(ir, op)))
    add_adjoint(s, input, terms.items[input_at]);
}

/* The program's own deallocation would come before the reverse sweep has read the buffer. */
static void reverse_allocation(Sweep *s, Op op) {
  Value buffer = result(op, 0);
  if (!memory_of(s->d, buffer))
    return;
  map_add(s->d->ir->arena, &s->d->freed, memory_of(s->d, buffer));
  free_array(&s->b, buffer);
  if (varies(s->d, buffer))
    free_array(&s->b, full_adjoint(s, buffer));
}

static const struct {
  const char *names;
  void (*reverse)(Sweep *, Op, Value adjoint);
} linear_rules[] = {{"tensor.extract memref.load", reverse_read},
                    {"tensor.insert memref.store", reverse_write},
                    {"memref.copy", reverse_copy},
                    {"bufferization.materialize_in_destination", reverse_materialize},
                    {"bufferization.to_tensor", reverse_to_tensor},
                    {"bufferization.alloc_tensor", reverse_tensor_copy},
                    {"tensor.extract_slice", reverse_extract_slice},
                    {"tensor.insert_slice", reverse_insert_slice},
                    {"tensor.collapse_shape", reverse_collapse},
                    {"tensor.expand_shape", reverse_expand},
                    {"tensor.reshape", reverse_reshape},
                    {"tensor.cast arith.extf arith.truncf", reverse_cast},
                    {"tensor.from_elements", reverse_elements},
                    {"tensor.splat", reverse_splat},
                    {"arith.select", reverse_select}};

static void reverse_plain(Sweep *s, Op op) {
  bool writes = is_write(op) && varies(s->d, operand(op, 1));
  Value adjoint = writes                  ? full_adjoint(s, operand(op, 1))
                  : result_count(op) == 1 ? adjoint_of(s, result(op, 0))
                                          : NO_VALUE;
  if (IS_NULL(adjoint))
    return;
  if (primitive_rule(s->d->ir, op))
    reverse_primitive(s, op, adjoint);
  for (int i = 0; i < COUNT_OF(linear_rules); i++)
    if (is_among(op, linear_rules[i].names))
      linear_rules[i].reverse(s, op, adjoint);
}

static bool makes_memrefs(const Ir *ir, Op op) {
  EACH_OF (output, results(ir, op))
    if (is_memref(output))
      return true;
  return false;
}

static void reverse_op(Sweep *s, Op op) {
  Ir *ir = s->d->ir;
  s->b.location = location_of(op);
  if (is_named(op, "memref.alloc"))
    reverse_allocation(s, op);
  else if (!is_active(s->d, op) && !makes_memrefs(ir, op))
    return;
  else if (is_loop(ir, op))
    reverse_loop(s, op);
  else if (kind_of(ir, op) == OP_IF)
    reverse_branch(s, op);
  else if (has_attr(op, MARK_FORWARD))
    reverse_foreign(s, op);
  else if (is_structured_op(op))
    reverse_structured(s, op);
  else
    reverse_plain(s, op);
}

void reverse_block(Sweep *s, Block block) {
  Ops ops = block_ops(s->d->ir, block);
  EACH_REVERSED (op, ops)
    if (!s->d->obstacle.ptr)
      reverse_op(s, op);
}
