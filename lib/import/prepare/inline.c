/* A call that is inlined needs no frame on the tape, and the arrays that it is given become values.
 * LLVM's inliner leaves functions of a few hundred instructions as calls, so this takes those. */
#include "analysis/library.h"
#include "import/internal.h"

enum { LARGEST_CALLEE = 600, GROWTH_LIMIT = 6000 }; /* In instructions. */

static bool is_leaf(LlvmValues instructions) {
  EACH (one, instructions) {
    LLVMValueRef callee = is_call(one) ? LLVMGetCalledValue(one) : NULL;
    if (callee && (!LLVMIsAFunction(callee) || !LLVMIsDeclaration(callee)) &&
        !starts_with(name_of(callee), LOOPS_PREFIX))
      return false;
    if (LLVMIsAAllocaInst(one) && !LLVMIsAConstantInt(LLVMGetOperand(one, 0)))
      return false;
  }
  return true;
}

bool may_inline(Arena *arena, LLVMValueRef call, LLVMValueRef callee) {
  const char *own = get_note(arena, function_of(call), "target-features");
  const char *other = get_note(arena, callee, "target-features");
  return !get_note(arena, function_of(call), NOTE_THUNK) &&
         LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(callee) &&
         !find_attribute(call, LLVMAttributeFunctionIndex, "noinline") &&
         same_text(own ? own : "", other ? other : "");
}

bool inline_leaves(Arena *arena, LLVMModuleRef part) {
  int growth = 0;
  EACH_FUNCTION (function, part) {
    LlvmValues body = instructions_of(arena, function);
    if (!body.count || body.count > LARGEST_CALLEE || !is_leaf(body) ||
        find_attribute(function, LLVMAttributeFunctionIndex, "noinline"))
      continue;
    EACH_OF (call, direct_calls(arena, function))
      if (growth + body.count <= GROWTH_LIMIT && may_inline(arena, call, function) &&
          bridge_inline_call(call))
        growth += body.count;
  }
  return growth;
}
