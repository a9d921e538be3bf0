/* What import's forms of indirect calls, exceptions, threads and __enzyme_iter need. */
#include "heap.h"
#include "platform.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static size_t first_place(const void *function) {
  return (size_t)((uintptr_t)function * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* An open hash table of positions in `targets`, each plus one. */
static uint32_t *build_index(void *const *targets, size_t count, size_t mask) {
  uint32_t *index = allocate(mask + 1, sizeof *index);
  for (size_t i = 0; i < count; i++) {
    size_t at = first_place(targets[i]);
    while (index[at & mask])
      at++;
    index[at & mask] = (uint32_t)i + 1;
  }
  return index;
}

size_t __adlir_find_target(const void *function, void *const *targets, size_t count, void *kept) {
  uint32_t *_Atomic *shared = kept, *index = *shared;
  size_t mask = SIZE_MAX >> (__builtin_clzl(count) - 1);
  if (!index) {
    uint32_t *own = build_index(targets, count, mask);
    if (atomic_compare_exchange_strong(shared, &index, own))
      index = own;
    else
      free(own);
  }
  size_t at = first_place(function);
  while (index[at & mask] && targets[index[at & mask] - 1] != function)
    at++;
  return index[at & mask] ? index[at & mask] - 1 : count;
}

static _Thread_local void *held;

void __adlir_hold_exception(void *exception) { held = exception; }
int __adlir_has_exception(void) { return held != NULL; }

void *__adlir_take_exception(void) {
  void *exception = held;
  held = NULL;
  return exception;
}

void __adlir_refuse_held_lock(const void *mutex) {
  const struct __pthread_mutex_s *state = &((const pthread_mutex_t *)mutex)->__data;
  if (state->__kind == PTHREAD_MUTEX_NORMAL &&
      __atomic_load_n(&state->__owner, __ATOMIC_RELAXED) == gettid())
    __adlir_fail("error: a thread that a request starts waits for a mutex that its starter holds; "
                 "unlock it before the start [ad-unsupported]");
}

size_t __adlir_iterations(size_t count, size_t more);
size_t __adlir_iterations(size_t count, size_t more) {
  (void)more;
  return count;
}
