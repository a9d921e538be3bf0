/* Finds data races, whichever way the threads happened to take turns. Two accesses race if one
 * writes, they are not both atomic, and no barrier of their block or warp lies between them. */
#include "machine.h"

#include <stdlib.h>

typedef struct {
  uint64_t block, time;
  unsigned thread;
  int line; /* Zero for no access. */
} Access;

/* For each kind, the latest access and the farthest that is not ordered before it. Whoever comes
 * next is unordered with one of the two, if with any. */
struct History {
  Access accesses[ACCESS_KINDS][2];
};

typedef enum { ORDERED, OTHER_LANE, OTHER_WARP, OTHER_BLOCK } Distance;

static const bool conflicts[ACCESS_KINDS][ACCESS_KINDS] = {
    [READ] = {[WRITE] = true, [ATOMIC_WRITE] = true},
    [WRITE] = {true, true, true, true},
    [ATOMIC_READ] = {[WRITE] = true},
    [ATOMIC_WRITE] = {[READ] = true, [WRITE] = true}};

static Distance distance(const Thread *thread, Access earlier) {
  if (!earlier.line)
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

static void check_history(Thread *thread, const Region *region, uint64_t offset, AccessKind kind) {
  const History *history = &region->histories[offset / region->grain];
  for (int other = 0; other < ACCESS_KINDS; other++) {
    Access earlier =
        conflicts[kind][other] ? farthest(thread, history->accesses[other]) : (Access){0};
    if (distance(thread, earlier) != ORDERED)
      fault(thread, FAULT_OTHER,
            "data race at offset %lu of %s '%s': this %s meets the %s at PTX line %d by %s", offset,
            space_name(region->space), region->name, access_name(kind),
            access_name((AccessKind)other), earlier.line,
            describe_thread(thread->block->launch, earlier.block, earlier.thread));
  }
}

/* Histories are as fine as the smallest access so far. */
static void refine(Thread *thread, Region *region, unsigned grain) {
  uint64_t count = region->size / grain + 1;
  History *histories = calloc(count, sizeof *histories);
  if (!histories)
    fault(thread, FAULT_OTHER, "the host is out of memory");
  for (uint64_t i = 0; region->histories && i < count; i++)
    histories[i] = region->histories[i * grain / region->grain];
  free(region->histories);
  region->histories = histories;
  region->grain = grain;
}

void record_access(Thread *thread, Region *region, uint64_t offset, unsigned size,
                   AccessKind kind) {
  if (region->space != GLOBAL && region->space != SHARED)
    return;
  unsigned grain = 1U << __builtin_ctzll(offset | size);
  if (!region->histories || grain < region->grain)
    refine(thread, region, grain);
  for (uint64_t at = offset; at < offset + size; at += region->grain) {
    check_history(thread, region, at, kind);
    Access *pair = region->histories[at / region->grain].accesses[kind];
    pair[1] = farthest(thread, pair);
    pair[0] = (Access){thread->block->index, thread->block->time, thread->index,
                       thread->instruction->line};
  }
}

void forget_accesses(Regions *regions) {
  for (int i = 0; i < regions->list.count; i++) {
    free(regions->list.items[i].histories);
    regions->list.items[i].histories = NULL;
  }
}
