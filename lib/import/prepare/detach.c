/* Adding a number so large that no fraction survives, then taking it away, is how libraries round
 * without an instruction for it. The chain rule would give that the derivative 1. */
#include "import/internal.h"

#include <math.h>
#include <string.h>

bool is_detach_function(const char *name) { return strstr(name, "adlir_detach_"); }

static bool is_single(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMFloatTypeKind;
}

LLVMValueRef build_detach(LLVMBuilderRef builder, LLVMModuleRef module, LLVMValueRef value) {
  const char *name = is_single(value) ? "adlir_detach_float.own" : "adlir_detach_double.own";
  LLVMTypeRef real = LLVMTypeOf(value), type = LLVMFunctionType(real, &real, 1, false);
  return LLVMBuildCall2(builder, type, LLVMGetOrInsertFunction(module, name, strlen(name), type),
                        &value, 1, "");
}

/* Its magnitude if it is a constant, or one with a sign chosen at run time; else 0. */
static double magnitude(LLVMValueRef value) {
  LLVMBool inexact;
  if (LLVMIsAConstantFP(value))
    return fabs(LLVMConstRealGetDouble(value, &inexact));
  if (LLVMIsASelectInst(value))
    return magnitude(LLVMGetOperand(value, 1)) == magnitude(LLVMGetOperand(value, 2))
               ? magnitude(LLVMGetOperand(value, 1))
               : 0;
  bool signs = is_call(value) && starts_with(name_of(LLVMGetCalledValue(value)), "llvm.copysign");
  return signs ? magnitude(LLVMGetOperand(value, 0)) : 0;
}

static bool is_shifter(LLVMValueRef value) {
  double least = is_single(value) ? 0x1p23 : 0x1p52;
  return magnitude(value) >= least && magnitude(value) < 2 * least;
}

/* If the value is a shifter plus or minus something else: that something. */
static LLVMValueRef shifted(LLVMValueRef value) {
  const char *callee = is_call(value) ? name_of(LLVMGetCalledValue(value)) : "";
  if (starts_with(callee, "llvm.fmuladd.") || starts_with(callee, "llvm.fma."))
    return is_shifter(LLVMGetOperand(value, 2)) ? LLVMGetOperand(value, 0) : NULL;
  bool adds = LLVMIsAInstruction(value) && (LLVMGetInstructionOpcode(value) == LLVMFAdd ||
                                            LLVMGetInstructionOpcode(value) == LLVMFSub);
  for (unsigned i = 0; adds && i < 2; i++)
    if (is_shifter(LLVMGetOperand(value, i)))
      return LLVMGetOperand(value, 1 - i);
  return NULL;
}

void detach_rounding(Arena *arena, LLVMModuleRef module) {
  EACH_OF (one, all_instructions(arena, module)) {
    LLVMValueRef inner = LLVMIsABinaryOperator(one) ? shifted(one) : NULL;
    if (!inner || !shifted(inner))
      continue;
    LLVMBuilderRef builder = llvm_builder_before(one);
    LLVMSetOperand(one, LLVMGetOperand(one, 0) != inner, build_detach(builder, module, inner));
    LLVMDisposeBuilder(builder);
  }
}
