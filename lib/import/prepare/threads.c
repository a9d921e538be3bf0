/* A thread that a request starts and joins is differentiated as a call at its start, by the models
 * in models/threads.c. That is one of the orders that the program allows, unless a thread waits for
 * its starter, outlives the request or has variables of its own. */
#include "import/internal.h"

#include <fnmatch.h>
#include <string.h>

static bool uses_any(LLVMModuleRef part, Strings patterns) {
  EACH_FUNCTION (function, part)
    EACH (pattern, patterns)
      if (LLVMGetFirstUse(function) && fnmatch(pattern, name_of(function), 0) == 0)
        return true;
  return false;
}

/* The C++ library reads reference counts and the guards of static variables so. */
static bool may_spin(LLVMValueRef one) {
  return LLVMIsALoadInst(one) && LLVMGetOrdering(one) != LLVMAtomicOrderingNotAtomic &&
         !starts_with(name_of(LLVMGetOperand(one, 0)), "_ZGV") &&
         !strstr(name_of(function_of(one)), "_Sp_counted_base");
}

bool threads_run_in_turn(Arena *arena, LLVMModuleRef part) {
  if (!uses_any(part, LIST(Strings, const char *, "pthread_join", "_ZNSt6thread4joinEv")) ||
      !uses_any(part,
                LIST(Strings, const char *, "pthread_create", "_ZNSt6thread15_M_start_thread*")) ||
      uses_any(part, LIST(Strings, const char *, "pthread_*wait", "pthread_detach", "pthread_exit",
                          "pthread_cancel", "pthread_?etspecific", "sem_*wait", "sched_yield",
                          "syscall", "_ZNSt6thread6detachEv", "_ZNSt11this_thread6get_idEv",
                          "pthread_self", "_ZNSt18condition_variable*", "_ZNSt28__atomic_futex*")))
    return false;
  EACH_GLOBAL (global, part)
    if (LLVMIsThreadLocal(global))
      return false;
  EACH_OF (one, all_instructions(arena, part))
    if (may_spin(one))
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
