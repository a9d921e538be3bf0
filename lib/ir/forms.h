/* What brings a module into the form that the passes take. */
#pragma once

#include "ir/ir.h"

/* From version 1 of the format, and from what import leaves. It does nothing a second time. */
void upgrade_module(Ir *ir);
/* From what MLIR's own passes may have made of raised code. */
void normalize_module(Ir *ir);

/* The values of ad.block that are no pattern. Version 1 does not say what a block is. */
#define PRIMAL_BLOCK "primal"
#define UNKNOWN_BLOCK "unknown"

/* A function with this after a declaration's name holds an op of another dialect, for which the
 * declaration stands until ad-lower-arrays. */
#define SET_ASIDE ".set_aside"
