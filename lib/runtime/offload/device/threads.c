/* What a thread of an NVIDIA GPU has in place of the C library and of the CPU's fibres. */
#include "adlir/offload.h"
#include "runtime/core/platform.h"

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

/* Where some of the block's threads have ended, each of the others clears it all. */
void __adlir_clear_shared(char *memory, size_t bytes) {
  unsigned width = (unsigned)__nvvm_read_ptx_sreg_ntid_x(),
           height = (unsigned)__nvvm_read_ptx_sreg_ntid_y();
  unsigned row =
      (unsigned)__nvvm_read_ptx_sreg_tid_z() * height + (unsigned)__nvvm_read_ptx_sreg_tid_y();
  unsigned threads = width * height * (unsigned)__nvvm_read_ptx_sreg_ntid_z();
  bool all = (unsigned)__nvvm_bar0_popc(1) == threads;
  unsigned first = all ? row * width + (unsigned)__nvvm_read_ptx_sreg_tid_x() : 0,
           words = (unsigned)bytes / sizeof(int);
#pragma nounroll
  for (unsigned i = first; i < words; i += all ? threads : 1)
    ((int *)memory)[i] = 0;
  for (unsigned i = words * sizeof(int); i < bytes; i++)
    memory[i] = 0;
  __syncthreads();
}

static unsigned dynamic_shared_bytes(void) {
  unsigned bytes;
  __asm__("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return bytes;
}

size_t __adlir_shared_part(size_t parts, size_t lane) {
  return (dynamic_shared_bytes() / (unsigned)parts & ~3U) * (lane + 1);
}

void __adlir_check_shared(size_t parts, const char *address, const char *array) {
  size_t offset = (size_t)(address - array);
  if (offset >= __adlir_shared_part(parts, 0) && offset <= dynamic_shared_bytes()) {
    vprintf("error: with its shadows, this kernel needs %llu times its dynamic shared memory; give "
            "that "
            "much at the launch [ad-bad-launch]\n",
            &parts);
    __builtin_trap();
  }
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

#include "runtime/offload/turns.h"

void *__adlir_owned_shadow(void *primal, void *shadow) {
  return primal && shadow != primal ? shadow : NULL;
}
