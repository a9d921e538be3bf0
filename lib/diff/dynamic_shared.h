/* A block's dynamic shared memory is divided evenly among the array and its shadows. */
#pragma once

#include "diff/linearizer.h"

bool is_dynamic_shared(Ir *ir, Op global);
Value build_dynamic_shadow(const Linearizer *l, const Builder *b, Value array);
void clear_dynamic_shadow(const Linearizer *l, const Builder *b);
/* Stops a kernel that was launched with no room for the shadows. */
void guard_shared_store(const Linearizer *l, const Builder *b, Value address);
/* Linearizes the call if it is one by which an inner request divides the array. */
bool divide_again(Linearizer *l, const Builder *b, Op op);
