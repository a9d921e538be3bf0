/* Models of libomp's entry points. Whatever makes one thread wait for another becomes a barrier or
 * an event, which the reverse sweep passes in the opposite order. */
#include "model.h"

// NOLINTBEGIN(misc-unused-parameters): libomp fixes the signatures.
#pragma clang diagnostic ignored "-Wunused-parameter"

void __adlir_barrier_op(void), __adlir_event_op(void);

void MODEL(__kmpc_push_num_threads)(void *place, int thread, int count) {
  __adlir_team_want(count);
}

void MODEL(__kmpc_barrier)(void *place, int thread) { __adlir_barrier_op(); }

/* Schedules write their bounds to variables of their own, so the loop's stay SSA values. */
#define SCHEDULES(suffix, Bound, Step)                                                             \
  typedef struct {                                                                                 \
    int is_last;                                                                                   \
    Bound lower, upper;                                                                            \
    Step stride;                                                                                   \
  } Chunk##suffix;                                                                                 \
  void __kmpc_for_static_init_##suffix(void *, int, int, int *, Bound *, Bound *, Step *, Step,    \
                                       Step);                                                      \
  int __kmpc_dispatch_next_##suffix(void *, int, int *, Bound *, Bound *, Step *);                 \
                                                                                                   \
  void MODEL(__kmpc_for_static_init_##suffix)(void *place, int thread, int kind, int *is_last,     \
                                              Bound *lower, Bound *upper, Step *stride,            \
                                              Step increment, Step chunk) {                        \
    Chunk##suffix own = {0, *lower, *upper, *stride};                                              \
    __kmpc_for_static_init_##suffix(place, thread, kind, &own.is_last, &own.lower, &own.upper,     \
                                    &own.stride, increment, chunk);                                \
    *is_last = own.is_last, *lower = own.lower, *upper = own.upper, *stride = own.stride;          \
  }                                                                                                \
                                                                                                   \
  int MODEL(__kmpc_dispatch_next_##suffix)(void *place, int thread, int *is_last, Bound *lower,    \
                                           Bound *upper, Step *stride) {                           \
    Chunk##suffix own = {*is_last, *lower, *upper, *stride};                                       \
    __adlir_team_pause();                                                                          \
    int more = __kmpc_dispatch_next_##suffix(place, thread, &own.is_last, &own.lower, &own.upper,  \
                                             &own.stride);                                         \
    __adlir_team_resume();                                                                         \
    *is_last = own.is_last, *lower = own.lower, *upper = own.upper, *stride = own.stride;          \
    return more;                                                                                   \
  }                                                                                                \
                                                                                                   \
  /* These may wait for a thread that is still in an earlier loop or iteration. */                 \
  void __kmpc_dispatch_init_##suffix(void *, int, int, Bound, Bound, Step, Step);                  \
  void __kmpc_dispatch_fini_##suffix(void *, int);                                                 \
                                                                                                   \
  void MODEL(__kmpc_dispatch_init_##suffix)(void *place, int thread, int kind, Bound lower,        \
                                            Bound upper, Step stride, Step chunk) {                \
    __adlir_team_pause();                                                                          \
    __kmpc_dispatch_init_##suffix(place, thread, kind, lower, upper, stride, chunk);               \
    __adlir_team_resume();                                                                         \
  }                                                                                                \
                                                                                                   \
  void MODEL(__kmpc_dispatch_fini_##suffix)(void *place, int thread) {                             \
    __adlir_team_pause();                                                                          \
    __kmpc_dispatch_fini_##suffix(place, thread);                                                  \
    __adlir_team_resume();                                                                         \
  }

// NOLINTBEGIN(bugprone-macro-parentheses)
SCHEDULES(4, int32_t, int32_t)
SCHEDULES(4u, uint32_t, int32_t)
SCHEDULES(8, int64_t, int64_t)
SCHEDULES(8u, uint64_t, int64_t)
// NOLINTEND(bugprone-macro-parentheses)

INLINE void enter(void *name) {
  __adlir_team_lock(name);
  __adlir_event_op();
}

INLINE void leave(void *name) {
  __adlir_event_op();
  __adlir_team_unlock(name);
}

void MODEL(__kmpc_critical)(void *place, int thread, void *name) { enter(name); }

void MODEL(__kmpc_critical_with_hint)(void *place, int thread, void *name, unsigned hint) {
  enter(name);
}

void MODEL(__kmpc_end_critical)(void *place, int thread, void *name) { leave(name); }

/* 1 has the caller combine its copies with the originals. It waits afterwards where it has to. */
#define REDUCTION(ending)                                                                          \
  int MODEL(__kmpc_reduce##ending)(void *place, int thread, int count, size_t bytes, void *copies, \
                                   void *combine, void *name) {                                    \
    enter(name);                                                                                   \
    return 1;                                                                                      \
  }                                                                                                \
                                                                                                   \
  void MODEL(__kmpc_end_reduce##ending)(void *place, int thread, void *name) { leave(name); }

REDUCTION()
REDUCTION(_nowait)

#define ACQUIRES(name, parameters, arguments)                                                      \
  void name parameters;                                                                            \
  void MODEL(name) parameters {                                                                    \
    __adlir_team_pause();                                                                          \
    name arguments;                                                                                \
    __adlir_team_resume();                                                                         \
    __adlir_event_op();                                                                            \
  }

#define RELEASES(name, parameters, arguments)                                                      \
  void name parameters;                                                                            \
  void MODEL(name) parameters {                                                                    \
    __adlir_event_op();                                                                            \
    name arguments;                                                                                \
  }

#define LOCK(kind)                                                                                 \
  ACQUIRES(omp_set_##kind, (void *lock), (lock))                                                   \
  RELEASES(omp_unset_##kind, (void *lock), (lock))                                                 \
  int omp_test_##kind(void *lock);                                                                 \
  int MODEL(omp_test_##kind)(void *lock) {                                                         \
    int held = omp_test_##kind(lock);                                                              \
    __adlir_event_op();                                                                            \
    return held;                                                                                   \
  }

LOCK(lock)
LOCK(lock_)
LOCK(nest_lock)
LOCK(nest_lock_)
ACQUIRES(__kmpc_ordered, (void *place, int thread), (place, thread))
RELEASES(__kmpc_end_ordered, (void *place, int thread), (place, thread))
ACQUIRES(__kmpc_doacross_wait, (void *place, int thread, void *index), (place, thread, index))
RELEASES(__kmpc_doacross_post, (void *place, int thread, void *index), (place, thread, index))
RELEASES(__kmpc_flush, (void *place), (place))

static void *volatile broadcast;
static int32_t broadcast_name[8];

void MODEL(__kmpc_copyprivate)(void *place, int thread, size_t bytes, void *variables,
                               void (*copy)(void *to, void *from), int is_source) {
  if (is_source) {
    __adlir_team_lock(broadcast_name);
    broadcast = variables;
  }
  __adlir_barrier_op();
  if (!is_source)
    copy(variables, broadcast);
  __adlir_barrier_op();
  if (is_source)
    __adlir_team_unlock(broadcast_name);
}

/* A task runs at once on the thread that makes it, as OpenMP allows. That keeps its dependences,
 * and leaves nothing to wait for. */
typedef struct Task Task;
typedef int Routine(int thread, Task *task);
struct Task {
  void *shared;
  Routine *run;
  int part; /* An untied task submits itself again for each. */
  Routine *destroy;
};

Task *MODEL(__kmpc_omp_task_alloc)(void *place, int thread, int flags, size_t bytes,
                                   size_t shared_bytes, Routine *run) {
  Task *task = malloc(bytes);
  task->shared = malloc(shared_bytes);
  task->run = run;
  task->part = 0;
  task->destroy = NULL;
  return task;
}

/* What the routine may have overwritten is read first, so that LLVM knows it. */
INLINE void run_task(Task *task, int thread, bool runs) {
  Routine *destroy = task->destroy;
  void *shared = task->shared;
  bool is_whole = !task->part;
  if (runs)
    task->run(thread, task);
  if (!is_whole)
    return;
  if (destroy)
    destroy(thread, task);
  free(shared);
  free(task);
}

int MODEL(__kmpc_omp_task)(void *place, int thread, Task *task) {
  run_task(task, thread, true);
  return 0;
}

int MODEL(__kmpc_omp_task_with_deps)(void *place, int thread, Task *task, int count, void *list,
                                     int other_count, void *others) {
  run_task(task, thread, true);
  return 0;
}

void MODEL(__kmpc_omp_task_begin_if0)(void *place, int thread, Task *task) {}

void MODEL(__kmpc_omp_task_complete_if0)(void *place, int thread, Task *task) {
  run_task(task, thread, false);
}

/* The pattern covers the whole loop. Its bounds are followed by a stride and a flag for the last.
 */
void MODEL(__kmpc_taskloop)(void *place, int thread, Task *task, int defers, uint64_t *lower,
                            uint64_t *upper, int64_t stride, int no_group, int kind, uint64_t grain,
                            void *duplicate) {
  if (duplicate)
    *(int *)(void *)((char *)upper + 2 * sizeof *upper) = true;
  run_task(task, thread, true);
}

void MODEL(__kmpc_omp_taskwait_deps_51)(void *place, int thread, int count, void *list,
                                        int other_count, void *others, int no_wait) {}
// NOLINTEND(misc-unused-parameters)
