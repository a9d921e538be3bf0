/* What Adlir needs of the system at run time, and which package to name where that is missing. */
#pragma once

#include "support/arena.h"

#define LIBDEVICE "nvvm/libdevice/libdevice.10.bc"
#define CUDA_ADVICE                                                                                \
  "install the package nvidia-cuda-toolkit, or set CUDA_PATH to another CUDA toolkit or to the "   \
  "folder nvidia/cuda_nvcc of PyPI's nvidia-cuda-nvcc-cu12"

/* Where a program of LLVM's should be: under $ADLIR_LLVM_ROOT, or the prefix of the build. */
const char *llvm_program(Arena *arena, const char *name);
/* A file of the first CUDA toolkit that has it, or null. */
const char *find_cuda_file(Arena *arena, const char *relative);
/* Complains if it is absent and a known package has it. `program` may be a path. */
bool require_program(Arena *arena, const char *program);
