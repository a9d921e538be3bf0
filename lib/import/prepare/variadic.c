/* A function with variable arguments gets a copy that takes them in a struct. Its va_list says that
 * the registers are used up, so va_arg and vprintf read them as if from the caller's stack. */
#include "import/internal.h"

#include <llvm-c/Target.h>

/* The System V va_list of x86-64, and the offsets at which its registers end. */
enum { INTEGER_OFFSET = 0, FLOAT_OFFSET = 4, STACK_AREA = 8, REGISTER_AREA = 16, LIST_BYTES = 24 };
enum { INTEGERS_END = 48, FLOATS_END = 176 };

static void start_list(LLVMBuilderRef b, LLVMValueRef list, LLVMValueRef area) {
  LLVMTypeRef count = LLVMInt32TypeInContext(LLVMGetValueContext(list));
  LLVMBuildStore(b, LLVMConstInt(count, INTEGERS_END, false),
                 build_byte_offset(b, list, INTEGER_OFFSET));
  LLVMBuildStore(b, LLVMConstInt(count, FLOATS_END, false),
                 build_byte_offset(b, list, FLOAT_OFFSET));
  LLVMBuildStore(b, area, build_byte_offset(b, list, STACK_AREA));
  LLVMBuildStore(b, area, build_byte_offset(b, list, REGISTER_AREA));
}

static LLVMValueRef size_constant(LLVMValueRef beside, uint64_t size) {
  return LLVMConstInt(LLVMInt64TypeInContext(LLVMGetValueContext(beside)), size, false);
}

static void expand_intrinsic(LLVMValueRef call) {
  const char *name = name_of(LLVMGetCalledValue(call));
  LLVMValueRef function = function_of(call), list = LLVMGetOperand(call, 0);
  if (LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)))
    return;
  LLVMBuilderRef b = llvm_builder_before(call);
  if (starts_with(name, "llvm.va_start"))
    start_list(b, list, LLVMGetLastParam(function));
  else if (starts_with(name, "llvm.va_copy"))
    LLVMBuildMemCpy(b, list, 8, LLVMGetOperand(call, 1), 8, size_constant(list, LIST_BYTES));
  LLVMDisposeBuilder(b);
  LLVMInstructionEraseFromParent(call);
}

/* Null unless it is a struct that is passed by its address. */
static LLVMTypeRef copied_type(LLVMValueRef call, int at) {
  LLVMAttributeRef by_value = find_attribute(call, (unsigned)at + 1, "byval");
  return by_value ? LLVMGetTypeAttributeValue(by_value) : NULL;
}

static LLVMValueRef store_arguments(Arena *arena, LLVMBuilderRef b, LLVMValueRef call, int fixed) {
  LLVMValueRef function = function_of(call);
  LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function));
  LLVMBuilderRef entry =
      llvm_builder_before(LLVMGetFirstInstruction(LLVMGetFirstBasicBlock(function)));
  LLVMValueRef area = LLVMBuildArrayAlloca(entry, LLVMInt8TypeInContext(LLVMGetValueContext(call)),
                                           size_constant(call, 1), "");
  LLVMDisposeBuilder(entry);
  uint64_t end = 0, widest = 16;
  EACH_OF (argument, call_arguments(arena, call)) {
    if (argument_at < fixed)
      continue;
    LLVMTypeRef copied = copied_type(call, argument_at),
                type = copied ? copied : LLVMTypeOf(argument);
    uint64_t alignment = LLVMABIAlignmentOfType(layout, type),
             size = LLVMABISizeOfType(layout, type);
    alignment = alignment < 8 ? 8 : alignment;
    widest = alignment > widest ? alignment : widest;
    end = (end + alignment - 1) / alignment * alignment;
    if (copied)
      LLVMBuildMemCpy(b, build_byte_offset(b, area, end), 8, argument, 1,
                      size_constant(call, size));
    else
      LLVMBuildStore(b, argument, build_byte_offset(b, area, end));
    end += size;
  }
  LLVMSetOperand(area, 0, size_constant(call, end + 8));
  LLVMSetAlignment(area, (unsigned)widest);
  return area;
}

static void call_copy(Arena *arena, LLVMValueRef call, LLVMValueRef copy) {
  LLVMBuilderRef b = llvm_builder_before(call);
  LlvmValues arguments = call_arguments(arena, call);
  arguments.count = (int)LLVMCountParams(copy) - 1;
  LLVMValueRef area = store_arguments(arena, b, call, arguments.count);
  PUSH(arena, arguments, area);
  replace_call_by(b, call, copy, arguments);
  LLVMDisposeBuilder(b);
}

static bool has_variable_arguments(Arena *arena, LLVMValueRef function) {
  return !LLVMIsDeclaration(function) && LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)) &&
         !get_note(arena, function, NOTE_RULES);
}

void list_variable_arguments(Arena *arena, LLVMModuleRef part) {
  Map copies = {0};

  if (!starts_with(LLVMGetTarget(part), "x86_64"))
    return;
  EACH_FUNCTION (function, part)
    if (has_variable_arguments(arena, function) && direct_calls(arena, function).count)
      map_put(arena, &copies, function, bridge_clone_with_list(function));
  EACH (entry, copies.entries) {
    LLVMValueRef function = (LLVMValueRef)entry.key;
    EACH_OF (call, direct_calls(arena, function))
      if (LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(function))
        call_copy(arena, call, entry.value);
  }
  EACH_FUNCTION (function, part)
    EACH_OF (call, starts_with(name_of(function), "llvm.va_") ? direct_calls(arena, function)
                                                              : (LlvmValues){0})
      expand_intrinsic(call);
}
