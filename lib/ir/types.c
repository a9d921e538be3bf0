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

typedef struct {
  int64_t size, alignment, stored;
  int64_t *offsets;
} Layout;

static int64_t round_up(int64_t size, int64_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

static int64_t bits_of(Type type) {
  if (mlirTypeIsAInteger(type))
    return mlirIntegerTypeGetWidth(type);
  if (mlirTypeIsAVector(type))
    return member_count(type) * bits_of(member_type(type, 0));
  return mlirTypeIsAFloat(type) ? mlirFloatTypeGetWidth(type) : 64;
}

static Layout struct_layout(Ir *ir, Type type) {
  int64_t count = member_count(type), size = 0, widest = 1;
  int64_t *offsets = NEW_ARRAY(ir->arena, int64_t, count);
  for (int64_t i = 0; i < count; i++) {
    Type member = member_type(type, i);
    int64_t alignment = mlirLLVMStructTypeIsPacked(type) ? 1 : alignment_of(ir, member);
    offsets[i] = round_up(size, alignment);
    size = offsets[i] + size_of(ir, member);
    widest = alignment > widest ? alignment : widest;
  }
  return (Layout){round_up(size, widest), widest, round_up(size, widest), offsets};
}

static Layout compute_layout(Ir *ir, Type type) {
  if (is_struct_type(type))
    return struct_layout(ir, type);
  if (bridge_is_array(type)) {
    int64_t size = member_count(type) * size_of(ir, member_type(type, 0));
    return (Layout){size, alignment_of(ir, member_type(type, 0)), size};
  }
  int64_t bytes = (bits_of(type) + 7) / 8, alignment = 1;
  while (alignment < bytes && (alignment < 16 || mlirTypeIsAVector(type)))
    alignment *= 2;
  return (Layout){round_up(bytes, alignment), alignment, bytes};
}

static const Layout *layout_of(Ir *ir, Type type) {
  Layout *layout = RECORD(ir->arena, &ir->layouts, type.ptr, Layout);
  if (!layout->alignment)
    *layout = compute_layout(ir, type);
  return layout;
}

int64_t size_of(Ir *ir, Type type) { return layout_of(ir, type)->size; }
int64_t alignment_of(Ir *ir, Type type) { return layout_of(ir, type)->alignment; }
int64_t stored_size(Ir *ir, Type type) { return layout_of(ir, type)->stored; }

int64_t member_offset(Ir *ir, Type type, int64_t index) {
  const int64_t *offsets = layout_of(ir, type)->offsets;
  return offsets ? offsets[index] : index * size_of(ir, member_type(type, 0));
}

GepIndices gep_indices(const Ir *ir, Op gep) {
  Attr raw = attr_of(gep, "rawConstantIndices");
  GepIndices indices = {0};
  for (int i = 0, next_operand = 1; i < mlirDenseArrayGetNumElements(raw); i++) {
    GepIndex index = {.known = true, .number = mlirDenseI32ArrayGetElement(raw, i)};
    if (index.number == INT32_MIN) {
      index.value = operand(gep, next_operand++);
      index.known = constant_integer(ir, index.value, &index.number);
    }
    PUSH(ir->arena, indices, index);
  }
  return indices;
}

Type element_type(Op op) { return mlirTypeAttrGetValue(attr_of(op, "elem_type")); }
