/* The array level: what MLIR's users write, in its own dialects.
 *
 * A request for code that works on whole arrays is differentiated here, into ops of the same level.
 * Any other is lowered by MLIR's conversions and imported again, as a program from clang would be.
 */
#pragma once

#include "ir/ir.h"

/* Passes. The first leaves the requests that it cannot do. */
void differentiate_arrays(Ir *ir);
void lower_arrays(Ir *ir);
void add_entries(Ir *ir);

/* Whether the stages below take the op as it is. */
bool is_core_op(Ir *ir, Op op);
/* It holds nothing that only import or a stage of the pipeline makes. */
bool is_handwritten(const Ir *ir);
/* The whole module goes to the llvm dialect, and its requests become calls in Enzyme's convention.
 * An op that nothing lowers is an error, unless there is a list for the functions that hold them,
 * which leave declarations. Put them back, for lower_arrays to find. */
void lower_for_import(Ir *ir, Ops *set_aside);
/* It has a gpu.func or a gpu.launch. */
bool has_kernels(const Ir *ir);
void keep_only_kernels(Ir *ir);
/* Moves what the inner modules hold to the top. */
void flatten_modules(Ir *ir);
