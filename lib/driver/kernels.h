#pragma once

#include "pipeline/passes.h"

#include <llvm-c/Core.h>

/* Compiles what the program's launches name, for the CPU and for each GPU, and adds all of that to
 * the program. `kernels` is what import took out of it, and is consumed. */
bool embed_kernels(LLVMModuleRef program, LLVMModuleRef kernels, const PipelineOptions *options);
