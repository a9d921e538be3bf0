/* The blocks that a checkpointed loop's steps allocate, and that may outlive them. The first run
 * logs which block each call got, so a replay finds them where the snapshots and the adjoints
 * expect. A freed block serves the same call again, so that its shadow keeps its layout. */
#include "heap.h"
#include "loop.h"

#include <search.h>
#include <string.h>

typedef struct Block Block;
typedef struct {
  size_t site, bytes;
  Block *free;
} Kind;

struct Block {
  char *address;
  Kind *kind;
  Block *next_free, *older;
  size_t born; /* The number of the run of a chunk that last allocated it. */
  bool live, is_shadow, is_free;
  AdDeallocator *deallocate; /* What the program would have freed it with, if anything. */
  size_t first, second;
};

typedef struct {
  Block **items;
  size_t count, capacity;
} Blocks;

struct AdPool {
  void *by_address, *kinds; /* Trees. */
  Block *newest;
  Blocks born, freed; /* In this run of a chunk. */
  size_t run, size, capacity;
  AdTape arena;
};

static int compare_sizes(size_t a, size_t b) { return (a > b) - (a < b); }

static int compare_blocks(const void *a, const void *b) {
  return compare_sizes((uintptr_t)((const Block *)a)->address,
                       (uintptr_t)((const Block *)b)->address);
}

static int compare_kinds(const void *left, const void *right) {
  const Kind *a = left, *b = right;
  return a->site != b->site ? compare_sizes(a->site, b->site) : compare_sizes(a->bytes, b->bytes);
}

static void push(Blocks *list, Block *block) {
  list->items =
      (Block **)reserve((void *)list->items, &list->capacity, list->count + 1, sizeof(Block *));
  list->items[list->count++] = block;
}

AdPool *__adlir_pool_open(void) { return allocate(1, sizeof(AdPool)); }

static void set_live(AdPool *pool, Block *block, bool live) {
  size_t size = block->is_shadow || block->live == live ? 0 : sizeof(Block *) + block->kind->bytes;
  pool->size += live ? size : -size;
  block->live = live;
}

static Kind *kind_of(AdPool *pool, size_t site, size_t bytes) {
  Kind wanted = {site, bytes}, **found = (Kind **)tfind(&wanted, &pool->kinds, compare_kinds);
  if (found)
    return *found;
  Kind *kind = allocate(1, sizeof *kind);
  *kind = wanted;
  checked(tsearch(kind, &pool->kinds, compare_kinds));
  return kind;
}

/* Snapshots copy the program's blocks whole, for as long as they are live. */
static Block *add_block(AdPool *pool, Kind *kind, char *address, bool is_shadow) {
  Block *block = allocate(1, sizeof *block);
  *block = (Block){address, kind, .older = pool->newest, .is_shadow = is_shadow};
  pool->newest = block;
  pool->capacity += sizeof *block + kind->bytes;
  checked(tsearch(block, &pool->by_address, compare_blocks));
  if (!is_shadow)
    __adlir_state_exempt(__adlir_loop_state(), address, kind->bytes);
  return block;
}

static void hand_out(AdPool *pool, Block *block) {
  set_live(pool, block, true);
  block->born = pool->run;
  push(&pool->born, block);
}

/* Sizes that differ by less than a quarter share their blocks. */
static size_t rounded(size_t bytes) {
  size_t step = bytes > 64 ? (size_t)1 << (61 - __builtin_clzl(bytes)) : 16;
  return (bytes + step) & -step;
}

static Block *find_block(AdPool *pool, size_t site, size_t bytes, size_t alignment, bool on_heap,
                         const char *pattern) {
  Kind *kind = kind_of(pool, site, on_heap ? bytes : rounded(bytes));
  Block *block = kind->free;
  if (block) {
    kind->free = block->next_free;
    block->is_free = false;
    return block;
  }

  if (on_heap)
    return NULL;
  char *address = __adlir_tape_allocate(kind->bytes, alignment, &pool->arena);
  return add_block(pool, kind, pattern ? memset(address, 0, kind->bytes) : address, pattern);
}

static AdPool *pool_of(const AdLoop *loop) { return loop->untaped->checkpoints->pool; }

/* A shadow's floats are zero while it is free, but its pointers are those of its last life. */
void *__adlir_reuse_block(size_t site, size_t bytes, size_t alignment, size_t flags,
                          const char *pattern) {
  AdRequest *request = __adlir_requester()->request;
  const AdLoop *loop = request ? request->running : NULL;
  if (!loop && request && request->in_steps && (flags & AD_BLOCK_ON_HEAP) && pattern &&
      __adlir_part() == AD_ALONE)
    request->heap_bytes += 2 * bytes;
  if (!loop)
    return NULL;
  AdPool *pool = pool_of(loop);
  Block *block = loop->untaped->replays
                     ? NULL
                     : find_block(pool, site, bytes, alignment, flags & AD_BLOCK_ON_HEAP, pattern);
  if (block || loop->untaped->replays)
    __adlir_replay((void *)&block, sizeof(Block *));
  if (!block)
    return NULL;
  if (block->kind->site != site || block->kind->bytes < bytes)
    __adlir_fail_to_replay(loop);
  hand_out(pool, block);
  if (flags & AD_BLOCK_ZEROED && !pattern)
    memset(block->address, 0, bytes);
  if (pattern && *pattern) {
    __adlir_touch_pointers(__adlir_loop_state(), block->address, bytes, pattern);
    __adlir_copy_pointers(block->address, NULL, bytes, pattern);
  }
  return block->address;
}

/* An allocation that fails is tried again in a replay. */
void __adlir_adopt_block(void *address, size_t site, size_t bytes, const char *pattern) {
  const AdLoop *loop = __adlir_running_loop();
  if (!loop || loop->untaped->replays)
    return;
  AdPool *pool = pool_of(loop);
  Block *block = address ? add_block(pool, kind_of(pool, site, bytes), address, pattern) : NULL;
  __adlir_replay((void *)&block, sizeof(Block *));
  if (!address)
    return;
  hand_out(pool, block);
  if (block->is_shadow)
    memset(address, 0, block->kind->bytes);
}

static bool drop_own(AdPool *pool, bool replays, Block dropped) {
  Block **found = (Block **)tfind(&dropped, &pool->by_address, compare_blocks),
        *block = found ? *found : NULL;
  if (!block)
    return false;
  set_live(pool, block, false);
  if (replays)
    return true;
  block->deallocate = dropped.deallocate;
  block->first = dropped.first;
  block->second = dropped.second;
  push(&pool->freed, block);
  return true;
}

/* Any other block may be part of a snapshot, so it stays until the request ends. */
int __adlir_drop_block(AdDeallocator *deallocate, void *address, size_t first, size_t second) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  AdRequest *request = __adlir_requester()->request;
  if (!request || !request->last_untaped || !address)
    return address != NULL;
  const AdLoop *loop = request->running;
  bool replays = loop && loop->untaped->replays;
  pthread_mutex_lock(&lock);
  Block dropped = {address, .deallocate = deallocate, .first = first, .second = second};
  if (!(loop && drop_own(pool_of(loop), replays, dropped)) && deallocate && !replays)
    __adlir_tape_release(deallocate, address, first, second,
                         &pool_of(request->last_untaped)->arena);
  pthread_mutex_unlock(&lock);
  return 0;
}

static void recycle(Block *block) {
  if (block->live || block->is_free)
    return;
  block->is_free = true;
  block->next_free = block->kind->free;
  block->kind->free = block;
}

/* A chunk like the last one gets the same blocks in the same order, and so shares its log. */
void __adlir_pool_turn_over(AdPool *pool, bool recycles) {
  for (size_t i = 0; recycles && i < pool->freed.count; i++)
    if (pool->freed.items[i]->born != pool->run)
      recycle(pool->freed.items[i]);
  for (size_t i = pool->born.count; recycles && i--;)
    recycle(pool->born.items[i]);
  pool->born.count = pool->freed.count = 0;
  pool->run++;
}

void __adlir_pool_clear_shadows(AdPool *pool) {
  for (size_t i = 0; i < pool->born.count; i++)
    if (pool->born.items[i]->is_shadow)
      memset(pool->born.items[i]->address, 0, pool->born.items[i]->kind->bytes);
}

size_t __adlir_pool_size(const AdPool *pool) { return pool->size; }
size_t __adlir_pool_capacity(const AdPool *pool) { return pool->capacity; }

void __adlir_pool_save(const AdPool *pool, char *copy) {
  for (Block *block = pool->newest; block; block = block->older)
    if (block->live && !block->is_shadow)
      copy = mempcpy(mempcpy(copy, (void *)&block, sizeof(Block *)), block->address,
                     block->kind->bytes);
}

void __adlir_pool_restore(AdPool *pool, const char *copy, size_t size) {
  for (Block *block = pool->newest; block; block = block->older)
    set_live(pool, block, false);
  for (size_t at = 0; at < size;) {
    Block *block;
    memcpy((void *)&block, copy + at, sizeof(Block *));
    memcpy(block->address, copy + at + sizeof(Block *), block->kind->bytes);
    set_live(pool, block, true);
    at += sizeof(Block *) + block->kind->bytes;
  }
}

void __adlir_pool_touch(const AdPool *pool, AdState *journal) {
  for (const Block *block = pool->newest; block; block = block->older)
    if (!block->is_free && !block->is_shadow)
      __adlir_touch(journal, block->address, (ptrdiff_t)block->kind->bytes);
}

/* A deallocator may take fewer arguments than it is given. */
__attribute__((no_sanitize("function"))) static void free_block(void *data) {
  Block *block = data;
  if (block->is_free && block->deallocate)
    block->deallocate(block->address, block->first, block->second);
  free(block);
}

void __adlir_pool_close(AdPool *pool) {
  tdestroy(pool->by_address, free_block);
  tdestroy(pool->kinds, free);
  __adlir_run_releases(&pool->arena);
  __adlir_tape_rewind(&pool->arena, NULL);
  __adlir_free_blocks(pool->arena.spare);
  free((void *)pool->born.items);
  free((void *)pool->freed.items);
  free(pool);
}
