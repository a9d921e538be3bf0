/* MLIR of a user's own, on its way to LLVM IR. */
#pragma once

#include "driver/cc.h"

/* Text or bytecode. Null after reporting. */
MlirModule read_mlir(MlirContext context, Source source);
/* Puts bitcode in the place of each MLIR file among the driver's arguments. */
bool lower_mlir_inputs(Driver *d);
