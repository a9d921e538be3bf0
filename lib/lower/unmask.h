#pragma once

#include "ir/build.h"

/* An ad.scale whose factor may be zero or not finite. */
bool is_masked(const Ir *ir, Op op);
/* Of derivatives. */
Value build_all_finite(const Builder *b, Values values);
/* False if it is no loop that can be unmasked as a whole. */
bool unmask_loop(Ir *ir, Op op);
