/* Which of a program's modules its requests reach. */
#ifndef ADLIR_DRIVER_SELECTION_H
#define ADLIR_DRIVER_SELECTION_H

#include "ir/llvm.h"

typedef VEC(LLVMModuleRef) Modules;

/* The set of modules that hold a request, or define something that one may use. */
Map select_modules(Arena *arena, Modules modules);

#endif
