/* Which of a program's modules its requests reach. */
#pragma once

#include "driver/objects.h"
#include "ir/llvm.h"

typedef VEC(LLVMModuleRef) Modules;

/* The set of modules that hold a request, or define something that one may use. */
Map select_modules(Arena *arena, Modules modules);

/* Gives the program `available_externally` bodies for the functions that it calls in libraries that
 * stay native code. A library with state of its own lends nothing, as a copy could not share it. */
bool borrow_bodies(Arena *arena, LLVMModuleRef program, Members libraries);
