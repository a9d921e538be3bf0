/* Splits the thunks, with a copy of what they reach, off from the program.
 *
 * The part starts as a clone in which every other definition is `available_externally`: LLVM may
 * inline and fold it, and whatever still refers to it afterwards means the program's own. Bodies
 * that are still called directly become private copies, for the pipeline to differentiate. */
#include "bridge/debug.h"
#include "import/internal.h"
#include "parallel/openmp.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>

static bool address_escapes(LLVMValueRef address) {
  EACH_LLVM_USE (use, address) {
    LLVMValueRef user = LLVMGetUser(use);
    bool accessed = LLVMIsALoadInst(user) || LLVMIsAMemIntrinsic(user) ||
                    (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != address);
    if (is_offset(user) ? address_escapes(user) : !accessed)
      return true;
  }
  return false;
}

/* `unnamed_addr` tells the analysis that nothing points to a variable. */
static void expose_locals(Arena *arena, LLVMModuleRef program, Extraction *extraction) {
  EACH_OF (symbol, module_symbols(arena, program)) {
    if (!has_local_linkage(symbol))
      continue;
    if (LLVMIsAGlobalVariable(symbol) && !address_escapes(symbol))
      LLVMSetUnnamedAddress(symbol, LLVMGlobalUnnamedAddr);
    LocalSymbol local = {format(arena, "%s", name_of(symbol)), NULL, LLVMGetLinkage(symbol)};
    rename_value(symbol, format(arena, "%s.local", local.name));
    local.exposed_name = format(arena, "%s", name_of(symbol));
    LLVMSetLinkage(symbol, LLVMExternalLinkage);
    LLVMSetVisibility(symbol, LLVMHiddenVisibility);
    PUSH(arena, extraction->locals, local);
  }
}

static bool is_thunk(Arena *arena, LLVMValueRef symbol) {
  return LLVMIsAFunction(symbol) && get_note(arena, symbol, NOTE_THUNK);
}

void lend_definitions(Arena *arena, LLVMModuleRef module) {
  LLVMSetModuleInlineAsm2(module, "", 0);
  EACH_OF (symbol, module_symbols(arena, module)) {
    if (LLVMIsAGlobalAlias(symbol)) {
      LLVMReplaceAllUsesWith(symbol, LLVMAliasGetAliasee(symbol));
      LLVMSetLinkage(symbol, LLVMInternalLinkage);
    } else if (LLVMGetLinkage(symbol) == LLVMAppendingLinkage) {
      LLVMDeleteGlobal(symbol);
    } else if (!LLVMIsDeclaration(symbol) && !has_local_linkage(symbol) &&
               !is_thunk(arena, symbol)) {
      LLVMSetLinkage(symbol, LLVMAvailableExternallyLinkage);
      LLVMSetComdat(symbol, NULL);
    }
  }
}

static LLVMValueRef keep_alive(LLVMModuleRef part, CallTargets targets) {
  LlvmValues functions = targets.all;
  LLVMTypeRef pointer = LLVMPointerTypeInContext(LLVMGetModuleContext(part), 0);
  LLVMValueRef list = LLVMConstArray2(pointer, functions.items, (uint64_t)functions.count);
  LLVMValueRef keeper = LLVMAddGlobal(part, LLVMTypeOf(list), "adlir.targets");
  LLVMSetInitializer(keeper, list);
  return keeper;
}

/* One that needs new kinds of targets is given up early, and has to be made again. */
static LLVMModuleRef simplified_clone(Arena *arena, LLVMModuleRef program,
                                      LLVMTargetMachineRef machine, CallKinds *kinds,
                                      DebugLevel level, Extraction *extraction) {
  LLVMModuleRef part = level ? bridge_clone_sharing_debug_info(program) : LLVMCloneModule(program);
  if (level == DEBUG_STEPS)
    mark_lines(part);
  call_resolvers(arena, part);
  remove_trampolines(arena, part);
  convert_regions(arena, part);
  CallTargets targets = find_call_targets(arena, part, kinds);
  apply_likenesses(arena, part);
  mark_places(arena, part);
  note_callback_uses(arena, part);
  lend_definitions(arena, part);
  LLVMValueRef keeper = keep_alive(part, targets);
  mute_regions(arena, part);
  prepare_fortran(arena, part);
  spell_device_code(arena, part);
  redirect_cuda_launches(arena, part);
  describe_eigen_products(arena, part);
  bool ok =
      adapt_rules(arena, part) && run_llvm_passes(part, "globaldce", NULL) && check_limits(part);
  if (ok)
    relax_strict_floats(arena, part);
  ok = ok && apply_models(arena, part, program);
  if (ok) {
    release_dispatchers(part);
    note_thread_calls(arena, part);
    list_variable_arguments(arena, part);
    hide_obstacles(arena, part);
    expose_exceptions(arena, part, targets, program, extraction);
  }
  ok = ok && inline_part(arena, part, machine) && convert_cuda_launches(arena, part);
  kinds->grew = ok && add_call_kinds(arena, part, kinds);
  if (!ok || kinds->grew || !simplify_part(arena, part, machine, targets, level == DEBUG_STEPS) ||
      !retype_device_values(arena, part)) {
    LLVMDisposeModule(part);
    return NULL;
  }
  LLVMDeleteGlobal(keeper);
  return part;
}

/* Calls go to the copy; a pointer to the function still equals the program's. */
static void make_private_copy(Arena *arena, LLVMModuleRef part, LLVMValueRef function) {
  const char *name = format(arena, "%s", name_of(function));
  rename_value(function, format(arena, "%s.primal", name));
  LLVMValueRef original = LLVMAddFunction(part, name, LLVMGlobalGetValueType(function));
  LLVMSetVisibility(original, LLVMGetVisibility(function));
  LLVMSetUnnamedAddress(original, LLVMGetUnnamedAddress(function));
  LLVMSetFunctionCallConv(original, LLVMGetFunctionCallConv(function));
  LLVMSetLinkage(function, LLVMInternalLinkage);
  set_note(function, NOTE_COPY, "");
  LLVMReplaceAllUsesWith(function, original);
  LlvmValues users = {0};
  EACH_LLVM_USE (use, original)
    if (is_call(LLVMGetUser(use)))
      PUSH(arena, users, LLVMGetUser(use));
  EACH (call, users) {
    LLVMValueRef callee = LLVMGetCalledValue(call);
    if (callee == original)
      LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1, function);
    else if (LLVMIsAFunction(callee) && get_note(arena, callee, NOTE_ACTIVITY) &&
             LLVMGetOperand(call, 0) == original)
      LLVMSetOperand(call, 0, function);
  }
}

static void return_definitions(Arena *arena, LLVMModuleRef part) {
  EACH_OF (symbol, module_symbols(arena, part)) {
    if (LLVMGetLinkage(symbol) != LLVMAvailableExternallyLinkage) {
      if (LLVMIsAFunction(symbol) && has_local_linkage(symbol))
        set_note(symbol, NOTE_COPY, "");
    } else if (LLVMIsAFunction(symbol)) {
      make_private_copy(arena, part, symbol);
    } else {
      LLVMSetInitializer(symbol, NULL);
      LLVMSetLinkage(symbol, LLVMExternalLinkage);
    }
  }
}

static void clear_declarations(LLVMModuleRef part) {
  EACH_GLOBAL (global, part)
    if (LLVMIsDeclaration(global))
      LLVMGlobalClearMetadata(global);
}

Extraction extract_thunks(Arena *arena, LLVMModuleRef program, LLVMTargetMachineRef machine,
                          Map hierarchy, Origins *origins) {
  Extraction extraction = {0};
  if (!split_coroutines(program))
    return extraction;
  expose_locals(arena, program, &extraction);
  CallKinds kinds = {hierarchy};
  LLVMModuleRef part;
  do
    part = simplified_clone(arena, program, machine, &kinds, origins->level, &extraction);
  while (kinds.grew);
  if (!part)
    return extraction;
  remove_slot_notes(arena, part);
  remove_slot_notes(arena, program);
  call_rules(arena, part);
  return_definitions(arena, part);
  run_llvm_passes(part, "globaldce", NULL);
  mark_typed_pointers(arena, part);
  if (origins->level)
    set_origins_aside(arena, part, origins);
  else
    run_llvm_passes(part, "strip-nonlinetable-debuginfo", NULL);
  clear_declarations(part);
  EACH_FUNCTION (function, program)
    if (is_thunk(arena, function))
      bridge_delete_body(function);
  remove_annotations(arena, program);
  extraction.part = part;
  return extraction;
}

/* They would make the output look as if it still had to be differentiated. */
static void erase_request_functions(LLVMModuleRef program) {
  for (LLVMValueRef function = LLVMGetFirstFunction(program), next; function; function = next) {
    next = LLVMGetNextFunction(function);
    if (is_request_function(function) && !LLVMGetFirstUse(function))
      LLVMDeleteFunction(function);
  }
}

bool rejoin_thunks(LLVMModuleRef program, const Extraction *extraction, LLVMModuleRef part) {
  if (!link_library(program, part))
    return false;
  EACH (local, extraction->locals) {
    LLVMValueRef symbol = find_named(program, local.exposed_name);
    LLVMSetLinkage(symbol, local.linkage);
    rename_value(symbol, local.name);
  }
  erase_request_functions(program);
  return true;
}
