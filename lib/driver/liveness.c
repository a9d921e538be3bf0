#include "driver/liveness.h"

#include <string.h>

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

static void reach_operands(Search *s, LLVMValueRef user) {
  for (int i = 0; i < LLVMGetNumOperands(user); i++) {
    LLVMValueRef value = LLVMGetOperand(user, (unsigned)i);
    if (!value || !LLVMIsAConstant(value) || !map_add(s->arena, &s->live, value))
      continue;
    if (is_shared(value))
      reach_name(s, name_key(value));
    else
      PUSH(s->arena, s->work, value);
  }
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
    reach_name(&s,
               LLVMMDStringInContext2(LLVMGetModuleContext(modules.items[0]), name, strlen(name)));
  EACH (value, s.work) {
    reach_operands(&s, value);
    EACH_OF (one, LLVMIsAFunction(value) ? instructions_of(arena, value) : (LlvmValues){0})
      reach_operands(&s, one);
  }
  EACH (module, modules)
    EACH_FUNCTION (function, module)
      if (!LLVMGetIntrinsicID(function) &&
          !map_get(&s.live, is_shared(function) ? name_key(function) : function))
        set_note(function, NOTE_UNUSED, "");
}
