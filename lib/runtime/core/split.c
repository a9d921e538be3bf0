/* Split mode: a tape that outlives the request that made it. */
#include "heap.h"
#include "thread.h"

#include <string.h>

#define SUSPENDED UINT64_C(0x61646c6972746170)

struct AdSplit {
  AdTape tape; /* First, so that generated code can cast between the two. */
  uint64_t state, fingerprint;
  void *frame;
  AdResume *resume;
  AdMirror mirror;
  bool has_mirror;
  _Alignas(16) char first[AD_TAPE_FIRST_BYTES];
};

AdSplit *__adlir_split_open(void) {
  AdSplit *split = allocate(1, sizeof *split);
  __adlir_tape_open(&split->tape, split->first, sizeof split->first);
  return split;
}

void __adlir_split_suspend(AdSplit *split, void *frame, AdResume *resume, size_t fingerprint) {
  split->state = SUSPENDED;
  split->fingerprint = fingerprint;
  split->frame = frame;
  split->resume = resume;
}

void __adlir_keep_mirror(AdSplit *split) {
  split->has_mirror = true;
  split->mirror = __adlir_this_thread()->mirror;
  __adlir_this_thread()->mirror = (AdMirror){0};
}

static void exchange_mirrors(AdSplit *split) {
  AdMirror own = split->mirror;
  split->mirror = __adlir_this_thread()->mirror;
  __adlir_this_thread()->mirror = own;
}

/* A step that runs again must find the shadows that the forward sweep found. */
static void resume(AdSplit *split, double seed, void *adjoints) {
  __adlir_wipe_mirror(&split->mirror);
  if (split->has_mirror)
    exchange_mirrors(split);
  split->resume(split->frame, seed, adjoints);
  if (split->has_mirror)
    exchange_mirrors(split);
}

void __adlir_split_resume(AdSplit *split, size_t fingerprint, double seed, void *adjoints,
                          const char *position) {
  bool is_tape = split && split->state == SUSPENDED;
  if (!is_tape || split->fingerprint != fingerprint)
    __adlir_failf(
        "%s: error: %s [ad-bad-request]", position,
        is_tape ? "this tape was made with another function, other activities or other shadows"
                : "this is not a tape from __enzyme_augmentfwd");
  resume(split, seed, adjoints);
}

void __adlir_split_close(AdSplit *split) {
  *(volatile uint64_t *)&split->state = 0;
  __adlir_tape_close(&split->tape);
  __adlir_free_mirror(&split->mirror);
  free(split);
}

struct AdPullback {
  AdSplit *split;
  size_t n, m;
  double *shadows;
};

AdPullback *__adlir_pullback(const AdCall *call, void *tape, double *shadows) {
  AdPullback *pullback = allocate(1, sizeof *pullback);
  *pullback = (AdPullback){tape, call->n, call->m, shadows};
  return pullback;
}

void ad_pullback(AdPullback *pullback, const double *dy, double *dx) {
  memset(pullback->shadows, 0, pullback->n * sizeof *dx);
  memcpy(pullback->shadows + pullback->n, dy, pullback->m * sizeof *dy);
  resume(pullback->split, 0, NULL);
  memcpy(dx, pullback->shadows, pullback->n * sizeof *dx);
}

size_t __adlir_pullback_bytes(const AdPullback *pullback) {
  return pullback->split->tape.capacity + (pullback->n + pullback->m) * sizeof(double);
}

void ad_free_pullback(AdPullback *pullback) {
  if (!pullback)
    return;
  __adlir_split_close(pullback->split);
  free(pullback->shadows);
  free(pullback);
}
