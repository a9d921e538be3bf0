/* Additions to shadows that a team shares. lib/runtime/threads/shares.c has the idea. */
#pragma once

#include "ir/build.h"

/* Where the thread adds in place of `address`, for floats of this size. `tables` remembers what
 * each function has asked the runtime. */
Value build_claim(const Builder *b, Map *tables, Value address, int64_t size);
/* The address and the size of what an ad.load, ad.take or ad.accumulate touches. */
Value shadow_address(Op access);
int64_t shadow_size(Ir *ir, Op access);
/* Whether an addition is to an adjoint that its thread takes too, so that no other can reach it. */
bool is_exclusive(const Ir *ir, Op accumulate);
