/* How an error returns to a host that loads programs into its own process. The weak functions are
 * in libadlir_hosted, and are null in any other program. */
#pragma once

#include <stdbool.h>

enum { MESSAGE_BYTES = 8192 };

/* Gives null, or the message with which `body` failed, which is never freed. */
__attribute__((weak)) const char *__adlir_attempt(void (*body)(void *), void *data);
/* Ends the innermost attempt. It returns only if there is none. */
__attribute__((weak)) void __adlir_recover(const char *message);
/* Releases the offload runtime's lock, if this thread has it. */
void __adlir_abandon_offload(void);

/* These are for libadlir_hosted itself. A thread that a call has started counts as in one. */
bool __adlir_is_in_call(void);
/* Gives this thread an alternate signal stack, to handle a stack overflow on. */
void __adlir_prepare_for_faults(void);
