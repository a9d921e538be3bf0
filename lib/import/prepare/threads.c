/* A thread that a request starts and joins is differentiated as a call at its start, by the models
 * in models/threads.c. That is one of the orders that the program allows, unless a thread waits for
 * its starter, outlives the request or has variables of its own. */
#include "import/internal.h"

#include <string.h>

static bool uses_any(LLVMModuleRef part, Strings patterns) {
  EACH_FUNCTION (function, part)
    if (LLVMGetFirstUse(function) && matches_any(name_of(function), patterns))
      return true;
  return false;
}

static void add_constants(Arena *arena, Map *reached, LLVMValueRef user) {
  EACH_OF (constant, used_constants(arena, user))
    map_add(arena, reached, constant);
}

/* The symbols that the threads may use: all, once they call through a pointer. */
static LlvmValues symbols_of_threads(Arena *arena, LLVMModuleRef part) {
  Map reached = {0};
  bool unknown = false;
  EACH_FUNCTION (function, part)
    if (starts_with(name_of(function), "_ZNSt6thread11_State_impl") &&
        ends_with(source_name(arena, name_of(function)), "_M_run()"))
      map_add(arena, &reached, function);
  EACH_OF (call, calls_of(arena, part, "pthread_create")) {
    unknown |= !LLVMIsAFunction(LLVMGetOperand(call, 2));
    add_constants(arena, &reached, call);
  }
  LlvmValues symbols = {0};
  EACH (entry, reached.entries) {
    LLVMValueRef value = (LLVMValueRef)entry.key;
    PUSH(arena, symbols, value);
    add_constants(arena, &reached, value);
    EACH_OF (one, LLVMIsAFunction(value) ? instructions_of(arena, value) : (LlvmValues){0})
      unknown |= is_indirect_call(one);
  }
  return unknown ? module_symbols(arena, part) : symbols;
}

/* The C++ library reads reference counts and the guards of static variables so. */
static bool may_spin(LLVMValueRef one) {
  return LLVMIsALoadInst(one) && LLVMGetOrdering(one) != LLVMAtomicOrderingNotAtomic &&
         !starts_with(name_of(LLVMGetOperand(one, 0)), "_ZGV") &&
         !strstr(name_of(function_of(one)), "_Sp_counted_base");
}

static bool needs_own_thread(Arena *arena, LLVMValueRef symbol) {
  if (!LLVMIsAFunction(symbol))
    return LLVMIsAGlobalVariable(symbol) && LLVMIsThreadLocal(symbol);
  EACH_OF (one, instructions_of(arena, symbol))
    if (may_spin(one))
      return true;
  return matches_any(name_of(symbol), LIST(Strings, const char *, "pthread_*wait", "pthread_exit",
                                           "pthread_?etspecific", "sem_*wait", "sched_yield",
                                           "syscall", "_ZNSt11this_thread6get_idEv", "pthread_self",
                                           "_ZNSt18condition_variable*", "_ZNSt28__atomic_futex*"));
}

bool threads_run_in_turn(Arena *arena, LLVMModuleRef part) {
  if (!uses_any(part, LIST(Strings, const char *, "pthread_join", "_ZNSt6thread4joinEv")) ||
      !uses_any(part,
                LIST(Strings, const char *, "pthread_create", "_ZNSt6thread15_M_start_thread*")) ||
      uses_any(part, LIST(Strings, const char *, "pthread_detach", "pthread_cancel",
                          "_ZNSt6thread6detachEv")))
    return false;
  EACH_OF (symbol, symbols_of_threads(arena, part))
    if (needs_own_thread(arena, symbol))
      return false;
  return true;
}

void note_thread_calls(Arena *arena, LLVMModuleRef part) {
  EACH_FUNCTION (function, part)
    EACH_OF (one, starts_with(name_of(function), "adlir_model__ZNSt6thread")
                      ? instructions_of(arena, function)
                      : (LlvmValues){0})
      if (is_indirect_call(one))
        note_slot(one, format(arena, "_ZTSNSt6thread6_StateE+%d", (int)table_offset(one)));
}
