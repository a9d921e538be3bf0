/* From LLVM IR to the llvm, ad and offload dialects.
 *
 * Each request moves into a function of its own, a thunk. The thunks, with a simplified copy of
 * the code that they reach, are split off from the program, so that the rest of it is never
 * touched. What comes out of the pipeline is then joined to the program again. */
#pragma once

#include "ir/llvm.h"
#include "ir/observers.h"

bool is_request_function(LLVMValueRef function);
/* A global by which the program gives a function a rule, or says that it has no derivative. */
bool is_registration(LLVMValueRef global);
/* The functions whose calls adlir.h's macros are given, or else those that make the calls. */
LlvmValues bound_functions(Arena *arena, LLVMModuleRef module);
bool has_requests(LLVMModuleRef module);
/* Reports every malformed request, and removes it so that the others can be checked. */
bool outline_requests(Arena *arena, LLVMModuleRef module);

typedef struct {
  const char *name, *exposed_name;
  LLVMLinkage linkage;
} LocalSymbol;

typedef struct {
  LLVMModuleRef part;      /* Null after an error. */
  VEC(LocalSymbol) locals; /* What the program has to expose while the part is away. */
  bool refused;            /* Some request was malformed. */
} Extraction;

/* Makes the definitions that others can see `available_externally`, but for the thunks. */
void lend_definitions(Arena *arena, LLVMModuleRef module);
/* Fills in `origins` to the level that it has. `hierarchy` is from note_virtual_calls. */
Extraction extract_thunks(Arena *arena, LLVMModuleRef program, LLVMTargetMachineRef machine,
                          Map hierarchy, Origins *origins);
/* Consumes `part`. */
bool rejoin_thunks(LLVMModuleRef program, const Extraction *extraction, LLVMModuleRef part);

/* Moves each launch into a thunk, and gives a module with what they run; null if there is none. */
LLVMModuleRef separate_kernels(Arena *arena, LLVMModuleRef program, bool *ok);
/* Before and after simplification: these turn a device's assembly and intrinsics into plain IR, and
 * the shuffles of a float's bits into shuffles of the float. */
void spell_device_code(Arena *arena, LLVMModuleRef part);
bool retype_device_values(Arena *arena, LLVMModuleRef part);
/* These have the calls of cudaLaunchKernel whose kernel is known stand for offload.launch.
 * Inlining, which comes between them, may merge two such calls, or show the kernel of another. */
void redirect_cuda_launches(Arena *arena, LLVMModuleRef part);
bool convert_cuda_launches(Arena *arena, LLVMModuleRef part);
/* Removes the annotations and rules of a module whose requests are done. */
void drop_registrations(Arena *arena, LLVMModuleRef module);
/* Such as enzyme_dup, whose value nothing uses. */
bool marks_arguments(Arena *arena, LLVMValueRef global);

/* Consumes `module`. Gives a null module after reporting. */
MlirModule import_module(LLVMModuleRef module, MlirContext context, bool kernels_on_cpu);
/* Gives the ops of an imported part their origins, and makes its observers. */
void adopt_origins(MlirModule module, const Origins *origins);
