/* Finds data races, whichever way the threads happened to take turns. Two accesses race if one
 * writes, they are not both atomic, and no barrier of their block or warp lies between them, nor a
 * fence of each thread. Two stores of one value do not. */
#include "machine.h"

#include <stdlib.h>

typedef struct {
  uint64_t block, time;
  unsigned thread, fences; /* Those of the whole launch before it. */
  int line;                /* Zero for no access. */
} Access;

/* For each kind, the latest access and the farthest that is not ordered before it. Whoever comes
 * next is unordered with one of the two, if with any. */
typedef struct {
  Access accesses[ACCESS_KINDS][2];
} History;

struct HistoryPage {
  unsigned grain; /* The bytes of the smallest access so far. */
  History histories[];
};

typedef enum { ORDERED, OTHER_LANE, OTHER_WARP, OTHER_BLOCK } Distance;

static const bool conflicts[ACCESS_KINDS][ACCESS_KINDS] = {
    [READ] = {[WRITE] = true, [ATOMIC_WRITE] = true},
    [WRITE] = {true, true, true, true},
    [ATOMIC_READ] = {[WRITE] = true},
    [ATOMIC_WRITE] = {[READ] = true, [WRITE] = true}};

static unsigned *last_fence(Launch *launch, uint64_t block, unsigned thread) {
  uint64_t at = block * launch->block[0] * launch->block[1] * launch->block[2] + thread;
  while ((uint64_t)launch->last_fences.count <= at)
    PUSH(launch->arena, launch->last_fences, 0);
  return &launch->last_fences.items[at];
}

void pass_fence(Thread *thread) {
  Launch *launch = thread->block->launch;
  thread->fence = *last_fence(launch, thread->block->index, thread->index) = ++launch->fences;
}

/* Whether the two threads met at a flag between their fences is not checked. */
static bool is_fenced(const Thread *thread, Access earlier) {
  return thread->fence > earlier.fences &&
         *last_fence(thread->block->launch, earlier.block, earlier.thread) > earlier.fences;
}

static Distance distance(const Thread *thread, Access earlier) {
  if (!earlier.line || is_fenced(thread, earlier))
    return ORDERED;
  if (earlier.block != thread->block->index)
    return OTHER_BLOCK;
  if (earlier.thread == thread->index || earlier.time < thread->block->barrier_time)
    return ORDERED;
  if (earlier.thread / WARP_SIZE != thread->index / WARP_SIZE)
    return OTHER_WARP;
  return earlier.time < thread->met[earlier.thread % WARP_SIZE] ? ORDERED : OTHER_LANE;
}

static Access farthest(const Thread *thread, const Access pair[2]) {
  return pair[distance(thread, pair[1]) > distance(thread, pair[0])];
}

static void check_history(Thread *thread, const Region *region, const History *history,
                          uint64_t offset, AccessKind kind) {
  for (int other = 0; other < ACCESS_KINDS; other++) {
    Access earlier =
        conflicts[kind][other] ? farthest(thread, history->accesses[other]) : (Access){0};
    if (distance(thread, earlier) != ORDERED &&
        !(kind == WRITE && other == WRITE && thread->rewrites))
      fault(thread, FAULT_OTHER,
            "data race at offset %lu of %s '%s': this %s meets the %s at PTX line %d by %s", offset,
            space_name(region->space), region->name, access_name(kind),
            access_name((AccessKind)other), earlier.line,
            describe_thread(thread->block->launch, earlier.block, earlier.thread));
  }
}

static void *allocate_zeros(Thread *thread, size_t bytes) {
  void *memory = calloc(1, bytes);
  if (!memory)
    fault(thread, FAULT_OTHER, "the host is out of memory");
  return memory;
}

static HistoryPage *page_at(Thread *thread, Region *region, uint64_t offset, unsigned grain) {
  if (!region->histories)
    region->histories = (HistoryPage **)allocate_zeros(thread, (region->size / HISTORY_PAGE + 1) *
                                                                   sizeof(HistoryPage *));
  HistoryPage **place = &region->histories[offset / HISTORY_PAGE], *coarse = *place;
  if (coarse && coarse->grain <= grain)
    return coarse;
  uint64_t count =
      ((region->size < HISTORY_PAGE ? region->size : HISTORY_PAGE) + grain - 1) / grain;
  HistoryPage *page = allocate_zeros(thread, sizeof *page + count * sizeof(History));
  page->grain = grain;
  for (uint64_t i = 0; coarse && i < count; i++)
    page->histories[i] = coarse->histories[i * grain / coarse->grain];
  free(coarse);
  return *place = page;
}

void record_access(Thread *thread, Region *region, uint64_t offset, unsigned size,
                   AccessKind kind) {
  if (region->space != GLOBAL && region->space != SHARED)
    return;
  unsigned grain = 1U << __builtin_ctzll(offset | size);
  for (uint64_t at = offset; at < offset + size;) {
    HistoryPage *page = page_at(thread, region, at, grain);
    History *history = &page->histories[at % HISTORY_PAGE / page->grain];
    check_history(thread, region, history, at, kind);
    Access *pair = history->accesses[kind];
    pair[1] = farthest(thread, pair);
    pair[0] = (Access){thread->block->index, thread->block->time, thread->index,
                       thread->block->launch->fences, thread->instruction->line};
    at += page->grain;
  }
}

void forget_accesses(Regions *regions) {
  for (int i = 0; i < regions->list.count; i++)
    forget_histories(&regions->list.items[i]);
}
