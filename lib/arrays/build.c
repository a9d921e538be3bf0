#include "arrays/build.h"

#include "bridge/arrays.h"
#include "ir/motion.h"
#include "ir/report.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

bool is_named(Op op, const char *name) { return op.ptr && same_text(op_name(op), name); }

bool is_among(Op op, const char *names) {
  char pattern[64];
  for (size_t length; op.ptr && (length = strcspn(names, " "));
       names += length + (names[length] != 0)) {
    snprintf(pattern, sizeof pattern, "%.*s", (int)length, names);
    if (fnmatch(pattern, op_name(op), 0) == 0)
      return true;
  }
  return false;
}

bool is_tensor(Value value) { return mlirTypeIsATensor(type_of(value)); }

bool is_memref(Value value) {
  return mlirTypeIsAMemRef(type_of(value)) || mlirTypeIsAUnrankedMemRef(type_of(value));
}

bool is_array(Value value) { return is_tensor(value) || is_memref(value); }
int rank_of(Value array) { return (int)mlirShapedTypeGetRank(type_of(array)); }

int64_t *shape_of(const Ir *ir, Value array) {
  int64_t *shape = NEW_ARRAY(ir->arena, int64_t, rank_of(array));
  for (int axis = 0; axis < rank_of(array); axis++)
    shape[axis] = mlirShapedTypeGetDimSize(type_of(array), axis);
  return shape;
}

Type element_of(Value value) {
  Type type = type_of(value);
  return mlirTypeIsAShaped(type) ? mlirShapedTypeGetElementType(type) : type;
}

bool has_floats(Value value) {
  Type type = type_of(value);
  while (mlirTypeIsAShaped(type))
    type = mlirShapedTypeGetElementType(type);
  return mlirTypeIsAFloat(type) || mlirTypeIsAComplex(type);
}

Type index_type(const Ir *ir) { return mlirIndexTypeGet(ir->context); }

const char *print_type(const Ir *ir, Type type) { return print_attr(ir, mlirTypeAttrGet(type)); }

Values captured_values(const Ir *ir, Op op) {
  Values captured = {0};
  Map seen = {0};
  EACH_OF (inner, nested_ops(ir, op))
    EACH_OF (input, operands(ir, inner))
      if (!is_defined_inside(input, op) && map_add(ir->arena, &seen, input.ptr))
        PUSH(ir->arena, captured, input);
  return captured;
}

bool is_view(Op op) {
  return is_among(op, "memref.subview memref.cast memref.*_shape memref.reshape memref.transpose "
                      "memref.reinterpret_cast memref.assume_alignment");
}

Value viewed_memref(Value memref) {
  return is_view(definition(memref)) ? viewed_memref(operand(definition(memref), 0)) : memref;
}

Attrs parse_attrs(const Ir *ir, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  Attr all = parse_attr(ir, format(ir->arena, "{%s}", format_list(ir->arena, pattern, arguments)));
  va_end(arguments);
  Attrs attrs = {0};
  for (int i = 0; i < mlirDictionaryAttrGetNumElements(all); i++) {
    MlirNamedAttribute one = mlirDictionaryAttrGetElement(all, i);
    PUSH(ir->arena, attrs, (Named){mlirIdentifierStr(one.name).data, one.attribute});
  }
  return attrs;
}

Op make_op(const Builder *b, const char *name, Types types, Values inputs, Attrs attrs) {
  return build_named(b, name, types, inputs, attrs, (Blocks){0});
}

Value make(const Builder *b, const char *name, Type type, Values inputs) {
  return result(make_op(b, name, TYPES(type), inputs, NO_ATTRS), 0);
}

Value apply(const Builder *b, const char *name, Values inputs) {
  return make(b, name, type_of(inputs.items[0]), inputs);
}

void perform(const Builder *b, const char *name, Values inputs) {
  make_op(b, name, NO_TYPES, inputs, NO_ATTRS);
}

static Attr number_attr(const Ir *ir, Type type, double number) {
  if (mlirTypeIsAShaped(type))
    return mlirDenseElementsAttrSplatGet(
        type, number_attr(ir, mlirShapedTypeGetElementType(type), number));
  return mlirTypeIsAFloat(type) ? mlirFloatAttrDoubleGet(ir->context, type, number)
                                : mlirIntegerAttrGet(type, (int64_t)number);
}

static Value make_constant(const Builder *b, Type type, Attr value) {
  return result(build_op(b, OP_ARITH_CONSTANT, TYPES(type), NO_VALUES, ATTRS({"value", value})), 0);
}

Value make_number(const Builder *b, Type type, double number) {
  if (!mlirTypeIsAComplex(type))
    return make_constant(b, type, number_attr(b->ir, type, number));
  Type part = mlirComplexTypeGetElementType(type);
  return make(b, "complex.create", type,
              VALUES(make_number(b, part, number), make_number(b, part, 0)));
}

Value make_index(const Builder *b, int64_t number) {
  return make_constant(b, index_type(b->ir), mlirIntegerAttrGet(index_type(b->ir), number));
}

Value make_compare(const Builder *b, IntegerTest test, Value left, Value right) {
  Attrs predicate = parse_attrs(b->ir, "predicate = %d", test);
  return result(make_op(b, "arith.cmpi", TYPES(b->ir->i1), VALUES(left, right), predicate), 0);
}

Value make_float_compare(const Builder *b, FloatPredicate predicate, Value left, Value right) {
  Type type = mlirTypeIsAVector(type_of(left))
                  ? mlirVectorTypeGet(rank_of(left), shape_of(b->ir, left), b->ir->i1)
                  : b->ir->i1;
  return result(make_op(b, "arith.cmpf", TYPES(type), VALUES(left, right),
                        parse_attrs(b->ir, "predicate = %d", predicate)),
                0);
}

Value make_cast(const Builder *b, Value value, Type type) {
  return SAME(type_of(value), type)
             ? value
             : make(b, "builtin.unrealized_conversion_cast", type, VALUES(value));
}

Value converted(const Builder *b, Value value, Type type) {
  if (SAME(type_of(value), type))
    return value;
  bool widens = mlirFloatTypeGetWidth(type) > mlirFloatTypeGetWidth(type_of(value));
  return make(b, widens ? "arith.extf" : "arith.truncf", type, VALUES(value));
}

void make_assertion(const Builder *b, Value holds, const char *text) {
  Ir *ir = b->ir;
  text = format(ir->arena, "%s: error: %s", position_text(ir, b->location), text);
  make_op(b, "cf.assert", NO_TYPES, VALUES(holds), ATTRS({"msg", string_attr(ir, text)}));
}

Builder begin_range(const Builder *b, Value *index) {
  Builder body = builder_in_new_block(b);
  *index = add_argument(&body, index_type(b->ir));
  return body;
}

Op end_range(const Builder *b, const Builder *body, Value count, Values initial, Values next) {
  build_effect(body, OP_YIELD, next);
  Values inputs = VALUES(make_index(b, 0), count, make_index(b, 1));
  APPEND(b->ir->arena, inputs, initial);
  return build_named(b, kind_name(OP_FOR), types_of(b->ir, initial), inputs, NO_ATTRS,
                     BLOCKS(body->block));
}

Value extent_along(const Builder *b, Value array, int axis) {
  if (!mlirShapedTypeIsDynamicDim(type_of(array), axis))
    return make_index(b, mlirShapedTypeGetDimSize(type_of(array), axis));
  return make(b, is_tensor(array) ? "tensor.dim" : "memref.dim", index_type(b->ir),
              VALUES(array, make_index(b, axis)));
}

Values extents_of(const Builder *b, Value array) {
  Values extents = {0};
  for (int axis = 0; axis < rank_of(array); axis++)
    PUSH(b->ir->arena, extents, extent_along(b, array, axis));
  return extents;
}

Value new_array(const Builder *b, bool tensor, Type element, Values extents) {
  Ir *ir = b->ir;
  int64_t *shape = NEW_ARRAY(ir->arena, int64_t, extents.count);
  Values dynamic = {0};
  EACH (extent, extents) {
    Op constant = defined_by(ir, extent, OP_ARITH_CONSTANT);
    shape[extent_at] =
        constant.ptr ? integer_attr(constant, "value") : mlirShapedTypeGetDynamicSize();
    if (IS_NULL(constant))
      PUSH(ir->arena, dynamic, extent);
  }
  if (tensor)
    return make(b, "tensor.empty",
                mlirRankedTensorTypeGet(extents.count, shape, element, (Attr){0}), dynamic);
  Type type = mlirMemRefTypeContiguousGet(element, extents.count, shape, (Attr){0});
  Attrs segments = parse_attrs(ir, "operandSegmentSizes = array<i32: %d, 0>", dynamic.count);
  return result(make_op(b, "memref.alloc", TYPES(type), dynamic, segments), 0);
}

Value new_array_like(const Builder *b, bool tensor, Value model) {
  return new_array(b, tensor, element_of(model), extents_of(b, model));
}

void free_array(const Builder *b, Value array) {
  if (is_memref(array))
    perform(b, "memref.dealloc", VALUES(array));
}

static Value move_into(const Builder *b, const char *name, Value source, Value target) {
  Builder body = builder_in_new_block(b);
  perform(&body, "linalg.yield", VALUES(add_argument(&body, element_of(source))));
  add_argument(&body, element_of(target));
  Op op = build_named(
      b, name, is_tensor(target) ? TYPES(type_of(target)) : NO_TYPES, VALUES(source, target),
      parse_attrs(b->ir, "operandSegmentSizes = array<i32: 1, 1>"), BLOCKS(body.block));
  return is_tensor(target) ? result(op, 0) : target;
}

Value fill_array(const Builder *b, Value array, Value number) {
  return move_into(b, "linalg.fill", number, array);
}

Value copy_array(const Builder *b, Value source, Value target) {
  if (is_tensor(source) == is_tensor(target))
    return move_into(b, "linalg.copy", source, target);
  if (is_tensor(target))
    return copy_array(b, view_as_tensor(b, source), target);
  make_op(b, "bufferization.materialize_in_destination", NO_TYPES, VALUES(source, target),
          parse_attrs(b->ir, "writable"));
  return target;
}

Value read_element(const Builder *b, Value array, Values indices) {
  Values inputs = VALUES(array);
  APPEND(b->ir->arena, inputs, indices);
  return make(b, is_tensor(array) ? "tensor.extract" : "memref.load", element_of(array), inputs);
}

Value view_as_tensor(const Builder *b, Value memref) {
  Type type = mlirRankedTensorTypeGet(rank_of(memref), shape_of(b->ir, memref), element_of(memref),
                                      (Attr){0});
  return result(make_op(b, "bufferization.to_tensor", TYPES(type), VALUES(memref),
                        parse_attrs(b->ir, "restrict")),
                0);
}

Value copy_tensor(const Builder *b, Value tensor) {
  Attrs segments = parse_attrs(b->ir, "operandSegmentSizes = array<i32: 0, 1, 0>");
  return result(
      make_op(b, "bufferization.alloc_tensor", TYPES(type_of(tensor)), VALUES(tensor), segments),
      0);
}

Value snapshot_view(Ir *ir, Op to_tensor) {
  Builder b = builder_after_value(ir, result(to_tensor, 0));
  Value copy = copy_tensor(&b, result(to_tensor, 0));
  mlirValueReplaceAllUsesExcept(result(to_tensor, 0), copy, 1, (Op[]){definition(copy)});
  return copy;
}

/* In a descriptor, the pointer that is freed comes before all the pieces. */
static Attrs piece_position(const Ir *ir, int piece, int rank) {
  if (piece < 2)
    return parse_attrs(ir, "position = array<i64: %d>", piece + 1);
  return parse_attrs(ir, "position = array<i64: %d, %d>", 3 + (piece - 2) / rank,
                     (piece - 2) % rank);
}

Values split_memref(const Builder *b, Value memref) {
  Value descriptor = make_cast(b, memref, bridge_lowered_type(type_of(memref)));
  Values pieces = {0};
  for (int i = 0; i < 2 + 2 * rank_of(memref); i++) {
    Op piece = build_op(b, OP_EXTRACT_VALUE, TYPES(member_type(type_of(descriptor), i ? 2 : 1)),
                        VALUES(descriptor), piece_position(b->ir, i, rank_of(memref)));
    PUSH(b->ir->arena, pieces, result(piece, 0));
  }
  return pieces;
}

Value join_memref(const Builder *b, Type type, Values pieces) {
  Value descriptor = build_poison(b, bridge_lowered_type(type));
  for (int i = -1; i < pieces.count; i++)
    descriptor = result(build_op(b, OP_INSERT_VALUE, TYPES(type_of(descriptor)),
                                 VALUES(descriptor, pieces.items[i < 0 ? 0 : i]),
                                 piece_position(b->ir, i, pieces.count / 2 - 1)),
                        0);
  return make_cast(b, descriptor, type);
}

Value memref_at(const Builder *b, Type type, Value address, Values extents) {
  Values pieces = VALUES(address, build_size(b, 0));
  APPEND(b->ir->arena, pieces, extents);
  APPEND(b->ir->arena, pieces, extents);
  Value stride = build_size(b, 1);
  EACH_REVERSED (extent, extents) {
    pieces.items[2 + extents.count + extent_at] = stride;
    stride = build_binary(b, OP_MUL, stride, extent);
  }
  return join_memref(b, type, pieces);
}

Value address_of_memref(const Builder *b, Value memref) {
  Values pieces = split_memref(b, memref);
  return build_indexed(b, bridge_lowered_type(element_of(memref)), pieces.items[0],
                       pieces.items[1]);
}

Values segment(const Ir *ir, Op op, int number) {
  Values all = operands(ir, op);
  for (int i = 0; i < number; i++)
    all = values_from(all, mlirDenseI32ArrayGetElement(attr_of(op, "operandSegmentSizes"), i));
  all.count = mlirDenseI32ArrayGetElement(attr_of(op, "operandSegmentSizes"), number);
  return all;
}
