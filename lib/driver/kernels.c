/* Each side gets a clone of the one module of kernels, so neither can leave a mark on the other. */
#include "driver/kernels.h"

#include "driver/differentiate.h"
#include "emit/emit.h"
#include "import/import.h"
#include "ir/kernel_names.h"
#include "support/system.h"

#include <string.h>

typedef struct {
  Arena *arena;
  LLVMModuleRef program, kernels;
  const PipelineOptions *options;
  Strings names, uses, ptx;
} Image;

static bool add_cpu_code(const Image *image) {
  LLVMModuleRef module = LLVMCloneModule(image->kernels);
  PipelineOptions options = *image->options;
  options.kernels_on_cpu = true;
  prepare_for_cpu(image->arena, module);
  if (!differentiate_host(module, &options)) {
    LLVMDisposeModule(module);
    return false;
  }
  drop_registrations(image->arena, module);
  return link_library(image->program, module);
}

/* The first use in the kernels' source of a symbol of this name. */
static bool refuse_symbol(const Image *image, LLVMValueRef symbol, const char *problem) {
  const char *name = source_name(image->arena, name_of(symbol));
  LLVMValueRef user =
      find_named(image->kernels,
                 format(image->arena, "%.*s", (int)strcspn(name_of(symbol), "."), name_of(symbol)));
  user = user ? user : find_named(image->kernels, name_of(symbol));
  while (user && !LLVMIsAInstruction(user))
    user = LLVMGetFirstUse(user) ? LLVMGetUser(LLVMGetFirstUse(user)) : NULL;
  const char *text = format(image->arena, "a kernel uses '%s', %s [ad-bad-launch]", name, problem);
  return user ? report_at(user, "%s", text) : complain("%s", text);
}

/* The device's copy of a variable would silently differ from the host's. */
static bool check_symbols(const Image *image, LLVMModuleRef module) {
  static const char *const built_in[] = {"malloc", "free", "vprintf"};
  bool ok = true;
  EACH_GLOBAL (global, module)
    if (LLVMGetFirstUse(global) && !starts_with(name_of(global), "__adlir_") &&
        !marks_arguments(image->arena, global) &&
        LLVMGetPointerAddressSpace(LLVMTypeOf(global)) != SPACE_SHARED &&
        (!LLVMIsGlobalConstant(global) || LLVMIsDeclaration(global)))
      ok = refuse_symbol(image, global, "a variable of the host; pass it as an argument");
  EACH_FUNCTION (function, module)
    if (LLVMIsDeclaration(function) && LLVMGetFirstUse(function) && !LLVMGetIntrinsicID(function) &&
        !contains((Strings){(const char **)built_in, COUNT_OF(built_in), 0}, name_of(function)))
      ok = refuse_symbol(image, function, "which has no code for the GPU");
  return ok;
}

static const char *uses_of(Arena *arena, LLVMValueRef kernel) {
  char *uses = NEW_ARRAY(arena, char, LLVMCountParams(kernel) + 1);
  for (unsigned i = 0; i < LLVMCountParams(kernel); i++) {
    bool read =
        find_attribute(kernel, i + 1, "readonly") || find_attribute(kernel, i + 1, "readnone");
    bool pointer = LLVMGetTypeKind(LLVMTypeOf(LLVMGetParam(kernel, i))) == LLVMPointerTypeKind;
    uses[i] = (char)(!pointer ? 'v' : read ? 'r' : 'w');
  }
  return uses;
}

static LLVMModuleRef compile_for_gpu(const Image *image, const char *arch) {
  LLVMModuleRef module = LLVMCloneModule(image->kernels);
  if (!prepare_for_gpu(image->arena, module, arch) || !retarget_to_device(module)) {
    LLVMDisposeModule(module);
    return NULL;
  }
  PipelineOptions options = *image->options;
  options.debug.level = options.debug.level ? DEBUG_LINES : DEBUG_NONE;
  options.debug.listing = NULL;
  options.debug.optimized = true;
  options.debug.native = false;
  module = differentiate_device(module, &options);
  if (module)
    trim_debug_info(module, options.debug.level);
  return module;
}

static bool add_gpu_code(Image *image, const char *arch) {
  Arena *arena = image->arena;
  LLVMModuleRef module = compile_for_gpu(image, arch);
  bool ok = module && finish_device_code(arena, module, NULL, image->options->tape_bytes) &&
            check_symbols(image, module);
  for (int i = image->uses.count; ok && i < image->names.count; i++)
    PUSH(arena, image->uses,
         uses_of(arena,
                 LLVMGetNamedFunction(module, short_kernel_name(arena, image->names.items[i]))));
  const char *text = ok ? assembly_of(arena, module) : NULL;
  PUSH(arena, image->ptx, text);
  LLVMDisposeModule(module);
  const char *prefix = image->options->ptx_prefix;
  return text &&
         (!prefix || write_file(format(arena, "%s.%s.ptx", prefix, arch), text, strlen(text)));
}

static LLVMValueRef define(LLVMModuleRef program, const char *name, LLVMValueRef value) {
  LLVMValueRef global = LLVMAddGlobal(program, LLVMTypeOf(value), name);
  LLVMSetInitializer(global, value);
  LLVMSetGlobalConstant(global, true);
  LLVMSetLinkage(global, LLVMInternalLinkage);
  return global;
}

static LLVMValueRef define_text(LLVMModuleRef program, const char *text) {
  return define(
      program, "adlir.text",
      LLVMConstStringInContext2(LLVMGetModuleContext(program), text, strlen(text), false));
}

/* `padding` nulls end it. */
static LLVMValueRef define_list(const Image *image, LlvmValues pointers, int padding) {
  LLVMTypeRef pointer = LLVMPointerTypeInContext(LLVMGetModuleContext(image->program), 0);
  while (padding--)
    PUSH(image->arena, pointers, LLVMConstNull(pointer));
  return define(image->program, "adlir.kernels",
                LLVMConstArray2(pointer, pointers.items, (uint64_t)pointers.count));
}

/* An AdImage, of AdKernels that are four pointers each. */
static void define_image(const Image *image) {
  Arena *arena = image->arena;
  LlvmValues texts = {0}, kernels = {0}, lists = {0};
  EACH (text, image->ptx)
    PUSH(arena, texts, define_text(image->program, text));
  EACH (name, image->names) {
    const char *members[] = {short_kernel_name(arena, name), kernel_title(arena, name),
                             image->uses.items[name_at]};
    for (int i = 0; i < COUNT_OF(members); i++)
      PUSH(arena, kernels, define_text(image->program, members[i]));
    PUSH(arena, kernels, LLVMGetNamedFunction(image->program, members[0]));
    LLVMSetLinkage(LAST(kernels), LLVMInternalLinkage);
  }
  PUSH(arena, lists, define_list(image, texts, 1));
  PUSH(arena, lists, define_list(image, kernels, 4));
  LLVMValueRef declared = LLVMGetNamedGlobal(image->program, "adlir.image");
  LLVMReplaceAllUsesWith(declared, define_list(image, lists, 0));
  LLVMDeleteGlobal(declared);
}

bool embed_kernels(LLVMModuleRef program, LLVMModuleRef kernels, const PipelineOptions *options) {
  Arena arena = {0};
  Image image = {&arena, program, kernels, options, add_launched_kernels(&arena, program, kernels)};
  Strings architectures = options->architectures;
  if (!architectures.count)
    PUSH(&arena, architectures, "sm_75");
  bool ok = true;
  EACH (arch, architectures)
    ok = ok && (!image.names.count || add_gpu_code(&image, arch));
  if (ok && image.names.count && (ok = add_cpu_code(&image)))
    define_image(&image);
  LLVMDisposeModule(kernels);
  arena_free(&arena);
  return ok;
}
