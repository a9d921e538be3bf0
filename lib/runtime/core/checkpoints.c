/* Griewank's binomial schedule: with c snapshots, C(c + r, r) steps can be reversed while none runs
 * more than r times without a tape. While the number of steps is not known, the snapshots are
 * evenly spaced, and every other one goes when they fill their budget. */
#include "heap.h"
#include "loop.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A budget that would take more runs than the most is exceeded instead. */
enum { RUNS_WITH_FILE = 2, USUAL_RUNS = 3, MOST_RUNS = 32 };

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

static size_t pool_size(const AdCheckpoints *c) { return c->pool ? __adlir_pool_size(c->pool) : 0; }

/* The first `count` snapshots, with the initial state and the final one. */
static size_t held_bytes(const AdCheckpoints *c, size_t count) {
  return 2 * c->state->size + (count ? c->stack[count - 1].held : 0);
}

size_t __adlir_checkpoints_bytes(const AdCheckpoints *c) { return held_bytes(c, c->depth); }

static size_t room_for_more(const AdCheckpoints *c) {
  size_t held = held_bytes(c, c->depth);
  return c->budget > held ? (c->budget - held) / (c->state->size + pool_size(c) +
                                                  sizeof(AdSnapshot) + sizeof(AdTapeBlock))
                          : 0;
}

static const char *file_folder(void) {
  const char *folder = getenv("ADLIR_SNAPSHOT_DIR");
  return folder && *folder ? folder : NULL;
}

/* The last one counts among them. */
static size_t snapshots_left(AdCheckpoints *c, size_t steps) {
  if (!c->budget) {
    c->usual = c->usual ? c->usual : snapshots_for(steps, USUAL_RUNS);
    return c->usual - c->depth + 1;
  }
  size_t snapshots = room_for_more(c) + 1;

  if (!c->usual)
    c->usual = snapshots_for(steps, file_folder() ? RUNS_WITH_FILE : MOST_RUNS);
  return c->depth + snapshots > c->usual ? snapshots : c->usual - c->depth + 1;
}

/* The steps after the next snapshot have one snapshot fewer, and those before it one run fewer. */
static void plan_next(AdCheckpoints *c) {
  size_t from = c->stack[c->depth - 1].step, snapshots = snapshots_left(c, c->end);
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

static _Noreturn void fail_with_file(int error) {
  __adlir_failf("error: cannot keep snapshots in '%s', which ADLIR_SNAPSHOT_DIR names: %s",
                file_folder(), strerror(error));
}

static size_t whole_pages(size_t bytes) { return (bytes + AD_PAGE) & -(size_t)AD_PAGE; }

static char *open_snapshot(const AdCheckpoints *c, const AdSnapshot *s) {
  if (s->memory)
    return (char *)(s->memory + 1);
  char *bytes = mmap(NULL, whole_pages(s->size), PROT_READ | PROT_WRITE, MAP_SHARED, c->file,
                     (off_t)s->offset);
  if (bytes == MAP_FAILED)
    fail_with_file(errno);
  return bytes;
}

static void close_snapshot(const AdSnapshot *s, char *bytes) {
  if (!s->memory)
    munmap(bytes, whole_pages(s->size));
}

/* Each place in the stack keeps its memory, or its part of the file, for the next snapshot there.
 */
static void find_room(AdCheckpoints *c, AdSnapshot *s, bool in_file) {
  if (s->memory && (in_file || s->memory->bytes < s->size)) {
    __adlir_free_block(s->memory);
    s->memory = NULL;
  }
  if (!in_file && !s->memory) {
    s->memory = checked(__adlir_allocate_block(sizeof *s->memory + s->size));
    s->memory->bytes = s->size;
  }
  if (!in_file || s->file_room >= whole_pages(s->size))
    return;
  c->file = c->file >= 0 ? c->file : open(file_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  s->offset = c->file_size;
  c->file_size += s->file_room = whole_pages(s->size);
  int error = c->file < 0 ? errno : posix_fallocate(c->file, (off_t)s->offset, (off_t)s->file_room);
  if (error)
    fail_with_file(error);
}

static void count_held(AdSnapshot *s) { s->held = s[-1].held + (s->memory ? s->memory->bytes : 0); }

static void take_snapshot(AdCheckpoints *c, size_t step) {
  size_t before = c->capacity;
  c->stack = reserve(c->stack, &c->capacity, c->depth + 1, sizeof *c->stack);
  memset(c->stack + before, 0, (c->capacity - before) * sizeof *c->stack);
  AdSnapshot *s = &c->stack[c->depth];
  s->step = step;
  s->state_size = c->state->size;
  s->size = s->state_size + pool_size(c);
  find_room(c, s, c->budget && file_folder() && !room_for_more(c));
  count_held(s);
  c->depth++;
  char *bytes = open_snapshot(c, s);
  __adlir_state_save(c->state, bytes);
  if (c->pool)
    __adlir_pool_save(c->pool, bytes + s->state_size);
  close_snapshot(s, bytes);
}

static void restore_snapshot(const AdCheckpoints *c, const AdSnapshot *s) {
  char *bytes = s->step ? open_snapshot(c, s) : NULL;
  __adlir_state_restore(c->state, bytes, s->state_size);
  if (c->pool)
    __adlir_pool_restore(c->pool, bytes ? bytes + s->state_size : NULL, s->size - s->state_size);
  if (bytes)
    close_snapshot(s, bytes);
}

static void thin_out(AdCheckpoints *c) {
  c->spacing *= 2;
  size_t kept = 1;
  for (size_t i = 1; i < c->depth; i++)
    if (c->stack[i].step % c->spacing == 0) {
      AdSnapshot dropped = c->stack[kept];
      c->stack[kept] = c->stack[i];
      c->stack[i] = dropped;
      count_held(&c->stack[kept++]);
    }
  c->depth = kept;
}

/* A quarter of the room is left for the reverse sweep. With a file, the snapshots may be as many as
 * the steps between two of them. */
static void take_evenly(AdCheckpoints *c, size_t step) {
  if (step % c->spacing)
    return;
  if (3 * room_for_more(c) <= c->depth && (!file_folder() || c->depth > c->spacing))
    thin_out(c);
  if (step % c->spacing == 0 && (room_for_more(c) || file_folder()))
    take_snapshot(c, step);
}

AdCheckpoints *__adlir_checkpoints_open(size_t steps, size_t budget) {
  AdCheckpoints *c = allocate(1, sizeof *c);
  *c = (AdCheckpoints){__adlir_state_open(),
                       .budget = budget,
                       .end = steps,
                       .spacing = 1,
                       .stack = allocate(1, sizeof *c->stack),
                       .depth = 1,
                       .capacity = 1,
                       .file = -1};
  set_latest(c);
  return c;
}

void __adlir_checkpoints_limit(AdCheckpoints *c, size_t budget) { c->budget = budget; }

void __adlir_checkpoints_touch(AdCheckpoints *c, char *begin, ptrdiff_t bytes) {
  __adlir_touch(c->state, begin, bytes);
}

/* The first step shows how large the state is. */
void __adlir_checkpoints_step(AdCheckpoints *c, size_t step) {
  if (step && !c->end && c->budget)
    take_evenly(c, step);
  if (step == 1 && c->end && !c->reversing)
    plan_next(c);
  if (!step || step != c->next)
    return;
  take_snapshot(c, step);
  plan_next(c);
}

size_t __adlir_checkpoints_seek(AdCheckpoints *c, size_t step, AdState *journal) {
  bool turns = !c->reversing;
  for (size_t i = 0; turns && i < c->state->piece_count; i++)
    __adlir_touch_piece(journal, c->state->pieces[i]);
  if (turns && c->pool)
    __adlir_pool_touch(c->pool, journal);
  c->reversing = true;
  set_latest(c);
  c->end = step + 1;
  while (c->stack[c->depth - 1].step > step)
    c->depth--;
  restore_snapshot(c, &c->stack[c->depth - 1]);
  plan_next(c);
  return c->stack[c->depth - 1].step;
}

size_t __adlir_checkpoints_rewind(AdCheckpoints *c, size_t step) {
  c->last = c->last ? c->last : __adlir_state_open();
  return __adlir_checkpoints_seek(c, step, c->last);
}

void __adlir_checkpoints_drop(AdCheckpoints *c) {
  if (__adlir_latest_loop() == c)
    set_latest(NULL);
  for (size_t i = 0; i < c->capacity; i++)
    if (c->stack[i].memory)
      __adlir_free_block(c->stack[i].memory);
  if (c->file >= 0)
    close(c->file);
  c->stack[0] = (AdSnapshot){0};
  c->depth = c->capacity = 1;
  c->file = -1;
  c->file_size = 0;
  c->reversing = false;
}

void __adlir_checkpoints_finish(AdCheckpoints *c) {
  if (c->last)
    __adlir_state_restore(c->last, NULL, 0);
  __adlir_checkpoints_drop(c);
}

void __adlir_checkpoints_close(void *closed, size_t unused, size_t also_unused) {
  (void)unused;
  (void)also_unused;
  AdCheckpoints *c = closed;
  __adlir_checkpoints_drop(c);
  __adlir_state_close(c->state);
  __adlir_state_close(c->last);
  free(c->stack);
  free(c);
}
