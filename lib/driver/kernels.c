/* Each side gets a clone of the one module of kernels, so neither can leave a mark on the other. */
#include "driver/kernels.h"

#include "adlir/offload.h"
#include "driver/differentiate.h"
#include "emit/emit.h"
#include "import/import.h"
#include "offload/kernels.h"
#include "support/system.h"

#include <string.h>

typedef struct {
  Arena *arena;
  LLVMModuleRef program, kernels;
  const PipelineOptions *options;
  LaunchedKernels launched;
  bool is_cuda;
  Strings ptx;
  AdKernel *facts; /* What any of the architectures' code needs. */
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
  static const char *const built_in[] = {"malloc", "free", "vprintf", "__assertfail"};
  bool ok = true;
  EACH_GLOBAL (global, module)
    if (!image->is_cuda && LLVMGetFirstUse(global) && !starts_with(name_of(global), "__adlir_") &&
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

static LLVMModuleRef compile_for_gpu(const Image *image, const char *arch) {
  LLVMModuleRef module = LLVMCloneModule(image->kernels);
  if (image->is_cuda) {
    prepare_cuda_kernels(image->arena, module, arch);
  } else if (!prepare_for_gpu(image->arena, module, arch) || !retarget_to_device(module)) {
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

static LlvmValues kernels_in(const Image *image, LLVMModuleRef module) {
  LlvmValues kernels = {0};
  EACH (launched, image->launched)
    PUSH(image->arena, kernels,
         LLVMGetNamedFunction(module, short_kernel_name(image->arena, launched.name)));
  return kernels;
}

/* ptxas then keeps to the registers that such a block has. */
static void bound_blocks(const Image *image, LlvmValues kernels) {
  enum { NEVER_SHORT = 256, MOST_THREADS = 1024 };
  EACH (launched, image->launched)
    if (launched.threads > NEVER_SHORT && launched.threads <= MOST_THREADS)
      set_note(kernels.items[launched_at], "nvvm.maxntid",
               format(image->arena, "%d", (int)launched.threads));
}

/* A tape of split mode outlives its launch, and so cannot be in the launch's pool. */
static bool gather_facts(const Image *image, LlvmValues kernels, bool splits) {
  Arena *arena = image->arena;
  const size_t *shared_bytes = fit_shared_memory(arena, kernels);
  for (int i = 0; shared_bytes && i < kernels.count; i++) {
    AdKernel *facts = &image->facts[i];
    char *uses = format(arena, "%s", uses_of(arena, kernels.items[i]));
    for (int k = 0; facts->uses && uses[k]; k++)
      uses[k] = (char)(uses[k] == facts->uses[k] ? uses[k] : 'w');
    facts->uses = uses;
    facts->needs |=
        needs_of(arena, kernels.items[i]) & (splits ? ~(size_t)AD_NEEDS_POOL : SIZE_MAX);
    facts->shared_bytes =
        shared_bytes[i] > facts->shared_bytes ? shared_bytes[i] : facts->shared_bytes;
  }
  return shared_bytes;
}

static const char *finish_for_gpu(const Image *image, LLVMModuleRef module) {
  LlvmValues kernels = kernels_in(image, module);
  bool splits = LLVMGetNamedFunction(module, "__adlir_split_open");
  bound_blocks(image, kernels);
  EACH (kernel, kernels) {
    size_t bytes = record_bytes_of(image->arena, kernel),
           *most = &image->facts[kernel_at].record_bytes;
    *most = bytes > *most ? bytes : *most;
  }
  bool ok = finish_device_code(image->arena, module, NULL, image->options->tape_bytes) &&
            check_symbols(image, module) && gather_facts(image, kernels_in(image, module), splits);
  return ok ? assembly_of(image->arena, module) : NULL;
}

static bool add_gpu_code(Image *image, const char *arch) {
  Arena *arena = image->arena;
  LLVMModuleRef module = compile_for_gpu(image, arch);
  const char *text = module ? finish_for_gpu(image, module) : NULL;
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

/* An AdKernel, whose members are a word each. */
static void add_description(const Image *image, int at, LlvmValues *words) {
  Arena *arena = image->arena;
  LLVMContextRef context = LLVMGetModuleContext(image->program);
  LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
  LaunchedKernel launched = image->launched.items[at];
  const char *name = short_kernel_name(arena, launched.name);
  EACH_OF (text, LIST(Strings, const char *, name, kernel_title(arena, launched.name),
                      image->facts[at].uses))
    PUSH(arena, *words, define_text(image->program, text));
  PUSH(arena, *words,
       image->is_cuda ? LLVMConstNull(pointer) : LLVMGetNamedFunction(image->program, name));
  if (!image->is_cuda)
    LLVMSetLinkage(LAST(*words), LLVMInternalLinkage);
  PUSH(arena, *words, define_text(image->program, launched.depths));
  const size_t numbers[] = {image->facts[at].shared_bytes, image->facts[at].needs,
                            image->facts[at].record_bytes};
  for (int i = 0; i < COUNT_OF(numbers); i++)
    PUSH(arena, *words,
         LLVMConstIntToPtr(LLVMConstInt(LLVMInt64TypeInContext(context), numbers[i], false),
                           pointer));
}

static void define_image(const Image *image) {
  Arena *arena = image->arena;
  LlvmValues texts = {0}, words = {0}, lists = {0};
  EACH (text, image->ptx)
    PUSH(arena, texts, define_text(image->program, text));
  for (int i = 0; i < image->launched.count; i++)
    add_description(image, i, &words);
  PUSH(arena, lists, define_list(image, texts, 1));
  PUSH(arena, lists, define_list(image, words, sizeof(AdKernel) / sizeof(void *)));
  LLVMValueRef declared =
      LLVMGetNamedGlobal(image->program, image_name(image->is_cuda ? CUDA_SUFFIX : ""));
  LLVMReplaceAllUsesWith(declared, define_list(image, lists, 0));
  LLVMDeleteGlobal(declared);
}

/* CUDA sources have been compiled for theirs. The driver takes PTX on to any later one. */
static Strings architectures_of(const Image *image) {
  Strings chosen = image->is_cuda ? (Strings){0} : image->options->architectures;
  const char *latest = image->is_cuda ? NULL : "sm_75";
  EACH_FUNCTION (function, image->kernels) {
    const char *own = image->is_cuda ? get_note(image->arena, function, "target-cpu") : NULL;
    latest = own && (!latest || arch_number(own) > arch_number(latest)) ? own : latest;
  }
  if (!chosen.count)
    PUSH(image->arena, chosen, latest);
  return chosen;
}

static bool embed_image(Image *image) {
  image->facts = NEW_ARRAY(image->arena, AdKernel, image->launched.count);
  EACH_OF (arch, architectures_of(image))
    if (!add_gpu_code(image, arch))
      return false;
  if (!image->is_cuda && !add_cpu_code(image))
    return false;
  define_image(image);
  return true;
}

bool embed_kernels(LLVMModuleRef program, LLVMModuleRef kernels, const PipelineOptions *options) {
  Arena arena = {0};
  bool ok = true;
  Image image = {&arena,
                 program,
                 kernels,
                 options,
                 add_launched_kernels(&arena, program, kernels, &ok),
                 is_device_module(kernels)};
  ok = ok && (!image.launched.count || embed_image(&image));
  LLVMDisposeModule(kernels);
  arena_free(&arena);
  return ok;
}
