/* What the files of this stage share. */
#ifndef ADLIR_IMPORT_INTERNAL_H
#define ADLIR_IMPORT_INTERNAL_H

#include "import/import.h"

/* A request after its markers have been read. */
typedef struct {
  LLVMValueRef call, function;
  bool forward, wants_primal;
  Strings activities; /* One for each parameter but a hidden result pointer. */
  Ints inputs;        /* Indices of the call's arguments, in the order that the ad op takes. */
  const char *error;
} Request;

Request parse_request(Arena *arena, LLVMValueRef call);
/* Replaces the request by a call of a new thunk. Gives the reason if it cannot. */
const char *build_thunk(Arena *arena, const Request *request);
/* The type behind a function's or call's hidden result pointer, or null. */
LLVMTypeRef hidden_result_type(LLVMValueRef function);
/* "file:line:column". */
const char *place_of(Arena *arena, LLVMValueRef instruction);

/* The stack variable that clang stores a parameter in, or null. */
LLVMValueRef parameter_home(LLVMValueRef parameter);
/* The layouts behind a function's pointer parameters, as analysis/seeds.c reads them. */
const char *describe_parameters(Arena *arena, LLVMValueRef function);

/* Follows each pointer that a debug record describes by a call that stands for ad.typed. */
void mark_typed_pointers(Arena *arena, LLVMModuleRef module);

/* A function that an indirect call might reach. */
typedef struct {
  LLVMValueRef function;
  bool anywhere; /* Else its address is only in C++ virtual tables, at these byte offsets: */
  Ints slots;
} CallTarget;
typedef VEC(CallTarget) CallTargets;

/* Adds the types of the module's indirect calls to a set; true if one was new. */
bool add_call_types(Arena *arena, LLVMModuleRef module, Map *types);
CallTargets find_call_targets(Arena *arena, LLVMModuleRef module, const Map *types);
/* Turns each indirect call into a choice among direct ones; true if there was any. */
bool promote_calls(Arena *arena, LLVMModuleRef module, CallTargets targets);

/* One of the functions behind adlir.h's ad_detach. */
bool is_detach_function(const char *name);
LLVMValueRef build_detach(LLVMBuilderRef builder, LLVMModuleRef module, LLVMValueRef value);
/* Detaches `(x + 2^52) - 2^52`, which rounds x. */
void detach_rounding(Arena *arena, LLVMModuleRef module);
/* Gives bodies to the library functions that the models in lib/runtime stand in for. */
bool apply_models(Arena *arena, LLVMModuleRef part);
void rewrite_simd_intrinsics(Arena *arena, LLVMModuleRef module);
void widen_shuffles(Arena *arena, LLVMModuleRef module);
/* For scalar code. */
void rewrite_sign_bits(Arena *arena, LLVMModuleRef module);
void load_unions_as_bits(Arena *arena, LLVMModuleRef module);
/* Inlines, cleans up and leaves loops in the form that raising expects. */
bool check_limits(LLVMModuleRef part);
bool simplify_part(Arena *arena, LLVMModuleRef part, LLVMTargetMachineRef machine,
                   CallTargets call_targets);

#endif
