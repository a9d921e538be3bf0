/* Turns C++ exceptions into branches, where the code to differentiate handles them.
 *
 * A function that may throw towards such a handler returns instead, with a flag set, and its
 * callers test the flag. Throwing, matching and catching stay the C++ library's work: catchers.c
 * wraps each call that really throws. Any other exception ends the request, as an abort does, so it
 * costs no test and hides no loop's trip count. */
#include "import/prepare/catchers.h"

#include "ir/tables.h"

#include <fnmatch.h>
#include <llvm-c/DebugInfo.h>
#include <string.h>

typedef struct {
  Catchers catchers;
  Arena *arena;
  CallTargets targets;
  Map handled; /* The invokes that lead to a handler. */
  Map raising; /* The functions that return with the flag set. */
  LLVMValueRef flag;
} Exposer;

static const char *callee_name(LLVMValueRef one) {
  return is_call(one) ? name_of(LLVMGetCalledValue(one)) : "";
}

static bool is_destructor(const char *name) { return fnmatch("_Z*D[012]Ev*", name, 0) == 0; }

static bool is_in_library(LLVMValueRef function) {
  unsigned length;
  const char *file = LLVMGetDebugLocFilename(function, &length);
  return !length || starts_with(file, "/usr/") || is_system_function(name_of(function));
}

/* It does more than free memory: it unlocks, or is the program's own and stores or calls. */
static bool is_notable_destructor(Arena *arena, LLVMValueRef function, int depth) {
  enum { DEEPEST = 4 };
  if (!LLVMIsAFunction(function) || !is_destructor(name_of(function)))
    return false;
  if (strstr(name_of(function), "lock"))
    return true;
  EACH_OF (one, is_in_library(function) || depth > DEEPEST ? (LlvmValues){0}
                                                           : instructions_of(arena, function)) {
    const char *name = callee_name(one);
    const Effect *effect = effect_named(name);
    if (LLVMIsAStoreInst(one) && !LLVMIsAAllocaInst(LLVMGetOperand(one, 1)) &&
        !is_offset(LLVMGetOperand(one, 0)))
      return true;
    if (is_destructor(name) ? is_notable_destructor(arena, LLVMGetCalledValue(one), depth + 1)
                            : *name &&
                                  !matches_any(name, LIST(Strings, const char *, "llvm.*",
                                                          "__clang_call_terminate")) &&
                                  !(effect && effect->kind == EffectFree))
      return true;
  }
  return false;
}

/* `in_handler` counts the end of a catch block, which has to run if that block does. */
static bool leads_to_handler(Arena *arena, LLVMBasicBlockRef pad, bool in_handler) {
  Map blocks = {0};
  map_add(arena, &blocks, pad);
  EACH (entry, blocks.entries)
    for (LLVMValueRef one = LLVMGetFirstInstruction(entry.value); one;
         one = LLVMGetNextInstruction(one)) {
      if (catches_and_resumes(arena, one) ||
          (in_handler && same_text(callee_name(one), "__cxa_end_catch")) ||
          (is_call(one) && is_notable_destructor(arena, LLVMGetCalledValue(one), 0)))
        return true;
      if (same_text(callee_name(one), "__cxa_begin_catch"))
        break;
      for (unsigned i = 0; LLVMIsATerminatorInst(one) && i < LLVMGetNumSuccessors(one); i++)
        map_add(arena, &blocks, LLVMGetSuccessor(one, i));
    }
  return false;
}

static void find_handled(Exposer *e, LLVMValueRef function) {
  if (!LLVMHasPersonalityFn(function) ||
      !same_text(name_of(LLVMGetPersonalityFn(function)), "__gxx_personality_v0"))
    return;
  e->catchers.personality = LLVMGetPersonalityFn(function);
  int before = e->handled.entries.count;
  for (int again = 0; again < 1 + (e->handled.entries.count > before); again++) {
    Map seen = {0}, handlers = {0};
    EACH_OF (one, instructions_of(e->arena, function)) {
      LLVMBasicBlockRef pad = LLVMIsAInvokeInst(one) ? LLVMGetUnwindDest(one) : NULL;
      if (pad && map_add(e->arena, &seen, pad) && leads_to_handler(e->arena, pad, again))
        map_add(e->arena, &handlers, pad);
      if (pad && map_get(&handlers, pad))
        map_add(e->arena, &e->handled, one);
    }
  }
}

static bool may_unwind(LLVMValueRef call) {
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
  return !find_attribute(call, LLVMAttributeFunctionIndex, "nounwind") &&
         !(callee && find_attribute(callee, LLVMAttributeFunctionIndex, "nounwind"));
}

/* Running out of memory is left to end the request. */
static bool throws_natively(Arena *arena, LLVMValueRef call) {
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
  const char *name = callee_name(call);
  if (!callee || !LLVMIsDeclaration(callee) || !may_unwind(call) ||
      get_note(arena, callee, NOTE_OP) || get_note(arena, callee, NOTE_RULES) ||
      matches_any(name, LIST(Strings, const char *, "*__throw_length_error*", "*bad_alloc*",
                             "*bad_array_new_length*", "*adlir*", "__kmpc_*")))
    return false;
  if (same_text(name, "__cxa_throw"))
    return !same_text(name_of(LLVMGetOperand(call, 1)), "_ZTISt9bad_alloc");
  const Effect *effect = effect_named(name);
  if (effect)
    return effect->kind == EffectInspect &&
           (starts_with(name, "_Z") || starts_with(name, "__cxa_rethrow") ||
            starts_with(name, "__cxa_bad_"));
  return starts_with(name, "_Z") || !is_system_function(name);
}

static LlvmValues callees_of(const Exposer *e, LLVMValueRef one) {
  LlvmValues callees = {0};
  if (!is_call(one) || !may_unwind(one))
    return callees;
  if (is_indirect_call(one))
    return targets_of(e->arena, e->targets, one);
  if (LLVMIsAFunction(LLVMGetCalledValue(one)))
    PUSH(e->arena, callees, LLVMGetCalledValue(one));
  return callees;
}

static bool calls_raising(const Exposer *e, LLVMValueRef one) {
  EACH_OF (callee, callees_of(e, one))
    if (map_get(&e->raising, callee))
      return true;
  return false;
}

static void add_callees(const Exposer *e, LLVMValueRef call, Map *below) {
  EACH_OF (callee, callees_of(e, call))
    if (!LLVMIsDeclaration(callee) && !get_note(e->arena, callee, NOTE_RULES) &&
        !get_note(e->arena, callee, NOTE_THUNK))
      map_add(e->arena, below, callee);
}

static void find_raising(Exposer *e) {
  Map below = {0}, callers = {0};
  EACH (entry, e->handled.entries)
    add_callees(e, entry.value, &below);
  EACH (entry, below.entries)
    EACH_OF (one, instructions_of(e->arena, entry.value)) {
      add_callees(e, one, &below);
      EACH_OF (callee, callees_of(e, one))
        map_add(e->arena, RECORD(e->arena, &callers, callee, Map), entry.value);
      if (is_call(one) && throws_natively(e->arena, one))
        map_add(e->arena, &e->raising, entry.value);
    }
  EACH (entry, e->raising.entries)
    EACH_OF (caller, RECORD(e->arena, &callers, entry.value, Map)->entries)
      map_add(e->arena, &e->raising, caller.value);
}

static void set_flag(const Exposer *e, LLVMBuilderRef b, bool value) {
  LLVMBuildStore(b, LLVMConstInt(LLVMGlobalGetValueType(e->flag), value, false), e->flag);
}

/* Ends a block that has the exception held and the flag clear. */
static void build_exit(Exposer *e, LLVMBuilderRef b, LLVMValueRef function) {
  if (!map_get(&e->raising, function)) {
    build_throw(&e->catchers, b);
    return;
  }
  set_flag(e, b, true);
  build_return(b, is_kind(result_type(function), LLVMVoidTypeKind)
                      ? NULL
                      : LLVMConstNull(result_type(function)));
}

static LLVMValueRef build_has_thrown(Exposer *e, LLVMBuilderRef b, bool native) {
  LLVMTypeRef type = LLVMGlobalGetValueType(e->flag);
  return LLVMBuildIsNotNull(
      b,
      native ? build_runtime_call(e->arena, b, "__adlir_has_exception", type, (LlvmValues){0})
             : LLVMBuildLoad2(b, type, e->flag, ""),
      "");
}

static void test_after(Exposer *e, LLVMValueRef call, bool handles) {
  LLVMValueRef function = function_of(call);
  LLVMBasicBlockRef pad = handles && LLVMIsAInvokeInst(call) ? LLVMGetUnwindDest(call) : NULL;
  call = LLVMIsAInvokeInst(call) ? bridge_invoke_to_call(call) : call;
  bool native = throws_natively(e->arena, call);
  call = native ? catch_natively(&e->catchers, call) : call;
  LLVMRemoveCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex,
                                  LLVMGetEnumAttributeKindForName("noreturn", strlen("noreturn")));
  LLVMBuilderRef b = llvm_builder_before(call);
  LLVMBasicBlockRef rest = bridge_split_block(LLVMGetNextInstruction(call));
  LLVMBasicBlockRef thrown = LLVMAppendBasicBlockInContext(LLVMGetValueContext(call), function, "");
  LLVMPositionBuilderAtEnd(b, LLVMGetInstructionParent(call));
  LLVMBuildCondBr(b, build_has_thrown(e, b, native), thrown, rest);
  LLVMPositionBuilderAtEnd(b, thrown);
  set_flag(e, b, false);
  if (pad)
    LLVMBuildBr(b, pad);
  else
    build_exit(e, b, function);
  LLVMDisposeBuilder(b);
}

static void replace_pad(Exposer *e, LLVMValueRef pad) {
  LLVMBuilderRef b = llvm_builder_before(pad);
  LLVMValueRef exception = build_runtime_call(e->arena, b, "__adlir_take_exception",
                                              LLVMTypeOf(e->flag), (LlvmValues){0});
  LLVMValueRef pair = LLVMBuildInsertValue(b, LLVMGetPoison(LLVMTypeOf(pad)), exception, 0, "");
  replace_instruction(
      pad, LLVMBuildInsertValue(b, pair, build_selector(&e->catchers, b, pad, exception), 1, ""));
  LLVMDisposeBuilder(b);
}

static void replace_resume(Exposer *e, LLVMValueRef resume) {
  LLVMBuilderRef b = llvm_builder_before(resume);
  build_runtime_call(e->arena, b, "__adlir_hold_exception", NULL,
                     LLVM_VALUES(LLVMBuildExtractValue(b, LLVMGetOperand(resume, 0), 0, "")));
  build_exit(e, b, function_of(resume));
  LLVMDisposeBuilder(b);
  LLVMInstructionEraseFromParent(resume);
}

static bool requests_raising(const Exposer *e, LLVMValueRef call) {
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
  return callee && get_note(e->arena, callee, NOTE_ACTIVITY) &&
         map_get(&e->raising, LLVMGetOperand(call, 0));
}

/* A landing pad loses its invokes before it gains a branch, so it may have no phis. */
static void remove_phis(Arena *arena, LLVMValueRef function) {
  EACH_OF (one, instructions_of(arena, function))
    if (LLVMIsALandingPadInst(one) && LLVMGetPreviousInstruction(one)) {
      clean_up_function(function, "reg2mem");
      return;
    }
}

static void expose_in(Exposer *e, LLVMValueRef function) {
  bool raising = map_get(&e->raising, function), changed = false;
  EACH_OF (one, instructions_of(e->arena, function)) {
    bool handles = raising || map_get(&e->handled, one);
    if (is_call(one) && (calls_raising(e, one) || requests_raising(e, one) ||
                         (handles && throws_natively(e->arena, one)))) {
      test_after(e, one, handles);
      changed = true;
    }
  }
  LlvmValues instructions = changed ? instructions_of(e->arena, function) : (LlvmValues){0};
  EACH (one, instructions)
    if (LLVMIsAInvokeInst(one))
      instructions.items[one_at] = bridge_invoke_to_call(one);
  EACH (one, instructions)
    if (LLVMIsALandingPadInst(one))
      replace_pad(e, one);
    else if (LLVMIsAResumeInst(one))
      replace_resume(e, one);
    else if (starts_with(callee_name(one), "llvm.eh.typeid.for"))
      replace_instruction(one, type_number(&e->catchers, LLVMGetOperand(one, 0)));
  if (raising)
    EACH_OF (name, LIST(Strings, const char *, "noreturn", "memory"))
      remove_attribute(function, name);
}

void expose_exceptions(Arena *arena, LLVMModuleRef part, CallTargets targets, LLVMModuleRef program,
                       Extraction *extraction) {
  Exposer e = {{arena, part, program, extraction}, arena, targets};
  EACH_FUNCTION (function, part)
    find_handled(&e, function);
  if (!e.handled.entries.count)
    return;
  EACH_FUNCTION (function, part)
    remove_phis(arena, function);
  find_raising(&e);
  LLVMTypeRef type = LLVMInt32TypeInContext(LLVMGetModuleContext(part));
  e.flag = LLVMAddGlobal(part, type, "adlir.thrown");
  LLVMSetInitializer(e.flag, LLVMConstNull(type));
  LLVMSetLinkage(e.flag, LLVMInternalLinkage);
  LLVMSetUnnamedAddress(e.flag, LLVMGlobalUnnamedAddr);
  LLVMSetThreadLocal(e.flag, true);
  EACH_FUNCTION (function, part)
    expose_in(&e, function);
}
