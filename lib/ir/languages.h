/* What a message needs to know of the language of a source file. */
#pragma once

#include "support/arena.h"

/* The file belongs to the system, to a package that cargo fetched, or to Adlir. */
bool is_library_file(const char *file);
/* Advice that names what adlir.h has, with the names that the file's language has instead. */
const char *in_language_of(Arena *arena, const char *file, const char *advice);
