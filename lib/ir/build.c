#include "ir/build.h"
#include "ir/vectors.h"

Builder builder_before(Ir *ir, Op op) {
  return (Builder){ir, mlirOperationGetBlock(op), op, location_of(op)};
}

Builder builder_after_value(Ir *ir, Value value) {
  Op op = definition(value);
  if (IS_NULL(op))
    return builder_at_start(ir, defining_block(value), mlirValueGetLocation(value));
  return (Builder){ir, mlirOperationGetBlock(op), mlirOperationGetNextInBlock(op), location_of(op)};
}

Builder builder_at_start(Ir *ir, Block block, Location location) {
  return (Builder){ir, block, mlirBlockGetFirstOperation(block), location};
}

Builder builder_at_end(Ir *ir, Block block, Location location) {
  return (Builder){ir, block, {0}, location};
}

Builder builder_in_new_block(const Builder *outer) {
  return builder_at_end(outer->ir, mlirBlockCreate(0, NULL, NULL), outer->location);
}

Value add_argument(const Builder *b, Type type) {
  return mlirBlockAddArgument(b->block, type, b->location);
}

Values add_block_arguments(const Builder *b, Types types) {
  Values arguments = {0};
  EACH (type, types)
    PUSH(b->ir->arena, arguments, add_argument(b, type));
  return arguments;
}

static Op insert(const Builder *b, Op op) {
  mlirBlockInsertOwnedOperationBefore(b->block, b->before, op);
  return op;
}

Op build_named(const Builder *b, const char *name, Types types, Values inputs, Attrs attrs,
               Blocks regions) {
  MlirOperationState state = mlirOperationStateGet(text_ref(name), b->location);
  if (types.count)
    mlirOperationStateAddResults(&state, types.count, types.items);
  if (inputs.count)
    mlirOperationStateAddOperands(&state, inputs.count, inputs.items);
  EACH (attr, attrs)
    if (attr.value.ptr) {
      MlirNamedAttribute named = {mlirIdentifierGet(b->ir->context, text_ref(attr.name)),
                                  attr.value};
      mlirOperationStateAddAttributes(&state, 1, &named);
    }
  EACH (block, regions) {
    MlirRegion region = mlirRegionCreate();
    if (block.ptr)
      mlirRegionAppendOwnedBlock(region, block);
    mlirOperationStateAddOwnedRegions(&state, 1, &region);
  }
  return insert(b, mlirOperationCreate(&state));
}

Op build_op(const Builder *b, OpKind kind, Types types, Values inputs, Attrs attrs) {
  return build_named(b, kind_name(kind), types, inputs, attrs, (Blocks){0});
}

static Value build_with(const Builder *b, OpKind kind, Type type, Values inputs, Attrs attrs) {
  return result(build_op(b, kind, TYPES(type), inputs, attrs), 0);
}

Value build_value(const Builder *b, OpKind kind, Type type, Values inputs) {
  return build_with(b, kind, type, inputs, NO_ATTRS);
}

Op build_effect(const Builder *b, OpKind kind, Values inputs) {
  return build_op(b, kind, NO_TYPES, inputs, NO_ATTRS);
}

Value build_binary(const Builder *b, OpKind kind, Value left, Value right) {
  return build_value(b, kind, type_of(left), VALUES(left, right));
}

Value build_exact(const Builder *b, OpKind kind, Type type, Values inputs) {
  Attr flags = parse_attr(b->ir, "#arith.overflow<nsw>");
  return build_with(b, kind, type, inputs, ATTRS({"overflowFlags", flags}));
}

static Attr number_attr(const Builder *b, int64_t number) {
  return mlirIntegerAttrGet(b->ir->i64, number);
}

Value build_integer(const Builder *b, Type type, int64_t number) {
  Attr value = SAME(type, b->ir->i1) ? mlirBoolAttrGet(b->ir->context, number != 0)
                                     : mlirIntegerAttrGet(type, number);
  return build_with(b, OP_CONSTANT, type, NO_VALUES, ATTRS({"value", value}));
}

Value build_size(const Builder *b, int64_t number) { return build_integer(b, b->ir->i64, number); }

Value build_float(const Builder *b, Type type, double number) {
  Attr value = mlirFloatAttrDoubleGet(b->ir->context, scalar_type(type), number);
  value = mlirTypeIsAVector(type) ? mlirDenseElementsAttrSplatGet(type, value) : value;
  return build_with(b, OP_CONSTANT, type, NO_VALUES, ATTRS({"value", value}));
}

Value build_null(const Builder *b, Type type) { return build_value(b, OP_NULL, type, NO_VALUES); }

Value build_poison(const Builder *b, Type type) {
  return build_value(b, OP_POISON, type, NO_VALUES);
}

Value build_resize(const Builder *b, Value value, Type type, bool is_signed) {
  if (is_pointer(value))
    return build_value(b, OP_POINTER_TO_INT, type, VALUES(value));
  unsigned from = mlirIntegerTypeGetWidth(type_of(value)), to = mlirIntegerTypeGetWidth(type);
  OpKind extend = is_signed ? OP_SEXT : OP_ZEXT;
  return from == to ? value : build_value(b, from > to ? OP_TRUNC : extend, type, VALUES(value));
}

static Type condition_type(const Builder *b, Value compared) {
  Type type = type_of(compared);
  return mlirTypeIsAVector(type) ? wide_type(b->ir->i1, (int)member_count(type)) : b->ir->i1;
}

Value build_compare(const Builder *b, IntegerTest test, Value left, Value right) {
  Named predicate = {"predicate", number_attr(b, test)};
  return build_with(b, OP_ICMP, condition_type(b, left), VALUES(left, right), ATTRS(predicate));
}

Value build_float_compare(const Builder *b, FloatTest test, Value left, Value right) {
  Named predicate = {"predicate", number_attr(b, test)};
  Value holds =
      build_with(b, OP_FCMP, condition_type(b, left), VALUES(left, right), ATTRS(predicate));
  if (b->ir->inner)
    set_mark(definition(holds), MARK_GUARD);
  return holds;
}

Value build_expected(const Builder *b, Value condition, bool usually) {
  Values inputs = VALUES(condition, build_integer(b, b->ir->i1, usually));
  return result(build_named(b, "llvm.intr.expect", TYPES(b->ir->i1), inputs, NO_ATTRS, (Blocks){0}),
                0);
}

Value build_is_null(const Builder *b, Value pointer) {
  return build_compare(b, EQ, pointer, build_null(b, type_of(pointer)));
}

Value build_not(const Builder *b, Value condition) {
  return build_binary(b, OP_XOR, condition, build_integer(b, b->ir->i1, 1));
}

Value build_select(const Builder *b, Value condition, Value chosen, Value otherwise) {
  return build_value(b, OP_SELECT, type_of(chosen), VALUES(condition, chosen, otherwise));
}

Value build_extreme(const Builder *b, IntegerTest test, Value x, Value y) {
  return build_select(b, build_compare(b, test, x, y), x, y);
}

Value build_alloca(const Builder *b, Type type, Value count, int64_t alignment) {
  return build_with(
      b, OP_ALLOCA, b->ir->pointer, VALUES(count),
      ATTRS({"elem_type", mlirTypeAttrGet(type)}, {"alignment", number_attr(b, alignment)}));
}

Value build_variable(const Builder *b, Type type) {
  return build_alloca(b, type, build_size(b, 1), 16);
}

Value build_indexed(const Builder *b, Type type, Value base, Value index) {
  Attr dynamic = mlirDenseI32ArrayGet(b->ir->context, 1, &(int32_t){INT32_MIN});
  return build_with(b, OP_GEP, type_of(base), VALUES(base, index),
                    ATTRS({"elem_type", mlirTypeAttrGet(type)}, {"rawConstantIndices", dynamic}));
}

Value build_element(const Builder *b, Type type, Value base, Value index) {
  Value address = build_indexed(b, type, base, index);
  bridge_set_inbounds(definition(address));
  return address;
}

Value build_offset(const Builder *b, Value base, int64_t bytes) {
  return bytes ? build_element(b, b->ir->i8, base, build_size(b, bytes)) : base;
}

Value build_flat_pointer(const Builder *b, Value pointer) {
  Type flat = b->ir->pointer;
  return SAME(type_of(pointer), flat) ? pointer
                                      : build_value(b, OP_SPACE_CAST, flat, VALUES(pointer));
}

/* Shadows and tapes promise no more than a word's alignment. */
static Named word_alignment(const Builder *b, Type type) {
  int64_t alignment = alignment_of(b->ir, scalar_type(type));
  return (Named){"alignment", number_attr(b, alignment < 8 ? alignment : 8)};
}

Value build_load(const Builder *b, Type type, Value address) {
  return build_with(b, OP_LOAD, type, VALUES(address), ATTRS(word_alignment(b, type)));
}

Op build_store(const Builder *b, Value value, Value address) {
  return build_op(b, OP_STORE, NO_TYPES, VALUES(value, address),
                  ATTRS(word_alignment(b, type_of(value))));
}

void set_space(const Ir *ir, Op access, int64_t space) {
  set_attr(access, MARK_SPACE, mlirIntegerAttrGet(ir->i64, space));
}

Op unaligned(Op access) {
  set_attr(access, "alignment",
           mlirIntegerAttrGet(mlirIntegerTypeGet(mlirOperationGetContext(access), 64), 1));
  return access;
}

Op build_copy(const Builder *b, OpKind kind, Value target, Value source, Value bytes) {
  return build_op(b, kind, NO_TYPES, VALUES(target, source, bytes),
                  ATTRS({"isVolatile", mlirBoolAttrGet(b->ir->context, false)}));
}

Op build_clear(const Builder *b, Value target, Value bytes) {
  return build_copy(b, OP_MEMSET, target, build_integer(b, b->ir->i8, 0), bytes);
}

Value build_saved(const Builder *b, Block entry, Value value) {
  Builder top = builder_at_start(b->ir, entry, b->location);
  Value slot = build_value(&top, OP_SLOT, bridge_slot_type(type_of(value)), NO_VALUES);
  bool parameter = IS_NULL(definition(value)) && SAME(defining_block(value), entry);
  Builder after = builder_after_value(b->ir, parameter ? slot : value);
  if (after.before.ptr && kind_of(b->ir, after.before) == OP_TAPE_REWIND)
    after.before = mlirOperationGetNextInBlock(after.before);
  build_effect(&after, OP_SAVE, VALUES(value, slot));
  return build_value(b, OP_RESTORE, type_of(value), VALUES(slot));
}

Value build_scratch(const Builder *b, Value bytes, int64_t alignment) {
  Named aligned = {"alignment", number_attr(b, alignment)};
  return build_with(b, OP_SCRATCH, b->ir->pointer, VALUES(bytes), ATTRS(aligned));
}

Value mapped(const Map *map, Value value) {
  Value counterpart = {map_get(map, value.ptr)};
  return counterpart.ptr ? counterpart : value;
}

Values mapped_values(const Ir *ir, const Map *map, Values values) {
  Values counterparts = {0};
  EACH (value, values)
    PUSH(ir->arena, counterparts, mapped(map, value));
  return counterparts;
}

void map_values(const Ir *ir, Map *map, Values from, Values to) {
  EACH (value, from)
    map_put(ir->arena, map, value.ptr, to.items[value_at].ptr);
}

static MlirWalkResult remap_operands(Op op, void *map) {
  for (int i = 0; i < operand_count(op); i++)
    mlirOperationSetOperand(op, i, mapped(map, operand(op, i)));
  return MlirWalkResultAdvance;
}

Op clone_op(const Builder *b, Op op, Map *map) {
  Op clone = insert(b, mlirOperationClone(op));
  mlirOperationWalk(clone, remap_operands, map, MlirWalkPreOrder);
  for (int i = 0; i < result_count(op); i++)
    map_put(b->ir->arena, map, result(op, i).ptr, result(clone, i).ptr);
  return clone;
}

Op clone_with_operands(const Builder *b, Op op, Values inputs) {
  Op clone = insert(b, mlirOperationClone(op));
  EACH (input, inputs)
    mlirOperationSetOperand(clone, input_at, input);
  return clone;
}

void move_ops(const Builder *b, Op first, Op end) {
  for (Op op = first, next; !SAME(op, end); op = next) {
    next = mlirOperationGetNextInBlock(op);
    mlirOperationRemoveFromParent(op);
    insert(b, op);
  }
}

void add_operand(const Ir *ir, Op op, Value value) {
  Values inputs = operands(ir, op);
  PUSH(ir->arena, inputs, value);
  mlirOperationSetOperands(op, inputs.count, inputs.items);
}

Attrs attrs_of(const Ir *ir, Op op) {
  Attrs attrs = {0};
  for (int i = 0; i < mlirOperationGetNumAttributes(op); i++) {
    MlirNamedAttribute attr = mlirOperationGetAttribute(op, i);
    PUSH(ir->arena, attrs, (Named){mlirIdentifierStr(attr.name).data, attr.attribute});
  }
  return attrs;
}
