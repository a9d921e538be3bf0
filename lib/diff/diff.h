/* Differentiation: linearize, then transpose. docs/walkthrough.md follows an example through. */
#pragma once

#include "ir/ir.h"

/* Gets the entry of a wide request, before its code is repeated for each direction. */
typedef void Tuner(Ir *ir, Op entry, int directions);

/* Replaces each request by a call, or a pullback, of functions that also compute tangents. */
void linearize_requests(Ir *ir, Tuner *tune);
/* Replaces each pullback by a call of functions that run a forward and a reverse sweep. */
void transpose_pullbacks(Ir *ir);
