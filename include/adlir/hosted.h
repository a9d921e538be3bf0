/* libadlir_hosted is the runtime for programs that an interpreter loads into its own process. There
 * an error ends the call and not the process. Link them with it, and with the linker's --wrap for
 * abort, exit and __assert_fail. What a failed call had allocated stays so. */
#ifndef ADLIR_HOSTED_H
#define ADLIR_HOSTED_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void AdEntry(void *frame);

/* Gives null, or the message of the error, fault or C++ exception that ended the call. */
const char *ad_hosted_call(AdEntry *entry, void *frame);

/* The same, for code that starts threads. A failed thread cannot be taken out of its team, so the
 * call runs on a thread of its own, which is left behind with the team if one of them fails. The
 * frame and what it points to must then stay allocated. A team's thread does not know its call, so
 * all the threaded calls in progress fail with it. */
const char *ad_hosted_call_threaded(AdEntry *entry, void *frame);

typedef struct {
  size_t bytes;
  void *memory;
  int on_gpu;
} AdBufferRequest;

/* As a call: frees `memory`, allocates `bytes` there unless that is 0, and tells where kernels run.
 */
const char *ad_hosted_buffer(AdBufferRequest *request);

/* Whether ad_jacobian takes reverse mode for n inputs and m outputs. A host that compiles on demand
 * then needs only that mode. */
int ad_hosted_prefers_reverse(size_t n, size_t m);

#ifdef __cplusplus
}
#endif

#endif
