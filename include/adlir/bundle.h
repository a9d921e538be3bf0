/* A bundle is a program that is made ready for another language to call, and to ask for derivatives
 * of later. The Python package is built on it. Errors go to standard error.
 *
 * Each function can be called through two others, which are named after its symbol:
 *
 *   void SYMBOL.adapter(void *argument..., void *result)    by a client
 *   void SYMBOL.entry(uint64_t *frame)                      in the bundle, but for kernels
 *
 * The adapter takes a pointer as itself, and any other argument by its address. A kernel's adapter
 * launches it, and has one more argument: the address of the six extents. In the frame, each
 * argument has one word, and the result the next. A word holds a number or a pointer itself, and
 * the address of a struct. */
#ifndef ADLIR_BUNDLE_H
#define ADLIR_BUNDLE_H

#include "adlir/compiler.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Merges LLVM IR and objects from ad-cc into the bitcode `output`, and describes its functions,
 * variables and types in the JSON file `description`. Every symbol that it defines is exported. */
ADLIR_EXPORT bool ad_bundle(const char *const *inputs, int count, const char *output,
                            const char *description);

/* Merges the IR `client`, which calls adapters, with a bundle whose definitions it only borrows.
 * Linked against the bundle's shared library, the output uses that library's variables. */
ADLIR_EXPORT bool ad_extend_bundle(const char *bundle, const char *client, const char *output);

#ifdef __cplusplus
}
#endif

#endif
