/* What a gradient asks about its launch. */
#include "adlir/offload.h"
#include "runtime/core/platform.h"

extern AdLaunchState __adlir_launch_state;

/* Whether what the kernel writes is apart, in a launch along no more than these axes. */
bool __adlir_launch_fits(unsigned axes) {
  return __nvvm_ldg_ui(&__adlir_launch_state.fit) > 3 - axes;
}

bool __adlir_launch_gathers(void) { return __nvvm_ldg_ui(&__adlir_launch_state.gathers); }

/* The compiler reads the size of a record from the calls of this. */
char *__adlir_launch_records(size_t bytes) {
  (void)bytes;
  unsigned long records = __nvvm_ldg_ul((const unsigned long *)&__adlir_launch_state.records);
  return __builtin_assume_aligned((char *)(char __attribute__((address_space(1))) *)records, 16);
}

void __adlir_end_thread(void) { __asm__ volatile("exit;" ::: "memory"); }
