#pragma once

#include "offload/replicas.h"

/* If the request's shared arrays only stage what its loops read of the arguments, has the loops
 * read that directly, and removes the barriers. Gives what the launch must satisfy for that, built
 * with `values` for the root's parameters; null if nothing was changed. */
Value read_through_shared(const Program *p, const Builder *b, const Map *values);
