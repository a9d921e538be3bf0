#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs it on a thread with this much stack. False if it crashed, or LLVM met a fatal error. The
 * process's signal handlers are replaced meanwhile. */
bool bridge_run_safely(void (*body)(void *), void *data, unsigned stack_bytes);

#ifdef __cplusplus
}
#endif
