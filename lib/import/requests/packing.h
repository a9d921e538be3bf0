/* The drivers of adlir.h see one array of doubles on each side. The arrays of a call may be
 * several, and of floats or structs; their floats are then packed into doubles, end to end. */
#pragma once

#include "import/internal.h"

/* Why the elements of an array cannot have this type, or null. */
const char *packing_obstacle(LLVMTypeRef type);
/* How many one element has. */
uint64_t floats_in(LLVMTypeRef type);
bool holds_integers(LLVMTypeRef type);

typedef struct {
  LLVMValueRef address, count;
  LLVMTypeRef type;
} TypedArray;

/* Both leave alone what is not a float. */
void build_pack(Arena *arena, LLVMBuilderRef b, LLVMValueRef doubles, TypedArray from);
void build_unpack(Arena *arena, LLVMBuilderRef b, TypedArray to, LLVMValueRef doubles);
