/* MPI or FFTW may hold the address of a request's memory from before the request. To tell which
 * argument such an address is in, the runtime needs the extents that only the caller knows. */
#include "import/internal.h"
#include "ir/mpi_names.h"

#include <llvm-c/Target.h>

static bool needs_extents(LLVMModuleRef module) {
  EACH_FUNCTION (function, module)
    if (is_start_function(name_of(function)) || is_window_function(name_of(function)) ||
        matches_any(name_of(function),
                    LIST(Strings, const char *, "fftw*_execute", "?fftw_execute_")))
      return true;
  return false;
}

void tell_arrays(Arena *arena, LLVMValueRef call, LLVMValueRef description) {
  if (!needs_extents(LLVMGetGlobalParent(function_of(call))))
    return;
  LLVMBuilderRef b = llvm_builder_before(call);
  build_runtime_call(arena, b, "__adlir_MPI_arrays", NULL, LLVM_VALUES(description));
  LLVMDisposeBuilder(b);
}

void tell_copy(Arena *arena, LLVMBuilderRef b, LLVMValueRef copy, LLVMValueRef original,
               LLVMValueRef count) {
  if (!needs_extents(LLVMGetGlobalParent(function_of(copy))))
    return;
  LLVMValueRef size = LLVMConstInt(LLVMTypeOf(count), sizeof(double), false);
  LLVMValueRef one = LLVMConstInt(LLVMTypeOf(count), 1, false);
  build_runtime_call(arena, b, "__adlir_kept", NULL,
                     LLVM_VALUES(copy, size, count, one, one, one, original));
}

/* Null unless it is a variable of a fixed size. */
static LLVMTypeRef variable_type(LLVMValueRef value) {
  if (LLVMIsAGlobalVariable(value) && !LLVMIsDeclaration(value) && !LLVMIsThreadLocal(value))
    return LLVMGlobalGetValueType(value);
  LLVMValueRef count = LLVMIsAAllocaInst(value) ? LLVMGetOperand(value, 0) : NULL;
  return count && LLVMIsAConstantInt(count) && LLVMConstIntGetZExtValue(count) == 1
             ? LLVMGetAllocatedType(value)
             : NULL;
}

void tell_extents(Arena *arena, LLVMValueRef call) {
  LLVMModuleRef module = LLVMGetGlobalParent(function_of(call));
  if (!needs_extents(module))
    return;
  LLVMBuilderRef b = llvm_builder_before(call);
  build_runtime_call(arena, b, "__adlir_MPI_forget_extents", NULL, (LlvmValues){0});
  EACH_OF (argument, call_arguments(arena, call)) {
    LLVMValueRef base = argument;
    while (is_offset(base))
      base = LLVMGetOperand(base, 0);
    if (!variable_type(base))
      continue;
    LLVMValueRef bytes = LLVMConstInt(
        LLVMInt64TypeInContext(LLVMGetModuleContext(module)),
        LLVMABISizeOfType(LLVMGetModuleDataLayout(module), variable_type(base)), false);
    build_runtime_call(arena, b, "__adlir_MPI_extent", NULL, LLVM_VALUES(base, bytes));
  }
  LLVMDisposeBuilder(b);
}
