#include "adlir/compiler.h"
#include "arrays/arrays.h"
#include "driver/debugging.h"
#include "driver/differentiate.h"
#include "driver/mlir.h"
#include "emit/emit.h"
#include "support/system.h"

typedef struct {
  Arena arena;
  const AdTranslateOptions *options;
  LLVMContextRef llvm;
  MlirContext mlir;
  Source source;
} Translator;

static bool import_llvm(Translator *t) {
  LLVMModuleRef program = read_module(t->llvm, t->source);
  MlirModule module = program ? import_program(program, t->mlir) : (MlirModule){0};
  if (IS_NULL(module))
    return false;
  Printer printer = {&t->arena};
  MlirOpPrintingFlags flags = mlirOpPrintingFlagsCreate();
  mlirOpPrintingFlagsEnableDebugInfo(flags, t->options->print_locations, false);
  bool valid = mlirOperationVerify(mlirModuleGetOperation(module));
  mlirOperationPrintWithFlags(mlirModuleGetOperation(module), flags, print_piece, &printer);
  mlirOpPrintingFlagsDestroy(flags);
  mlirModuleDestroy(module);
  return valid && write_file(t->options->output, printer.text.items, (size_t)printer.text.count);
}

static bool write_exported(Translator *t, LLVMModuleRef module) {
  const AdTranslateOptions *options = t->options;
  if (LLVMGetNamedGlobal(module, "adlir.image"))
    return complain("'%s' launches kernels, which only ad-cc can embed", options->input);
  if (options->translation == AD_EMIT_LLVM)
    return verify_module(module) && write_module(module, AS_TEXT, options->output);
  if (!is_device_module(module))
    return complain("'%s' has no device code; import a module that was compiled for nvptx64",
                    t->source.name);
  return finish_device_code(&t->arena, module, options->libdevice, 0) &&
         write_module(module, AS_ASSEMBLY, options->output);
}

static bool choose_pipeline(Translator *t, PipelineOptions *pipeline) {
  const AdTranslateOptions *options = t->options;
  Strings arguments =
      LIST(Strings, const char *, options->input, options->output, options->debug ? "-g" : "-g0");
  *pipeline = (PipelineOptions){.debug.trap = options->trap_nan};
  if (!ask_for_listing(&t->arena, pipeline, options->listing, arguments))
    return false;
  *pipeline =
      with_debug_level(&t->arena, *pipeline, arguments, options->translation == AD_EMIT_PTX);
  return true;
}

/* Inner modules join the outer one. PTX is of the kernels alone. */
static bool choose_code(Translator *t, MlirModule module) {
  Ir ir = ir_open(&t->arena, mlirModuleGetOperation(module));
  flatten_modules(&ir);
  if (t->options->translation == AD_EMIT_PTX && has_kernels(&ir))
    keep_only_kernels(&ir);
  ir_close(&ir);
  return !ir.failed;
}

static bool emit(Translator *t) {
  PipelineOptions pipeline;
  if (!choose_pipeline(t, &pipeline))
    return false;
  if (is_bitcode(t->source))
    return complain("'%s' is LLVM bitcode, not MLIR; use --import-llvm", t->source.name);
  MlirModule module = read_mlir(t->mlir, t->source);
  if (IS_NULL(module))
    return false;
  LLVMModuleRef exported = choose_code(t, module) && run_pipeline(module, &pipeline)
                               ? export_described(module, t->llvm, &(Origins){0}, pipeline.debug)
                               : NULL;
  mlirModuleDestroy(module);
  if (exported)
    trim_debug_info(exported, pipeline.debug.level);
  bool written = exported && write_exported(t, exported);
  LLVMDisposeModule(exported);
  return written;
}

bool ad_translate(const AdTranslateOptions *options) {
  Translator t = {.options = options, .llvm = LLVMContextCreate(), .mlir = create_context()};
  bool done = read_source(&t.arena, options->input, &t.source) &&
              (options->translation == AD_IMPORT_LLVM ? import_llvm(&t) : emit(&t));
  mlirContextDestroy(t.mlir);
  LLVMContextDispose(t.llvm);
  arena_free(&t.arena);
  return done;
}
