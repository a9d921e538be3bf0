#include "ir/types.h"

#include <mlir-c/Dialect/LLVM.h>

bool is_pointer_type(Type type) { return mlirTypeIsALLVMPointerType(type); }
bool is_struct_type(Type type) { return mlirTypeIsALLVMStructType(type); }
bool is_sequence_type(Type type) { return bridge_is_array(type) || mlirTypeIsAVector(type); }
bool is_float(Value value) { return mlirTypeIsAFloat(type_of(value)); }
bool is_integer(Value value) { return mlirTypeIsAInteger(type_of(value)); }
bool is_pointer(Value value) { return is_pointer_type(type_of(value)); }
bool is_linear(Value value) { return !IS_NULL(bridge_linear_element(type_of(value))); }

Type lanes_type(Type linear) {
  int64_t width = bridge_linear_width(linear);
  Type element = bridge_linear_element(linear);
  return width > 1 ? mlirVectorTypeGet(1, &width, element) : element;
}

int64_t member_count(Type type) {
  if (is_struct_type(type))
    return mlirLLVMStructTypeGetNumElementTypes(type);
  return bridge_is_array(type) ? bridge_array_length(type) : mlirShapedTypeGetDimSize(type, 0);
}

Type member_type(Type type, int64_t index) {
  if (is_struct_type(type))
    return mlirLLVMStructTypeGetElementType(type, index);
  return bridge_is_array(type) ? mlirLLVMArrayTypeGetElementType(type)
                               : mlirShapedTypeGetElementType(type);
}

static const BridgeLayout *layout_of(Ir *ir, Type type) {
  BridgeLayout *layout = RECORD(ir->arena, &ir->layouts, type.ptr, BridgeLayout);
  if (layout->alignment)
    return layout;
  const char *triple = text_attr(ir, ir->module, "llvm.target_triple");
  if (!ir->target)
    ir->target = bridge_open_layouts(triple && *triple ? triple : "x86_64-linux-gnu");
  *layout = bridge_layout(ir->target, type,
                          is_struct_type(type) ? NEW_ARRAY(ir->arena, int64_t, member_count(type))
                                               : NULL);
  return layout;
}

int64_t size_of(Ir *ir, Type type) { return layout_of(ir, type)->size; }
int64_t alignment_of(Ir *ir, Type type) { return layout_of(ir, type)->alignment; }
int64_t stored_size(Ir *ir, Type type) { return layout_of(ir, type)->stored; }

int64_t member_offset(Ir *ir, Type type, int64_t index) {
  const int64_t *offsets = layout_of(ir, type)->offsets;
  return offsets ? offsets[index] : index * size_of(ir, member_type(type, 0));
}

GepIndices gep_indices(Ir *ir, Op gep) {
  Attr raw = attr_of(gep, "rawConstantIndices");
  Type type = element_type(gep);
  GepIndices indices = {0};
  for (int i = 0, next_operand = 1; i < mlirDenseArrayGetNumElements(raw); i++) {
    GepIndex index = {.known = true, .number = mlirDenseI32ArrayGetElement(raw, i)};
    if (index.number == INT32_MIN) {
      index.value = operand(gep, next_operand++);
      index.known = constant_integer(ir, index.value, &index.number);
    }
    bool member = i && is_struct_type(type);
    Type inner = i ? member_type(type, member ? index.number : 0) : type;
    index.number = member ? member_offset(ir, type, index.number) : index.number;
    index.stride = member ? 1 : size_of(ir, inner);
    type = inner;
    PUSH(ir->arena, indices, index);
  }
  return indices;
}

Type element_type(Op op) { return mlirTypeAttrGetValue(attr_of(op, "elem_type")); }
