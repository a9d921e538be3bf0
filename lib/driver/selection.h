/* Which of a program's modules its requests reach. */
#pragma once

#include "driver/objects.h"
#include "ir/llvm.h"

typedef VEC(LLVMModuleRef) Modules;

/* One of several copies that the language makes equal, as of an inline function. */
bool is_interchangeable(LLVMValueRef symbol);
/* The set of modules that hold a request, or define something that one may use. `reached` gets
 * the constants that they may use. */
Map select_modules(Arena *arena, Modules modules, LlvmValues *reached);

/* Gives the program `available_externally` bodies for the functions that it calls in libraries that
 * stay native code. A library with state of its own lends nothing, as a copy could not share it. */
bool borrow_bodies(Arena *arena, LLVMModuleRef program, Members libraries);
