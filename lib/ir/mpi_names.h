/* The calls of MPI that reach memory which they are not given, under their C and Fortran names. */
#pragma once

#include <stdbool.h>

/* It moves data through a window, or lets other ranks do so. */
bool is_window_function(const char *name);
/* It starts persistent requests. */
bool is_start_function(const char *name);
