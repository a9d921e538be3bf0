/* Debug types for values that the user did not declare. */
#include "debug/describer.h"

#include <string.h>

enum { ENCODING_BOOLEAN = 2, ENCODING_FLOAT = 4, ENCODING_SIGNED = 5, USE_DEPTH = 3 };

static uint64_t bits_of(const Describer *d, LLVMTypeRef type) {
  return 8 * LLVMABISizeOfType(LLVMGetModuleDataLayout(d->module), type);
}

Metadata pointer_to(const Describer *d, Metadata type) {
  return LLVMDIBuilderCreatePointerType(d->builder, type, 64, 0, 0, "", 0);
}

Metadata array_of(const Describer *d, Metadata element, uint64_t element_bytes, int64_t count) {
  Metadata range = LLVMDIBuilderGetOrCreateSubrange(d->builder, 0, count);
  return LLVMDIBuilderCreateArrayType(d->builder, 8 * element_bytes * (uint64_t)count, 0, element,
                                      &range, 1);
}

static Metadata basic_type(const Describer *d, const char *name, uint64_t bits, unsigned encoding) {
  return LLVMDIBuilderCreateBasicType(d->builder, name, strlen(name), bits, encoding,
                                      LLVMDIFlagZero);
}

static Metadata integer_type(const Describer *d, LLVMTypeRef type) {
  uint64_t bits = bits_of(d, type);
  if (LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) == 1)
    return basic_type(d, "bool", bits, ENCODING_BOOLEAN);
  const char *name = bits == 32 ? "int" : bits == 64 ? "long" : format(d->arena, "i%d", (int)bits);
  return basic_type(d, name, bits, ENCODING_SIGNED);
}

static Metadata struct_type(Describer *d, LLVMTypeRef type) {
  unsigned count = LLVMCountStructElementTypes(type);
  Metadata *members = NEW_ARRAY(d->arena, Metadata, count);
  for (unsigned i = 0; i < count; i++) {
    LLVMTypeRef member = LLVMStructGetTypeAtIndex(type, i);
    const char *name = format(d->arena, "m%u", i);
    members[i] = LLVMDIBuilderCreateMemberType(
        d->builder, NULL, name, strlen(name), NULL, 0, bits_of(d, member), 0,
        8 * LLVMOffsetOfElement(LLVMGetModuleDataLayout(d->module), type, i), LLVMDIFlagZero,
        describe_type(d, member));
  }
  return LLVMDIBuilderCreateStructType(d->builder, NULL, "", 0, NULL, 0, bits_of(d, type), 0,
                                       LLVMDIFlagZero, NULL, members, count, 0, NULL, "", 0);
}

static Metadata sequence_type(Describer *d, LLVMTypeRef type, uint64_t count) {
  LLVMTypeRef element = LLVMGetElementType(type);
  if (bits_of(d, element) * count > bits_of(d, type)) /* A vector of bits. */
    return integer_type(d, type);
  return array_of(d, describe_type(d, element), bits_of(d, element) / 8, (int64_t)count);
}

static Metadata new_type(Describer *d, LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMVoidTypeKind:
    return NULL;
  case LLVMFloatTypeKind:
    return basic_type(d, "float", 32, ENCODING_FLOAT);
  case LLVMDoubleTypeKind:
    return basic_type(d, "double", 64, ENCODING_FLOAT);
  case LLVMX86_FP80TypeKind:
    return basic_type(d, "long double", bits_of(d, type), ENCODING_FLOAT);
  case LLVMPointerTypeKind:
    return pointer_to(d, NULL);
  case LLVMStructTypeKind:
    return struct_type(d, type);
  case LLVMArrayTypeKind:
    return sequence_type(d, type, LLVMGetArrayLength2(type));
  case LLVMVectorTypeKind:
    return sequence_type(d, type, LLVMGetVectorSize(type));
  default:
    return integer_type(d, type);
  }
}

Metadata describe_type(Describer *d, LLVMTypeRef type) {
  if (!map_get(&d->types, type))
    map_put(d->arena, &d->types, type, new_type(d, type));
  return map_get(&d->types, type);
}

static LLVMTypeRef accessed_type(LLVMValueRef pointer, int depth) {
  EACH_LLVM_USE (use, pointer) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsALoadInst(user))
      return LLVMTypeOf(user);
    if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) == pointer)
      return LLVMTypeOf(LLVMGetOperand(user, 0));
    LLVMTypeRef found = depth && is_offset(user) ? accessed_type(user, depth - 1) : NULL;
    if (found)
      return found;
  }
  return NULL;
}

Metadata describe_value_type(Describer *d, LLVMValueRef value) {
  if (LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMPointerTypeKind)
    return describe_type(d, LLVMTypeOf(value));
  LLVMTypeRef target = LLVMIsAAllocaInst(value)       ? LLVMGetAllocatedType(value)
                       : LLVMIsAGlobalVariable(value) ? LLVMGlobalGetValueType(value)
                       : LLVMIsAConstant(value)       ? NULL
                                                      : accessed_type(value, USE_DEPTH);
  if (target && LLVMGetTypeKind(target) == LLVMArrayTypeKind)
    target = LLVMGetElementType(target);
  return pointer_to(d, target && LLVMTypeIsSized(target) ? describe_type(d, target) : NULL);
}

Metadata sweep_type(Describer *d) {
  static const char *const names[] = {"ad_forward", "ad_reverse"};
  if (d->sweep_type)
    return d->sweep_type;
  Metadata values[COUNT_OF(names)];
  for (int i = 0; i < COUNT_OF(names); i++)
    values[i] = LLVMDIBuilderCreateEnumerator(d->builder, names[i], strlen(names[i]), i, false);
  return d->sweep_type = LLVMDIBuilderCreateEnumerationType(
             d->builder, NULL, "AdSweepName", strlen("AdSweepName"), NULL, 0, 32, 0, values,
             COUNT_OF(names), describe_type(d, LLVMInt32TypeInContext(d->context)));
}
