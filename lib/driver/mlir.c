/* Code that the array level leaves goes through LLVM IR and import, and so gets all that a program
 * from clang does: its simplification, the models of libraries, and the kernels' runtime. */
#include "driver/mlir.h"

#include "arrays/arrays.h"
#include "emit/emit.h"
#include "import/import.h"
#include "ir/calls.h"
#include "offload/kernels.h"
#include "support/system.h"

#include <string.h>
#include <sys/stat.h>

/* Runs in the probe, which ends without freeing anything. */
static bool parses(Source source, void *context) {
  return !IS_NULL(bridge_parse((MlirContext){context}, source.data, source.size, source.name));
}

MlirModule read_mlir(MlirContext context, Source source) {
  mlirContextSetAllowUnregisteredDialects(context, true);
  if (is_mlir_bytecode(source) && !probe_source(source, parses, context.ptr))
    return (MlirModule){0};
  return bridge_parse(context, source.data, source.size, source.name);
}

static LLVMModuleRef export_for_host(Op module, LLVMContextRef context) {
  LLVMModuleRef program = export_module(mlirModuleFromOperation(module), context);
  if (!program || *LLVMGetTarget(program))
    return program;
  char *host = LLVMGetDefaultTargetTriple();
  LLVMSetTarget(program, host);
  LLVMDisposeMessage(host);
  adopt_data_layout(program);
  return program;
}

static bool make_device_code(Arena *arena, LLVMModuleRef program, const char *arch) {
  EACH_FUNCTION (function, program)
    if (get_note(arena, function, NOTE_KERNEL))
      set_note(function, NOTE_LAUNCHED, "");
  return prepare_for_gpu(arena, program, arch) && retarget_to_device(program);
}

static const char *chip_of(const Ir *ir) {
  EACH_OF (kernels, nested_ops_of_kind(ir, ir->module, OP_GPU_MODULE))
    if (target_chip(ir, kernels))
      return target_chip(ir, kernels);
  return "sm_75";
}

/* Consumes the program. Launches need their kernels embedded, so their derivatives are made here.
 */
static MlirModule import_exported(Ir *ir, LLVMModuleRef program, const char *arch) {
  bool launches = LLVMGetNamedFunction(program, "__adlir_launch");
  if (arch       ? make_device_code(ir->arena, program, arch)
      : launches ? differentiate_host(program, &(PipelineOptions){0})
                 : true)
    return import_program(program, ir->context);
  LLVMDisposeModule(program);
  return (MlirModule){0};
}

static void replace_contents(Ir *ir, Op imported) {
  Ops inner = inner_modules(ir);
  EACH (module, inner)
    mlirOperationMoveBefore(module, mlirBlockGetFirstOperation(region_block(imported, 0)));
  mlirRegionTakeBody(mlirOperationGetRegion(ir->module, 0), mlirOperationGetRegion(imported, 0));
  EACH_OF (attr, attrs_of(ir, imported))
    set_attr(ir->module, attr.name, attr.value);
  mlirOperationDestroy(imported);
  reread_symbols(ir);
}

static bool needs_import(Ir *ir) {
  if (has_kernels(ir))
    return true;
  CallWalk walk = {ir};
  EACH_OF (request, requests_in(ir, ir->module)) {
    if (!is_core_op(ir, request))
      return true;
    walk_calls(&walk, request);
  }
  EACH (function, walk.functions)
    EACH_OF (op, nested_ops(ir, function))
      if (!is_core_op(ir, op))
        return true;
  return false;
}

void import_again(Ir *ir) {
  if (!is_handwritten(ir) || !needs_import(ir))
    return;
  const char *arch = module_functions(ir).count ? NULL : chip_of(ir);
  Ops set_aside = {0};
  lower_for_import(ir, &set_aside);
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef program = ir->failed ? NULL : export_for_host(ir->module, context);
  MlirModule imported = program ? import_exported(ir, program, arch) : (MlirModule){0};
  LLVMContextDispose(context);
  ir->failed |= IS_NULL(imported);
  if (imported.ptr)
    replace_contents(ir, mlirModuleGetOperation(imported));
  EACH (function, set_aside)
    mlirBlockAppendOwnedOperation(region_block(ir->module, 0), function);
}

void lower_for_link(Ir *ir) {
  flatten_modules(ir);
  if (!ir->failed)
    differentiate_arrays(ir);
  if (!ir->failed)
    lower_for_import(ir, NULL);
}

/* Requests in a file that a user has written wait for the link, as those of C do. */
static bool lower_module(Driver *d, MlirModule module) {
  Ir ir = ir_open(d->arena, mlirModuleGetOperation(module));
  bool waits = is_handwritten(&ir);
  ir_close(&ir);
  return waits ? run_named_passes(module, "ad-lower-for-link", &d->pipeline)
               : run_pipeline(module, &d->pipeline);
}

static bool lower_file(Driver *d, const char *path, const char *output) {
  Source source;
  if (!read_source(d->arena, path, &source))
    return false;
  if (is_bitcode(source))
    return complain("'%s' is LLVM bitcode, not MLIR", source.name);
  MlirContext context = create_context();

  MlirModule module = read_mlir(context, source);
  LLVMModuleRef program = module.ptr && lower_module(d, module)
                              ? export_for_host(mlirModuleGetOperation(module), d->context)
                              : NULL;
  bool written = program && write_module(program, AS_BITCODE, output);
  LLVMDisposeModule(program);
  if (module.ptr)
    mlirModuleDestroy(module);
  mlirContextDestroy(context);
  return written;
}

/* clang names an output after its input, so the bitcode keeps the file's stem. */
static const char *bitcode_path(Driver *d, const char *path) {
  const char *folder = temporary_file(d, "mlir"), *slash = strrchr(path, '/');
  const char *name = slash ? slash + 1 : path, *dot = strrchr(name, '.');
  mkdir(folder, S_IRWXU);
  return format(d->arena, "%s/%.*s.bc", folder, (int)(dot ? dot - name : (long)strlen(name)), name);
}

bool lower_mlir_inputs(Driver *d) {
  bool ok = true;
  const char *language = "none", *previous = "";
  for (const char **at = d->arguments.items; at < d->arguments.items + d->arguments.count; at++) {
    const char *word = *at;
    bool names_language = same_text(previous, "-x"),
         is_value = matches_any(previous, LIST(Strings, const char *, "-o", "-M[FTQ]", "-[IL]"));
    previous = word;
    language = names_language ? word : language;
    if (names_language && same_text(word, "mlir"))
      *at = "ir";
    if (names_language || is_value || (*word == '-' && word[1]))
      continue;
    if (same_text(language, "mlir") ||
        (same_text(language, "none") && (ends_with(word, ".mlir") || ends_with(word, ".mlirbc"))))
      ok &= lower_file(d, word, *at = bitcode_path(d, word));
  }
  return ok;
}
