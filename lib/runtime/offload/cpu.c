/* Runs kernels on the CPU. Each core takes whole blocks, so a block's shared memory is
 * thread-local.
 *
 * A block's threads run one after another on one fibre. When one has to wait, it keeps that fibre
 * and the next starts on a new one, so a kernel that never waits never switches. */
#include "adlir/runtime.h"
#include "internal.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

/* As much as a GPU's thread may have, plus some for the C library. */
enum { WARP = 32, MOST_THREADS = 1024, STACK_BYTES = 1 << 20, GUARD_BYTES = 1 << 16 };

typedef enum { RUNNING, AT_BARRIER, IN_WARP, RETURNED } State;

/* A lane's operands in a shuffle. */
typedef struct {
  double value;
  int lane;
} Offer;

typedef struct {
  State state;
  unsigned mask; /* The lanes that it waits for; then, those that came. */
  Offer offer, settled;
  ucontext_t *fibre;
} Thread;

typedef struct {
  const Launch *launch;
  void (*kernel)(void **);
  atomic_long next_block;
} Grid;

typedef struct {
  Grid *grid;
  pthread_t handle;
  long block;
  int count, started, current, fibres;
  bool vote;
  const char *failure;
  ucontext_t home, contexts[MOST_THREADS];
  char *stacks[MOST_THREADS];
  Thread threads[MOST_THREADS];
} Worker;

static _Thread_local Worker *worker;
static Worker *workers[CPU_SETSIZE];

static int along(AdShape shape, long number, int axis) {
  return (int)(axis == 0   ? number % shape.x
               : axis == 1 ? number / shape.x % shape.y
                           : number / shape.x / shape.y);
}

static int extent(AdShape shape, int axis) {
  return (int)(axis == 0 ? shape.x : axis == 1 ? shape.y : shape.z);
}

/* Outside a kernel, the caller is the one thread of one block. */
int __adlir_coordinate(int which) {
  const Worker *w = worker;
  if (!w)
    return which >= AD_BLOCK_DIM && which < AD_LANE_ID;
  const Launch *launch = w->grid->launch;
  if (which == AD_LANE_ID)
    return w->current % WARP;
  if (which >= AD_BLOCK_DIM)
    return extent(which >= AD_GRID_DIM ? launch->grid : launch->block, which % 3);
  return which >= AD_BLOCK_ID ? along(launch->grid, w->block, which % 3)
                              : along(launch->block, w->current, which);
}

static void wait_in(Worker *w, State state) {
  Thread *thread = &w->threads[w->current];
  thread->state = state;
  swapcontext(thread->fibre, &w->home);
}

static bool any_in_sweep(bool in_sweep) {
  Worker *w = worker;
  if (!w)
    return false;
  w->threads[w->current].offer.lane = in_sweep;
  wait_in(w, AT_BARRIER);
  return w->vote;
}

void __adlir_barrier(void) { any_in_sweep(false); }

#include "turns.h"

void __adlir_clear_shared(char *memory, size_t bytes) {
  __adlir_barrier();
  if (!worker || !worker->current)
    memset(memory, 0, bytes);
  __adlir_barrier();
}

/* Gives the warp's first thread; its mask says whose operands are valid. */
static const Thread *meet(Worker *w, Offer offer, unsigned mask) {
  Thread *thread = &w->threads[w->current];
  thread->offer = offer;
  thread->mask = mask;
  wait_in(w, IN_WARP);
  return thread - w->current % WARP;
}

double __adlir_shuffle_double(double value, int lane, unsigned mask) {
  Worker *w = worker;
  const Thread *warp = w ? meet(w, (Offer){value, lane}, mask) : NULL;
  return w && w->threads[w->current].mask >> lane & 1 ? warp[lane].settled.value : value;
}

double __adlir_unshuffle_double(double value, int lane, unsigned mask) {
  Worker *w = worker;
  const Thread *warp = meet(w, (Offer){value, lane}, mask);
  unsigned came = w->threads[w->current].mask;
  double sum = came >> lane & 1 ? 0 : value;
  for (int other = 0; other < WARP; other++)
    if (came >> other & 1 && warp[other].settled.lane == w->current % WARP)
      sum += warp[other].settled.value;
  return sum;
}

int __adlir_shuffle_int(int value, int lane, unsigned mask) {
  return (int)__adlir_shuffle_double(value, lane, mask);
}

float __adlir_shuffle_float(float value, int lane, unsigned mask) {
  return (float)__adlir_shuffle_double(value, lane, mask);
}

float __adlir_unshuffle_float(float value, int lane, unsigned mask) {
  return (float)__adlir_unshuffle_double(value, lane, mask);
}

static void run_threads(void) {
  Worker *w = worker;
  ucontext_t *fibre = &w->contexts[w->fibres - 1];
  while (w->started < w->count) {
    Thread *thread = &w->threads[w->current = w->started++];
    thread->state = RUNNING;
    thread->fibre = fibre;
    w->grid->kernel(w->grid->launch->arguments);
    thread->state = RETURNED;
  }
}

static char *new_stack(void) {
  char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED || mprotect(stack, GUARD_BYTES, PROT_NONE))
    __adlir_fail("error: out of memory for a kernel's threads");
  return stack;
}

static void start_fibre(Worker *w) {
  char **stack = &w->stacks[w->fibres];
  ucontext_t *fibre = &w->contexts[w->fibres++];
  *stack = *stack ? *stack : new_stack();
  getcontext(fibre);
  fibre->uc_stack = (stack_t){.ss_sp = *stack + GUARD_BYTES, .ss_size = STACK_BYTES - GUARD_BYTES};
  fibre->uc_link = &w->home;
  makecontext(fibre, run_threads, 0);
  swapcontext(&w->home, fibre);
}

/* Releases the lanes that this thread waits for, if all have arrived or returned. */
static bool release_lanes(Worker *w, int at) {
  Thread *warp = &w->threads[at - at % WARP];
  unsigned came = 0;
  for (int lane = 0; lane < WARP && warp + lane < w->threads + w->count; lane++) {
    if (!(w->threads[at].mask >> lane & 1) || warp[lane].state == RETURNED)
      continue;
    if (warp[lane].state != IN_WARP)
      return false;
    came |= 1U << lane;
  }
  for (int lane = 0; lane < WARP; lane++)
    if (came >> lane & 1)
      warp[lane] = (Thread){RUNNING, came, warp[lane].offer, warp[lane].offer, warp[lane].fibre};
  return came;
}

/* False once all have returned. */
static bool release(Worker *w) {
  bool released = false, in_warp = false;
  for (int i = 0; i < w->count; i++)
    if (w->threads[i].state == IN_WARP) {
      in_warp = true;
      released |= release_lanes(w, i);
    }
  if (in_warp && !released)
    __adlir_fail("error: some lanes of a warp wait at a shuffle, and others at a barrier");
  w->vote = in_warp && w->vote;
  for (Thread *thread = w->threads; !in_warp && thread < w->threads + w->count; thread++)
    if (thread->state == AT_BARRIER) {
      thread->state = RUNNING;
      w->vote |= thread->offer.lane;
      released = true;
    }
  return released;
}

static void run_block(Worker *w) {
  for (w->started = w->fibres = 0; w->started < w->count;)
    start_fibre(w);
  while (release(w))
    for (w->current = 0; w->current < w->count; w->current++)
      if (w->threads[w->current].state == RUNNING)
        swapcontext(&w->home, w->threads[w->current].fibre);
}

static long volume(AdShape shape) { return shape.x * shape.y * shape.z; }

static void run_blocks(void *data) {
  Worker *w = data;
  w->count = (int)volume(w->grid->launch->block);
  while ((w->block = w->grid->next_block++) < volume(w->grid->launch->grid))
    run_block(w);
}

static void *work(void *data) {
  Worker *w = worker = data;
  __adlir_set_contended(true);
  if (__adlir_attempt)
    w->failure = __adlir_attempt(run_blocks, w);
  else
    run_blocks(w);
  __adlir_set_contended(false);
  worker = NULL;
  return NULL;
}

void __adlir_run_on_cpu(const Launch *launch, void (*kernel)(void **)) {
  cpu_set_t cores;
  long count = sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores), started = 1;
  count = count < volume(launch->grid) ? count : volume(launch->grid);
  Grid grid = {launch, kernel};
  for (long i = 0; i < count; i++) {
    workers[i] = workers[i] ? workers[i] : allocate(1, sizeof(Worker));
    workers[i]->grid = &grid;
  }
  while (started < count &&
         !pthread_create(&workers[started]->handle, NULL, work, workers[started]))
    started++;
  work(workers[0]);
  for (long i = 1; i < started; i++)
    pthread_join(workers[i]->handle, NULL);
  for (long i = 0; i < started; i++)
    if (workers[i]->failure)
      __adlir_fail(workers[i]->failure);
}
