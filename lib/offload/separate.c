/* Takes a program's kernels out into a module of their own, and leaves thunks that launch them.
 *
 * Each kernel gets an entry, which takes its arguments flattened: a struct that holds pointers or
 * is small comes as its scalars, so that each buffer is an argument of its own. */
#include "import/internal.h"

#include <llvm-c/Comdat.h>
#include <string.h>

enum { MOST_LEAVES = 32 };

/* The type of a kernel's parameter in the source. */
static LLVMTypeRef passed_type(LLVMValueRef kernel, unsigned at, bool *in_memory) {
  LLVMAttributeRef by_value = find_attribute(kernel, at + 1, "byval");
  *in_memory = by_value;
  return by_value ? LLVMGetTypeAttributeValue(by_value) : LLVMTypeOf(LLVMGetParam(kernel, at));
}

static Leaves pieces_of(Arena *arena, LLVMModuleRef module, LLVMTypeRef type) {
  Leaves leaves = leaves_of(arena, module, type), whole = {0};
  EACH (leaf, leaves)
    if (leaves.count <= MOST_LEAVES || is_kind(leaf.type, LLVMPointerTypeKind))
      return leaves;
  PUSH(arena, whole, (Leaf){type, 0});
  return whole;
}

static LlvmTypes flat_types(Arena *arena, LLVMValueRef kernel) {
  LlvmTypes types = {0};
  for (unsigned i = 0; i < LLVMCountParams(kernel); i++) {
    Leaves pieces =
        pieces_of(arena, LLVMGetGlobalParent(kernel), passed_type(kernel, i, &(bool){0}));
    EACH (piece, pieces)
      PUSH(arena, types, piece.type);
  }
  return types;
}

static bool is_whole(Leaves pieces, LLVMTypeRef type, bool in_memory) {
  return !in_memory && pieces.count == 1 && pieces.items[0].type == type;
}

static LLVMValueRef assemble_argument(Arena *arena, LLVMBuilderRef builder, LLVMValueRef kernel,
                                      unsigned at, LLVMValueRef *next) {
  bool in_memory;
  LLVMTypeRef type = passed_type(kernel, at, &in_memory);
  Leaves pieces = pieces_of(arena, LLVMGetGlobalParent(kernel), type);
  LLVMValueRef first = *next, home = LLVMBuildAlloca(builder, type, "");
  LLVMSetAlignment(home, 16);
  EACH (piece, pieces) {
    if (!is_whole(pieces, type, in_memory))
      LLVMSetAlignment(
          LLVMBuildStore(builder, *next, build_byte_offset(builder, home, piece.offset)), 1);
    *next = LLVMGetNextParam(*next);
  }
  return is_whole(pieces, type, in_memory) ? first
         : in_memory                       ? home
                                           : LLVMBuildLoad2(builder, type, home, "");
}

static LLVMValueRef entry_of(Arena *arena, LLVMValueRef kernel) {
  const char *name = format(arena, "%s.entry", name_of(kernel));
  LLVMValueRef entry = LLVMGetNamedFunction(LLVMGetGlobalParent(kernel), name);
  if (entry)
    return entry;
  entry = add_private_function(arena, kernel, name, result_type(kernel), flat_types(arena, kernel));
  set_note(entry, NOTE_ENTRY, "");
  LLVMBuilderRef builder = begin_body(entry);
  LlvmValues arguments = {0};
  LLVMValueRef next = LLVMGetFirstParam(entry);
  for (unsigned i = 0; i < LLVMCountParams(kernel); i++)
    PUSH(arena, arguments, assemble_argument(arena, builder, kernel, i, &next));
  build_return(builder, build_plain_call(builder, kernel, arguments));
  LLVMDisposeBuilder(builder);
  return entry;
}

static void flatten_argument(Arena *arena, LLVMBuilderRef builder, LLVMValueRef kernel, unsigned at,
                             LLVMValueRef value, LlvmValues *flat) {
  bool in_memory;
  LLVMTypeRef type = passed_type(kernel, at, &in_memory);
  Leaves pieces = pieces_of(arena, LLVMGetGlobalParent(kernel), type);
  if (is_whole(pieces, type, in_memory))
    PUSH(arena, *flat, value);
  else if (!in_memory)
    APPEND(arena, *flat, split_into_scalars(arena, builder, value));
  else
    EACH (piece, pieces) {
      PUSH(
          arena, *flat,
          LLVMBuildLoad2(builder, piece.type, build_byte_offset(builder, value, piece.offset), ""));
      LLVMSetAlignment(LAST(*flat), 1);
    }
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
  LLVMValueRef marker = add_private_function(arena, thunk, "adlir.launch", result_type(kernel),
                                             value_types(arena, flat));
  LLVMSetLinkage(marker, LLVMExternalLinkage);
  set_note(marker, NOTE_OP, kind_name(OP_LAUNCH));
  set_note(marker, NOTE_LAUNCH, name_of(entry_of(arena, kernel)));
  set_note(marker, NOTE_PLACE, place_of(arena, call));
  build_return(builder, build_plain_call(builder, marker, flat));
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

/* Which buffers a kernel may write floats to is known once its variables have become values. */
static void note_writes(Arena *arena, LLVMModuleRef program, LLVMModuleRef kernels) {
  LLVMModuleRef copy = LLVMCloneModule(kernels);
  remove_annotations(arena, copy);
  EACH_FUNCTION (function, copy) {
    remove_attribute(function, "optnone");
    remove_attribute(function, "noinline");
    if (get_note(arena, function, NOTE_KERNEL))
      add_attribute(function, "alwaysinline", 0);
  }
  run_llvm_passes(copy, "function(sroa),always-inline,cgscc(inline),function(sroa)", NULL);
  EACH_FUNCTION (marker, program) {
    const char *entry = get_note(arena, marker, NOTE_LAUNCH);
    if (entry)
      set_note(marker, NOTE_WRITES, written_parameters(arena, LLVMGetNamedFunction(copy, entry)));
  }
  LLVMDisposeModule(copy);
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
  note_writes(arena, program, kernels);
  erase_kernel_code(arena, program, kernels);
  EACH_FUNCTION (function, kernels)
    if (get_note(arena, function, NOTE_LAUNCH))
      *ok = report_at(
          direct_calls(arena, function_of(direct_calls(arena, function).items[0])).items[0],
          "a kernel cannot launch another [ad-bad-launch]");
  return kernels;
}
