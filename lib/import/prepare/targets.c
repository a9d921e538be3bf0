/* What an indirect call may reach. A virtual call reaches the overrides in its class's hierarchy,
 * and any other the functions of its type whose address the program takes. */
#include "import/internal.h"

static Map *kind_of_call(Arena *arena, CallKinds *kinds, LLVMValueRef call, const void **key) {
  const char *note = slot_note(arena, call);
  bool classed = note && *note != '?';
  *key = classed ? (const void *)slot_named(call, note) : LLVMGetCalledFunctionType(call);
  return classed ? &kinds->slots : note ? &kinds->unclassed : &kinds->plain;
}

bool add_call_kinds(Arena *arena, LLVMModuleRef module, CallKinds *kinds) {
  bool added = false;
  EACH_OF (one, all_instructions(arena, module)) {
    const void *key;
    Map *known = is_indirect_call(one) ? kind_of_call(arena, kinds, one, &key) : NULL;
    added |= known && map_add(arena, known, key);
  }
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
  } else if (holder && is_virtual_table(holder) && LLVMIsAConstantArray(user) &&
             address_point(user) >= 0) {
    for (int i = 0; i < LLVMGetNumOperands(user); i++)
      if (LLVMGetOperand(user, (unsigned)i) == function)
        PUSH(arena, target->offsets, 8 * (i - address_point(user)));
  } else {
    target->anywhere |= !holder || !starts_with(name_of(holder), "llvm.");
  }
}

typedef struct {
  Arena *arena;
  LLVMModuleRef module;
  CallKinds *kinds;
  CallTargets targets;
  Map reached, listed;
} Search;

static void add_target(Search *s, LLVMValueRef function) {
  map_add(s->arena, &s->reached, function);
  if (map_add(s->arena, &s->listed, function))
    PUSH(s->arena, s->targets.all, function);
}

static void add_slot(Search *s, VirtualSlot slot) {
  if (map_get(&s->targets.by_slot, slot))
    return;
  map_add(s->arena, &s->kinds->slots, slot);
  LlvmValues *functions = RECORD(s->arena, &s->targets.by_slot, slot, LlvmValues);
  EACH_OF (entry, RECORD(s->arena, &s->kinds->hierarchy, slot, Map)->entries) {
    PUSH(s->arena, *functions, LLVMGetNamedFunction(s->module, name_of(entry.value)));
    add_target(s, LAST(*functions));
  }
}

static void add_type(Search *s, LLVMTypeRef type) {
  EACH_FUNCTION (function, s->module) {
    if (LLVMGlobalGetValueType(function) != type || get_note(s->arena, function, NOTE_UNUSED))
      continue;
    CallTarget target = {function};
    EACH_LLVM_USE (use, function)
      note_use(s->arena, &target, function, use);
    if (target.anywhere || (map_get(&s->kinds->unclassed, type) && target.offsets.count)) {
      PUSH(s->arena, s->targets.by_type, target);
      add_target(s, function);
    }
  }
}

/* Each new kind costs a round of inlining, so virtual calls are followed beforehand. So are plain
 * ones, once inlining has failed to resolve any. */
static void follow_calls(Search *s) {
  CallKinds *kinds = s->kinds;
  EACH (entry, s->reached.entries) {
    LLVMValueRef value = (LLVMValueRef)entry.key;
    EACH_OF (constant, used_constants(s->arena, value))
      if (!is_virtual_table(constant))
        map_add(s->arena, &s->reached, constant);
    EACH_OF (one, LLVMIsAFunction(value) ? instructions_of(s->arena, value) : (LlvmValues){0}) {

      const void *key;
      Map *kind = is_indirect_call(one) ? kind_of_call(s->arena, kinds, one, &key) : NULL;
      if (kind == &kinds->slots)
        add_slot(s, (VirtualSlot)key);
      else if (kind == &kinds->plain && kinds->plain.entries.count &&
               !map_get(&kinds->unclassed, key) && map_add(s->arena, &kinds->plain, key))
        add_type(s, (LLVMTypeRef)key);
    }
  }
}

CallTargets find_call_targets(Arena *arena, LLVMModuleRef module, CallKinds *kinds) {
  Search s = {arena, module, kinds};
  EACH_FUNCTION (function, module)
    if (get_note(arena, function, NOTE_THUNK))
      map_add(arena, &s.reached, function);
  EACH (entry, kinds->unclassed.entries)
    add_type(&s, (LLVMTypeRef)entry.key);
  EACH (entry, kinds->plain.entries)
    if (!map_get(&kinds->unclassed, entry.key))
      add_type(&s, (LLVMTypeRef)entry.key);
  EACH (entry, kinds->slots.entries)
    add_slot(&s, (VirtualSlot)entry.key);
  follow_calls(&s);
  return s.targets;
}

static bool lies_at(CallTarget target, int64_t offset) {
  EACH (own, target.offsets)
    if (own == offset)
      return true;
  return offset < 0;
}

LlvmValues targets_of(Arena *arena, CallTargets targets, LLVMValueRef call) {
  const char *note = slot_note(arena, call);
  if (note && *note != '?') {
    const LlvmValues *known = map_get(&targets.by_slot, slot_named(call, note));
    return known ? *known : (LlvmValues){0};
  }
  LlvmValues found = {0};
  int64_t offset = table_offset(call);
  EACH (target, targets.by_type)
    if (LLVMGlobalGetValueType(target.function) == LLVMGetCalledFunctionType(call) &&
        (target.anywhere || (note && lies_at(target, offset))))
      PUSH(arena, found, target.function);
  return found;
}
