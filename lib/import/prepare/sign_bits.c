/* SIMD code takes absolute values, negates and selects by masking the bits of floats. Where every
 * mask is known to be a sign bit, or the all-or-nothing outcome of a comparison, the integer ops
 * are rewritten as the float ops that they stand for. Anything else is left for the check to
 * refuse. */
#include "import/internal.h"

enum { DEPTH = 8 };

typedef struct {
  LLVMBuilderRef b;
  LLVMModuleRef module;
  LLVMTypeRef real, integer;
  uint64_t sign, exponent, all;
} Rewriter;

static LLVMOpcode opcode(LLVMValueRef value) {
  return LLVMIsAInstruction(value) ? LLVMGetInstructionOpcode(value) : (LLVMOpcode)0;
}

static bool is_bitwise(LLVMValueRef value) {
  return opcode(value) == LLVMAnd || opcode(value) == LLVMOr || opcode(value) == LLVMXor;
}

static bool is_number(LLVMValueRef value, uint64_t number) {
  return LLVMIsAConstantInt(value) && LLVMConstIntGetZExtValue(value) == number;
}

static bool both_sides(const Rewriter *r, LLVMValueRef value, int depth,
                       bool (*test)(const Rewriter *, LLVMValueRef, int)) {
  unsigned first = opcode(value) == LLVMSelect;
  return depth && (first || is_bitwise(value)) &&
         test(r, LLVMGetOperand(value, first), depth - 1) &&
         test(r, LLVMGetOperand(value, first + 1), depth - 1);
}

static bool is_all_or_none(const Rewriter *r, LLVMValueRef value, int depth) {
  if (opcode(value) == LLVMSExt)
    return LLVMGetIntTypeWidth(LLVMTypeOf(LLVMGetOperand(value, 0))) == 1;
  if (opcode(value) == LLVMAShr)
    return is_number(LLVMGetOperand(value, 1), LLVMGetIntTypeWidth(r->integer) - 1);
  return is_number(value, 0) || is_number(value, r->all) ||
         both_sides(r, value, depth, is_all_or_none);
}

static bool is_sign_only(const Rewriter *r, LLVMValueRef value, int depth) {
  if (opcode(value) == LLVMShl)
    return is_number(LLVMGetOperand(value, 1), LLVMGetIntTypeWidth(r->integer) - 1);
  if (opcode(value) == LLVMAnd && depth)
    return is_sign_only(r, LLVMGetOperand(value, 0), depth - 1) ||
           is_sign_only(r, LLVMGetOperand(value, 1), depth - 1);
  return is_number(value, 0) || is_number(value, r->sign) ||
         both_sides(r, value, depth, is_sign_only);
}

static bool is_complement(const Rewriter *r, LLVMValueRef a, LLVMValueRef b) {
  if (LLVMIsAConstantInt(a))
    return is_number(b, ~LLVMConstIntGetZExtValue(a) & r->all);
  return opcode(a) == LLVMXor && LLVMGetOperand(a, 0) == b &&
         is_number(LLVMGetOperand(a, 1), r->all);
}

/* The mask by which `a` keeps its value exactly when `b` does not, or null. */
static LLVMValueRef blend_mask(const Rewriter *r, LLVMValueRef a, LLVMValueRef b) {
  for (unsigned i = 0; opcode(a) == LLVMAnd && opcode(b) == LLVMAnd && i < 4; i++) {
    LLVMValueRef mask = LLVMGetOperand(a, i / 2), other = LLVMGetOperand(b, i % 2);
    if (is_all_or_none(r, mask, DEPTH) &&
        (is_complement(r, mask, other) || is_complement(r, other, mask)))
      return mask;
  }
  return NULL;
}

static LLVMValueRef choose(const Rewriter *r, LLVMValueRef mask, LLVMValueRef set,
                           LLVMValueRef clear) {
  return LLVMBuildSelect(r->b, LLVMBuildIsNotNull(r->b, mask, ""), set, clear, "");
}

static LLVMValueRef magnitude(const Rewriter *r, LLVMValueRef x) {
  return build_llvm_intrinsic(r->b, r->module, "llvm.fabs", (LlvmValues){&x, 1, 0});
}

static LLVMValueRef as_float(const Rewriter *r, LLVMValueRef bits, int depth);

/* Replacing the exponent, as frexp does, scales by a power of two. */
static LLVMValueRef rescaled(const Rewriter *r, LLVMValueRef value, LLVMValueRef exponent,
                             int depth) {
  if (opcode(value) != LLVMAnd || !is_number(LLVMGetOperand(value, 1), r->all & ~r->exponent) ||
      !LLVMIsAConstantInt(exponent) || (LLVMConstIntGetZExtValue(exponent) & ~r->exponent))
    return NULL;
  LLVMValueRef x = as_float(r, LLVMGetOperand(value, 0), depth),
               fixed = build_detach(r->b, r->module, x);
  LLVMValueRef bits = LLVMBuildAnd(r->b, LLVMBuildBitCast(r->b, fixed, r->integer, ""),
                                   LLVMGetOperand(value, 1), "");
  LLVMValueRef scaled = LLVMBuildBitCast(r->b, LLVMBuildOr(r->b, bits, exponent, ""), r->real, "");
  LLVMValueRef product = LLVMBuildFMul(r->b, x, LLVMBuildFDiv(r->b, scaled, fixed, ""), "");
  return LLVMBuildSelect(r->b, LLVMBuildFCmp(r->b, LLVMRealOEQ, product, scaled, ""), product,
                         scaled, "");
}

/* `value op mask`, or null if this is no mask that we know. */
static LLVMValueRef masked(const Rewriter *r, LLVMOpcode op, LLVMValueRef value, LLVMValueRef mask,
                           int depth) {
  LLVMValueRef blend = op == LLVMAnd ? NULL : blend_mask(r, value, mask);
  if (blend)
    return choose(r, blend, as_float(r, value, depth), as_float(r, mask, depth));
  if (op == LLVMAnd && is_number(mask, r->all & ~r->sign))
    return magnitude(r, as_float(r, value, depth));
  if (op != LLVMXor && is_all_or_none(r, mask, DEPTH)) {
    LLVMValueRef x = as_float(r, value, depth);
    return op == LLVMAnd
               ? choose(r, mask, x, LLVMConstNull(r->real))
               : choose(r, mask, LLVMConstBitCast(LLVMConstAllOnes(r->integer), r->real), x);
  }
  if (op != LLVMAnd && is_sign_only(r, mask, DEPTH)) {
    LLVMValueRef x = as_float(r, value, depth);
    return choose(r, mask, LLVMBuildFNeg(r->b, op == LLVMOr ? magnitude(r, x) : x, ""), x);
  }
  return op == LLVMOr ? rescaled(r, value, mask, depth) : NULL;
}

static LLVMValueRef rewrite(const Rewriter *r, LLVMValueRef bits, int depth) {
  if (!depth || !is_bitwise(bits))
    return NULL;
  if (is_sign_only(r, bits, DEPTH))
    return choose(r, bits, LLVMConstReal(r->real, -0.0), LLVMConstNull(r->real));
  LLVMValueRef left = LLVMGetOperand(bits, 0), right = LLVMGetOperand(bits, 1);
  LLVMValueRef rewritten = masked(r, opcode(bits), left, right, depth - 1);
  return rewritten ? rewritten : masked(r, opcode(bits), right, left, depth - 1);
}

static LLVMValueRef as_float(const Rewriter *r, LLVMValueRef bits, int depth) {
  LLVMValueRef rewritten = rewrite(r, bits, depth);
  return rewritten ? rewritten : LLVMBuildBitCast(r->b, bits, r->real, "");
}

void rewrite_sign_bits(Arena *arena, LLVMModuleRef module) {
  EACH_OF (cast, all_instructions(arena, module)) {
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(cast));
    if (opcode(cast) != LLVMBitCast || (kind != LLVMFloatTypeKind && kind != LLVMDoubleTypeKind))
      continue;
    LLVMValueRef bits = LLVMGetOperand(cast, 0);
    Rewriter r = {
        llvm_builder_before(cast), module,    LLVMTypeOf(cast), LLVMTypeOf(bits), UINT64_C(1) << 63,
        UINT64_C(0x7FF) << 52,     UINT64_MAX};
    if (kind == LLVMFloatTypeKind) {
      r.sign = UINT64_C(1) << 31;
      r.exponent = UINT64_C(0xFF) << 23;
      r.all = UINT32_MAX;
    }
    LLVMValueRef rewritten =
        LLVMGetTypeKind(r.integer) == LLVMIntegerTypeKind ? rewrite(&r, bits, DEPTH) : NULL;
    LLVMDisposeBuilder(r.b);
    if (rewritten)
      replace_instruction(cast, rewritten);
  }
}
