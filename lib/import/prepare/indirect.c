/* An indirect call becomes a chain of tests, one for each function that it may reach, and ends in a
 * run-time error. A function that asks for a derivative is no candidate inside that. */
#include "import/internal.h"

enum { LONGEST_CHAIN = 12 };

static LlvmValues indirect_calls(Arena *arena, LLVMModuleRef module) {
  LlvmValues all = all_instructions(arena, module), calls = {0};
  EACH (one, all)
    if (is_indirect_call(one))
      PUSH(arena, calls, one);
  return calls;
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
  Map dispatchers;
  Map barred; /* Indirect call -> the set of targets that ask for a derivative that holds it. */
} Promotion;

static void bar_or_follow(Promotion *p, LLVMValueRef call, const Map *above, Map *below) {
  EACH_OF (target, targets_of(p->arena, p->targets, call))
    map_add(p->arena, map_get(above, target) ? RECORD(p->arena, &p->barred, call, Map) : below,
            target);
}

/* An optimiser's callback may have the type of a destructor, say, in the function that it
 * differentiates. */
static void bar_askers(Promotion *p, LLVMValueRef request) {
  Map above = functions_above(p->arena, request), below = {0};
  EACH (target, p->targets.all)
    if (map_get(&above, target) && function_run_by(p->arena, request))
      map_add(p->arena, &below, function_run_by(p->arena, request));
  EACH (entry, below.entries)
    EACH_OF (one, instructions_of(p->arena, (LLVMValueRef)entry.key))
      if (is_indirect_call(one))
        bar_or_follow(p, one, &above, &below);
      else if (function_run_by(p->arena, one))
        map_add(p->arena, &below, function_run_by(p->arena, one));
}

/* The C++ library has classes of its own behind its interfaces, but for these two. */
static bool may_be_librarys(const char *slot) {
  return slot && (starts_with(slot, "_ZTSS") || starts_with(slot, "_ZTSNS")) &&
         !starts_with(slot, "_ZTSSt16_Sp_counted_base") && !starts_with(slot, "_ZTSNSt6thread");
}

static bool promote_call(Promotion *p, LLVMValueRef call) {
  Arena *arena = p->arena;
  const Map *barred = map_get(&p->barred, call);
  LlvmValues targets = {0};
  EACH_OF (target, targets_of(arena, p->targets, call))
    if (!(barred && map_get(barred, target)) &&
        LLVMGlobalGetValueType(target) == LLVMGetCalledFunctionType(call))
      PUSH(arena, targets, target);
  const char *failure =
      format(arena,
             "%s: error: this call reached a function whose address "
             "no file compiled by Adlir takes%s [ad-no-derivative]",
             place_of(arena, call), barred ? ", or one that asks for this derivative" : "");
  const char *slot = slot_note(arena, call);
  if (targets.count > LONGEST_CHAIN && !is_device_module(p->module) && !may_be_librarys(slot) &&
      !LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call))) {
    dispatch_call(arena, call, targets, failure, &p->dispatchers);
    return true;
  }
  bool promoted = table_offset(call) >= 0 && is_optional(call);
  EACH (target, targets)
    promoted |= bridge_promote_call(call, target);
  if (promoted && !may_be_librarys(slot))
    insert_failure(call, failure);
  return promoted;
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
  EACH (call, calls)
    changed |= promote_call(&p, call);
  return changed;
}
