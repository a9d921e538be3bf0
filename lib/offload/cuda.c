/* Launches in CUDA sources.
 *
 * The host's IR of a source carries the device's, on the function that registers its kernels. For
 * a program with requests, that code becomes a module of kernels, and each kernel gets a function
 * that takes the place of cudaLaunchKernel in the code to differentiate. Other launches stay with
 * CUDA's runtime.
 *
 * The module has no access to the variables that the runtime has loaded, so an entry takes the
 * addresses of those that it uses. */
#include "offload/entries.h"
#include "offload/kernels.h"

#include <llvm-c/Comdat.h>
#include <string.h>

#define NOTE_LAUNCHER "cuda.launcher"

static const char code_kind[] = "adlir.device_code";

static unsigned code_id(LLVMModuleRef module) {
  return LLVMGetMDKindIDInContext(LLVMGetModuleContext(module), code_kind, sizeof code_kind - 1);
}

void carry_device_code(LLVMModuleRef host, const char *bitcode, size_t size) {
  LLVMContextRef context = LLVMGetModuleContext(host);
  LLVMValueRef registrar = LLVMGetNamedFunction(host, "__cuda_register_globals");
  LLVMMetadataRef text = LLVMMDStringInContext2(context, bitcode, size);
  if (registrar)
    LLVMGlobalSetMetadata(registrar, code_id(host), LLVMMDNodeInContext2(context, &text, 1));
}

/* Null if the function carries none. */
static LLVMModuleRef take_device_code(Arena *arena, LLVMValueRef function) {
  LLVMModuleRef host = LLVMGetGlobalParent(function);
  size_t count;
  LLVMValueMetadataEntry *all = LLVMGlobalCopyAllMetadata(function, &count);
  LLVMValueRef text = NULL;
  for (unsigned i = 0; i < count; i++)
    if (LLVMValueMetadataEntriesGetKind(all, i) == code_id(host))
      LLVMGetMDNodeOperands(LLVMMetadataAsValue(LLVMGetModuleContext(host),
                                                LLVMValueMetadataEntriesGetMetadata(all, i)),
                            &text);
  LLVMDisposeValueMetadataEntries(all);
  if (!text)
    return NULL;
  LLVMGlobalEraseMetadata(function, code_id(host));
  unsigned size;
  const char *bitcode = LLVMGetMDString(text, &size);
  return parse_trusted_module(
      LLVMGetModuleContext(host),
      (Source){"a CUDA source's kernels", arena_string(arena, bitcode, size), size});
}

typedef struct {
  Arena *arena;
  LLVMModuleRef program, device;
  Map placeholders; /* The device's kernel or variable -> what the host has for it. */
} Unit;

static void read_registrations_of(Unit *u, LLVMValueRef registrar) {
  EACH_OF (call, instructions_of(u->arena, registrar)) {
    const char *callee = is_call(call) ? name_of(LLVMGetCalledValue(call)) : "";
    if (!same_text(callee, "__cudaRegisterFunction") && !same_text(callee, "__cudaRegisterVar"))
      continue;
    const char *name = LLVMGetAsString(LLVMGetInitializer(LLVMGetOperand(call, 2)), &(size_t){0});
    LLVMValueRef symbol = find_named(u->device, name), placeholder = LLVMGetOperand(call, 1);
    bool fixed = LLVMIsAGlobalVariable(placeholder) && LLVMIsGlobalConstant(placeholder);
    if (symbol && !fixed && !marks_arguments(u->arena, symbol))
      map_put(u->arena, &u->placeholders, symbol, placeholder);
  }
}

/* A copy of it in another module would not hold the same. threadIdx and the like, which are weak,
 * hold nothing. */
static bool is_variable(const Unit *u, LLVMValueRef symbol) {
  return LLVMIsAGlobalVariable(symbol) &&
         LLVMGetPointerAddressSpace(LLVMTypeOf(symbol)) != SPACE_SHARED &&
         LLVMGetLinkage(symbol) != LLVMExternalWeakLinkage && !marks_arguments(u->arena, symbol) &&
         (!LLVMIsGlobalConstant(symbol) || map_get(&u->placeholders, symbol));
}

static LlvmValues variables_under(const Unit *u, LLVMValueRef start) {
  LlvmValues variables = {0};
  EACH_OF (symbol, symbols_under(u->arena, start))
    if (is_variable(u, symbol))
      PUSH(u->arena, variables, symbol);
  return variables;
}

/* As instructions, with the parameters for the variables. */
static LLVMValueRef with_parameters(const Map *parameters, LLVMBuilderRef builder, Arena *arena,
                                    LLVMValueRef value) {
  if (map_get(parameters, value))
    return LLVMBuildAddrSpaceCast(builder, map_get(parameters, value), LLVMTypeOf(value), "");
  if (!LLVMIsAConstantExpr(value))
    return value;
  LLVMValueRef inner = LLVMGetOperand(value, 0);
  if (LLVMGetConstOpcode(value) == LLVMAddrSpaceCast && map_get(parameters, inner))
    return map_get(parameters, inner);
  LLVMValueRef base = with_parameters(parameters, builder, arena, inner);
  if (base == inner || (!is_offset(value) && LLVMGetNumOperands(value) > 1))
    return value;
  if (!is_offset(value))
    return LLVMBuildCast(builder, LLVMGetConstOpcode(value), base, LLVMTypeOf(value), "");
  LlvmValues indices = {0};
  for (int i = 1; i < LLVMGetNumOperands(value); i++)
    PUSH(arena, indices, LLVMGetOperand(value, (unsigned)i));
  return LLVMBuildGEP2(builder, LLVMGetGEPSourceElementType(value), base, indices.items,
                       (unsigned)indices.count, "");
}

static bool inline_users(const Unit *u, LLVMValueRef entry) {
  bool any = false;
  EACH_OF (one, instructions_of(u->arena, entry)) {
    LLVMValueRef callee = is_call(one) ? LLVMIsAFunction(LLVMGetCalledValue(one)) : NULL;
    if (callee && variables_under(u, callee).count)
      any |= bridge_inline_call(one);
  }
  return any;
}

/* False if some use is out of reach, as in a recursion or behind a pointer to a function. */
static bool pass_variables(const Unit *u, LLVMValueRef entry, LlvmValues variables) {
  enum { DEEPEST_CALL = 12 };
  Map parameters = {0};
  EACH (variable, variables)
    map_put(
        u->arena, &parameters, variable,
        LLVMGetParam(entry, LLVMCountParams(entry) - (unsigned)(variables.count - variable_at)));
  for (int depth = 0; variables.count && depth < DEEPEST_CALL && inline_users(u, entry);)
    depth++;
  LLVMBuilderRef builder =
      llvm_builder_before(LLVMGetFirstInstruction(LLVMGetFirstBasicBlock(entry)));
  EACH_OF (one, instructions_of(u->arena, entry))
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(one); i++)
      LLVMSetOperand(one, i,
                     with_parameters(&parameters, builder, u->arena, LLVMGetOperand(one, i)));
  LLVMDisposeBuilder(builder);
  return !variables_under(u, entry).count;
}

/* x86-64 passes a dim3 as two integers. */
static void add_extents(Arena *arena, LLVMBuilderRef builder, const LLVMValueRef *halves,
                        LlvmValues *flat) {
  LLVMTypeRef word = LLVMTypeOf(halves[0]);
  PUSH(arena, *flat, LLVMBuildAnd(builder, halves[0], LLVMConstInt(word, UINT32_MAX, false), ""));
  PUSH(arena, *flat, LLVMBuildLShr(builder, halves[0], LLVMConstInt(word, 32, false), ""));
  PUSH(arena, *flat, LLVMBuildZExt(builder, halves[1], word, ""));
}

/* The parameters of cudaLaunchKernel. */
enum { STUB, GRID, BLOCK = 3, ARGUMENTS = 5, SHARED_BYTES, STREAM, LAUNCH_PARAMETERS };

static void add_launcher(const Unit *u, LLVMValueRef kernel, const char *entry,
                         LlvmValues variables) {
  Arena *arena = u->arena;
  LLVMValueRef stub = map_get(&u->placeholders, kernel),
               native = LLVMGetNamedFunction(u->program, "cudaLaunchKernel");
  LLVMValueRef launcher =
      add_private_function(arena, stub, format(arena, "%s.launch", entry), result_type(native),
                           value_types(arena, parameters_of(arena, native)));
  LLVMSetLinkage(launcher, LLVMExternalLinkage);
  set_note(launcher, NOTE_THUNK, "");
  set_note(launcher, NOTE_LAUNCHER, "");
  set_note(stub, NOTE_LAUNCHER, name_of(launcher));
  LLVMBuilderRef builder = begin_body(launcher);
  LlvmValues given = parameters_of(arena, launcher), flat = {0},
             stream = LLVM_VALUES(given.items[STREAM]);
  add_extents(arena, builder, given.items + GRID, &flat);
  add_extents(arena, builder, given.items + BLOCK, &flat);
  PUSH(arena, flat, given.items[SHARED_BYTES]);
  for (unsigned i = 0; i < LLVMCountParams(kernel); i++) {
    LLVMValueRef slot = build_byte_offset(builder, given.items[ARGUMENTS], sizeof(void *) * i);
    load_argument(arena, builder, kernel, i, LLVMBuildLoad2(builder, LLVMTypeOf(slot), slot, ""),
                  &flat);
  }
  EACH (variable, variables) {
    PUSH(arena, flat, map_get(&u->placeholders, variable));
    build_runtime_call(arena, builder, "__adlir_device_variable",
                       LLVMTypeOf(given.items[SHARED_BYTES]), LLVM_VALUES(LAST(flat)));
  }
  build_runtime_call(arena, builder, "__adlir_device_wait", NULL, stream);
  build_launch(arena, builder, entry, flat);
  build_runtime_call(arena, builder, "__adlir_device_wait", NULL, stream);
  build_return(builder, LLVMConstNull(result_type(native)));
  LLVMDisposeBuilder(builder);
}

/* Without an entry, a launch stays a call that cannot be seen into. */
static void offer_kernel(const Unit *u, LLVMValueRef kernel, int number) {
  Arena *arena = u->arena;
  LLVMContextRef context = LLVMGetValueContext(kernel);
  LlvmValues variables = variables_under(u, kernel);
  LlvmTypes addresses = {0};
  EACH (variable, variables) {
    if (!map_get(&u->placeholders, variable))
      return;
    PUSH(arena, addresses, LLVMPointerTypeInContext(context, 0));
  }
  const char *name = format(arena, "%s.%d" CUDA_SUFFIX, name_of(kernel), number);
  LLVMValueRef entry =
      add_kernel_entry(arena, kernel, name,
                       LIST(LlvmTypes, LLVMTypeRef, LLVMInt64TypeInContext(context)), addresses);
  if (!pass_variables(u, entry, variables)) {
    LLVMDeleteFunction(entry);
    return;
  }
  LLVMSetLinkage(entry, LLVMExternalLinkage);
  add_attribute(entry, "convergent", 0);
  add_launcher(u, kernel, name, variables);
}

/* Kernels become functions, and nothing of one source meets its namesake in another. */
static void make_private(const Unit *u) {
  EACH_OF (symbol, module_symbols(u->arena, u->device)) {
    if (LLVMIsAFunction(symbol) && LLVMGetFunctionCallConv(symbol) == LLVMPTXKernelCallConv) {
      LLVMSetFunctionCallConv(symbol, LLVMCCallConv);
      set_note(symbol, NOTE_KERNEL, "");
    }
    if (!LLVMIsDeclaration(symbol) && LLVMGetLinkage(symbol) != LLVMAppendingLinkage &&
        !is_registration(symbol))
      LLVMSetLinkage(symbol, LLVMInternalLinkage);
    if (!LLVMIsAGlobalAlias(symbol))
      LLVMSetComdat(symbol, NULL);
  }
}

static bool offer_kernels(Unit *u, LLVMValueRef registrar, int number) {
  bool ok = read_function_annotations(u->arena, u->device);
  read_registrations_of(u, registrar);
  make_private(u);
  EACH (pair, u->placeholders.entries)
    if (LLVMIsAFunction((LLVMValueRef)pair.key) && LLVMIsAFunction(pair.value) &&
        !get_note(u->arena, pair.value, NOTE_LAUNCHER))
      offer_kernel(u, (LLVMValueRef)pair.key, number);
  keep_own_annotations(u->arena, u->device);
  return run_llvm_passes(u->device, "globaldce", NULL) && ok;
}

LLVMModuleRef separate_cuda_kernels(Arena *arena, LLVMModuleRef program, bool *ok) {
  LLVMValueRef native = LLVMGetNamedFunction(program, "cudaLaunchKernel");
  LLVMModuleRef kernels = NULL;
  EACH_OF (symbol, module_symbols(arena, program)) {
    Unit u = {arena, program, LLVMIsAFunction(symbol) ? take_device_code(arena, symbol) : NULL};
    if (!u.device)
      continue;
    if (native && LLVMCountParams(native) == LAUNCH_PARAMETERS)
      *ok &= offer_kernels(&u, symbol, symbol_at);
    if (kernels)
      *ok &= link_library(kernels, u.device);
    kernels = kernels ? kernels : u.device;
  }
  if (kernels)
    summarise_entries(arena, program, kernels);
  return kernels;
}

void redirect_cuda_launches(Arena *arena, LLVMModuleRef part) {
  EACH_OF (call, calls_of(arena, part, "cudaLaunchKernel")) {
    LLVMValueRef stub = LLVMIsAFunction(LLVMGetOperand(call, STUB));
    const char *name = stub ? get_note(arena, stub, NOTE_LAUNCHER) : NULL;
    if (name)
      LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1,
                     LLVMGetNamedFunction(part, name));
  }
}

bool convert_cuda_launches(Arena *arena, LLVMModuleRef part) {
  redirect_cuda_launches(arena, part);
  bool any = false;
  EACH_FUNCTION (function, part)
    if (get_note(arena, function, NOTE_LAUNCHER) && get_note(arena, function, NOTE_THUNK)) {
      LLVMSetLinkage(function, LLVMInternalLinkage);
      any = true;
    }
  return !any ||
         run_llvm_passes(part, "always-inline,globaldce,function(sroa,gvn,dse,adce,sroa)", NULL);
}
