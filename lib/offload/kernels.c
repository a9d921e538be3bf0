/* Completes the module of kernels: adds the derivatives that the host's launches have come to ask
 * for, and gives each kernel the form that one side calls. */
#include "import/internal.h"

#include <llvm-c/Target.h>
#include <string.h>

typedef struct {
  Arena *arena;
  LLVMModuleRef module;
  LLVMContextRef context;
  LLVMTypeRef pointer, real, nothing;
} Maker;

/* UBSan's reports need variables of the host. A check that would have ended the program traps. */
static void drop_report(LLVMValueRef call) {
  if (LLVMIsAUnreachableInst(LLVMGetNextInstruction(call))) {
    LLVMModuleRef module = LLVMGetGlobalParent(function_of(call));
    LLVMTypeRef type = LLVMFunctionType(LLVMTypeOf(call), NULL, 0, false);
    LLVMBuilderRef builder = llvm_builder_before(call);
    LLVMBuildCall2(builder, type, LLVMGetOrInsertFunction(module, "llvm.trap", 9, type), NULL, 0,
                   "");
    LLVMDisposeBuilder(builder);
  }
  LLVMInstructionEraseFromParent(call);
}

static void drop_reports(Arena *arena, LLVMModuleRef module) {
  EACH_OF (one, all_instructions(arena, module))
    if (is_call(one) && starts_with(name_of(LLVMGetCalledValue(one)), "__ubsan_handle_"))
      drop_report(one);
}

static Maker maker_for(Arena *arena, LLVMModuleRef module) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  return (Maker){arena,
                 module,
                 context,
                 LLVMPointerTypeInContext(context, 0),
                 LLVMDoubleTypeInContext(context),
                 LLVMVoidTypeInContext(context)};
}

static LLVMValueRef marker_for(const Maker *m, char activity) {
  const char *name = activity == 'c'   ? "__adlir_const"
                     : activity == 'd' ? "__adlir_dup"
                                       : "__adlir_out";
  LLVMValueRef known = LLVMGetNamedGlobal(m->module, name);
  return known ? known : LLVMAddGlobal(m->module, LLVMInt32TypeInContext(m->context), name);
}

/* Each shadow or tangent follows its argument, and room for the adjoints of scalars comes last. */
static LlvmTypes derived_types(const Maker *m, LLVMValueRef entry, const char *activities) {
  LlvmTypes own = value_types(m->arena, parameters_of(m->arena, entry)), types = {0};
  EACH (type, own)
    for (int i = 0; i <= (activities[type_at] == 'd'); i++)
      PUSH(m->arena, types, type);
  if (strchr(activities, 'o'))
    PUSH(m->arena, types, m->pointer);
  return types;
}

static void add_up_adjoints(const Maker *m, LLVMBuilderRef builder, LLVMValueRef adjoints,
                            LLVMValueRef sums) {
  for (unsigned i = 0; i < LLVMCountStructElementTypes(LLVMTypeOf(adjoints)); i++)
    build_runtime_call(
        m->arena, builder, "__adlir_add_uniform_double", NULL,
        LLVM_VALUES(
            build_byte_offset(builder, sums, i * sizeof(double)),
            build_converted(builder, LLVMBuildExtractValue(builder, adjoints, i, ""), m->real)));
}

static void build_derived_body(const Maker *m, LLVMValueRef kernel, LLVMValueRef entry,
                               KernelName name) {
  LlvmValues arguments = LLVM_VALUES(entry);
  LlvmTypes adjoints = {0};
  LLVMValueRef next = LLVMGetFirstParam(kernel);
  for (const char *activity = name.activities; *activity; activity++) {
    PUSH(m->arena, arguments, marker_for(m, *activity));
    if (*activity == 'o')
      PUSH(m->arena, adjoints, LLVMTypeOf(next));
    for (int i = 0; i <= (*activity == 'd'); i++, next = LLVMGetNextParam(next))
      PUSH(m->arena, arguments, next);
  }
  LLVMTypeRef bundle = LLVMStructTypeInContext(m->context, adjoints.items, adjoints.count, false);
  LLVMBuilderRef builder = begin_body(kernel);
  const char *request =
      format(m->arena, "__enzyme_%s.%s", same_text(name.mode, "tangent") ? "fwddiff" : "autodiff",
             name_of(kernel));
  LLVMValueRef given =
      build_runtime_call(m->arena, builder, request, adjoints.count ? bundle : NULL, arguments);
  if (adjoints.count)
    add_up_adjoints(m, builder, given, next);
  build_return(builder, NULL);
  LLVMDisposeBuilder(builder);
}

/* A function of its own even for a plain launch, since a derivative calls the entry. */
static LLVMValueRef add_kernel(const Maker *m, const char *full_name, const char *place) {
  KernelName name = parse_kernel_name(m->arena, full_name);
  LLVMValueRef entry = LLVMGetNamedFunction(m->module, name.entry);
  if (!name.mode)
    return build_wrapper(m->arena, entry, entry);
  LLVMValueRef kernel = add_private_function(m->arena, entry, "adlir.derived", m->nothing,
                                             derived_types(m, entry, name.activities));
  set_note(kernel, NOTE_ENTRY, "derived");
  set_note(kernel, NOTE_PLACE, place);
  build_derived_body(m, kernel, entry, name);
  return kernel;
}

static const char *text_argument(LLVMValueRef call, unsigned at) {
  size_t length;
  return LLVMGetAsString(LLVMGetInitializer(LLVMGetOperand(call, at)), &length);
}

Strings add_launched_kernels(Arena *arena, LLVMModuleRef program, LLVMModuleRef kernels) {
  Maker m = maker_for(arena, kernels);
  Strings names = {0};
  LlvmValues calls = calls_of(arena, program, "__adlir_task_set_kernel");
  EACH_REVERSED (call, calls) {
    const char *name = format(arena, "%s", text_argument(call, 1));
    if (contains(names, name))
      continue;
    PUSH(arena, names, name);
    LLVMValueRef kernel = add_kernel(&m, name, text_argument(LLVMGetOperand(call, 0), 1));
    rename_value(kernel, short_kernel_name(arena, name));
    LLVMSetLinkage(kernel, LLVMExternalLinkage);
    set_note(kernel, NOTE_LAUNCHED, "");
  }
  EACH_FUNCTION (function, kernels)
    if (get_note(arena, function, NOTE_ENTRY) && !get_note(arena, function, NOTE_LAUNCHED))
      LLVMSetLinkage(function, LLVMInternalLinkage);
  run_llvm_passes(kernels, "globaldce", NULL);
  return names;
}

/* On the CPU a kernel takes the addresses of its arguments, as the driver does. */
static void add_host_form(const Maker *m, LLVMValueRef kernel) {
  const char *name = format(m->arena, "%s", name_of(kernel));
  rename_value(kernel, format(m->arena, "%s.flat", name));
  LLVMSetLinkage(kernel, LLVMInternalLinkage);
  LLVMValueRef form = add_private_function(m->arena, kernel, name, m->nothing,
                                           LIST(LlvmTypes, LLVMTypeRef, m->pointer));
  LLVMSetLinkage(form, LLVMExternalLinkage);
  LLVMBuilderRef builder = begin_body(form);
  LlvmValues parameters = parameters_of(m->arena, kernel), arguments = {0};
  EACH (parameter, parameters) {
    LLVMValueRef slot =
        build_byte_offset(builder, LLVMGetFirstParam(form), sizeof(void *) * parameter_at);
    PUSH(m->arena, arguments,
         LLVMBuildLoad2(builder, LLVMTypeOf(parameter),
                        LLVMBuildLoad2(builder, m->pointer, slot, ""), ""));
  }
  build_return(builder, build_plain_call(builder, kernel, arguments));
  LLVMDisposeBuilder(builder);
}

static LlvmValues launched_kernels(Arena *arena, LLVMModuleRef module) {
  LlvmValues kernels = {0};
  EACH_FUNCTION (function, module)
    if (get_note(arena, function, NOTE_LAUNCHED))
      PUSH(arena, kernels, function);
  return kernels;
}

void prepare_for_cpu(Arena *arena, LLVMModuleRef module) {
  drop_reports(arena, module);
  Maker m = maker_for(arena, module);
  LlvmValues kernels = launched_kernels(arena, module),
             shared = annotated(arena, module, "adlir_shared");
  EACH (kernel, kernels)
    add_host_form(&m, kernel);
  EACH (global, shared)
    rename_value(global, format(arena, "%s" SHARED_SUFFIX, name_of(global)));
}

static bool is_for_x86(LLVMValueRef call) {
  LLVMValueRef callee = LLVMGetCalledValue(call);
  return LLVMIsAInlineAsm(callee) || starts_with(name_of(callee), "llvm.x86.");
}

static bool port_instruction(LLVMValueRef one) {
  if (LLVMIsAInvokeInst(one))
    one = bridge_invoke_to_call(one);
  if (LLVMGetTypeKind(LLVMTypeOf(one)) == LLVMX86_FP80TypeKind || (is_call(one) && is_for_x86(one)))
    return report_at(one, "a kernel cannot use long double, assembly or x86 intrinsics "
                          "[ad-bad-launch]");
  if (is_call(one) && starts_with(name_of(LLVMGetCalledValue(one)), "llvm.threadlocal."))
    replace_instruction(one, LLVMGetOperand(one, 0));
  return true;
}

/* Any function may wait at a barrier, so LLVM must not move calls across branches. */
static void port_function(LLVMValueRef function, const char *arch) {
  static const char *const host_only[] = {"optnone",   "noinline",         "uwtable",        "ssp",
                                          "sspstrong", "sanitize_address", "sanitize_thread"};
  if (LLVMGetIntrinsicID(function))
    return;
  bool unoptimized = find_attribute(function, LLVMAttributeFunctionIndex, "optnone");
  for (int i = 0; i < COUNT_OF(host_only); i++)
    if (unoptimized || !same_text(host_only[i], "noinline"))
      remove_attribute(function, host_only[i]);
  remove_note(function, "target-features");
  remove_note(function, "tune-cpu");
  set_note(function, "target-cpu", arch);
  if (!same_text(name_of(function), "__adlir_coordinate"))
    add_attribute(function, "convergent", 0);
  LLVMSetPersonalityFn(function, NULL);
}

static void move_global(Arena *arena, LLVMValueRef global, unsigned space) {
  LLVMTypeRef type = LLVMGlobalGetValueType(global);
  const char *name = format(arena, "%s", name_of(global));
  rename_value(global, "");
  LLVMValueRef moved = LLVMAddGlobalInAddressSpace(LLVMGetGlobalParent(global), type, name, space);
  LLVMSetInitializer(moved,
                     space == SPACE_SHARED ? LLVMGetUndef(type) : LLVMGetInitializer(global));
  LLVMSetGlobalConstant(moved, space == SPACE_CONSTANT);
  LLVMSetLinkage(moved, LLVMInternalLinkage);
  LLVMSetAlignment(moved, LLVMGetAlignment(global));
  LLVMReplaceAllUsesWith(global, LLVMConstAddrSpaceCast(moved, LLVMTypeOf(global)));
  LLVMDeleteGlobal(global);
}

bool prepare_for_gpu(Arena *arena, LLVMModuleRef module, const char *arch) {
  drop_reports(arena, module);
  bool ok = apply_address_spaces(arena, module);
  EACH_OF (one, all_instructions(arena, module))
    ok &= port_instruction(one);
  EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function))
      clean_up_function(function, "unreachableblockelim");
  EACH_FUNCTION (function, module)
    port_function(function, arch);
  LlvmValues shared = annotated(arena, module, "adlir_shared");
  LlvmValues constant = annotated(arena, module, "adlir_constant"),
             kernels = launched_kernels(arena, module);
  EACH (global, shared)
    move_global(arena, global, SPACE_SHARED);
  EACH (global, constant)
    move_global(arena, global, SPACE_CONSTANT);
  EACH (kernel, kernels)
    LLVMSetFunctionCallConv(kernel, LLVMPTXKernelCallConv);
  bridge_erase_module_flags(module);
  return ok;
}
