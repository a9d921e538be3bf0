#include "import/requests/packing.h"

static bool is_sequence(LLVMTypeRef type) {
  return is_kind(type, LLVMArrayTypeKind) || is_kind(type, LLVMVectorTypeKind);
}

static uint64_t length_of(LLVMTypeRef type) {
  return is_kind(type, LLVMArrayTypeKind) ? LLVMGetArrayLength2(type) : LLVMGetVectorSize(type);
}

static unsigned count_members(LLVMTypeRef type) {
  return is_kind(type, LLVMStructTypeKind) ? LLVMCountStructElementTypes(type) : 0;
}

static const char *obstacle_in(LLVMTypeRef type) {
  const char *name = count_members(type) ? LLVMGetStructName(type) : NULL, *found = NULL;
  if (name && starts_with(name, "union."))
    return "holds a union";
  for (unsigned i = 0; !found && i < count_members(type); i++)
    found = obstacle_in(LLVMStructGetTypeAtIndex(type, i));
  if (is_kind(type, LLVMStructTypeKind) || is_kind(type, LLVMIntegerTypeKind) ||
      is_float_type(type))
    return found;
  if (is_sequence(type))
    return obstacle_in(LLVMGetElementType(type));
  return is_kind(type, LLVMPointerTypeKind)
             ? "holds a pointer; give what that points to an ad_input() of its own"
             : "holds a number that is neither a float nor a double";
}

const char *packing_obstacle(LLVMTypeRef type) {
  return obstacle_in(type) ? obstacle_in(type)
         : floats_in(type) ? NULL
                           : "holds no float or double";
}

uint64_t floats_in(LLVMTypeRef type) {
  if (is_sequence(type))
    return length_of(type) * floats_in(LLVMGetElementType(type));
  uint64_t sum = is_float_type(type);
  for (unsigned i = 0; i < count_members(type); i++)
    sum += floats_in(LLVMStructGetTypeAtIndex(type, i));
  return sum;
}

bool holds_integers(LLVMTypeRef type) {
  for (unsigned i = 0; i < count_members(type); i++)
    if (holds_integers(LLVMStructGetTypeAtIndex(type, i)))
      return true;
  return is_sequence(type) ? holds_integers(LLVMGetElementType(type))
                           : is_kind(type, LLVMIntegerTypeKind);
}

typedef struct {
  Arena *arena;
  LLVMBuilderRef b;
  LLVMTypeRef real, word;
  bool packs;
} Converter;

static void convert_array(Converter c, TypedArray array, LLVMValueRef doubles);

static LLVMValueRef advanced(Converter c, LLVMTypeRef type, LLVMValueRef base, LLVMValueRef count) {
  return LLVMBuildInBoundsGEP2(c.b, type, base, &count, 1, "");
}

static void convert_element(Converter c, LLVMTypeRef type, LLVMValueRef own, LLVMValueRef doubles) {
  if (is_float_type(type)) {
    LLVMValueRef value = LLVMBuildLoad2(c.b, c.packs ? type : c.real, c.packs ? own : doubles, "");
    LLVMBuildStore(c.b, build_converted(c.b, value, c.packs ? c.real : type),
                   c.packs ? doubles : own);
  } else if (is_sequence(type) && floats_in(type)) {
    convert_array(
        c,
        (TypedArray){own, LLVMConstInt(c.word, length_of(type), false), LLVMGetElementType(type)},
        doubles);
  }
  for (unsigned i = 0; i < count_members(type); i++) {
    LLVMTypeRef member = LLVMStructGetTypeAtIndex(type, i);
    convert_element(c, member, LLVMBuildStructGEP2(c.b, type, own, i, ""), doubles);
    doubles = advanced(c, c.real, doubles, LLVMConstInt(c.word, floats_in(member), false));
  }
}

/* void loop(elements, doubles, count) */
static void build_loop(Converter c, LLVMValueRef loop, LLVMTypeRef type) {
  LLVMContextRef context = LLVMGetValueContext(loop);
  c.b = begin_body(loop);
  LLVMBasicBlockRef from[] = {LLVMGetInsertBlock(c.b),
                              LLVMAppendBasicBlockInContext(context, loop, "")};
  LLVMBasicBlockRef done = LLVMAppendBasicBlockInContext(context, loop, "");
  LLVMValueRef count = LLVMGetLastParam(loop), zero = LLVMConstNull(c.word);
  LLVMBuildCondBr(c.b, LLVMBuildICmp(c.b, LLVMIntEQ, count, zero, ""), done, from[1]);
  LLVMPositionBuilderAtEnd(c.b, from[1]);
  LLVMValueRef index = LLVMBuildPhi(c.b, c.word, "");
  LLVMValueRef place =
      LLVMBuildNUWMul(c.b, index, LLVMConstInt(c.word, floats_in(type), false), "");
  convert_element(c, type, advanced(c, type, LLVMGetFirstParam(loop), index),
                  advanced(c, c.real, LLVMGetParam(loop, 1), place));
  LLVMValueRef next = LLVMBuildNUWAdd(c.b, index, LLVMConstInt(c.word, 1, false), "");
  LLVMAddIncoming(index, (LLVMValueRef[]){zero, next}, from, 2);
  LLVMBuildCondBr(c.b, LLVMBuildICmp(c.b, LLVMIntEQ, next, count, ""), done, from[1]);
  LLVMPositionBuilderAtEnd(c.b, done);
  build_return(c.b, NULL);
  LLVMDisposeBuilder(c.b);
}

static void convert_array(Converter c, TypedArray array, LLVMValueRef doubles) {
  LlvmValues arguments = LLVM_VALUES(array.address, doubles, array.count);
  LLVMValueRef loop = add_private_function(
      c.arena, LLVMGetBasicBlockParent(LLVMGetInsertBlock(c.b)), "adlir.convert",
      LLVMVoidTypeInContext(LLVMGetBuilderContext(c.b)), value_types(c.arena, arguments));
  add_attribute(loop, "alwaysinline", 0);
  build_loop(c, loop, array.type);
  build_plain_call(c.b, loop, arguments);
}

static Converter converter(Arena *arena, LLVMBuilderRef b, bool packs) {
  LLVMContextRef context = LLVMGetBuilderContext(b);
  return (Converter){arena, b, LLVMDoubleTypeInContext(context), LLVMInt64TypeInContext(context),
                     packs};
}

void build_pack(Arena *arena, LLVMBuilderRef b, LLVMValueRef doubles, TypedArray from) {
  convert_array(converter(arena, b, true), from, doubles);
}

void build_unpack(Arena *arena, LLVMBuilderRef b, TypedArray to, LLVMValueRef doubles) {
  convert_array(converter(arena, b, false), to, doubles);
}
