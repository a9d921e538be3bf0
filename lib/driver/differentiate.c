#include "driver/differentiate.h"

#include "driver/debugging.h"
#include "driver/kernels.h"
#include "emit/emit.h"
#include "import/hierarchy.h"
#include "import/import.h"
#include "offload/kernels.h"
#include "support/timing.h"

static Extraction extract(Arena *arena, LLVMModuleRef program, Origins *origins) {
  Extraction extraction = {0};
  LLVMTargetMachineRef machine = create_machine(program);
  if (!machine)
    return extraction;
  Map hierarchy = note_virtual_calls(arena, program);
  bool well_formed = outline_requests(arena, program);
  extraction = extract_thunks(arena, program, machine, hierarchy, origins);
  extraction.refused = !well_formed;
  LLVMDisposeTargetMachine(machine);
  return extraction;
}

MlirModule import_program(LLVMModuleRef program, MlirContext context) {
  Arena arena = {0};
  bool ready = true;
  LLVMDisposeModule(separate_kernels(&arena, program, &ready));
  if (has_requests(program)) {
    Extraction extraction = extract(&arena, program, &(Origins){0});
    ready &= extraction.part && rejoin_thunks(program, &extraction, extraction.part) &&
             !extraction.refused;
  }
  if (is_device_module(program))
    drop_registrations(&arena, program);
  arena_free(&arena);
  /* MLIR's importer mishandles debug types, so it sees only line tables. */
  if (ready && run_llvm_passes(program, "strip-nonlinetable-debuginfo", NULL))
    return import_module(program, context, false);
  LLVMDisposeModule(program);
  return (MlirModule){0};
}

static LLVMModuleRef lower_and_export(MlirModule module, LLVMContextRef context,
                                      const PipelineOptions *options, const Origins *origins) {
  if (IS_NULL(module))
    return NULL;
  if (origins->level)
    adopt_origins(module, origins);
  double start = processor_time();
  bool lowered = run_pipeline(module, options);
  end_stage("passes", &start);
  LLVMModuleRef exported =
      lowered ? export_described(module, context, origins, options->debug) : NULL;
  mlirModuleDestroy(module);
  end_stage("export", &start);
  return exported;
}

bool differentiate_host(LLVMModuleRef program, const PipelineOptions *options) {
  Arena arena = {0};
  MlirContext context = create_context();
  double start = processor_time();
  bool launches = true;
  LLVMModuleRef kernels[] = {separate_cuda_kernels(&arena, program, &launches),
                             separate_kernels(&arena, program, &launches)};
  Origins origins = {options->debug.level};
  Extraction extraction = extract(&arena, program, &origins);
  end_stage("simplify", &start);
  MlirModule imported = extraction.part
                            ? import_module(extraction.part, context, options->kernels_on_cpu)
                            : (MlirModule){0};
  end_stage("import", &start);
  LLVMModuleRef part = lower_and_export(imported, LLVMGetModuleContext(program), options, &origins);
  bool done = part && rejoin_thunks(program, &extraction, part) && !extraction.refused && launches;
  if (done)
    describe_drivers(program, options->debug);
  for (int i = 0; i < COUNT_OF(kernels); i++)
    if (kernels[i] && done)
      done = embed_kernels(program, kernels[i], options);
    else
      LLVMDisposeModule(kernels[i]);
  done = done && verify_module(program);
  mlirContextDestroy(context);
  arena_free(&arena);
  return done;
}

/* MLIR may bring such a marker its variable as a block's argument, which LLVM does not allow. */
static void drop_lifetimes(LLVMModuleRef program) {
  Arena arena = {0};
  EACH_OF (marker, calls_of(&arena, program, "llvm.lifetime.start.p0"))
    LLVMInstructionEraseFromParent(marker);
  EACH_OF (marker, calls_of(&arena, program, "llvm.lifetime.end.p0"))
    LLVMInstructionEraseFromParent(marker);
  arena_free(&arena);
}

LLVMModuleRef differentiate_device(LLVMModuleRef program, const PipelineOptions *options) {
  drop_lifetimes(program);
  MlirContext context = create_context();
  LLVMContextRef home = LLVMGetModuleContext(program);
  LLVMModuleRef lowered =
      lower_and_export(import_program(program, context), home, options, &(Origins){0});
  mlirContextDestroy(context);
  return lowered;
}
