/* A thread runs to its end when it is started; import/prepare/threads.c says when that will do. */
#include "model.h"

#include <errno.h>

/* Its address is the thread's handle. That of a real thread leads to itself. */
typedef struct {
  void *self, *result;
} Finished;

INLINE void require_finished(bool finished) {
  if (!finished)
    __adlir_fail(
        "error: a request that starts threads joins one that it has not started [ad-unsupported]");
}

int MODEL(pthread_create)(Finished **thread, const void *attributes, void *(*run)(void *),
                          void *argument) {
  (void)attributes;
  Finished *finished = calloc(1, sizeof *finished);
  if (!finished)
    return EAGAIN;
  *thread = finished;
  finished->result = run(argument);
  return 0;
}

int MODEL(pthread_join)(uintptr_t thread, void **result) {
  Finished *finished = (Finished *)thread;
  require_finished(!finished->self);
  if (result)
    *result = finished->result;
  free(finished);
  return 0;
}

int pthread_mutex_lock(void *mutex);

int MODEL(pthread_mutex_lock)(void *mutex) {
  __adlir_refuse_held_lock(mutex);
  return pthread_mutex_lock(mutex);
}

/* std::thread holds a handle, and is given a unique_ptr to an object with these virtual functions.
 */
enum { DELETE = 1, RUN = 2, FINISHED = 1 };
typedef void (*const *State)(void *);

void MODEL(_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE)(
    uintptr_t *thread, State **owner, void *unused) {
  (void)unused;
  State *state = *owner;
  *owner = NULL;
  *thread = FINISHED;
  (*state)[RUN](state);
  (*state)[DELETE](state);
}

void MODEL(_ZNSt6thread4joinEv)(uintptr_t *thread) {
  require_finished(*thread == FINISHED);
  *thread = 0;
}
