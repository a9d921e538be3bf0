/* A region gets the address of each variable that it shares. That hides loop bounds and sums in
 * memory, where every thread would have to add to one adjoint. So a new team function gives the old
 * one private copies, which LLVM then makes values of. */
#include "import/internal.h"
#include "parallel/openmp.h"

#include <llvm-c/DebugInfo.h>

enum { READ_LIMIT = 64, NESTING_LIMIT = 4 };

typedef enum { ESCAPES, ACCESSED, READ } Usage;

/* What becomes of one argument. */
typedef struct {
  LlvmValues reads; /* If there are any, the loads whose values are passed. */
  LLVMTypeRef sum;
} Capture;

static Usage least(Usage a, Usage b) { return a < b ? a : b; }

static Usage usage_of(Arena *arena, LLVMValueRef address, int depth);

static Usage usage_in_team(Arena *arena, LLVMValueRef call, LLVMValueRef address, int depth) {
  LlvmValues arguments = call_arguments(arena, call);
  Usage usage = depth ? READ : ESCAPES;
  int times = 0;
  EACH (argument, arguments)
    if (argument == address && usage != ESCAPES)
      usage = times++
                  ? ESCAPES
                  : usage_of(arena, LLVMGetParam(LLVMGetCalledValue(call), argument_at), depth - 1);
  return usage;
}

static Usage usage_by(Arena *arena, LLVMValueRef user, LLVMValueRef address, int depth) {
  if (is_plain_load(user))
    return READ;
  if (LLVMIsAGetElementPtrInst(user))
    return usage_of(arena, user, depth);
  if (is_team_call(arena, user))
    return usage_in_team(arena, user, address, depth);
  bool accesses =
      LLVMIsALoadInst(user) || LLVMIsAMemIntrinsic(user) || is_atomic_term(user) ||
      (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != address) ||
      (is_call(user) && starts_with(name_of(LLVMGetCalledValue(user)), "llvm.lifetime."));
  return accesses ? ACCESSED : ESCAPES;
}

static Usage usage_of(Arena *arena, LLVMValueRef address, int depth) {
  Usage usage = READ;
  EACH_LLVM_USE (use, address)
    usage = least(usage, usage_by(arena, LLVMGetUser(use), address, depth));
  return usage;
}

static bool has_constant_indices(LLVMValueRef offset) {
  for (int i = 1; i < LLVMGetNumOperands(offset); i++)
    if (!LLVMIsAConstantInt(LLVMGetOperand(offset, (unsigned)i)))
      return false;
  return true;
}

static void add_read(Arena *arena, LlvmValues *reads, LLVMValueRef load) {
  EACH (known, *reads)
    if (LLVMGetOperand(known, 0) == LLVMGetOperand(load, 0) &&
        LLVMTypeOf(known) == LLVMTypeOf(load))
      return;
  PUSH(arena, *reads, load);
}

/* For memory that is only read. False unless each load is at a known offset. */
static bool find_reads(Arena *arena, LLVMValueRef address, LlvmValues *reads) {
  EACH_OF (user, users_of(arena, address)) {
    if (LLVMIsALoadInst(user))
      add_read(arena, reads, user);
    else if (!has_constant_indices(user) || !find_reads(arena, user, reads))
      return false;
  }
  return reads->count <= READ_LIMIT;
}

static LLVMValueRef only_user(LLVMValueRef value) {
  LLVMUseRef use = LLVMGetFirstUse(value);
  return use && !LLVMGetNextUse(use) ? LLVMGetUser(use) : NULL;
}

static bool calls(LLVMValueRef one, const char *prefix) {
  return one && is_call(one) && starts_with(name_of(LLVMGetCalledValue(one)), prefix);
}

static bool adds_to(LLVMValueRef user, LLVMValueRef term) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(user);
  return opcode == LLVMFAdd || opcode == LLVMAdd ||
         ((opcode == LLVMFSub || opcode == LLVMSub) && LLVMGetOperand(user, 0) == term) ||
         (calls(user, "llvm.fmuladd.") && LLVMGetOperand(user, 2) == term);
}

/* The order of additions in a critical section is not specified, as it is in other code. */
static bool is_in_section(LLVMValueRef one) {
  while (one && !calls(one, LOCK_FUNCTION) && !calls(one, UNLOCK_FUNCTION)) {
    LLVMValueRef earlier = LLVMGetPreviousInstruction(one);
    one = earlier ? earlier : only_user(LLVMBasicBlockAsValue(LLVMGetInstructionParent(one)));
  }
  return calls(one, LOCK_FUNCTION);
}

/* Whether the load's value is only added to, and stored back. */
static bool is_updated(LLVMValueRef load) {
  LLVMValueRef value = load, user = only_user(load);
  for (; user && adds_to(user, value); user = only_user(user))
    value = user;
  return user && LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) == LLVMGetOperand(load, 0) &&
         LLVMGetInstructionParent(user) == LLVMGetInstructionParent(load) && is_in_section(load);
}

static bool is_sum(Arena *arena, LLVMValueRef address, LLVMTypeRef type) {
  LlvmValues users = users_of(arena, address);
  int unmatched = 0;
  EACH (user, users) {
    bool loads = is_plain_load(user) && is_updated(user), stores = LLVMIsAStoreInst(user);
    if (!(loads || stores || is_atomic_term(user)) ||
        LLVMTypeOf(stores ? LLVMGetOperand(user, 0) : user) != type)
      return false;
    unmatched += stores - loads;
  }
  return users.count && !unmatched && (is_float_type(type) || is_kind(type, LLVMIntegerTypeKind));
}

static Capture classify(Arena *arena, LLVMValueRef variable, LLVMValueRef parameter) {
  Capture capture = {0};
  if (!LLVMIsAAllocaInst(variable) || !LLVMIsAConstantInt(LLVMGetOperand(variable, 0)) ||
      LLVMConstIntGetZExtValue(LLVMGetOperand(variable, 0)) != 1 ||
      usage_of(arena, variable, NESTING_LIMIT) == ESCAPES)
    return capture;
  if (is_sum(arena, parameter, LLVMGetAllocatedType(variable)))
    capture.sum = LLVMGetAllocatedType(variable);
  else if (usage_of(arena, parameter, 0) != READ || !find_reads(arena, parameter, &capture.reads))
    capture.reads = (LlvmValues){0};
  return capture;
}

/* The address in `whole` that corresponds to one in the old function's parameter. */
static LLVMValueRef build_member(LLVMBuilderRef b, LLVMValueRef model, LLVMValueRef whole) {
  if (LLVMIsAArgument(model))
    return whole;
  LLVMValueRef base = build_member(b, LLVMGetOperand(model, 0), whole);
  LLVMValueRef copy = LLVMInstructionClone(model);
  LLVMInstructionSetDebugLoc(copy, NULL);
  LLVMSetOperand(copy, 0, base);
  LLVMInsertIntoBuilder(b, copy);
  return copy;
}

static LLVMValueRef aligned_like(LLVMValueRef access, LLVMValueRef model) {
  LLVMSetAlignment(access, LLVMGetAlignment(model));
  return access;
}

static bool touches_memory(LLVMValueRef one) {
  return LLVMIsATerminatorInst(one) || LLVMIsALoadInst(one) || LLVMIsAStoreInst(one) ||
         LLVMIsAAtomicRMWInst(one) || LLVMIsAAtomicCmpXchgInst(one) ||
         (is_call(one) && !calls(one, "llvm.fmuladd.") && !calls(one, "llvm.lifetime."));
}

static LLVMValueRef next_effect(LLVMValueRef one) {
  do
    one = LLVMGetNextInstruction(one);
  while (one && !touches_memory(one));
  return one;
}

/* A section that held only sums has nothing left to guard. */
static void erase_empty_sections(Arena *arena, LLVMValueRef function) {
  static const char *const section[] = {LOCK_FUNCTION, EVENT_MARKER, EVENT_MARKER, UNLOCK_FUNCTION};
  LlvmValues instructions = instructions_of(arena, function), idle = {0};
  EACH (first, instructions) {
    LlvmValues found = {0};
    for (LLVMValueRef one = first;
         found.count < COUNT_OF(section) && calls(one, section[found.count]);
         one = next_effect(one))
      PUSH(arena, found, one);
    if (found.count == COUNT_OF(section))
      APPEND(arena, idle, found);
  }
  EACH (call, idle)
    LLVMInstructionEraseFromParent(call);
}

static LLVMValueRef neutral_of(LLVMTypeRef type) {
  return is_float_type(type) ? LLVMConstReal(type, -0.0) : LLVMConstNull(type);
}

static void build_private_copies(Arena *arena, LLVMValueRef team, LLVMValueRef call,
                                 const Capture *captures) {
  LLVMBuilderRef b = begin_body(team);
  LlvmValues arguments = call_arguments(arena, call), sums = {0};
  unsigned next = 0;
  EACH (argument, arguments) {
    const Capture *c = &captures[argument_at];
    if (!c->sum && !c->reads.count) {
      arguments.items[argument_at] = LLVMGetParam(team, next++);
      continue;
    }
    LLVMValueRef copy = LLVMBuildAlloca(b, LLVMGetAllocatedType(argument), "");
    arguments.items[argument_at] = aligned_like(copy, argument);
    EACH (read, c->reads)
      aligned_like(LLVMBuildStore(b, LLVMGetParam(team, next++),
                                  build_member(b, LLVMGetOperand(read, 0), copy)),
                   read);
    if (c->sum) {
      LLVMBuildStore(b, neutral_of(c->sum), copy);
      PUSH(arena, sums, copy);
    }
  }
  LLVMValueRef inner = build_plain_call(b, LLVMGetCalledValue(call), arguments);
  LLVMValueRef totals = sums.count ? LLVMGetPoison(result_type(team)) : NULL;
  EACH (sum, sums)
    totals = LLVMBuildInsertValue(b, totals, LLVMBuildLoad2(b, LLVMGetAllocatedType(sum), sum, ""),
                                  (unsigned)sum_at, "");
  build_return(b, totals);
  LLVMDisposeBuilder(b);
  bridge_inline_call(inner);
  EACH (sum, sums)
    EACH_OF (user, users_of(arena, sum))
      if (is_atomic_term(user))
        open_atomic(user);
}

static void add_total(LLVMBuilderRef b, LLVMValueRef variable, LLVMValueRef total) {
  LLVMValueRef before = LLVMBuildLoad2(b, LLVMTypeOf(total), variable, "");
  LLVMBuildStore(
      b, (is_float_type(LLVMTypeOf(total)) ? LLVMBuildFAdd : LLVMBuildAdd)(b, before, total, ""),
      variable);
}

static LlvmValues build_inputs(Arena *arena, LLVMBuilderRef b, LlvmValues arguments,
                               const Capture *captures) {
  LlvmValues inputs = {0};
  EACH (argument, arguments) {
    const Capture *c = &captures[argument_at];
    EACH (read, c->reads) {
      LLVMValueRef member = build_member(b, LLVMGetOperand(read, 0), argument);
      PUSH(arena, inputs, aligned_like(LLVMBuildLoad2(b, LLVMTypeOf(read), member, ""), read));
    }
    if (!c->sum && !c->reads.count)
      PUSH(arena, inputs, argument);
  }
  return inputs;
}

static bool privatize_call(Arena *arena, LLVMValueRef call) {
  LLVMValueRef old = LLVMGetCalledValue(call);
  LlvmValues arguments = call_arguments(arena, call), summed = {0};
  Capture *captures = NEW_ARRAY(arena, Capture, arguments.count);
  LlvmTypes sums = {0};
  bool any = false;
  EACH (argument, arguments) {
    Capture c = captures[argument_at] = classify(arena, argument, LLVMGetParam(old, argument_at));
    any |= c.sum || c.reads.count;
    if (c.sum) {
      PUSH(arena, sums, c.sum);
      PUSH(arena, summed, argument);
    }
  }
  if (!any)
    return false;
  LLVMContextRef context = LLVMGetValueContext(call);
  LLVMBuilderRef b = llvm_builder_before(call);
  LlvmValues inputs = build_inputs(arena, b, arguments, captures);
  LLVMTypeRef returned = sums.count
                             ? LLVMStructTypeInContext(context, sums.items, sums.count, false)
                             : LLVMVoidTypeInContext(context);
  LLVMValueRef team = add_team_function(arena, old, returned, value_types(arena, inputs));
  build_private_copies(arena, team, call, captures);
  LLVMValueRef totals = build_plain_call(b, team, inputs);
  EACH (variable, summed)
    add_total(b, variable, LLVMBuildExtractValue(b, totals, (unsigned)variable_at, ""));
  LLVMDisposeBuilder(b);
  LLVMInstructionEraseFromParent(call);
  return true;
}

/* flang passes one struct of addresses, so its variables come out in a second round. */
bool privatize_captures(Arena *arena, LLVMModuleRef part, LLVMTargetMachineRef machine) {
  static const char passes[] =
      "function(sroa,early-cse<memssa>,instsimplify,simplifycfg),globaldce";
  for (bool any = true; any;) {
    any = false;
    EACH_OF (call, calls_with_note(arena, part, NOTE_TEAM))
      if (is_kind(LLVMTypeOf(call), LLVMVoidTypeKind))
        any |= privatize_call(arena, call);
    if (any && !run_llvm_passes(part, passes, machine))
      return false;
  }
  EACH_OF (call, calls_with_note(arena, part, NOTE_TEAM))
    if (!is_kind(LLVMTypeOf(call), LLVMVoidTypeKind))
      erase_empty_sections(arena, LLVMGetCalledValue(call));
  return true;
}
