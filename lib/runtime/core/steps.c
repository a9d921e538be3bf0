/* Runs a loop in chunks. They are taped, and grow, for as long as the tape is likely to keep its
 * budget. From then on they have one length and no tape, and the reverse sweep runs each again. */
#include "heap.h"
#include "loop.h"

enum {
  TAPED_SHARE = 8,       /* A taped chunk takes at most this share of the room that is left. */
  CHUNK_SHARE = 16,      /* And one that is run again about this share of the budget, */
  CACHED_BYTES = 4 << 20 /* or what stays in a cache. */
};

AdLoop *__adlir_running_loop(void) {
  const AdRequest *request = __adlir_requester()->request;
  return request ? request->running : NULL;
}

AdState *__adlir_loop_state(void) { return __adlir_running_loop()->untaped->checkpoints->state; }

bool __adlir_is_temporary(const char *address) {
  const AdLoop *loop = __adlir_running_loop();
  if (!loop)
    return false;
  const AdUntaped *u = loop->untaped;
  for (const AdTapeBlock *block = u->arena.used; block; block = block->next)
    if ((uintptr_t)address - (uintptr_t)(block + 1) < block->bytes)
      return true;
  if (address >= u->stack.bottom && address < u->stack.top)
    return address < u->frame;
  AdStack other = __adlir_stack_around(address);
  return other.bottom && (__adlir_part() == AD_WORKER || other.depth > u->stack.depth);
}

static void count_bytes(const AdLoop *loop) {
  AdUntaped *u = loop->untaped;
  size_t bytes = __adlir_checkpoints_bytes(u->checkpoints) +
                 __adlir_pool_capacity(u->checkpoints->pool) + u->log.size;
  loop->request->loop_bytes += bytes - u->counted;
  u->counted = bytes;
  __adlir_account(loop->request, 0);
}

static void empty_arena(AdTape *arena) {
  __adlir_run_releases(arena);
  __adlir_tape_rewind(arena, NULL);
  arena->top = NULL;
}

static void free_arena(AdTape *arena) {
  empty_arena(arena);
  __adlir_free_blocks(arena->spare);
  arena->spare = NULL;
}

static void close_loop(void *data, size_t unused, size_t also_unused) {
  AdUntaped *u = data;
  free_arena(&u->arena);
  __adlir_pool_close(u->checkpoints->pool);
  __adlir_checkpoints_close(u->checkpoints, unused, also_unused);
  free(u->log.bytes);
  free(u->log.entries);
  free(u);
}

AdLoop *__adlir_loop_open(size_t steps, size_t first_length, const char *position) {
  AdRequest *request = __adlir_this_thread()->request;
  __adlir_note_place(position, "one step of this loop and the fewest snapshots need that much");
  AdLoop *loop = __adlir_tape_allocate(sizeof *loop, _Alignof(AdLoop), request->tape);
  *loop = (AdLoop){request, position, steps, first_length,
                   .tape_before = __adlir_request_bytes(request)};
  request->in_steps = true;
  return loop;
}

void __adlir_loop_insist(AdLoop *loop, size_t bytes) {
  loop->insists = true;
  loop->wanted = bytes;
}

void __adlir_limit_snapshots(size_t bytes) {
  AdLoop *loop = __adlir_running_loop();
  if (loop && loop->insists && __adlir_part() == AD_ALONE)
    __adlir_checkpoints_limit(loop->untaped->checkpoints, bytes);
}

/* The blocks that the tape has to spare would count against no budget. */
static void stop_taping(AdLoop *loop, size_t chunk, size_t bytes) {
  AdRequest *request = loop->request;
  size_t left = loop->steps ? loop->steps - loop->done : 0;
  AdUntaped *u = loop->untaped = allocate(1, sizeof *u);
  *u = (AdUntaped){__adlir_checkpoints_open((left + loop->length - 1) / loop->length, bytes), chunk,
                   chunk};
  u->checkpoints->pool = __adlir_pool_open();
  __adlir_tape_release(close_loop, u, 0, 0, request->tape);
  request->last_untaped = loop;
  if (loop->insists)
    return;
  __adlir_free_blocks(request->tape->spare);
  request->tape->spare = NULL;
}

static size_t clamped(double steps, size_t most) {
  return steps < 1 ? 1 : steps < (double)most ? (size_t)steps : most;
}

/* Without a count, half of the budget is kept for snapshots. A quarter of what is left then is kept
 * for what follows the loop. */
static void plan_chunk(AdLoop *loop, size_t chunk) {
  loop->done += loop->length;
  size_t held = __adlir_request_bytes(loop->request);
  double used = (double)held, rate = (used - (double)loop->tape_before + 1) / (double)loop->done;
  double needed =
      loop->steps ? used + rate * (double)(loop->steps - loop->done) : 2 * (used + 2 * rate);
  double budget = (double)__adlir_budget_for(loop->request, clamped(needed, SIZE_MAX / 2));
  if (needed <= budget) {
    double room = (loop->steps ? budget : budget / 2) - used;
    loop->length = clamped(room / TAPED_SHARE / rate, 2 * loop->length);
    return;
  }
  double share = budget / CHUNK_SHARE;
  loop->length = clamped((share < CACHED_BYTES ? share : CACHED_BYTES) / rate, SIZE_MAX / 2);
  stop_taping(loop, chunk,
              clamped((budget - used - rate * (double)loop->length) * 3 / 4, SIZE_MAX / 2));
}

static void end_chunk(AdUntaped *u) {
  empty_arena(&u->arena);
  __adlir_pool_turn_over(u->checkpoints->pool, !u->replays);
}

AdTape *__adlir_loop_begin(AdLoop *loop, size_t chunk) {
  if (!loop->untaped && loop->insists)
    stop_taping(loop, chunk, loop->wanted);
  else if (!loop->untaped && chunk)
    plan_chunk(loop, chunk);
  AdUntaped *u = loop->untaped;
  if (!u)
    return NULL;
  end_chunk(u);
  u->replays = chunk < u->reached;
  u->reached += !u->replays;
  (u->replays ? __adlir_log_seek : __adlir_log_begin)(&u->log, chunk);
  __adlir_checkpoints_step(u->checkpoints, chunk - u->first_chunk);
  count_bytes(loop);
  u->frame = (char *)__builtin_frame_address(0) + 2 * sizeof(void *);
  u->stack = __adlir_stack_around(u->frame);
  loop->request->running = loop;
  return &u->arena;
}

size_t __adlir_loop_length(const AdLoop *loop) { return loop->length; }

void __adlir_loop_end(AdLoop *loop) {
  loop->request->in_steps = false;
  loop->request->running = NULL;
  if (loop->untaped) {
    count_bytes(loop);
    end_chunk(loop->untaped);
    free_arena(&loop->untaped->arena);
  }
}

ptrdiff_t __adlir_loop_seek(AdLoop *loop, size_t chunk) {
  AdUntaped *u = loop->untaped;
  if (!u || chunk < u->first_chunk)
    return -1;
  loop->request->position = loop->position;
  u->sought = chunk;
  __adlir_set_adjoints_aside(loop->request);
  return (ptrdiff_t)(u->first_chunk + __adlir_checkpoints_seek(u->checkpoints,
                                                               chunk - u->first_chunk,
                                                               __adlir_journal()));
}

void __adlir_loop_turn(const AdLoop *loop) { __adlir_bring_adjoints_back(loop->request); }

/* A pullback that runs again starts from the initial state. */
void __adlir_loop_reversed(AdLoop *loop) {
  AdUntaped *u = loop->untaped;
  count_bytes(loop);
  __adlir_pool_clear_shadows(u->checkpoints->pool);
  end_chunk(u);
  loop->request->running = NULL;
  if (u->sought > u->first_chunk)
    return;
  __adlir_checkpoints_drop(u->checkpoints);
  free_arena(&u->arena);
  count_bytes(loop);
}
