/* The functions of a bundle that can be called from outside. adlir/bundle.h has the convention. */
#pragma once

#include "ir/llvm.h"

typedef enum { PASS_NOTHING, PASS_NUMBER, PASS_POINTER, PASS_RECORD } Passing;

/* A parameter of the source, which the ABI may have split in two, or the result. */
typedef struct {
  Passing passing;
  LLVMMetadataRef type; /* Null without debug types. */
  LLVMTypeRef lowered;  /* Of its first piece. */
  unsigned first, pieces;
  unsigned axes; /* Of a Fortran array whose descriptor the adapter makes. Its extents are further
                  * parameters, with no pieces, which start at `extents`. */
  int extents;
  bool hidden; /* The source's caller does not pass it. */
} Slot;

typedef struct {
  LLVMValueRef function;
  VEC(Slot) parameters;
  Slot result;
  bool kernel, fortran;
  const char *obstacle; /* Why it cannot be called, or null. */
} Export;
typedef VEC(Export) Exports;

/* The definitions that others can see, and those that the compiled files themselves hold. */
Exports find_exports(Arena *arena, LLVMModuleRef program);
LLVMValueRef add_adapter(Arena *arena, const Export *export);
void add_entry(Arena *arena, const Export *export);
bool is_fortran(Arena *arena, LLVMValueRef function);
/* Gives a Fortran procedure's arrays their hidden parameters. */
void fit_fortran(Arena *arena, Export *export);
LLVMValueRef build_descriptor(Arena *arena, LLVMBuilderRef builder, Slot slot, LLVMValueRef data);
/* As JSON. */
const char *describe_exports(Arena *arena, LLVMModuleRef program, Exports exports);
