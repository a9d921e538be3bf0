/* An atomic access may tell one thread of another's data, so it stands between two events. One that
 * may carry a float also takes a lock, which makes one step of the access and its tangent's. Sums
 * need neither, since their order does not matter, unless they have to respect that lock. */
#include "import/internal.h"
#include "parallel/openmp.h"

bool is_atomic_term(LLVMValueRef one) {
  if (!LLVMIsAAtomicRMWInst(one) || LLVMGetFirstUse(one) ||
      LLVMGetOrdering(one) != LLVMAtomicOrderingMonotonic)
    return false;
  LLVMAtomicRMWBinOp op = LLVMGetAtomicRMWBinOp(one);
  return op == LLVMAtomicRMWBinOpAdd || op == LLVMAtomicRMWBinOpSub ||
         op == LLVMAtomicRMWBinOpFAdd || op == LLVMAtomicRMWBinOpFSub;
}

static LLVMValueRef build_update(LLVMBuilderRef b, LLVMValueRef atomic, LLVMValueRef old) {
  static const char *const extremes[] = {[LLVMAtomicRMWBinOpFMax] = "llvm.maxnum",
                                         [LLVMAtomicRMWBinOpFMin] = "llvm.minnum",
                                         [LLVMAtomicRMWBinOpFMaximum] = "llvm.maximum",
                                         [LLVMAtomicRMWBinOpFMinimum] = "llvm.minimum"};
  static const unsigned opcodes[COUNT_OF(extremes)] = {[LLVMAtomicRMWBinOpAdd] = LLVMAdd,
                                                       [LLVMAtomicRMWBinOpSub] = LLVMSub,
                                                       [LLVMAtomicRMWBinOpFAdd] = LLVMFAdd,
                                                       [LLVMAtomicRMWBinOpFSub] = LLVMFSub};
  LLVMAtomicRMWBinOp op = LLVMGetAtomicRMWBinOp(atomic);
  LLVMValueRef value = LLVMGetOperand(atomic, 1);
  if (op == LLVMAtomicRMWBinOpXchg)
    return value;
  if (opcodes[op])
    return LLVMBuildBinOp(b, (LLVMOpcode)opcodes[op], old, value, "");
  return build_llvm_intrinsic(b, LLVMGetGlobalParent(function_of(atomic)), extremes[op],
                              LLVM_VALUES(old, value));
}

void open_atomic(LLVMValueRef atomic) {
  LLVMBuilderRef b = llvm_builder_before(atomic);
  LLVMValueRef address = LLVMGetOperand(atomic, 0), given = LLVMGetOperand(atomic, 1);
  LLVMValueRef old = LLVMBuildLoad2(b, LLVMTypeOf(given), address, ""), outcome = old;
  if (LLVMIsAAtomicRMWInst(atomic)) {
    LLVMBuildStore(b, build_update(b, atomic, old), address);
  } else {
    LLVMValueRef same = LLVMBuildICmp(b, LLVMIntEQ, old, given, "");
    LLVMBuildStore(b, LLVMBuildSelect(b, same, LLVMGetOperand(atomic, 2), old, ""), address);
    outcome = LLVMBuildInsertValue(b, LLVMGetPoison(LLVMTypeOf(atomic)), old, 0, "");
    outcome = LLVMBuildInsertValue(b, outcome, same, 1, "");
  }
  LLVMDisposeBuilder(b);
  replace_instruction(atomic, outcome);
}

static bool is_atomic(LLVMValueRef one) {
  return LLVMIsAAtomicRMWInst(one) || LLVMIsAAtomicCmpXchgInst(one) || LLVMIsAFenceInst(one) ||
         ((LLVMIsALoadInst(one) || LLVMIsAStoreInst(one)) &&
          LLVMGetOrdering(one) != LLVMAtomicOrderingNotAtomic);
}

static bool is_float_bits(LLVMValueRef value) {
  return is_float_type(LLVMTypeOf(LLVMIsABitCastInst(value) ? LLVMGetOperand(value, 0) : value));
}

/* An update that is not seen to be of a float stays atomic, and is refused if it is of one. */
static bool needs_lock(LLVMValueRef one) {
  if (LLVMIsAAtomicCmpXchgInst(one))
    return is_float_bits(LLVMGetOperand(one, 2));
  if (LLVMIsAAtomicRMWInst(one))
    return is_float_type(LLVMTypeOf(one)) ||
           (LLVMGetAtomicRMWBinOp(one) == LLVMAtomicRMWBinOpXchg &&
            is_float_bits(LLVMGetOperand(one, 1)));
  LLVMTypeRef type = LLVMTypeOf(LLVMIsAStoreInst(one) ? LLVMGetOperand(one, 0) : one);
  return !LLVMIsAFenceInst(one) &&
         (!is_kind(type, LLVMIntegerTypeKind) || LLVMGetIntTypeWidth(type) >= 32);
}

/* The guard of a C++ static variable is read at every use, and hands over no derivative. */
static bool may_hand_over(LLVMValueRef one) {
  return is_atomic(one) && !is_atomic_term(one) &&
         !(LLVMIsALoadInst(one) && starts_with(name_of(LLVMGetOperand(one, 0)), "_ZGV"));
}

static void call_before(Arena *arena, LLVMValueRef place, const char *name, bool with_lock) {
  LLVMBuilderRef b = llvm_builder_before(place);
  LLVMValueRef null = LLVMConstNull(LLVMPointerTypeInContext(LLVMGetValueContext(place), 0));
  build_runtime_call(arena, b, name, NULL, with_lock ? LLVM_VALUES(null) : (LlvmValues){0});
  LLVMDisposeBuilder(b);
}

static void order_atomic(Arena *arena, LLVMValueRef one) {
  LLVMValueRef next = LLVMGetNextInstruction(one);
  bool locks = needs_lock(one);
  if (locks)
    call_before(arena, one, LOCK_FUNCTION, true);
  call_before(arena, one, EVENT_MARKER, false);
  call_before(arena, next, EVENT_MARKER, false);
  if (locks)
    call_before(arena, next, UNLOCK_FUNCTION, true);
  if (locks && (LLVMIsAAtomicRMWInst(one) || LLVMIsAAtomicCmpXchgInst(one)))
    open_atomic(one);
}

static void add_negated(LLVMValueRef difference) {
  LLVMBuilderRef b = llvm_builder_before(difference);
  LLVMSetOperand(difference, 1, LLVMBuildFNeg(b, LLVMGetOperand(difference, 1), ""));
  LLVMSetAtomicRMWBinOp(difference, LLVMAtomicRMWBinOpFAdd);
  LLVMDisposeBuilder(b);
}

static LlvmValues atomics_in_teams(Arena *arena, LLVMModuleRef part) {
  LlvmValues calls = calls_with_note(arena, part, NOTE_TEAM), atomics = {0};
  Map seen = {0};
  EACH (call, calls) {
    LLVMValueRef callee = LLVMGetCalledValue(call);
    bool is_new = LLVMIsAFunction(callee) && map_add(arena, &seen, callee);
    EACH_OF (one, is_new ? instructions_of(arena, callee) : (LlvmValues){0})
      if (is_call(one))
        PUSH(arena, calls, one);
      else if (is_atomic(one))
        PUSH(arena, atomics, one);
  }
  return atomics;
}

void order_atomics(Arena *arena, LLVMModuleRef part) {
  LlvmValues atomics = atomics_in_teams(arena, part);
  bool any_lock = false;
  EACH (one, atomics)
    any_lock |= may_hand_over(one) && needs_lock(one);
  EACH (one, atomics)
    if (may_hand_over(one) || (any_lock && is_atomic_term(one) && needs_lock(one)))
      order_atomic(arena, one);
    else if (is_atomic_term(one) && LLVMGetAtomicRMWBinOp(one) == LLVMAtomicRMWBinOpFSub)
      add_negated(one);
}
