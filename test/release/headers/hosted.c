// adlir/hosted.h.
// UNSUPPORTED: sanitizers
// RUN: clang %strict -I%root/include %s %build/lib/adlir/libadlir_hosted.so -o %t \
// RUN:   -Wl,-rpath,%build/lib/adlir,--wrap=abort,--wrap=exit,--wrap=__assert_fail
// RUN: env ADLIR_DEVICE=cpu %t
#include <adlir/hosted.h>
#include <stdlib.h>

static void count(void *frame) { ++*(int *)frame; }
static void stop(void *frame) { (void)frame, abort(); }

int main(void) {
  int calls = 0;
  AdEntry *good = count, *bad = stop;
  if (ad_hosted_call(good, &calls) || ad_hosted_call_threaded(good, &calls) || calls != 2)
    return 1;
  AdBufferRequest request = {.bytes = 8, .memory = NULL, .on_gpu = 1};
  if (!ad_hosted_call(bad, NULL) || ad_hosted_buffer(&request) || !request.memory || request.on_gpu)
    return 2;
  request.bytes = 0;
  return ad_hosted_buffer(&request) != NULL;
}
