/* Code that the analyses cannot see may still use the program's variables: a function whose body
 * import leaves out, and the callbacks and threads that a library runs. Each such function gets a
 * note of the variables that it can reach, for the check. */
#include "import/internal.h"
#include "ir/tables.h"

#include <strings.h>

typedef struct {
  Arena *arena;
  Map seen;
  const char *names; /* Each has a space on both sides. */
} Reach;

static bool may_hold_derivative(LLVMValueRef global) {
  return !LLVMIsGlobalConstant(global) &&
         LLVMGetTypeKind(LLVMGlobalGetValueType(global)) != LLVMIntegerTypeKind;
}

static void add_operands(Reach *r, LLVMValueRef user) {
  for (int i = 0; i < LLVMGetNumOperands(user); i++) {
    LLVMValueRef value = LLVMGetOperand(user, (unsigned)i);
    if (value && LLVMIsAConstant(value) && (LLVMIsAGlobalValue(value) || LLVMGetNumOperands(value)))
      map_add(r->arena, &r->seen, value);
  }
}

static void add_address_taken(Reach *r, LLVMModuleRef module) {
  EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function) && is_address_taken(r->arena, function))
      map_add(r->arena, &r->seen, function);
}

static const char *names_reached(Reach *r, LLVMModuleRef module, bool follows_pointers) {
  Map notes = {0};
  r->names = " ";
  EACH (entry, r->seen.entries) {
    LLVMValueRef value = (LLVMValueRef)entry.key;
    if (LLVMIsAGlobalVariable(value) && may_hold_derivative(value))
      r->names = format(r->arena, "%s%s ", r->names, name_of(value));
    if (!LLVMIsAFunction(value)) {
      add_operands(r, value);
      continue;
    }
    LLVMAttributeRef note = LLVMGetStringAttributeAtIndex(value, LLVMAttributeFunctionIndex,
                                                          NOTE_USES, sizeof NOTE_USES - 1);
    if (note && map_add(r->arena, &notes, note))
      r->names = format(r->arena, "%s%s", r->names, get_note(r->arena, value, NOTE_USES));
    EACH_OF (one, instructions_of(r->arena, value)) {
      add_operands(r, one);
      if (follows_pointers && is_indirect_call(one)) {
        add_address_taken(r, module);
        follows_pointers = false;
      }
    }
  }
  return r->names;
}

void note_own_uses(Arena *arena, LLVMValueRef function) {
  Reach r = {arena};
  map_add(arena, &r.seen, function);
  set_note(function, NOTE_USES, names_reached(&r, LLVMGetGlobalParent(function), true));
}

/* Of the system's libraries, only these run the program's code, or let a thread of it go on. */
static bool may_call_back(Arena *arena, LLVMValueRef function) {
  Strings patterns =
      LIST(Strings, const char *, "pthread_*", "thrd_*", "cnd_*", "sem_*", "call_once",
           "_ZNSt6thread*", "_ZNSt18condition_variable*", "_ZNSt28__atomic_futex*", "*search",
           "[lt]find", "twalk", "qsort*", "*ftw", "raise", "*context");
  const char *name = name_of(function);
  if (!LLVMIsAFunction(function) || !LLVMIsDeclaration(function) ||
      (effect_named(name) && effect_named(name)->kind != EffectLock) ||
      is_request_function(function) || get_note(arena, function, NOTE_ACTIVITY) ||
      starts_with(name, "__adlir_") || starts_with(name, "adlir") || !strncasecmp(name, "MPI_", 4))
    return false;
  return matches_any(name, patterns) || !is_system_function(name);
}

/* Adds the symbols that it is given, and says whether it gets a pointer that could lead anywhere.
 */
static bool add_arguments(Reach *r, LLVMValueRef function) {
  bool unknown = false;
  EACH_OF (call, direct_calls(r->arena, function))
    EACH_OF (argument, call_arguments(r->arena, call))
      if (LLVMIsAConstant(argument))
        map_add(r->arena, &r->seen, argument);
      else
        unknown |= LLVMGetTypeKind(LLVMTypeOf(argument)) == LLVMPointerTypeKind;
  return unknown;
}

/* A callback may be registered by one call and run by another, so all share one list. */
void note_callback_uses(Arena *arena, LLVMModuleRef module) {
  Reach r = {arena};
  LlvmValues callers = {0};
  bool unknown = false;
  EACH_FUNCTION (function, module)
    if (may_call_back(arena, function)) {
      PUSH(arena, callers, function);
      unknown |= add_arguments(&r, function);
    }
  if (unknown)
    add_address_taken(&r, module);
  const char *names = names_reached(&r, module, !unknown);
  EACH (function, callers)
    if (names[1])
      set_note(function, NOTE_USES, names);
}
