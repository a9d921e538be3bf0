/* The functions that really unwind for exceptions.c. They live in the program, so that the code to
 * differentiate sees only their declarations. */
#pragma once

#include "import/internal.h"

typedef struct {
  Arena *arena;
  LLVMModuleRef part, program;
  Extraction *extraction;
  LLVMValueRef personality; /* In the part. */
  Map type_numbers;
} Catchers;

/* Makes a call of a function without a body hold what it throws, and return. */
LLVMValueRef catch_natively(Catchers *c, LLVMValueRef call);
/* What stands for llvm.eh.typeid.for. */
LLVMValueRef type_number(Catchers *c, LLVMValueRef type);
/* The number of the first type of the landing pad that the exception has, or 0. */
LLVMValueRef build_selector(Catchers *c, LLVMBuilderRef b, LLVMValueRef pad,
                            LLVMValueRef exception);
/* Throws the exception that is held, and ends the block. */
void build_throw(Catchers *c, LLVMBuilderRef b);
