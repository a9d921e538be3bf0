/* Kinds, sizes and members of types, as the module's target lays them out. */
#pragma once

#include "ir/ir.h"

bool is_float(Value value);
bool is_integer(Value value);
bool is_pointer(Value value);
bool is_linear(Value value);
/* What a linear type lowers to: a float, or a vector of them. */
Type lanes_type(Type linear);
bool is_pointer_type(Type type);
bool is_struct_type(Type type);
/* An array or a vector. */
bool is_sequence_type(Type type);

int64_t size_of(Ir *ir, Type type);
int64_t alignment_of(Ir *ir, Type type);
/* The bytes that a load or store touches, without the padding that size_of counts. */
int64_t stored_size(Ir *ir, Type type);

/* Members of a struct, or elements of a sequence. */
int64_t member_count(Type type);
Type member_type(Type type, int64_t index);
int64_t member_offset(Ir *ir, Type type, int64_t index);

/* One index of a getelementptr: `value` if it is an operand, `number` if it is a known one. A
 * struct's member counts in bytes. */
typedef struct {
  Value value;
  bool known;
  int64_t number, stride;
} GepIndex;
typedef VEC(GepIndex) GepIndices;
GepIndices gep_indices(Ir *ir, Op gep);
/* The `elem_type` of a getelementptr or an alloca. */
Type element_type(Op op);
