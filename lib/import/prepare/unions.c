/* SROA may give a union's bytes the type of any one member. A double that only carries them from
 * loads and casts to a cast is made again as an integer, whose other readings the analysis follows.
 */
#include "import/internal.h"

/* Null where the double is not made of loads, phis and selects. */
static LLVMValueRef reload_as_bits(LLVMValueRef value, LLVMTypeRef type, int depth);

static LLVMValueRef bits_at(LLVMBuilderRef b, LLVMValueRef value, LLVMTypeRef type, int depth) {
  LLVMValueRef bits = reload_as_bits(value, type, depth);
  return bits ? bits
              : LLVMBuildBitCast(b, LLVMIsABitCastInst(value) ? LLVMGetOperand(value, 0) : value,
                                 type, "");
}

static LLVMValueRef reload_as_bits(LLVMValueRef value, LLVMTypeRef type, int depth) {
  if (LLVMIsASelectInst(value) && depth) {
    LLVMBuilderRef b = llvm_builder_before(value);
    LLVMValueRef chosen = bits_at(b, LLVMGetOperand(value, 1), type, depth - 1);
    LLVMValueRef bits = LLVMBuildSelect(b, LLVMGetOperand(value, 0), chosen,
                                        bits_at(b, LLVMGetOperand(value, 2), type, depth - 1), "");
    LLVMDisposeBuilder(b);
    return bits;
  }
  bool plain = is_plain_load(value);
  if (!plain && !(LLVMIsAPHINode(value) && depth))
    return NULL;
  LLVMBuilderRef b = llvm_builder_before(value);
  LLVMValueRef bits =
      plain ? LLVMBuildLoad2(b, type, LLVMGetOperand(value, 0), "") : LLVMBuildPhi(b, type, "");
  if (plain)
    LLVMSetAlignment(bits, LLVMGetAlignment(value));
  for (unsigned i = 0; !plain && i < LLVMCountIncoming(value); i++) {
    LLVMBasicBlockRef from = LLVMGetIncomingBlock(value, i);
    LLVMValueRef incoming = LLVMGetIncomingValue(value, i), part = NULL;
    for (unsigned k = 0; k < i; k++)
      part = LLVMGetIncomingBlock(value, k) == from ? LLVMGetIncomingValue(bits, k) : part;
    LLVMPositionBuilderBefore(b, LLVMGetBasicBlockTerminator(from));
    part = part ? part : bits_at(b, incoming, type, depth - 1);
    LLVMAddIncoming(bits, &part, &from, 1);
  }
  LLVMDisposeBuilder(b);
  return bits;
}

static bool is_only_passed_on(LLVMValueRef bits) {
  EACH_LLVM_USE (use, bits)
    if (LLVMIsABinaryOperator(LLVMGetUser(use)))
      return false;
  return true;
}

/* A word that is cast to a double only to be stored. */
static void store_as_bits(LLVMValueRef store) {
  LLVMValueRef cast = LLVMGetOperand(store, 0);
  if (!LLVMIsABitCastInst(cast) || LLVMGetTypeKind(LLVMTypeOf(cast)) != LLVMDoubleTypeKind)
    return;
  LLVMValueRef word = LLVMGetOperand(cast, 0);
  if ((LLVMIsALoadInst(word) || LLVMIsAArgument(word)) &&
      LLVMGetTypeKind(LLVMTypeOf(word)) == LLVMIntegerTypeKind)
    LLVMSetOperand(store, 0, word);
}

void load_unions_as_bits(Arena *arena, LLVMModuleRef module) {
  join_halves(arena, module);
  LlvmValues instructions = all_instructions(arena, module);
  EACH (store, instructions)
    if (LLVMIsAStoreInst(store))
      store_as_bits(store);
  EACH (cast, instructions) {
    if (!LLVMIsABitCastInst(cast) || LLVMGetTypeKind(LLVMTypeOf(cast)) != LLVMIntegerTypeKind ||
        LLVMGetTypeKind(LLVMTypeOf(LLVMGetOperand(cast, 0))) != LLVMDoubleTypeKind ||
        !is_only_passed_on(cast))
      continue;
    LLVMValueRef bits = reload_as_bits(LLVMGetOperand(cast, 0), LLVMTypeOf(cast), 3);
    if (bits)
      replace_instruction(cast, bits);
  }
}
