#pragma once

#include "ir/llvm.h"

/* Gives fftw_execute the arrays of the plans whose making is in sight. */
void resolve_plans(Arena *arena, LLVMModuleRef part);
