/* Models of libomp's entry points. Whatever makes one thread wait for another becomes a barrier or
 * an event, which the reverse sweep passes in the opposite order. */
#include "model.h"

// NOLINTBEGIN(misc-unused-parameters): libomp fixes the signatures.
#pragma clang diagnostic ignored "-Wunused-parameter"

void __adlir_barrier_op(void), __adlir_event_op(void);

void MODEL(__kmpc_push_num_threads)(void *place, int thread, int count) {
  __adlir_team_want(count);
}

void MODEL(__kmpc_push_num_threads_strict)(void *place, int thread, int count, int severity,
                                           const char *message) {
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
  int part;       /* An untied task submits itself again for each. */
  unsigned bytes; /* This and `shared_bytes` lie where libomp's task has padding. */
  Routine *destroy;
  int priority;
  unsigned shared_bytes;
};

/* The private variables follow the Task, and the size of a struct is a multiple of its alignment.
 * What is shared comes next, where flang looks for it. */
INLINE Task *new_task(size_t bytes, size_t shared_bytes) {
  enum { PAGE = 4096 };
  size_t alignment = (bytes | PAGE) & -(bytes | PAGE);
  return aligned_alloc(alignment, (bytes + shared_bytes + alignment - 1) & -alignment);
}

Task *MODEL(__kmpc_omp_task_alloc)(void *place, int thread, int flags, size_t bytes,
                                   size_t shared_bytes, Routine *run) {
  Task *task = new_task(bytes, shared_bytes);
  task->shared = (char *)task + bytes;
  task->run = run;
  task->part = 0;
  task->bytes = (unsigned)bytes;
  task->destroy = NULL;
  task->shared_bytes = (unsigned)shared_bytes;
  return task;
}

INLINE void end_task(Task *task, int thread, Routine *destroy) {
  if (destroy)
    destroy(thread, task);
  free(task);
}

INLINE void run_parts(Task *task, int thread, Routine *run) {
  for (bool more = true; more;) {
    run(thread, task);
    more = task->part < 0;
    task->part = ~task->part;
  }
}

/* An untied task that submits its next part only says so. The routines are read before the task can
 * overwrite them, so LLVM knows the target of each call, and keeps different tasks' data apart. */
INLINE void run_task(Task *task, int thread) {
  Routine *destroy = task->destroy;
  if (task->part) {
    task->part = ~task->part;
    return;
  }
  run_parts(task, thread, task->run);
  end_task(task, thread, destroy);
}

int MODEL(__kmpc_omp_task)(void *place, int thread, Task *task) {
  run_task(task, thread);
  return 0;
}

int MODEL(__kmpc_omp_task_with_deps)(void *place, int thread, Task *task, int count, void *list,
                                     int other_count, void *others) {
  run_task(task, thread);
  return 0;
}

/* A taskloop is divided as libomp divides it, since each task has its own copies of the
 * firstprivate variables. The first `longer` tasks have one iteration more than `length`. */
typedef struct {
  int64_t tasks, length, longer;
} Division;
typedef void Duplicate(Task *copy, Task *pattern, int is_last);
int omp_get_num_threads(void);

INLINE Division divide(int64_t iterations, int kind, int64_t number, bool strict) {
  enum { DEFAULT, GRAINSIZE, TASKS_PER_THREAD = 10 };
  if (iterations <= 0)
    return (Division){0};
  number = kind == DEFAULT ? TASKS_PER_THREAD * (int64_t)omp_get_num_threads() : number;
  number = number < 1 ? 1 : number < iterations ? number : iterations;
  if (kind == GRAINSIZE && strict)
    return (Division){(iterations + number - 1) / number, number, 0};
  int64_t tasks = kind == GRAINSIZE ? iterations / number : number;
  return (Division){tasks, iterations / tasks, iterations % tasks};
}

/* The bounds are in the pattern or, from flang, in what it shares. Each task copies both. */
INLINE void run_taskloop(int thread, Task *pattern, int64_t *lower, int64_t *upper, int64_t stride,
                         int kind, int64_t number, bool strict, Duplicate *duplicate) {
  Routine *run = pattern->run, *destroy = pattern->destroy;
  size_t bytes = pattern->bytes, shared_bytes = pattern->shared_bytes;
  int64_t first = *lower, last = *upper;
  Division division = divide((last - first + stride) / stride, kind, number, strict);
  for (int64_t i = 0; i < division.tasks; i++) {
    int64_t next = first + stride * (division.length + (i < division.longer));
    bool is_last = i + 1 == division.tasks;
    *lower = first, *upper = is_last ? last : next - stride;
    first = next;
    Task *task = new_task(bytes, shared_bytes);
    __builtin_memcpy(task, pattern, bytes + shared_bytes);
    task->shared = (char *)task + bytes;
    if (duplicate)
      duplicate(task, pattern, is_last);
    run_parts(task, thread, run);
    end_task(task, thread, destroy);
  }
  end_task(pattern, thread, destroy);
}

void MODEL(__kmpc_taskloop)(void *place, int thread, Task *task, int defers, int64_t *lower,
                            int64_t *upper, int64_t stride, int no_group, int kind, int64_t number,
                            Duplicate *duplicate) {
  run_taskloop(thread, task, lower, upper, stride, kind, number, false, duplicate);
}

void MODEL(__kmpc_taskloop_5)(void *place, int thread, Task *task, int defers, int64_t *lower,
                              int64_t *upper, int64_t stride, int no_group, int kind,
                              int64_t number, int strict, Duplicate *duplicate) {
  run_taskloop(thread, task, lower, upper, stride, kind, number, strict, duplicate);
}

/* The tasks of a reduction run one after another, so they can all work on the original. */
void *MODEL(__kmpc_taskred_init)(int thread, int count, void *items) { return NULL; }

void *MODEL(__kmpc_taskred_modifier_init)(void *place, int thread, int shares_work, int count,
                                          void *items) {
  return NULL;
}

void MODEL(__kmpc_task_reduction_modifier_fini)(void *place, int thread, int shares_work) {}

void *MODEL(__kmpc_task_reduction_get_th_data)(int thread, void *group, void *original) {
  return original;
}

int MODEL(__kmpc_omp_reg_task_with_affinity)(void *place, int thread, Task *task, int count,
                                             void *list) {
  return 0;
}

void MODEL(__kmpc_omp_wait_deps)(void *place, int thread, int count, void *list, int other_count,
                                 void *others) {}

void MODEL(__kmpc_omp_taskwait_deps_51)(void *place, int thread, int count, void *list,
                                        int other_count, void *others, int no_wait) {}
// NOLINTEND(misc-unused-parameters)
