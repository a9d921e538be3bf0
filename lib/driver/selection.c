#include "driver/selection.h"

#include "import/import.h"
#include "ir/tables.h"

#include <string.h>

typedef struct {
  Arena *arena;
  Modules modules;
  Map selected, seen, call_types;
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

static void reach_call_targets(Selector *s, LLVMTypeRef type) {
  if (!map_add(s->arena, &s->call_types, type))
    return;
  EACH (module, s->modules)
    EACH_FUNCTION (function, module)
      if (LLVMGlobalGetValueType(function) == type && is_address_taken(s->arena, function))
        reach(s, function);
}

static void reach_operands(Selector *s, LLVMValueRef user) {
  for (int i = 0; i < LLVMGetNumOperands(user); i++)
    reach(s, LLVMGetOperand(user, (unsigned)i));
}

static void visit(Selector *s, LLVMValueRef constant) {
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
      reach_call_targets(s, LLVMGetCalledFunctionType(one));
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
