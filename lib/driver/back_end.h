/* Compiles a differentiated program to one object, on all cores if it is large. */
#pragma once

#include "driver/cc.h"

/* A set that tells later which functions the program did not have. */
Map function_names(Arena *arena, LLVMModuleRef program);
/* `flags` are clang's. Functions that are not among `original` may be compiled apart from the rest;
 * if that is null, none is. */
bool compile_program(Driver *d, LLVMModuleRef program, const Map *original, Strings flags,
                     const char *object);
