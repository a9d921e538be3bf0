/* A thread's tape starts in local memory, which the hardware interleaves by thread. It goes on in
 * the launch's pool, or in the device's heap where the program launches the kernel itself. */
#include "adlir/offload.h"
#include "runtime/core/platform.h"

extern AdLaunchState __adlir_launch_state;
/* The compiler defines it. */
extern const size_t __adlir_tape_bytes;

__attribute__((always_inline)) char *__adlir_thread_tape(size_t *bytes) {
  char __attribute__((address_space(5))) * memory;
  __asm__ volatile(".local .align 16 .b8 adlir_tape_%=[%1];\n\tmov.u64 %0, adlir_tape_%=;"
                   : "=l"(memory)
                   : "i"(__adlir_tape_bytes));
  *bytes = __adlir_tape_bytes;
  return (char *)memory;
}

void *__adlir_allocate_block(size_t bytes) {
  enum { ALIGNMENT = 16 };
  AdLaunchState *state = &__adlir_launch_state;
  if (!state->pool)
    return malloc(bytes);
  bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (bytes > state->pool_size)
    return NULL;
  size_t start = __atomic_fetch_add(&state->pool_used, bytes, __ATOMIC_RELAXED);
  return start <= state->pool_size - bytes ? state->pool + start : NULL;
}

void __adlir_free_block(AdTapeBlock *block) {
  if (!__adlir_launch_state.pool)
    free(block);
}

static AdTapeBlock **own_slot(void) {
  size_t number = 0;
  for (int axis = 2; axis >= 0; axis--)
    number = number * (size_t)__adlir_coordinate(AD_GRID_DIM + axis) +
             (size_t)__adlir_coordinate(AD_BLOCK_ID + axis);
  for (int axis = 2; axis >= 0; axis--)
    number = number * (size_t)__adlir_coordinate(AD_BLOCK_DIM + axis) +
             (size_t)__adlir_coordinate(AD_THREAD_ID + axis);
  return (AdTapeBlock **)__adlir_launch_state.pool + number % __adlir_launch_state.slot_count;
}

AdTapeBlock *__adlir_take_blocks(void) {
  if (!__adlir_launch_state.pool)
    return NULL;
  AdTapeBlock *blocks = __atomic_exchange_n(own_slot(), NULL, __ATOMIC_RELAXED);
  __nvvm_membar_gl();
  return blocks;
}

/* Blocks that are still in the slot are lost to this launch. */
bool __adlir_keep_blocks(AdTapeBlock *blocks) {
  if (!__adlir_launch_state.pool)
    return false;
  __nvvm_membar_gl();
  __atomic_store_n(own_slot(), blocks, __ATOMIC_RELAXED);
  return true;
}

void __adlir_fail_to_grow(size_t held, size_t wanted) {
  const char *advice =
      __adlir_launch_state.pool
          ? "the launch's tapes take all of the GPU's memory, so give each launch less to do"
          : "raise cudaLimitMallocHeapSize";
  vprintf("error: a thread's tape is full: it holds %llu bytes, and needs %llu more; %s\n",
          (size_t[]){held, wanted, (size_t)advice});
  __builtin_trap();
}

/* Split mode. A tape outlives its launch, so the runtime gives such a module no pool. */
struct AdSplit {
  AdTape tape; /* First, so that generated code can cast between the two. */
  size_t fingerprint;
  void *frame;
  AdResume *resume;
};

AdSplit *__adlir_split_open(void) {
  AdSplit *split = malloc(sizeof *split);
  if (!split)
    __adlir_fail_to_grow(0, sizeof *split);
  *split = (AdSplit){0};
  return split;
}

void __adlir_split_suspend(AdSplit *split, void *frame, AdResume *resume, size_t fingerprint) {
  split->fingerprint = fingerprint;
  split->frame = frame;
  split->resume = resume;
}

void __adlir_split_resume(AdSplit *split, size_t fingerprint, double seed, void *adjoints,
                          const char *position) {
  if (!split || !split->resume || split->fingerprint != fingerprint) {
    vprintf("%s: error: this is not a tape that __enzyme_augmentfwd made with this function, these "
            "activities and these shadows [ad-bad-request]\n",
            (void *)&position);
    __builtin_trap();
  }
  split->resume(split->frame, seed, adjoints);
}

void __adlir_split_close(AdSplit *split) {
  __adlir_tape_close(&split->tape);
  *(AdResume *volatile *)&split->resume = NULL;
  free(split);
}
