/* Completes the module of kernels: adds the derivatives that the host's launches have come to ask
 * for, and gives each kernel the form that one side calls. */
#include "offload/kernels.h"

#include "offload/entries.h"

#include <llvm-c/Target.h>
#include <stdio.h>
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

static LLVMValueRef marker_named(const Maker *m, const char *name) {
  LLVMValueRef known = LLVMGetNamedGlobal(m->module, name);
  return known ? known : LLVMAddGlobal(m->module, LLVMInt32TypeInContext(m->context), name);
}

static int copies_of(KernelOrder order, char activity) {
  return activity == 'd' ? 1 + order.width : 1;
}

/* As kernel_parameters lists them. */
static LlvmTypes derived_types(const Maker *m, LLVMValueRef inner, KernelOrder order) {
  LlvmTypes own = value_types(m->arena, parameters_of(m->arena, inner)), types = {0};
  EACH (type, own)
    for (int i = 0; i < copies_of(order, order.activities[type_at]); i++)
      PUSH(m->arena, types, type);
  if (strchr(order.activities, 'o'))
    PUSH(m->arena, types, m->pointer);
  return types;
}

/* A further order knows an atomic addition, but not the warp's. */
static void add_up_adjoints(const Maker *m, LLVMBuilderRef builder, LLVMValueRef adjoints,
                            LLVMValueRef sums, bool is_last) {
  for (unsigned i = 0; i < LLVMCountStructElementTypes(LLVMTypeOf(adjoints)); i++) {
    LLVMValueRef sum = build_byte_offset(builder, sums, i * sizeof(double));
    LLVMValueRef term =
        build_converted(builder, LLVMBuildExtractValue(builder, adjoints, i, ""), m->real);
    if (is_last)
      build_runtime_call(m->arena, builder, "__adlir_add_uniform_double", NULL,
                         LLVM_VALUES(sum, term));
    else
      LLVMBuildAtomicRMW(builder, LLVMAtomicRMWBinOpFAdd, sum, term, LLVMAtomicOrderingMonotonic,
                         false);
  }
}

static void build_derived_body(const Maker *m, LLVMValueRef kernel, LLVMValueRef inner,
                               KernelOrder order, bool is_last) {
  LlvmValues arguments = LLVM_VALUES(inner);
  if (order.width > 1)
    APPEND(m->arena, arguments,
           LLVM_VALUES(
               marker_named(m, "__adlir_width"),
               LLVMConstInt(LLVMInt32TypeInContext(m->context), (unsigned)order.width, false)));
  LlvmTypes adjoints = {0};
  LLVMValueRef next = LLVMGetFirstParam(kernel);
  for (const char *activity = order.activities; *activity; activity++) {
    PUSH(m->arena, arguments,
         marker_named(m, *activity == 'c'   ? "__adlir_const"
                         : *activity == 'd' ? "__adlir_dup"
                                            : "__adlir_out"));
    if (*activity == 'o')
      PUSH(m->arena, adjoints, LLVMTypeOf(next));
    for (int i = 0; i < copies_of(order, *activity); i++, next = LLVMGetNextParam(next))
      PUSH(m->arena, arguments, next);
  }
  LLVMTypeRef bundle = LLVMStructTypeInContext(m->context, adjoints.items, adjoints.count, false);
  LLVMBuilderRef builder = begin_body(kernel);
  const char *request =
      format(m->arena, "__enzyme_%s.%s", order.reverse ? "autodiff" : "fwddiff", name_of(kernel));
  LLVMValueRef given =
      build_runtime_call(m->arena, builder, request, adjoints.count ? bundle : NULL, arguments);
  if (adjoints.count)
    add_up_adjoints(m, builder, given, next, is_last);
  build_return(builder, NULL);
  LLVMDisposeBuilder(builder);
}

/* A function of its own even for a plain launch, since a derivative calls the entry. */
static LLVMValueRef add_kernel(const Maker *m, LLVMValueRef entry, KernelName name,
                               const char *place) {
  LLVMValueRef kernel = name.orders.count ? entry : build_wrapper(m->arena, entry, entry);
  EACH (order, name.orders) {
    LLVMValueRef inner = kernel;
    kernel = add_private_function(m->arena, entry, format(m->arena, "%s.derived", name.entry),
                                  m->nothing, derived_types(m, inner, order));
    set_note(kernel, NOTE_ENTRY, "derived");
    set_note(kernel, NOTE_PLACE, place);
    build_derived_body(m, kernel, inner, order, order_at + 1 == name.orders.count);
  }
  return kernel;
}

static const char *text_argument(LLVMValueRef call, unsigned at) {
  size_t length;
  return LLVMGetAsString(LLVMGetInitializer(LLVMGetOperand(call, at)), &length);
}

/* Of a block, or 0. */
static int64_t threads_of(Arena *arena, LLVMValueRef task) {
  enum { FIRST_OF_BLOCK = 4 };
  int64_t threads = 1;
  EACH_OF (call, users_of(arena, task))
    for (unsigned i = FIRST_OF_BLOCK;
         is_call(call) && same_text(name_of(LLVMGetCalledValue(call)), "__adlir_task_set_shape") &&
         i < FIRST_OF_BLOCK + 3;
         i++)
      threads *= LLVMIsAConstantInt(LLVMGetOperand(call, i))
                     ? LLVMConstIntGetSExtValue(LLVMGetOperand(call, i)) & 0xffff
                     : 0;
  return threads;
}

/* The shadows of the pointers would be stored only by the gradient, which runs after those of the
 * kernels that follow them. */
static bool check_pointer_stores(Arena *arena, LLVMValueRef entry, KernelName name,
                                 const char *place) {
  const char *stores = get_note(arena, entry, NOTE_STORES);
  EACH_OF (parameter, kernel_parameters(arena, name, 0))
    if (parameter.is_adjoint && parameter.origin >= 0 && stores[parameter.origin] == 'p') {
      fprintf(stderr,
              "%s: error: '%s' stores pointers where they lead to derivatives; store them from the "
              "host [ad-unsupported]\n",
              place, source_name(arena, name.entry));
      return false;
    }
  return true;
}

static const char *depths_of(Arena *arena, LLVMValueRef entry, KernelName name) {
  const char *own = get_note(arena, entry, NOTE_DEPTHS);
  KernelParameters parameters = kernel_parameters(arena, name, (int)strlen(own));
  char *depths = NEW_ARRAY(arena, char, parameters.count + 1);
  EACH (parameter, parameters)
    depths[parameter_at] = (char)(parameter.origin < 0 ? '0' : own[parameter.origin]);
  return depths;
}

static bool add_launch(const Maker *m, LLVMValueRef call, LaunchedKernels *all) {
  Arena *arena = m->arena;
  const char *full_name = format(arena, "%s", text_argument(call, 1)),
             *place = text_argument(LLVMGetOperand(call, 0), 1);
  int64_t threads = threads_of(arena, LLVMGetOperand(call, 0));
  EACH (known, *all)
    if (same_text(known.name, full_name)) {
      all->items[known_at].threads = !threads || !known.threads ? 0
                                     : threads > known.threads  ? threads
                                                                : known.threads;
      return true;
    }
  KernelName name = parse_kernel_name(arena, full_name);
  LLVMValueRef entry = LLVMGetNamedFunction(m->module, name.entry);
  if (!entry)
    return true;
  PUSH(arena, *all, (LaunchedKernel){full_name, depths_of(arena, entry, name), threads});
  LLVMValueRef kernel = add_kernel(m, entry, name, place);
  rename_value(kernel, short_kernel_name(arena, full_name));
  LLVMSetLinkage(kernel, LLVMExternalLinkage);
  set_note(kernel, NOTE_LAUNCHED, "");
  return check_pointer_stores(arena, entry, name, place);
}

LaunchedKernels add_launched_kernels(Arena *arena, LLVMModuleRef program, LLVMModuleRef kernels,
                                     bool *ok) {
  Maker m = maker_for(arena, kernels);
  LaunchedKernels all = {0};
  LlvmValues calls = calls_of(arena, program, "__adlir_task_set_kernel");
  EACH_REVERSED (call, calls)
    *ok &= add_launch(&m, call, &all);
  EACH_FUNCTION (function, kernels)
    if (get_note(arena, function, NOTE_ENTRY) && !get_note(arena, function, NOTE_LAUNCHED))
      LLVMSetLinkage(function, LLVMInternalLinkage);
  run_llvm_passes(kernels, "globaldce", NULL);
  return all;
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
  if (!is_device_module(LLVMGetGlobalParent(function)))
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

void prepare_cuda_kernels(Arena *arena, LLVMModuleRef module, const char *arch) {
  EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function))
      port_function(function, arch);
  EACH_FUNCTION (function, module)
    if (get_note(arena, function, NOTE_KERNEL)) /* clang marks every kernel so. */
      remove_attribute(function, "noinline");
  EACH_OF (kernel, launched_kernels(arena, module))
    LLVMSetFunctionCallConv(kernel, LLVMPTXKernelCallConv);
}
