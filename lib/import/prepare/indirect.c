/* An indirect call becomes a chain of tests, one for each function of its type whose address the
 * program takes, and ends in a run-time error. A virtual function is a candidate only for the calls
 * that load from its slot, and a function that asks for a derivative is none inside that. */
#include "import/internal.h"

#include <llvm-c/Target.h>

static LlvmValues indirect_calls(Arena *arena, LLVMModuleRef module) {
  LlvmValues all = all_instructions(arena, module), calls = {0};
  EACH (one, all)
    if (is_indirect_call(one))
      PUSH(arena, calls, one);
  return calls;
}

bool add_call_types(Arena *arena, LLVMModuleRef module, Map *types) {
  bool added = false;
  EACH_OF (call, indirect_calls(arena, module))
    added |= map_add(arena, types, LLVMGetCalledFunctionType(call));
  return added;
}

static LLVMValueRef holding_global(LLVMValueRef constant) {
  while (constant && LLVMIsAConstant(constant) && !LLVMIsAGlobalVariable(constant)) {
    LLVMUseRef use = LLVMGetFirstUse(constant);
    constant = use && !LLVMGetNextUse(use) ? LLVMGetUser(use) : NULL;
  }
  return constant ? LLVMIsAGlobalVariable(constant) : NULL;
}

/* An object points just past the table's type information, which is null without RTTI. */
static int address_point(LLVMValueRef table) {
  for (int i = 1; i < LLVMGetNumOperands(table); i++) {
    LLVMValueRef entry = LLVMGetOperand(table, (unsigned)i);
    if (starts_with(name_of(entry), "_ZTI"))
      return i + 1;
  }
  return -1;
}

static void note_use(Arena *arena, CallTarget *target, LLVMValueRef function, LLVMUseRef use) {
  LLVMValueRef user = LLVMGetUser(use), holder = holding_global(user);
  if (LLVMIsAGlobalAlias(user)) {
    EACH_LLVM_USE (further, user)
      note_use(arena, target, user, further);
  } else if (is_call(user)) {
    LLVMValueRef callee = LLVMGetCalledValue(user);
    bool called = use == LLVMGetOperandUse(user, (unsigned)LLVMGetNumOperands(user) - 1);
    target->anywhere |= !called && !starts_with(name_of(callee), "__cxa_") &&
                        !starts_with(name_of(callee), "adlir.marker");
  } else if (holder && starts_with(name_of(holder), "_ZTV") && LLVMIsAConstantArray(user) &&
             address_point(user) >= 0) {
    for (int i = 0; i < LLVMGetNumOperands(user); i++)
      if (LLVMGetOperand(user, (unsigned)i) == function)
        PUSH(arena, target->slots, 8 * (i - address_point(user)));
  } else {
    target->anywhere |= !holder || !starts_with(name_of(holder), "llvm.");
  }
}

CallTargets find_call_targets(Arena *arena, LLVMModuleRef module, const Map *types) {
  CallTargets targets = {0};
  EACH_FUNCTION (function, module) {
    CallTarget target = {function};
    if (map_get(types, LLVMGlobalGetValueType(function)))
      EACH_LLVM_USE (use, function)
        note_use(arena, &target, function, use);
    if (target.anywhere || target.slots.count)
      PUSH(arena, targets, target);
  }
  return targets;
}

/* The constant offset into a loaded table that the callee is loaded from, or -1. */
static int64_t slot_of(LLVMModuleRef module, LLVMValueRef call) {
  LLVMValueRef load = LLVMIsALoadInst(LLVMGetCalledValue(call));
  LLVMValueRef address = load ? LLVMGetOperand(load, 0) : NULL;
  if (address && LLVMIsALoadInst(address))
    return 0;
  if (!address || !LLVMIsAGetElementPtrInst(address) || LLVMGetNumOperands(address) != 2 ||
      !LLVMIsAConstantInt(LLVMGetOperand(address, 1)) ||
      !LLVMIsALoadInst(LLVMGetOperand(address, 0)))
    return -1;
  return LLVMConstIntGetSExtValue(LLVMGetOperand(address, 1)) *
         (int64_t)LLVMABISizeOfType(LLVMGetModuleDataLayout(module),
                                    LLVMGetGEPSourceElementType(address));
}

static bool may_reach(CallTarget target, int64_t slot) {
  EACH (own, target.slots)
    if (own == slot)
      return true;
  return target.anywhere || slot < 0;
}

/* Such a hook, like the destructor in a Rust vtable, is null unless the program has one. */
static bool is_optional(LLVMValueRef call) {
  EACH_LLVM_USE (use, LLVMGetCalledValue(call))
    if (LLVMIsAICmpInst(LLVMGetUser(use)))
      return true;
  return false;
}

/* Null unless it calls or differentiates a function that is known. */
static LLVMValueRef function_run_by(Arena *arena, LLVMValueRef one) {
  LLVMValueRef callee = is_call(one) ? LLVMIsAFunction(LLVMGetCalledValue(one)) : NULL;
  bool requests = callee && get_note(arena, callee, NOTE_ACTIVITY);
  return requests ? LLVMIsAFunction(LLVMGetOperand(one, 0)) : callee;
}

static Map functions_above(Arena *arena, LLVMValueRef request) {
  Map above = {0};
  map_add(arena, &above, function_of(request));
  EACH (entry, above.entries)
    EACH_LLVM_USE (use, (LLVMValueRef)entry.key)
      if (function_run_by(arena, LLVMGetUser(use)) == entry.key)
        map_add(arena, &above, function_of(LLVMGetUser(use)));
  return above;
}

typedef struct {
  Arena *arena;
  LLVMModuleRef module;
  CallTargets targets;
  Map barred; /* Indirect call -> the set of targets that ask for a derivative that holds it. */
} Promotion;

static void bar_or_follow(Promotion *p, LLVMValueRef call, const Map *above, Map *below) {
  int64_t slot = slot_of(p->module, call);
  EACH (target, p->targets) {
    if (!may_reach(target, slot) ||
        LLVMGlobalGetValueType(target.function) != LLVMGetCalledFunctionType(call))
      continue;
    bool asks = map_get(above, target.function);
    map_add(p->arena, asks ? RECORD(p->arena, &p->barred, call, Map) : below, target.function);
  }
}

/* An optimiser's callback may have the type of a destructor, say, in the function that it
 * differentiates. */
static void bar_askers(Promotion *p, LLVMValueRef request) {
  Map above = functions_above(p->arena, request), below = {0};
  EACH (target, p->targets)
    if (map_get(&above, target.function) && function_run_by(p->arena, request))
      map_add(p->arena, &below, function_run_by(p->arena, request));
  EACH (entry, below.entries)
    EACH_OF (one, instructions_of(p->arena, (LLVMValueRef)entry.key))
      if (is_indirect_call(one))
        bar_or_follow(p, one, &above, &below);
      else if (function_run_by(p->arena, one))
        map_add(p->arena, &below, function_run_by(p->arena, one));
}

bool promote_calls(Arena *arena, LLVMModuleRef module, CallTargets targets) {
  bool changed = false;
  Promotion p = {arena, module, targets};
  LlvmValues calls = indirect_calls(arena, module);
  EACH_FUNCTION (function, module) {
    bool marks = calls.count && get_note(arena, function, NOTE_ACTIVITY);
    EACH_OF (request, marks ? direct_calls(arena, function) : (LlvmValues){0})
      bar_askers(&p, request);
  }
  EACH (call, calls) {
    int64_t slot = slot_of(module, call);
    bool promoted = slot >= 0 && is_optional(call);
    const Map *barred = map_get(&p.barred, call);
    EACH (target, targets)
      promoted |= may_reach(target, slot) && !(barred && map_get(barred, target.function)) &&
                  bridge_promote_call(call, target.function);
    if (promoted)
      insert_failure(call, format(arena,
                                  "%s: error: this call reached a function whose address "
                                  "no file compiled by Adlir takes%s [ad-no-derivative]",
                                  place_of(arena, call),
                                  barred ? ", or one that asks for this derivative" : ""));
    changed |= promoted;
  }
  return changed;
}
