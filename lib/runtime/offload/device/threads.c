/* The parts of the runtime that differ on an NVIDIA GPU. */
#include "adlir/offload.h"
#include "runtime/core/platform.h"

int vprintf(const char *format, void *arguments);

void __adlir_fail(const char *message) {
  vprintf("%s\n", (void *)&message);
  __builtin_trap();
}

int printf(const char *format, ...);
int printf(const char *format, ...) {
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  int count = vprintf(format, arguments);
  __builtin_va_end(arguments);
  return count;
}

void __assert_fail(const char *test, const char *file, unsigned line, const char *function);
void __assert_fail(const char *test, const char *file, unsigned line, const char *function) {
  printf("%s:%u: %s: Assertion '%s' failed\n", file, line, function, test);
  __builtin_trap();
}

extern AdLaunchState __adlir_launch_state;
/* The compiler defines it. */
extern const size_t __adlir_tape_bytes;

/* Hardware lays local memory out with the thread as the fastest index. An array that is declared in
 * assembly has its size where the runtime can find and raise it. */
__attribute__((always_inline)) char *__adlir_thread_tape(size_t *bytes) {
  char __attribute__((address_space(5))) * memory;
  __asm__ volatile(".local .align 16 .b8 adlir_tape_%=[" AD_TAPE_SIZE_MARK "%2];\n\t"
                   "mov.u64 %0, adlir_tape_%=;\n\t"
                   "mov.u64 %1, " AD_TAPE_SIZE_MARK "%2;"
                   : "=l"(memory), "=l"(*bytes)
                   : "i"(__adlir_tape_bytes));
  return (char *)memory;
}

void __adlir_fail_to_grow(size_t held, size_t wanted) {
  if (__adlir_launch_state.retries) {
    __atomic_fetch_max(&__adlir_launch_state.wanted, held + wanted, __ATOMIC_RELAXED);
    __asm__ volatile("exit;" ::: "memory");
  }
  vprintf("error: a thread's tape is full: it holds %llu bytes, and needs %llu more; compile with "
          "a larger --ad-tape-bytes\n",
          (size_t[]){held, wanted});
  __builtin_trap();
}

/* The first thread to enter a message in the table prints it. */
void __adlir_tie(const char *message) {
  enum { PLACES = 1024 };
  static unsigned long long printed[PLACES];
  for (int i = 0; i < PLACES; i++) {
    unsigned long long found = 0;
    if (__atomic_compare_exchange_n(&printed[i], &found, (uintptr_t)message, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      vprintf("%s\n", (void *)&message);
    if (!found || found == (uintptr_t)message)
      return;
  }
}

AdTapeBlock *__adlir_take_blocks(void) { return NULL; }

bool __adlir_keep_blocks(AdTapeBlock *blocks) {
  (void)blocks;
  return false;
}

int __adlir_coordinate(int which) {
  int all[] = {__nvvm_read_ptx_sreg_tid_x(),    __nvvm_read_ptx_sreg_tid_y(),
               __nvvm_read_ptx_sreg_tid_z(),    __nvvm_read_ptx_sreg_ctaid_x(),
               __nvvm_read_ptx_sreg_ctaid_y(),  __nvvm_read_ptx_sreg_ctaid_z(),
               __nvvm_read_ptx_sreg_ntid_x(),   __nvvm_read_ptx_sreg_ntid_y(),
               __nvvm_read_ptx_sreg_ntid_z(),   __nvvm_read_ptx_sreg_nctaid_x(),
               __nvvm_read_ptx_sreg_nctaid_y(), __nvvm_read_ptx_sreg_nctaid_z(),
               __nvvm_read_ptx_sreg_laneid()};
  return all[which];
}

void __adlir_barrier(void) { __syncthreads(); }

/* A thread's local memory takes no atomics, and needs none. */
#define DEFINE_ADD(Real)                                                                           \
  void __adlir_add_##Real(Real *sum, Real term) {                                                  \
    if (__nvvm_isspacep_local(sum))                                                                \
      *sum += term;                                                                                \
    else                                                                                           \
      __atomic_fetch_add(sum, term, __ATOMIC_RELAXED);                                             \
  }
DEFINE_ADD(float)
DEFINE_ADD(double)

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

#include "../turns.h"

void *__adlir_owned_shadow(void *primal, void *shadow) {
  return primal && shadow != primal ? shadow : NULL;
}
