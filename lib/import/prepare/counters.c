/* In `for (unsigned i = 0; i < v.size(); i++)` the counter may wrap, so LLVM neither counts the
 * loop nor widens the counter. But then the test could never fail, so it is taken not to. */
#include "import/internal.h"

static LLVMValueRef operand_if(LLVMValueRef value, LLVMOpcode opcode) {
  return value && LLVMIsAInstruction(value) && LLVMGetInstructionOpcode(value) == opcode
             ? LLVMGetOperand(value, 0)
             : NULL;
}

static bool adds_one(LLVMValueRef value) {
  LLVMValueRef step =
      operand_if(value, LLVMAdd) ? LLVMIsAConstantInt(LLVMGetOperand(value, 1)) : NULL;
  return step && LLVMConstIntGetSExtValue(step) == 1;
}

/* The variable of this block that its branch compares, extended, with an upper bound. */
static LLVMValueRef narrow_counter(LLVMValueRef branch) {
  LLVMValueRef test = LLVMIsConditional(branch) ? LLVMGetCondition(branch) : NULL;
  LLVMValueRef counter = operand_if(operand_if(test, LLVMICmp), LLVMZExt);
  if (!counter ||
      (LLVMGetICmpPredicate(test) != LLVMIntULT && LLVMGetICmpPredicate(test) != LLVMIntSLT))
    return NULL;
  counter = adds_one(counter) ? LLVMGetOperand(counter, 0) : counter;
  return LLVMIsAPHINode(counter) && LLVMGetIntTypeWidth(LLVMTypeOf(counter)) == 32 &&
                 LLVMGetInstructionParent(counter) == LLVMGetInstructionParent(branch)
             ? counter
             : NULL;
}

/* From such a start it would take billions of iterations to wrap. */
static bool starts_low(LLVMValueRef start) {
  if (LLVMIsAConstantInt(start))
    return LLVMConstIntGetSExtValue(start) >= 0;
  return adds_one(start) && LLVMGetNUW(start);
}

static void bound_counter(Arena *arena, LLVMValueRef counter) {
  bool low = false, steps = false;
  for (unsigned i = 0; i < 2 && LLVMCountIncoming(counter) == 2; i++) {
    LLVMValueRef incoming = LLVMGetIncomingValue(counter, i);
    if (adds_one(incoming) && LLVMGetOperand(incoming, 0) == counter)
      steps = true;
    else
      low = starts_low(incoming);
  }
  EACH_OF (user, low && steps ? users_of(arena, counter) : (LlvmValues){0})
    if (adds_one(user))
      LLVMSetNUW(user, true);
}

void bound_narrow_counters(Arena *arena, LLVMModuleRef part) {
  EACH_OF (one, all_instructions(arena, part)) {
    LLVMValueRef counter = LLVMIsABranchInst(one) ? narrow_counter(one) : NULL;
    if (counter)
      bound_counter(arena, counter);
  }
}
