/* Spells a device's intrinsics and assembly in the few forms that the passes know. */
#pragma once

#include "import/internal.h"

/* A function that does what the call of inline PTX does; null if that is not known. */
LLVMValueRef read_assembly(Arena *arena, LLVMValueRef call);

LLVMValueRef build_lane_id(Arena *arena, LLVMBuilderRef builder);

typedef struct {
  LLVMValueRef value, in_range;
} Shuffled;
/* PTX's shfl.sync. The mode is up, down, bfly or idx, and the inputs are the mask, the value, the
 * distance, and the word with the groups and their bound. */
Shuffled build_warp_shuffle(Arena *arena, LLVMBuilderRef builder, const char *mode,
                            LlvmValues inputs);
