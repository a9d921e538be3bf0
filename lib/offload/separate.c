/* Takes a program's AD_KERNELs out into a module of their own, and leaves thunks that launch them.
 */
#include "offload/entries.h"

#include <llvm-c/Comdat.h>
#include <string.h>

static const char *entry_of(Arena *arena, LLVMValueRef kernel) {
  const char *name = format(arena, "%s.entry", name_of(kernel));
  if (!LLVMGetNamedFunction(LLVMGetGlobalParent(kernel), name))
    add_kernel_entry(arena, kernel, name, (LlvmTypes){0}, (LlvmTypes){0});
  return name;
}

/* The thunk takes the kernel's arguments, then the six extents. */
static LLVMValueRef build_launch_thunk(Arena *arena, LLVMValueRef call, LlvmValues arguments) {
  LLVMValueRef kernel = LLVMGetCalledValue(call);
  LLVMValueRef thunk =
      add_private_function(arena, function_of(call), format(arena, "%s.launch", name_of(kernel)),
                           result_type(kernel), value_types(arena, arguments));
  set_note(thunk, NOTE_THUNK, "");
  LLVMBuilderRef builder = begin_body(thunk);
  LlvmValues given = parameters_of(arena, thunk), flat = {0};
  int count = (int)LLVMCountParams(kernel);
  APPEND(arena, flat, ((LlvmValues){given.items + count, given.count - count, 0}));
  for (int i = 0; i < count; i++)
    flatten_argument(arena, builder, kernel, (unsigned)i, given.items[i], &flat);
  LLVMValueRef launch = build_launch(arena, builder, entry_of(arena, kernel), flat);
  set_note(LLVMGetCalledValue(launch), NOTE_PLACE, place_of(arena, call));
  build_return(builder, NULL);
  LLVMDisposeBuilder(builder);
  return thunk;
}

static const char *fault_of(Arena *arena, LLVMValueRef call) {
  LLVMValueRef kernel = call ? LLVMIsAFunction(LLVMGetCalledValue(call)) : NULL;
  if (!kernel || !get_note(arena, kernel, NOTE_KERNEL))
    return "the last argument of ad_launch must be a call of an AD_KERNEL function, by its name";
  const char *name = source_name(arena, name_of(kernel));
  if (LLVMIsDeclaration(kernel))
    return format(arena, "the kernel '%s' has no body; compile its source with ad-cc", name);
  if (!is_kind(returned_type(kernel), LLVMVoidTypeKind) ||
      LLVMIsFunctionVarArg(LLVMGlobalGetValueType(kernel)))
    return format(arena, "the kernel '%s' must return nothing, and take fixed arguments", name);
  return NULL;
}

static bool bind_launch(Arena *arena, LLVMValueRef launch) {
  LLVMValueRef call = previous_call(arena, launch);
  const char *fault = fault_of(arena, call);
  if (fault) {
    report_at(launch, "%s [ad-bad-launch]", fault);
  } else {
    call = LLVMIsAInvokeInst(call) ? bridge_invoke_to_call(call) : call;
    LlvmValues arguments = call_arguments(arena, call);
    /* The extents are read after the call, from variables that were set before it. */
    LLVMBuilderRef builder = llvm_builder_before(call);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(launch); i++)
      PUSH(arena, arguments, repeat_before(builder, LLVMGetOperand(launch, i)));
    replace_instruction(
        call, build_plain_call(builder, build_launch_thunk(arena, call, arguments), arguments));
    LLVMDisposeBuilder(builder);
  }
  LLVMInstructionEraseFromParent(launch);
  return !fault;
}

static bool is_hosts_variable(LLVMValueRef symbol, const Map *shared) {
  return LLVMIsAGlobalVariable(symbol) && !LLVMIsGlobalConstant(symbol) &&
         LLVMGetLinkage(symbol) != LLVMAppendingLinkage && !map_get(shared, symbol);
}

/* With a definition, LLVM would take it to keep its first value, and no use would be left to
 * refuse.
 */
static void borrow_variable(LLVMValueRef global) {
  LLVMSetInitializer(global, NULL);
  LLVMSetLinkage(global, LLVMExternalLinkage);
  LLVMGlobalClearMetadata(global);
}

static LLVMModuleRef clone_kernels(Arena *arena, LLVMModuleRef program) {
  LLVMModuleRef kernels = LLVMCloneModule(program);
  LLVMSetModuleInlineAsm2(kernels, "", 0);
  LlvmValues symbols = module_symbols(arena, kernels),
             blocks = annotated(arena, kernels, "adlir_shared");
  Map shared = {0};
  EACH (global, blocks)
    map_add(arena, &shared, global);
  EACH (symbol, symbols) {
    bool function = LLVMIsAFunction(symbol);
    if (function ? get_note(arena, symbol, NOTE_ENTRY) != NULL : is_registration(symbol))
      LLVMSetLinkage(symbol, LLVMExternalLinkage);
    else if (is_hosts_variable(symbol, &shared))
      borrow_variable(symbol);
    else if (!LLVMIsDeclaration(symbol) && LLVMGetLinkage(symbol) != LLVMAppendingLinkage)
      LLVMSetLinkage(symbol, LLVMInternalLinkage);
    if (!LLVMIsAGlobalAlias(symbol))
      LLVMSetComdat(symbol, NULL);
  }
  keep_own_annotations(arena, kernels);
  run_llvm_passes(kernels, "globaldce", NULL);
  return kernels;
}

static void forbid_calls(Arena *arena, LLVMValueRef kernel) {
  LLVMLinkage linkage = LLVMGetLinkage(kernel);
  bridge_delete_body(kernel);
  LLVMSetLinkage(kernel, linkage);
  LLVMBuilderRef builder = begin_body(kernel);
  insert_failure(LLVMBuildUnreachable(builder),
                 format(arena, "error: the kernel '%s' was called, but can only be launched",
                        source_name(arena, name_of(kernel))));
  LLVMDisposeBuilder(builder);
}

/* Requests in what only kernels use must not be taken for the host's. */
static void erase_kernel_code(Arena *arena, LLVMModuleRef program, LLVMModuleRef kernels) {
  EACH_FUNCTION (function, program)
    if (get_note(arena, function, NOTE_KERNEL) && !LLVMIsDeclaration(function))
      forbid_calls(arena, function);
  for (bool erased = true; erased;) {
    erased = false;
    EACH_OF (symbol, module_symbols(arena, program))
      if (LLVMIsAFunction(symbol) && has_local_linkage(symbol) && !LLVMGetFirstUse(symbol) &&
          LLVMGetNamedFunction(kernels, name_of(symbol))) {
        LLVMDeleteFunction(symbol);
        erased = true;
      }
  }
}

LLVMModuleRef separate_kernels(Arena *arena, LLVMModuleRef program, bool *ok) {
  LlvmValues launches = calls_of(arena, program, "__adlir_launch");
  if (!launches.count)
    return NULL;
  *ok &= read_function_annotations(arena, program);
  EACH (launch, launches)
    *ok &= bind_launch(arena, launch);
  LLVMModuleRef kernels = clone_kernels(arena, program);
  summarise_entries(arena, program, kernels);
  erase_kernel_code(arena, program, kernels);
  EACH_FUNCTION (function, kernels)
    if (get_note(arena, function, NOTE_LAUNCH))
      *ok = report_at(
          direct_calls(arena, function_of(direct_calls(arena, function).items[0])).items[0],
          "a kernel cannot launch another [ad-bad-launch]");
  return kernels;
}
