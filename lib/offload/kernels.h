/* What the driver does with the modules of kernels. */
#pragma once

#include "ir/kernel_names.h"
#include "ir/llvm.h"

/* Has the host's IR of a CUDA source hold the device's. */
void carry_device_code(LLVMModuleRef host, const char *bitcode, size_t size);
/* Takes that code out of the program again; null if there is none. */
LLVMModuleRef separate_cuda_kernels(Arena *arena, LLVMModuleRef program, bool *ok);

typedef struct {
  const char *name; /* In full. */
  const char *depths;
  int64_t threads; /* The most that a block of it has; 0 if that is not known. */
} LaunchedKernel;
typedef VEC(LaunchedKernel) LaunchedKernels;

/* Adds a kernel, with its short name, for each that the lowered program launches of these. */
LaunchedKernels add_launched_kernels(Arena *arena, LLVMModuleRef program, LLVMModuleRef kernels,
                                     bool *ok);
void prepare_for_cpu(Arena *arena, LLVMModuleRef module);
/* For AD_KERNELs, which were compiled as the host's code. */
bool prepare_for_gpu(Arena *arena, LLVMModuleRef module, const char *arch);
void prepare_cuda_kernels(Arena *arena, LLVMModuleRef module, const char *arch);

/* The functions and variables that a symbol leads to, itself included. */
LlvmValues symbols_under(Arena *arena, LLVMValueRef symbol);

/* Takes the size of a thread's record, and gives the address of the first. */
#define RECORD_FUNCTION "__adlir_launch_records"
/* Before the device's runtime is linked. */
size_t record_bytes_of(Arena *arena, LLVMValueRef kernel);

/* These are for finished device code. */

/* A letter of AdKernel's `uses` for each parameter. */
const char *uses_of(Arena *arena, LLVMValueRef kernel);
/* A set of AdKernelNeed. */
size_t needs_of(Arena *arena, LLVMValueRef kernel);
/* Moves arrays to dynamic shared memory where a kernel's do not fit the static one. Gives the bytes
 * that each kernel then needs there; null after reporting. */
size_t *fit_shared_memory(Arena *arena, LlvmValues kernels);
