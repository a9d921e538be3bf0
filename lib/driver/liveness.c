#include "driver/liveness.h"

typedef struct {
  Arena *arena;
  Map definitions; /* The key of a name -> all its definitions. */
  Map live;        /* Constants, and the keys of names that modules share. */
  LlvmValues work;
} Search;

static void reach_name(Search *s, const void *key) {
  if (map_add(s->arena, &s->live, key))
    APPEND(s->arena, s->work, *RECORD(s->arena, &s->definitions, key, LlvmValues));
}

static bool is_shared(LLVMValueRef value) {
  return LLVMIsAGlobalValue(value) && !has_local_linkage(value);
}

static void reach(Search *s, LLVMValueRef constant) {
  if (!map_add(s->arena, &s->live, constant))
    return;
  if (is_shared(constant))
    reach_name(s, name_key(constant));
  else
    PUSH(s->arena, s->work, constant);
}

/* The linker gathers a section, and gives its bounds to whoever asks. */
static bool is_root(LLVMValueRef symbol) {
  return LLVMGetLinkage(symbol) == LLVMAppendingLinkage ||
         (LLVMIsAGlobalVariable(symbol) && LLVMGetSection(symbol) && *LLVMGetSection(symbol));
}

static void index_module(Search *s, LLVMModuleRef module) {
  EACH_OF (symbol, module_symbols(s->arena, module)) {
    if (LLVMIsDeclaration(symbol))
      continue;
    LlvmValues *copies =
        is_shared(symbol) ? RECORD(s->arena, &s->definitions, name_key(symbol), LlvmValues) : NULL;
    if (copies)
      PUSH(s->arena, *copies, symbol);
    if (is_root(symbol))
      PUSH(s->arena, s->work, symbol);
  }
}

void note_unused_functions(Arena *arena, Modules modules, Strings wanted) {
  Search s = {arena};
  EACH (module, modules)
    index_module(&s, module);
  EACH (name, wanted)
    reach_name(&s, text_key(LLVMGetModuleContext(modules.items[0]), name));
  EACH (value, s.work)
    EACH_OF (constant, used_constants(arena, value))
      reach(&s, constant);
  EACH (module, modules)
    EACH_FUNCTION (function, module)
      if (!LLVMGetIntrinsicID(function) &&
          !map_get(&s.live, is_shared(function) ? name_key(function) : function))
        set_note(function, NOTE_UNUSED, "");
}
