/* A variant of four bytes makes SROA cut an enum's wider variants in two, and choose each half with
 * a phi. Such a word goes through memory again, where the runtime knows which variant it holds. */
#include "import/internal.h"

static bool has_width(LLVMValueRef value, unsigned width) {
  LLVMTypeRef type = LLVMTypeOf(value);
  return LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) == width;
}

static LLVMValueRef operand_of(LLVMValueRef value, LLVMOpcode opcode) {
  return value && LLVMIsAInstruction(value) && LLVMGetInstructionOpcode(value) == opcode
             ? LLVMGetOperand(value, 0)
             : NULL;
}

/* The word that has these halves, or null. */
static LLVMValueRef cut_word(LLVMValueRef low, LLVMValueRef high) {
  LLVMValueRef word = operand_of(low, LLVMTrunc), shift = operand_of(high, LLVMTrunc);
  if (!word || !has_width(word, 64) || operand_of(shift, LLVMLShr) != word)
    return NULL;
  return LLVMGetOperand(shift, 1) == LLVMConstInt(LLVMTypeOf(word), 32, false) ? word : NULL;
}

/* Both are phis of the block, whose predecessors go nowhere else, and choose a word somewhere. */
static bool choose_words(LLVMValueRef low, LLVMValueRef high, LLVMBasicBlockRef block) {
  if (!LLVMIsAPHINode(low) || !LLVMIsAPHINode(high) || LLVMGetInstructionParent(low) != block ||
      LLVMGetInstructionParent(high) != block)
    return false;
  bool any = false;
  for (unsigned i = 0; i < LLVMCountIncoming(low); i++) {
    LLVMBasicBlockRef from = LLVMGetIncomingBlock(low, i);
    if (from != LLVMGetIncomingBlock(high, i) ||
        LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(from)) != 1)
      return false;
    any |= cut_word(LLVMGetIncomingValue(low, i), LLVMGetIncomingValue(high, i)) != NULL;
  }
  return any;
}

static LLVMValueRef base_of(LLVMValueRef address, int64_t *offset) {
  LLVMTypeRef byte = LLVMInt8TypeInContext(LLVMGetValueContext(address));
  while (LLVMIsAGetElementPtrInst(address) && LLVMGetGEPSourceElementType(address) == byte &&
         LLVMIsAConstantInt(LLVMGetOperand(address, 1))) {
    *offset += LLVMConstIntGetSExtValue(LLVMGetOperand(address, 1));
    address = LLVMGetOperand(address, 0);
  }
  return address;
}

static bool is_plain_half(LLVMValueRef access, LLVMOpcode opcode) {
  return operand_of(access, opcode) && !LLVMGetVolatile(access) &&
         LLVMGetOrdering(access) == LLVMAtomicOrderingNotAtomic &&
         has_width(opcode == LLVMStore ? LLVMGetOperand(access, 0) : access, 32);
}

/* The load or store that comes next and does the same to the next four bytes, or null. */
static LLVMValueRef upper_access(LLVMValueRef access, LLVMOpcode opcode) {
  if (!is_plain_half(access, opcode))
    return NULL;
  LLVMValueRef next = LLVMGetNextInstruction(access);
  while (LLVMIsAGetElementPtrInst(next))
    next = LLVMGetNextInstruction(next);
  int64_t low = 0, high = 0;
  unsigned at = opcode == LLVMStore;
  bool same = is_plain_half(next, opcode) &&
              base_of(LLVMGetOperand(access, at), &low) == base_of(LLVMGetOperand(next, at), &high);
  return same && high == low + 4 ? next : NULL;
}

/* What a narrow variant leaves above itself: nothing, or what the loop's last round chose. */
static bool is_left_over(LLVMValueRef half, LLVMValueRef choice) {
  bool left = LLVMIsAPHINode(half) || LLVMIsUndef(half);
  for (unsigned i = 0; LLVMIsAPHINode(half) && i < LLVMCountIncoming(half); i++)
    left &= LLVMIsUndef(LLVMGetIncomingValue(half, i)) || LLVMGetIncomingValue(half, i) == choice;
  return left;
}

static void store_uncast(LLVMBuilderRef b, LLVMValueRef value, LLVMValueRef address) {
  bool cast = LLVMIsABitCastInst(value) || LLVMIsAPtrToIntInst(value);
  LLVMBuildStore(b, cast ? LLVMGetOperand(value, 0) : value, address);
}

static void store_variant(LLVMValueRef slot, LLVMValueRef lows, LLVMValueRef highs, unsigned at) {
  LLVMValueRef low = LLVMGetIncomingValue(lows, at), high = LLVMGetIncomingValue(highs, at);
  LLVMBasicBlockRef from = LLVMGetIncomingBlock(lows, at);
  LLVMTypeRef word = LLVMGetAllocatedType(slot);
  bool loaded = upper_access(low, LLVMLoad) == high && LLVMGetInstructionParent(low) == from;
  LLVMBuilderRef b = llvm_builder_before(loaded ? low : LLVMGetBasicBlockTerminator(from));
  if (loaded) {
    LLVMBuildMemCpy(b, slot, 8, LLVMGetOperand(low, 0), 1, LLVMConstInt(word, 8, false));
  } else if (cut_word(low, high)) {
    store_uncast(b, cut_word(low, high), slot);
  } else {
    LLVMValueRef next = LLVMConstInt(word, 1, false);
    store_uncast(b, low, slot);
    if (!is_left_over(high, highs))
      store_uncast(b, high, LLVMBuildGEP2(b, LLVMTypeOf(low), slot, &next, 1, ""));
  }
  LLVMDisposeBuilder(b);
}

static void copy_whole_word(LLVMValueRef lower, LLVMValueRef upper) {
  LLVMValueRef lows = LLVMGetOperand(lower, 0), highs = LLVMGetOperand(upper, 0);
  LLVMTypeRef word = LLVMInt64TypeInContext(LLVMGetValueContext(lows));
  LLVMBuilderRef b =
      llvm_builder_before(LLVMGetFirstInstruction(LLVMGetFirstBasicBlock(function_of(lower))));
  LLVMValueRef slot = LLVMBuildAlloca(b, word, "");
  LLVMSetAlignment(slot, 8);
  LLVMDisposeBuilder(b);
  for (unsigned i = 0; i < LLVMCountIncoming(lows); i++)
    store_variant(slot, lows, highs, i);
  b = llvm_builder_before(lower);
  LLVMBuildMemCpy(b, LLVMGetOperand(lower, 1), 1, slot, 8, LLVMConstInt(word, 8, false));
  LLVMDisposeBuilder(b);
}

void join_halves(Arena *arena, LLVMModuleRef module) {
  LlvmValues replaced = {0};
  EACH_OF (lower, all_instructions(arena, module)) {
    LLVMValueRef upper = upper_access(lower, LLVMStore);
    if (upper && choose_words(LLVMGetOperand(lower, 0), LLVMGetOperand(upper, 0),
                              LLVMGetInstructionParent(lower))) {
      copy_whole_word(lower, upper);
      APPEND(arena, replaced, LLVM_VALUES(lower, upper));
    }
  }
  Map erased = {0};
  EACH (store, replaced)
    if (map_add(arena, &erased, store))
      LLVMInstructionEraseFromParent(store);
}
