/* Griewank's binomial schedule: with c snapshots, C(c + r, r) steps can be reversed while none runs
 * more than r times without a tape. */
#include "state.h"
#include "thread.h"

#include <stdlib.h>

/* A budget that would take more runs than the last is exceeded instead. */
enum { USUAL_RUNS = 3, MOST_RUNS = 32 };

typedef struct {
  size_t step;
  AdSnapshot snapshot;
} Checkpoint;

struct AdCheckpoints {
  AdState state;
  size_t budget;
  size_t end;  /* The steps from here on have been reversed. 0 while their number is unknown. */
  size_t next; /* The step before which the next snapshot is due; 0 for none. */
  Checkpoint *stack; /* The first is the initial state, which needs no copy. */
  size_t depth, capacity;
  AdSnapshot last; /* The final state. */
  bool reversing;
};

AdCheckpoints *__adlir_latest_loop(void) { return __adlir_requester()->latest_loop; }

static void set_latest(AdCheckpoints *c) {
  if (__adlir_part() == AD_ALONE)
    __adlir_requester()->latest_loop = c;
}

static double reach(size_t snapshots, long runs) {
  double steps = runs >= 0;
  for (long i = 1; i <= runs; i++)
    steps = steps * (double)(snapshots + (size_t)i) / (double)i;
  return steps;
}

static size_t snapshots_for(size_t steps, long runs) {
  size_t snapshots = runs == 1 && steps > 1 ? steps - 1 : 1;
  while (reach(snapshots, runs) < (double)steps)
    snapshots++;
  return snapshots;
}

static void allocate_stack(AdCheckpoints *c) {
  size_t room = c->budget / (c->state.initial.size + sizeof(Checkpoint));
  long runs = c->budget ? 1 : USUAL_RUNS;
  while (c->budget && runs < MOST_RUNS && snapshots_for(c->end, runs) >= room)
    runs++;
  c->capacity = snapshots_for(c->end, runs);
  c->stack = __adlir_resize(NULL, c->capacity * sizeof *c->stack);
  for (size_t i = 0; i < c->capacity; i++)
    c->stack[i] = (Checkpoint){0};
  c->depth = 1;
}

/* The steps after the next snapshot have one snapshot fewer, and those before it one run fewer. */
static void plan_next(AdCheckpoints *c) {
  size_t from = c->stack[c->depth - 1].step, snapshots = c->capacity - c->depth + 1;
  double steps = (double)(c->end - from);
  c->next = 0;
  if (snapshots == 1)
    return;
  long runs = 1;
  while (reach(snapshots, runs) < steps)
    runs++;
  double least = reach(snapshots, runs - 2), rest = steps - reach(snapshots - 1, runs);
  double skipped = least > rest ? least : rest;
  size_t next = from + (skipped > 1 ? (size_t)skipped : 1);
  c->next = next + 1 < c->end ? next : 0;
}

AdCheckpoints *__adlir_checkpoints_open(size_t steps, size_t budget) {
  AdCheckpoints *c = __adlir_resize(NULL, sizeof *c);
  *c = (AdCheckpoints){.budget = budget, .end = steps};
  set_latest(c);
  return c;
}

void __adlir_checkpoints_limit(AdCheckpoints *c, size_t budget) { c->budget = budget; }

void __adlir_checkpoints_touch(AdCheckpoints *c, char *begin, ptrdiff_t bytes) {
  __adlir_state_touch(&c->state, begin, bytes > 0 ? (size_t)bytes : 0);
}

/* The first step shows how large the state is. */
void __adlir_checkpoints_step(AdCheckpoints *c, size_t step) {
  if (step && c->end && !c->stack) {
    allocate_stack(c);
    plan_next(c);
  }
  if (!step || step != c->next)
    return;
  c->stack[c->depth].step = step;
  __adlir_state_save(&c->state, &c->stack[c->depth++].snapshot);
  plan_next(c);
}

size_t __adlir_checkpoints_rewind(AdCheckpoints *c, size_t step) {
  if (!c->reversing)
    __adlir_state_save(&c->state, &c->last);
  c->reversing = true;
  set_latest(c);
  c->end = step + 1;
  if (!c->stack)
    allocate_stack(c);
  while (c->stack[c->depth - 1].step > step)
    c->depth--;
  __adlir_state_restore(&c->state, c->stack[c->depth - 1].snapshot);
  plan_next(c);
  return c->stack[c->depth - 1].step;
}

static void free_snapshots(AdCheckpoints *c) {
  if (__adlir_latest_loop() == c)
    set_latest(NULL);
  for (size_t i = 0; i < c->capacity; i++)
    free(c->stack[i].snapshot.bytes);
  free(c->stack);
  free(c->last.bytes);
  __adlir_state_clear(&c->state);
  *c = (AdCheckpoints){0};
}

void __adlir_checkpoints_finish(AdCheckpoints *c) {
  if (c->reversing)
    __adlir_state_restore(&c->state, c->last);
  free_snapshots(c);
}

void __adlir_checkpoints_close(void *c, size_t unused, size_t also_unused) {
  (void)unused;
  (void)also_unused;
  free_snapshots(c);
  free(c);
}
