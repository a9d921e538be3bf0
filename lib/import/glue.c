#include "import/glue.h"

#include <llvm-c/Target.h>
#include <string.h>

bool is_kind(LLVMTypeRef type, LLVMTypeKind kind) { return LLVMGetTypeKind(type) == kind; }

bool is_float_type(LLVMTypeRef type) {
  return is_kind(type, LLVMFloatTypeKind) || is_kind(type, LLVMDoubleTypeKind);
}

bool can_carry_derivative(LLVMTypeRef type) {
  return is_float_type(type) || is_kind(type, LLVMX86_FP80TypeKind);
}

LLVMTypeRef result_type(LLVMValueRef function) {
  return LLVMGetReturnType(LLVMGlobalGetValueType(function));
}

LLVMTypeRef hidden_result_type(LLVMValueRef function) {
  LLVMAttributeRef attribute = find_attribute(function, 1, "sret");
  return attribute ? LLVMGetTypeAttributeValue(attribute) : NULL;
}

LLVMTypeRef returned_type(LLVMValueRef function) {
  LLVMTypeRef hidden = hidden_result_type(function);
  return hidden ? hidden : is_call(function) ? LLVMTypeOf(function) : result_type(function);
}

LlvmTypes value_types(Arena *arena, LlvmValues values) {
  LlvmTypes types = {0};
  EACH (value, values)
    PUSH(arena, types, LLVMTypeOf(value));
  return types;
}

LlvmValues parameters_of(Arena *arena, LLVMValueRef function) {
  LlvmValues parameters = {0};
  for (LLVMValueRef one = LLVMGetFirstParam(function); one; one = LLVMGetNextParam(one))
    PUSH(arena, parameters, one);
  return parameters;
}

void take_processor(Arena *arena, LLVMValueRef function, LLVMValueRef model) {
  static const char *const keys[] = {"target-cpu", "target-features", "tune-cpu"};
  for (int i = 0; i < COUNT_OF(keys); i++)
    if (get_note(arena, model, keys[i]))
      set_note(function, keys[i], get_note(arena, model, keys[i]));
}

LLVMValueRef add_private_function(Arena *arena, LLVMValueRef model, const char *name,
                                  LLVMTypeRef returned, LlvmTypes parameters) {

  LLVMValueRef function = LLVMAddFunction(
      LLVMGetGlobalParent(model), name,
      LLVMFunctionType(returned, parameters.items, (unsigned)parameters.count, false));
  take_processor(arena, function, model);
  LLVMSetLinkage(function, LLVMInternalLinkage);
  return function;
}

void make_pure(LLVMValueRef function) {
  static const char *const pure[] = {"memory", "nounwind", "willreturn", "speculatable"};
  for (int i = 0; i < COUNT_OF(pure); i++)
    add_attribute(function, pure[i], 0);
}

void forbid_inlining(LLVMValueRef value) {
  if (LLVMIsAFunction(value)) {
    remove_attribute(value, "alwaysinline");
    add_attribute(value, "noinline", 0);
    set_note(value, NOTE_APART, "");
    return;
  }
  unsigned kind = LLVMGetEnumAttributeKindForName("noinline", strlen("noinline"));
  LLVMAddCallSiteAttribute(value, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                           LLVMCreateEnumAttribute(LLVMGetValueContext(value), kind, 0));
}

LLVMBuilderRef begin_body(LLVMValueRef function) {
  LLVMContextRef context = LLVMGetValueContext(function);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, ""));
  return builder;
}

void build_return(LLVMBuilderRef builder, LLVMValueRef value) {
  if (value && !is_kind(LLVMTypeOf(value), LLVMVoidTypeKind))
    LLVMBuildRet(builder, value);
  else
    LLVMBuildRetVoid(builder);
}

LLVMValueRef build_plain_call(LLVMBuilderRef builder, LLVMValueRef function, LlvmValues arguments) {
  LLVMValueRef call = LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function,
                                     arguments.items, (unsigned)arguments.count, "");
  bridge_copy_attributes(function, call);
  return call;
}

LLVMValueRef replace_call_by(LLVMBuilderRef builder, LLVMValueRef call, LLVMValueRef function,
                             LlvmValues arguments) {
  LLVMTypeRef type = LLVMGlobalGetValueType(function);
  unsigned count = (unsigned)arguments.count;
  LLVMValueRef fresh = LLVMIsAInvokeInst(call)
                           ? LLVMBuildInvoke2(builder, type, function, arguments.items, count,
                                              LLVMGetNormalDest(call), LLVMGetUnwindDest(call), "")
                           : LLVMBuildCall2(builder, type, function, arguments.items, count, "");
  bridge_copy_attributes(function, fresh);
  replace_instruction(call, fresh);
  return fresh;
}

static LLVMModuleRef module_of(LLVMBuilderRef builder) {
  return LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
}

LLVMValueRef build_runtime_call(Arena *arena, LLVMBuilderRef builder, const char *name,
                                LLVMTypeRef returned, LlvmValues arguments) {
  LlvmTypes types = value_types(arena, arguments);
  returned = returned ? returned : LLVMVoidTypeInContext(LLVMGetBuilderContext(builder));
  LLVMTypeRef type = LLVMFunctionType(returned, types.items, (unsigned)types.count, false);
  LLVMValueRef function = LLVMGetOrInsertFunction(module_of(builder), name, strlen(name), type);
  return LLVMBuildCall2(builder, type, function, arguments.items, (unsigned)arguments.count, "");
}

LLVMValueRef build_wrapper(Arena *arena, LLVMValueRef model, LLVMValueRef function) {
  LLVMValueRef wrapper = add_private_function(
      arena, model, format(arena, "%s.call", name_of(function)), result_type(function),
      value_types(arena, parameters_of(arena, function)));
  LLVMBuilderRef builder = begin_body(wrapper);
  build_return(builder, build_plain_call(builder, function, parameters_of(arena, wrapper)));
  LLVMDisposeBuilder(builder);
  return wrapper;
}

bool can_convert(LLVMTypeRef from, LLVMTypeRef to) {
  return from == to || (can_carry_derivative(from) && can_carry_derivative(to));
}

LLVMValueRef build_converted(LLVMBuilderRef builder, LLVMValueRef value, LLVMTypeRef type) {
  if (LLVMTypeOf(value) == type)
    return value;
  return LLVMBuildCast(builder, LLVMGetCastOpcode(value, true, type, true), value, type, "");
}

static void collect_leaves(Arena *arena, LLVMTargetDataRef layout, Leaf whole, Leaves *leaves) {
  LLVMTypeRef type = whole.type;
  if (is_kind(type, LLVMStructTypeKind)) {
    for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++) {
      uint64_t offset = whole.offset + LLVMOffsetOfElement(layout, type, i);
      collect_leaves(arena, layout, (Leaf){LLVMStructGetTypeAtIndex(type, i), offset}, leaves);
    }
  } else if (is_kind(type, LLVMArrayTypeKind) || is_kind(type, LLVMVectorTypeKind)) {
    LLVMTypeRef element = LLVMGetElementType(type);
    uint64_t count =
        is_kind(type, LLVMArrayTypeKind) ? LLVMGetArrayLength2(type) : LLVMGetVectorSize(type);
    for (uint64_t i = 0; i < count; i++)
      collect_leaves(arena, layout,
                     (Leaf){element, whole.offset + i * LLVMABISizeOfType(layout, element)},
                     leaves);
  } else if (!is_kind(type, LLVMVoidTypeKind)) {
    PUSH(arena, *leaves, whole);
  }
}

Leaves leaves_of(Arena *arena, LLVMModuleRef module, LLVMTypeRef type) {
  Leaves leaves = {0};
  collect_leaves(arena, LLVMGetModuleDataLayout(module), (Leaf){type, 0}, &leaves);
  return leaves;
}

LLVMValueRef build_byte_offset(LLVMBuilderRef builder, LLVMValueRef base, uint64_t offset) {
  LLVMContextRef context = LLVMGetValueContext(base);
  LLVMValueRef index = LLVMConstInt(LLVMInt64TypeInContext(context), offset, false);
  return LLVMBuildGEP2(builder, LLVMInt8TypeInContext(context), base, &index, 1, "");
}

LlvmValues load_leaves(Arena *arena, LLVMBuilderRef builder, LLVMTypeRef type,
                       LLVMValueRef address) {
  LlvmValues scalars = {0};
  EACH_OF (leaf, leaves_of(arena, module_of(builder), type))
    PUSH(arena, scalars,
         LLVMBuildLoad2(builder, leaf.type, build_byte_offset(builder, address, leaf.offset), ""));
  return scalars;
}

LlvmValues split_into_scalars(Arena *arena, LLVMBuilderRef builder, LLVMValueRef value) {
  if (is_kind(LLVMTypeOf(value), LLVMVoidTypeKind))
    return (LlvmValues){0};
  LLVMValueRef copy = LLVMBuildAlloca(builder, LLVMTypeOf(value), "");
  LLVMBuildStore(builder, value, copy);
  return load_leaves(arena, builder, LLVMTypeOf(value), copy);
}

bool is_call_of(LLVMValueRef value, const char *name) {
  return is_call(value) && same_text(name_of(LLVMGetCalledValue(value)), name);
}

static LLVMValueRef previous_instruction(Arena *arena, LLVMValueRef instruction) {
  if (LLVMGetPreviousInstruction(instruction))
    return LLVMGetPreviousInstruction(instruction);
  LlvmValues jumps = users_of(arena, LLVMBasicBlockAsValue(LLVMGetInstructionParent(instruction)));
  return jumps.count == 1 ? LLVMIsAInstruction(jumps.items[0]) : NULL;
}

LLVMValueRef previous_call(Arena *arena, LLVMValueRef instruction) {
  do
    instruction = previous_instruction(arena, instruction);
  while (instruction && (!is_call(instruction) || LLVMIsAIntrinsicInst(instruction)));
  return instruction;
}

LLVMValueRef repeat_before(LLVMBuilderRef builder, LLVMValueRef value) {
  if (!LLVMIsALoadInst(value) && !LLVMIsAGetElementPtrInst(value))
    return value;
  LLVMValueRef copy = LLVMInstructionClone(value);
  LLVMSetOperand(copy, 0, repeat_before(builder, LLVMGetOperand(value, 0)));
  LLVMInsertIntoBuilder(builder, copy);
  return copy;
}
