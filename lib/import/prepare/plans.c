/* A plan of FFTW's holds the addresses of its arrays. Where the planner's call reaches the plan's
 * use, the arrays are taken from there, and the analysis follows them as any pointer. Only if some
 * use is left does the runtime have to be told of the arrays that the request plans with. */
#include "import/prepare/plans.h"

#include "import/internal.h"

/* The operands of __adlir_planned. Each array is followed by its count of reals. */
enum { PLAN, FIRST_ARRAY, SIZE = 5 };

static bool is_planned(LLVMValueRef value) {
  return is_call(value) && same_text(name_of(LLVMGetCalledValue(value)), "__adlir_planned");
}

static void tell_runtime(Arena *arena, LLVMValueRef planned) {
  LLVMBuilderRef builder = llvm_builder_before(planned);
  LLVMValueRef size = LLVMGetOperand(planned, SIZE), one = LLVMConstInt(LLVMTypeOf(size), 1, false);
  for (unsigned at = FIRST_ARRAY; at < SIZE; at += 2)
    build_runtime_call(arena, builder, "__adlir_plan_holds", NULL,
                       LLVM_VALUES(LLVMGetOperand(planned, at), size,
                                   LLVMGetOperand(planned, at + 1), one, one, one));
  LLVMDisposeBuilder(builder);
}

void resolve_plans(Arena *arena, LLVMModuleRef part) {
  bool unresolved = false;
  EACH_OF (use, calls_of(arena, part, "__adlir_plan_array")) {
    LLVMValueRef plan = LLVMGetOperand(use, 0);
    unsigned side = (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(use, 1));
    if (is_planned(plan))
      replace_instruction(use, LLVMGetOperand(plan, FIRST_ARRAY + 2 * side));
    unresolved |= !is_planned(plan);
  }
  EACH_OF (planned, calls_of(arena, part, "__adlir_planned")) {
    if (unresolved)
      tell_runtime(arena, planned);
    replace_instruction(planned, LLVMGetOperand(planned, PLAN));
  }
}
