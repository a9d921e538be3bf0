/* Which functions a program never uses. No indirect call can reach those, so they are no targets.
 */
#pragma once

#include "driver/selection.h"

/* Gives NOTE_UNUSED to each function that nothing leads to from the `wanted` symbols,
 * or from a module's own start-up code. */
void note_unused_functions(Arena *arena, Modules modules, Strings wanted);
