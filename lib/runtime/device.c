/* The parts of the runtime that differ on an NVIDIA GPU. */
#include "platform.h"

int vprintf(const char *format, void *arguments);

void __adlir_fail(const char *message) {
  vprintf("%s\n", (void *)&message);
  __builtin_trap();
}

void __adlir_fail_to_grow(size_t held, size_t wanted) {
  vprintf("error: out of device heap: a thread's tape holds %llu bytes, and cannot grow by %llu; "
          "raise cudaLimitMallocHeapSize\n",
          (size_t[]){held, wanted});
  __builtin_trap();
}

AdTapeBlock *__adlir_take_blocks(void) { return NULL; }

bool __adlir_keep_blocks(AdTapeBlock *blocks) {
  (void)blocks;
  return false;
}

void *__adlir_allocate_block(size_t bytes) { return malloc(bytes); }

/* A thread's local memory takes no atomics, and needs none. */
void __adlir_add_float(float *sum, float term) {
  if (__nvvm_isspacep_local(sum))
    *sum += term;
  else
    __atomic_fetch_add(sum, term, __ATOMIC_RELAXED);
}

void __adlir_add_double(double *sum, double term) {
  if (__nvvm_isspacep_local(sum))
    *sum += term;
  else
    __atomic_fetch_add(sum, term, __ATOMIC_RELAXED);
}

void __adlir_clear_shared(char *memory, size_t bytes) {
  size_t width = (size_t)__nvvm_read_ptx_sreg_ntid_x(),
         height = (size_t)__nvvm_read_ptx_sreg_ntid_y();
  size_t row = (size_t)__nvvm_read_ptx_sreg_tid_z() * height + (size_t)__nvvm_read_ptx_sreg_tid_y();
  size_t threads = width * height * (size_t)__nvvm_read_ptx_sreg_ntid_z();
  __syncthreads();
  for (size_t i = row * width + (size_t)__nvvm_read_ptx_sreg_tid_x(); i < bytes; i += threads)
    memory[i] = 0;
  __syncthreads();
}

/* A barrier that the lanes of a warp may reach from different places, unlike __syncthreads_or. */
static bool any_in_sweep(bool in_sweep) {
  unsigned any;
  __asm__ volatile("{ .reg .pred vote; setp.ne.u32 vote, %1, 0; barrier.red.or.pred vote, 0, vote; "
                   "selp.u32 %0, 1, 0, vote; }"
                   : "=r"(any)
                   : "r"((unsigned)in_sweep)
                   : "memory");
  return any;
}

void __adlir_wait_in_sweep(void) { any_in_sweep(true); }

/* A thread that has returned early must not start its reverse sweep before the others have added
 * to its adjoints. It passes each barrier that they still come to, and then its mirror image. */
void __adlir_wait_at_turn(void) {
  size_t missed = 0;
  while (any_in_sweep(false))
    missed++;
  for (; missed; missed--)
    any_in_sweep(true);
}

void *__adlir_owned_shadow(void *primal, void *shadow) {
  return primal && shadow != primal ? shadow : NULL;
}
