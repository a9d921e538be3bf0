/* Builds the small LLVM functions that stand between the program's calling conventions and ours. */
#pragma once

#include "ir/llvm.h"

typedef VEC(LLVMTypeRef) LlvmTypes;

bool is_kind(LLVMTypeRef type, LLVMTypeKind kind);
/* float or double; the second takes long double too. */
bool is_float_type(LLVMTypeRef type);
bool can_carry_derivative(LLVMTypeRef type);
LLVMTypeRef result_type(LLVMValueRef function);
/* The type behind a function's or call's hidden result pointer, or null. */
LLVMTypeRef hidden_result_type(LLVMValueRef function);
/* What the source has it return, whether or not that is hidden. */
LLVMTypeRef returned_type(LLVMValueRef function);
LlvmTypes value_types(Arena *arena, LlvmValues values);
LlvmValues parameters_of(Arena *arena, LLVMValueRef function);
/* Has the function compiled for the same processor as `model`. */
void take_processor(Arena *arena, LLVMValueRef function, LLVMValueRef model);
/* In the module of `model`, and compiled for the same processor. */
LLVMValueRef add_private_function(Arena *arena, LLVMValueRef model, const char *name,
                                  LLVMTypeRef returned, LlvmTypes parameters);
/* Lets LLVM move and merge the calls of a function without a body. */
void make_pure(LLVMValueRef function);
/* Of a function or a call. */
void forbid_inlining(LLVMValueRef value);
/* Dispose of the builder. */
LLVMBuilderRef begin_body(LLVMValueRef function);
/* `value` may be null, or of type void. */
void build_return(LLVMBuilderRef builder, LLVMValueRef value);
LLVMValueRef build_plain_call(LLVMBuilderRef builder, LLVMValueRef function, LlvmValues arguments);
/* Keeps an invoke an invoke. The builder is before the call. */
LLVMValueRef replace_call_by(LLVMBuilderRef builder, LLVMValueRef call, LLVMValueRef function,
                             LlvmValues arguments);
/* Declares the function on first use. */
LLVMValueRef build_runtime_call(Arena *arena, LLVMBuilderRef builder, const char *name,
                                LLVMTypeRef returned, LlvmValues arguments);
/* A function of the same type that only calls this one. */
LLVMValueRef build_wrapper(Arena *arena, LLVMValueRef model, LLVMValueRef function);

/* The same type, or both floats. */
bool can_convert(LLVMTypeRef from, LLVMTypeRef to);
LLVMValueRef build_converted(LLVMBuilderRef builder, LLVMValueRef value, LLVMTypeRef type);

/* A scalar inside an aggregate. */
typedef struct {
  LLVMTypeRef type;
  uint64_t offset;
} Leaf;
typedef VEC(Leaf) Leaves;

Leaves leaves_of(Arena *arena, LLVMModuleRef module, LLVMTypeRef type);
LLVMValueRef build_byte_offset(LLVMBuilderRef builder, LLVMValueRef base, uint64_t offset);
LlvmValues load_leaves(Arena *arena, LLVMBuilderRef builder, LLVMTypeRef type,
                       LLVMValueRef address);
/* None for a value of type void. */
LlvmValues split_into_scalars(Arena *arena, LLVMBuilderRef builder, LLVMValueRef value);

bool is_call_of(LLVMValueRef value, const char *name);
/* What a macro was given, before its marker; null if paths merge in between. */
LLVMValueRef previous_call(Arena *arena, LLVMValueRef instruction);
/* Loads a variable or one of its members again. */
LLVMValueRef repeat_before(LLVMBuilderRef builder, LLVMValueRef value);

#define LLVM_VALUES(...) LIST(LlvmValues, LLVMValueRef, __VA_ARGS__)
