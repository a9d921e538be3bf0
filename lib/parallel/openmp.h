/* OpenMP, as clang and flang leave it for libomp. A parallel region is imported as the call of
 * a function that holds an ad.team, which the upgrade turns into an ad.parallel. */
#pragma once

#include "import/glue.h"

/* The calls that stand for ad.team, ad.barrier and ad.event. */
#define TEAM_MARKER "__adlir_team_op"
#define BARRIER_MARKER "__adlir_barrier_op"
#define EVENT_MARKER "__adlir_event_op"
#define LOCK_FUNCTION "__adlir_team_lock"
#define UNLOCK_FUNCTION "__adlir_team_unlock"

void convert_regions(Arena *arena, LLVMModuleRef part);
/* Its first parameter is the team's size. */
LLVMValueRef add_team_function(Arena *arena, LLVMValueRef model, LLVMTypeRef returned,
                               LlvmTypes parameters);
bool is_team_call(Arena *arena, LLVMValueRef instruction);

/* Passes by value the variables that a region only reads, and has it return what it adds to those
 * that it only adds to. */
bool privatize_captures(Arena *arena, LLVMModuleRef part, LLVMTargetMachineRef machine);

/* Has each atomic access in a team keep its place in the reverse sweep, and its tangent in step. */
void order_atomics(Arena *arena, LLVMModuleRef part);
/* Replaces a cmpxchg, an exchange, a sum or an update of a float by a load and a store. */
void open_atomic(LLVMValueRef atomic);
/* An atomic addition or subtraction whose result nothing uses. */
bool is_atomic_term(LLVMValueRef instruction);
