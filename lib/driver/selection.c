#include "driver/selection.h"

#include "import/hierarchy.h"
#include "import/import.h"
#include "ir/tables.h"

#include <string.h>

typedef struct {
  Arena *arena;
  Modules modules;
  Map selected, seen, call_types, virtual_types, slots;
  Map entries;  /* VirtualSlot -> TableEntries.  */
  bool untyped; /* Some virtual table is. */
  LlvmValues work;
} Selector;

static void reach(Selector *s, LLVMValueRef value) {
  if (value && LLVMIsAConstant(value) && map_add(s->arena, &s->seen, value))
    PUSH(s->arena, s->work, value);
}

bool is_interchangeable(LLVMValueRef symbol) {
  LLVMLinkage linkage = LLVMGetLinkage(symbol);
  return linkage == LLVMLinkOnceODRLinkage || linkage == LLVMWeakODRLinkage;
}

/* Those that lose the link are gone, but for equal copies and common symbols, which merge. */
static void reach_definitions(Selector *s, LLVMValueRef symbol) {
  bool defined = !LLVMIsDeclaration(symbol);
  if (has_local_linkage(symbol) ||
      (defined && (LLVMGetLinkage(symbol) == LLVMExternalLinkage || is_interchangeable(symbol))))
    return;
  EACH (module, s->modules) {
    LLVMValueRef other = find_named(module, name_of(symbol));
    if (!other || LLVMIsDeclaration(other) || has_local_linkage(other) ||
        LLVMGetLinkage(other) == LLVMAvailableExternallyLinkage)
      continue;
    reach(s, other);
    if (is_interchangeable(other))
      return;
  }
}

static bool is_only_in_tables(Arena *arena, LLVMValueRef constant) {
  if (LLVMIsAGlobalVariable(constant))
    return is_virtual_table(constant);
  EACH_OF (user, users_of(arena, constant))
    if (is_call(user)
            ? LLVMGetCalledValue(user) != constant
            : !LLVMIsAConstant(user) || LLVMIsAFunction(user) || !is_only_in_tables(arena, user))
      return false;
  return true;
}

static void reach_by_type(Selector *s, LLVMTypeRef type, bool in_tables) {
  if (!map_add(s->arena, in_tables ? &s->virtual_types : &s->call_types, type))
    return;
  EACH (module, s->modules)
    EACH_FUNCTION (function, module)
      if (LLVMGlobalGetValueType(function) == type && !get_note(s->arena, function, NOTE_UNUSED) &&
          is_address_taken(s->arena, function) &&
          (in_tables || !is_only_in_tables(s->arena, function)))
        reach(s, function);
}

static void reach_call_targets(Selector *s, LLVMValueRef call) {
  VirtualSlot slot = tested_slot(s->arena, call);
  if (!slot || s->untyped)
    reach_by_type(s, LLVMGetCalledFunctionType(call), slot || may_be_virtual(s->arena, call));
  else if (map_add(s->arena, &s->slots, slot))
    EACH_OF (entry, *RECORD(s->arena, &s->entries, slot, TableEntries)) {
      reach(s, entry.function);
      reach(s, entry.table);
    }
}

static void index_tables(Selector *s, LLVMModuleRef module) {
  EACH_OF (entry, table_entries(s->arena, module)) {
    s->untyped |= !entry.slot;
    TableEntries *entries =
        entry.slot ? RECORD(s->arena, &s->entries, entry.slot, TableEntries) : NULL;
    if (entries)
      PUSH(s->arena, *entries, entry);
  }
}

static void reach_operands(Selector *s, LLVMValueRef user) {
  for (int i = 0; i < LLVMGetNumOperands(user); i++)
    reach(s, LLVMGetOperand(user, (unsigned)i));
}

static void visit(Selector *s, LLVMValueRef constant) {
  if (!is_virtual_table(constant)) /* Its functions count when they are called. */
    reach_operands(s, constant);
  if (!LLVMIsAGlobalValue(constant))
    return;
  map_add(s->arena, &s->selected, LLVMGetGlobalParent(constant));
  reach_definitions(s, constant);
  LlvmValues instructions =
      LLVMIsAFunction(constant) ? instructions_of(s->arena, constant) : (LlvmValues){0};
  EACH (one, instructions) {
    reach_operands(s, one);
    if (is_indirect_call(one))
      reach_call_targets(s, one);
  }
}

/* Where the function is not named in the request, it comes from around it or from a caller. */
static void reach_surroundings(Selector *s, LLVMValueRef requester) {
  reach(s, requester);
  EACH (module, s->modules) {
    LLVMValueRef named =
        has_local_linkage(requester) ? requester : find_named(module, name_of(requester));
    EACH_OF (call, named ? direct_calls(s->arena, named) : (LlvmValues){0})
      reach(s, function_of(call));
  }
}

static void reach_requested(Selector *s, LLVMValueRef call) {
  bool named = false;
  for (unsigned i = 0; i < 2 && i < LLVMGetNumArgOperands(call); i++) {
    LLVMValueRef argument = LLVMGetOperand(call, i);
    if (LLVMIsAFunction(argument) || LLVMIsAGlobalAlias(argument)) {
      reach(s, argument);
      named = true;
    }
  }
  if (!named)
    reach_surroundings(s, function_of(call));
}

static void reach_others(Selector *s, LLVMModuleRef module) {
  EACH_OF (function, bound_functions(s->arena, module))
    reach(s, function);
  EACH_GLOBAL (global, module)
    if (is_registration(global))
      reach(s, global);
}

Map select_modules(Arena *arena, Modules modules, LlvmValues *reached) {
  Selector s = {arena, modules};
  EACH (module, modules) {
    index_tables(&s, module);
    if (has_requests(module))
      map_add(arena, &s.selected, module);
    EACH_FUNCTION (function, module) {
      LlvmValues calls =
          is_request_function(function) ? direct_calls(arena, function) : (LlvmValues){0};
      EACH (call, calls)
        reach_requested(&s, call);
    }
  }
  EACH (module, modules)
    if (s.selected.entries.count)
      reach_others(&s, module);
  EACH (constant, s.work)
    visit(&s, constant);
  *reached = s.work;
  return s.selected;
}

static bool is_worth_borrowing(LLVMValueRef function) {
  return !find_attribute(function, LLVMAttributeFunctionIndex, "noreturn") &&
         !effect_named(name_of(function));
}

/* Bitcode keeps its symbols' names as plain text. */
static bool may_lend(LLVMModuleRef program, Member library) {
  EACH_FUNCTION (function, program)
    if (LLVMIsDeclaration(function) && *name_of(function) == '_' && is_worth_borrowing(function) &&
        memmem(library.data, library.size, name_of(function), strlen(name_of(function))))
      return true;
  return false;
}

static bool has_state(LLVMModuleRef library) {
  EACH_GLOBAL (global, library)
    if (has_local_linkage(global) && !LLVMIsGlobalConstant(global))
      return true;
  return false;
}

bool borrow_bodies(Arena *arena, LLVMModuleRef program, Members libraries) {
  EACH (member, libraries) {
    if (!may_lend(program, member))
      continue;
    LLVMModuleRef library = read_module(LLVMGetModuleContext(program), member);
    if (!library)
      return false;
    if (has_state(library)) {
      LLVMDisposeModule(library);
      continue;
    }
    EACH_FUNCTION (function, library)
      if (!has_local_linkage(function) && !is_worth_borrowing(function))
        bridge_delete_body(function);
    lend_definitions(arena, library);
    if (!link_library(program, library))
      return false;
  }
  return true;
}
