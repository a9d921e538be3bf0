/* Adding a number so large that no fraction survives, then taking it away, is how libraries round
 * without an instruction for it. The chain rule would give that the derivative 1. */
#include "import/internal.h"
#include <float.h>

#include <math.h>
#include <string.h>

bool is_detach_function(const char *name) { return strstr(name, "adlir_detach_"); }

static bool is_single(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMFloatTypeKind;
}

LLVMValueRef build_detach(LLVMBuilderRef builder, LLVMModuleRef module, LLVMValueRef value) {
  const char *name = is_single(value) ? "adlir_detach_float.own"
                     : is_kind(LLVMTypeOf(value), LLVMX86_FP80TypeKind)
                         ? "adlir_detach_long_double.own"
                         : "adlir_detach_double.own";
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

/* Libraries use 2^52, or 1.5 times that with perhaps a bias in its last bits, or 1.5 times a
 * smaller power to keep a few bits of the fraction. Any other number is an offset like the rest. */
static bool is_shifter(LLVMValueRef value) {
  enum { BIAS_BITS = 10 };
  int digits = is_single(value) ? FLT_MANT_DIG : DBL_MANT_DIG, exponent;
  double fraction = frexp(magnitude(value), &exponent);
  if (exponent != digits)
    return fraction == 0.75 && exponent < digits && exponent > 5 * digits / 8;
  return fraction == 0.5 || (fraction >= 0.75 && fraction < 0.75 + ldexp(1, BIAS_BITS - digits));
}

/* `rest` plus or minus a shifter. */
typedef struct {
  LLVMValueRef rest, shifter;
  int rest_sign, shifter_sign;
} Shift;

static Shift shift_in(LLVMValueRef value) {
  const char *callee = is_call(value) ? name_of(LLVMGetCalledValue(value)) : "";
  if ((starts_with(callee, "llvm.fmuladd.") || starts_with(callee, "llvm.fma.")) &&
      is_shifter(LLVMGetOperand(value, 2)))
    return (Shift){LLVMGetOperand(value, 0), LLVMGetOperand(value, 2), 1, 1};
  LLVMOpcode opcode = LLVMIsAInstruction(value) ? LLVMGetInstructionOpcode(value) : LLVMRet;
  int signs[] = {1, opcode == LLVMFSub ? -1 : 1};
  for (unsigned i = 0; (opcode == LLVMFAdd || opcode == LLVMFSub) && i < 2; i++)
    if (is_shifter(LLVMGetOperand(value, i)))
      return (Shift){LLVMGetOperand(value, 1 - i), LLVMGetOperand(value, i), signs[1 - i],
                     signs[i]};
  return (Shift){0};
}

static bool cancel(Shift inner, Shift outer) {
  if (!inner.shifter || magnitude(inner.shifter) != magnitude(outer.shifter))
    return false;
  bool known = LLVMIsAConstantFP(inner.shifter) && LLVMIsAConstantFP(outer.shifter);
  bool same = inner.shifter == outer.shifter;
  bool opposed = outer.rest_sign * inner.shifter_sign != outer.shifter_sign;
  return known || same ? same == opposed : true;
}

void detach_rounding(Arena *arena, LLVMModuleRef module) {
  EACH_OF (one, all_instructions(arena, module)) {
    Shift outer = LLVMIsABinaryOperator(one) ? shift_in(one) : (Shift){0};
    LLVMValueRef inner = outer.rest;
    if (!inner || !cancel(shift_in(inner), outer))
      continue;
    LLVMBuilderRef builder = llvm_builder_before(one);
    LLVMSetOperand(one, LLVMGetOperand(one, 0) != inner, build_detach(builder, module, inner));
    LLVMDisposeBuilder(builder);
  }
}
