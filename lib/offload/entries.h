/* A kernel's entry takes its arguments flattened: a struct that holds pointers or is small comes as
 * its scalars, so that each buffer is an argument of its own. */
#pragma once

#include "import/internal.h"

/* Notes on an entry, with a character for each parameter: a digit for how many pointers it follows
 * from there; and 'w' if it writes there or behind, 'p' if it may store pointers, else '-'. */
#define NOTE_DEPTHS "kernel.depths"
#define NOTE_STORES "kernel.stores"

/* Its parameters are `before`, the kernel's flattened ones, and `after`. */
LLVMValueRef add_kernel_entry(Arena *arena, LLVMValueRef kernel, const char *name, LlvmTypes before,
                              LlvmTypes after);
/* Adds to `flat` the pieces of the kernel's argument `at`, which lies at this address. */
void load_argument(Arena *arena, LLVMBuilderRef builder, LLVMValueRef kernel, unsigned at,
                   LLVMValueRef address, LlvmValues *flat);
/* The same from the value that a call of the kernel passes. */
void flatten_argument(Arena *arena, LLVMBuilderRef builder, LLVMValueRef kernel, unsigned at,
                      LLVMValueRef value, LlvmValues *flat);
/* A call that stands for offload.launch. `flat` starts with the six extents. */
LLVMValueRef build_launch(Arena *arena, LLVMBuilderRef builder, const char *entry, LlvmValues flat);
/* Notes on each entry, and on the program's launches of it, what it does with its pointers. */
void summarise_entries(Arena *arena, LLVMModuleRef program, LLVMModuleRef kernels);
