/* The way from an LLVM module through MLIR and back. */
#pragma once

#include "pipeline/passes.h"

/* Imports all of a module, with its requests as ad ops. Consumes it. Null after reporting. */
MlirModule import_program(LLVMModuleRef program, MlirContext context);
/* Replaces a host module's requests by their derivatives, and leaves the rest untouched. */
bool differentiate_host(LLVMModuleRef program, const PipelineOptions *options);
/* Consumes a device module, and gives it back with derivatives. Null after reporting. */
LLVMModuleRef differentiate_device(LLVMModuleRef program, const PipelineOptions *options);
