/* From lowered MLIR to LLVM IR and PTX. */
#pragma once

#include "ir/ir.h"
#include "ir/llvm.h"

/* For the module's triple and, on a device, its architecture. Null after complaining. */
LLVMTargetMachineRef create_machine(LLVMModuleRef module);
/* The module's gpu.module if it has one, else the module itself. Null after reporting. */
LLVMModuleRef export_module(MlirModule module, LLVMContextRef context);
bool verify_module(LLVMModuleRef module);

/* The architecture that a gpu.module names, or null. */
const char *target_chip(const Ir *ir, Op kernels);
/* 75 for sm_75. */
long arch_number(const char *arch);
/* Links what device code needs of the runtime and of libdevice, and optimises it. */
bool finish_device_code(Arena *arena, LLVMModuleRef module, const char *libdevice,
                        size_t tape_bytes);
/* Gives it the data layout that belongs to its triple. */
bool adopt_data_layout(LLVMModuleRef module);
/* Gives it the triple and the data layout of NVIDIA's GPUs. */
bool retarget_to_device(LLVMModuleRef module);
/* Null after complaining. */
const char *assembly_of(Arena *arena, LLVMModuleRef module);

typedef enum { AS_TEXT, AS_BITCODE, AS_ASSEMBLY } OutputFormat;
bool write_module(LLVMModuleRef module, OutputFormat format, const char *path);
