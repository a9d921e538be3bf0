#pragma once

#include "ir/ir.h"
#include "ir/kernel_names.h"

/* Moves device code into a gpu.module for its architecture, and lowers the offload dialect to the
 * gpu dialect. Host code is left alone. */
void lower_to_gpu_module(Ir *ir);
void version_kernels(Ir *ir);
void gather_adjoints(Ir *ir);
void lower_launches(Ir *ir);
KernelName launched_name(const Ir *ir, Op launch);
