/* What the command line asks for in debug info, and the export that gives it. */
#pragma once

#include "pipeline/passes.h"

/* Does nothing for a null path. Complains if it does not go with the command's other arguments. */
bool ask_for_listing(Arena *arena, PipelineOptions *options, const char *path, Strings arguments);
/* For code that is compiled with these recorded flags. */
PipelineOptions with_debug_level(Arena *arena, PipelineOptions options, Strings flags,
                                 bool on_device);
/* A program that came without debug info gets none, unless a listing stands in for its source. */
void fit_debug_level(DebugOptions *options, LLVMModuleRef program);
/* As export_module, with the debug info that the options ask for. */
LLVMModuleRef export_described(MlirModule module, LLVMContextRef context, const Origins *origins,
                               DebugOptions options);
/* Has llvm-dwarfdump check an object, if ADLIR_VERIFY is set as it is in the tests. */
bool verify_debug_info(Arena *arena, const char *object, DebugOptions options);
