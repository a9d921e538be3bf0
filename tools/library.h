/* The tools load libadlir themselves. Were it linked, the dynamic loader would stop them with the
 * name of a missing file, and not that of its package. */
#ifndef ADLIR_TOOLS_LIBRARY_H
#define ADLIR_TOOLS_LIBRARY_H

#include "adlir/compiler.h"

/* A function of the C API. Where the library does not load, it says why and exits. */
#define LIBRARY(function) ((__typeof__(function) *)library_symbol(#function))
void *library_symbol(const char *name);

#endif
