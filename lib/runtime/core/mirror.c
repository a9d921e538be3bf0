/* The shadows of memory that was there before a request.
 *
 * A pointer does not tell where its object ends, but no object leaves a run of adjacent writable
 * mappings. So the first pointer into a run gives all of it a region: a mapping of the same size,
 * whose pages cost memory only when they are touched. Regions are kept between requests, and a
 * probe of each edge tells whether the run has grown since. */
#include "heap.h"
#include "thread.h"

#include <errno.h>
#include <linux/futex.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef enum { UNMAPPED, MAPPED, WRITABLE } Access;

typedef struct {
  uintptr_t begin, end;
  bool writable;
} Run;

struct AdRegion {
  AdRegion *_Atomic next, *next_retired;
  Run run;
  char *memory;
  size_t level, lane;
  Access below, above;
  bool whole;        /* No other region has a part of its run. */
  _Atomic bool used; /* Since it was last cleared. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#define EACH_IN_LIST(region, first) for (AdRegion *region = (first); region; region = region->next)
#define EACH_REGION(region, mirror)                                                                \
  for (int list = 0; list < AD_MIRROR_LISTS; list++)                                               \
    EACH_IN_LIST (region, (mirror)->regions[list])

static size_t size_of(Run run) { return run.end - run.begin; }
static bool holds(Run run, uintptr_t address) { return address - run.begin < size_of(run); }
static bool overlap(Run a, Run b) { return a.begin < b.end && b.begin < a.end; }

static Run own_run(const AdRegion *region) {
  return (Run){(uintptr_t)region->memory, (uintptr_t)region->memory + size_of(region->run)};
}

/* The kernel ORs a word of the page with 0, or says that it cannot. */
static Access access_at(uintptr_t address) {
  void *page = (void *)(address & -(uintptr_t)AD_PAGE);
  if (mincore(page, AD_PAGE, &(unsigned char){0}))
    return UNMAPPED;
  return syscall(SYS_futex, &(int){0}, FUTEX_WAKE_OP_PRIVATE, 0, 0L, page,
                 FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_LT, 0)) < 0
             ? MAPPED
             : WRITABLE;
}

static bool is_current(const AdRegion *region, uintptr_t address) {
  return region->whole && access_at(region->run.begin - 1) == region->below &&
         access_at(region->run.end) == region->above &&
         (region->run.writable ? region->below != WRITABLE && region->above != WRITABLE
                               : access_at(address) == MAPPED);
}

/* Empty if the address cannot be read. */
static Run run_around(uintptr_t address) {
  FILE *maps = fopen("/proc/self/maps", "re");
  if (!maps)
    __adlir_failf("error: cannot read /proc/self/maps to give existing memory a shadow: %s",
                  strerror(errno));
  Run run = {0};
  char *line = NULL;
  for (size_t room = 0; getline(&line, &room, maps) > 0;) {
    char *at;
    Run next = {strtoul(line, &at, 16)};
    next.end = strtoul(at + 1, &at, 16);
    next.writable = at[2] == 'w';
    if (run.writable && next.writable && run.end == next.begin)
      run.end = next.end;
    else if (holds(run, address))
      break;
    else if (at[1] == 'r')
      run = next;
  }
  free(line);
  fclose(maps);
  return holds(run, address) ? run : (Run){0};
}

/* Other threads may be walking the list, so the record stays until the next clear. */
static void retire(AdMirror *mirror, AdRegion *region) {
  AdRegion *_Atomic *link = &mirror->regions[region->lane % AD_MIRROR_LISTS];
  while (*link != region)
    link = &(*link)->next;
  *link = region->next;
  __adlir_unmap(region->memory, size_of(region->run));
  region->next_retired = mirror->retired;
  mirror->retired = region;
}

/* A region that is in use cannot move, so the new one gets what the run has gained. */
static void make_room(AdMirror *mirror, AdRegion *fresh, uintptr_t address) {
  EACH_IN_LIST (old, mirror->regions[fresh->lane % AD_MIRROR_LISTS]) {
    if (old->level != fresh->level || old->lane != fresh->lane || !overlap(old->run, fresh->run))
      continue;
    fresh->whole &= !old->used;
    if (!old->used)
      retire(mirror, old);
    else if (old->run.end <= address)
      fresh->run.begin = old->run.end;
    else
      fresh->run.end = old->run.begin;
  }
}

static AdRegion *add_region(AdMirror *mirror, uintptr_t address, size_t level, size_t lane) {
  Run run = access_at(address) == UNMAPPED ? (Run){0} : run_around(address);
  if (!run.end)
    return NULL;
  AdRegion *region = allocate(1, sizeof *region);
  *region = (AdRegion){.run = run, .level = level, .lane = lane, .whole = true, .used = true};
  make_room(mirror, region, address);
  region->memory = __adlir_map(size_of(region->run), AD_PAGE);
  if (!region->memory) {
    free(region);
    return MAP_FAILED;
  }
  madvise(region->memory, size_of(region->run), MADV_NOHUGEPAGE);
  region->below = access_at(region->run.begin - 1);
  region->above = access_at(region->run.end);
  region->next = mirror->regions[lane % AD_MIRROR_LISTS];
  mirror->regions[lane % AD_MIRROR_LISTS] = region;
  return region;
}

static inline AdRegion *find_region(AdMirror *mirror, uintptr_t address, size_t level,
                                    size_t lane) {
  EACH_IN_LIST (region, mirror->regions[lane % AD_MIRROR_LISTS])
    if (holds(region->run, address) && region->level == level && region->lane == lane)
      return region;
  return NULL;
}

/* Null for an address that leads nowhere. */
static AdRegion *use_region(AdMirror *mirror, uintptr_t address, size_t level, size_t lane) {
  int error = errno;
  pthread_mutex_lock(&lock);
  AdRegion *region = find_region(mirror, address, level, lane);
  if (region && (region->used || is_current(region, address)))
    region->used = true;
  else
    region = add_region(mirror, address, level, lane);
  pthread_mutex_unlock(&lock);
  if (region == MAP_FAILED)
    __adlir_fail(
        "error: out of memory for the shadow of an object that was there before the request");
  __adlir_clean_up_with_thread();
  errno = error;
  return region;
}

void *__adlir_mirror_in(void *pointer, size_t level, size_t lane) {
  uintptr_t address = (uintptr_t)pointer;
  if (address < AD_PAGE)
    return pointer;
  AdMirror *mirror = &__adlir_requester()->mirror;
  const AdRegion *region = find_region(mirror, address, level, lane);
  if (!region || !region->used)
    region = use_region(mirror, address, level, lane);
  if (!region && address % AD_PAGE == 0) /* It may be the end of an array. */
    region = use_region(mirror, address - 1, level, lane);
  return region ? region->memory + (address - region->run.begin) : pointer;
}

void *__adlir_mirror(void *address) { return __adlir_mirror_in(address, 0, 0); }

/* Pages that were touched stay, so that the next request takes no faults. The others may be in
 * swap. */
static void wipe(const AdRegion *region) {
  enum { FEW_PAGES = 64, BATCH = 4096 };
  size_t pages = size_of(region->run) / AD_PAGE;
  unsigned char resident[BATCH];
  for (size_t done = 0, count; done < pages; done += count) {
    char *memory = region->memory + done * AD_PAGE;
    count = pages - done < BATCH ? pages - done : BATCH;
    if (pages <= FEW_PAGES || mincore(memory, count * AD_PAGE, resident))
      memset(resident, 1, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
      while (end < count && (resident[end] & 1) == (resident[first] & 1))
        end++;
      if (resident[first] & 1)
        memset(memory + first * AD_PAGE, 0, (end - first) * AD_PAGE);
      else
        madvise(memory + first * AD_PAGE, (end - first) * AD_PAGE, MADV_DONTNEED);
    }
  }
}

/* An outer request's shadows of the region end with it. */
static void clear_region(AdMirror *mirror, AdRegion *region) {
  if (!region->used)
    return;
  wipe(region);
  region->used = false;
  if (region->level)
    EACH_REGION (outer, mirror)
      if (overlap(outer->run, own_run(region)))
        clear_region(mirror, outer);
}

static void free_leftovers(AdMirror *mirror) {
  tdestroy(mirror->blocks, free);
  mirror->blocks = NULL;
  while (mirror->retired) {
    AdRegion *region = mirror->retired;
    mirror->retired = region->next_retired;
    free(region);
  }
}

void __adlir_clear_mirror(void) {
  AdMirror *mirror = &__adlir_this_thread()->mirror;
  EACH_REGION (region, mirror)
    clear_region(mirror, region);
  free_leftovers(mirror);
}

void __adlir_clear_inner_mirror(size_t level) {
  AdMirror *mirror = &__adlir_this_thread()->mirror;
  EACH_REGION (region, mirror)
    if (region->level == level)
      clear_region(mirror, region);
}

void __adlir_wipe_mirror(AdMirror *mirror) {
  EACH_REGION (region, mirror)
    if (region->used)
      wipe(region);
}

void __adlir_free_mirror(AdMirror *mirror) {
  EACH_REGION (region, mirror)
    retire(mirror, region);
  free_leftovers(mirror);
}

static int compare_addresses(const void *a, const void *b) {
  return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

void *__adlir_mirror_block(size_t bytes) {
  enum { WIDEST_ACCESS = 64 };
  void *block = NULL;
  if (posix_memalign(&block, WIDEST_ACCESS, bytes + !bytes))
    __adlir_fail("error: out of memory in a derivative");
  __adlir_clean_up_with_thread();
  pthread_mutex_lock(&lock);
  void *entry = tsearch(block, &__adlir_requester()->mirror.blocks, compare_addresses);
  pthread_mutex_unlock(&lock);
  checked(entry);
  return block;
}

void __adlir_free_mirror_block(void *block) {
  pthread_mutex_lock(&lock);
  bool found = tdelete(block, &__adlir_requester()->mirror.blocks, compare_addresses);
  pthread_mutex_unlock(&lock);
  if (found)
    free(block);
}

static bool is_in_mirror(AdMirror *mirror, void *shadow) {
  EACH_REGION (region, mirror)
    if (holds(own_run(region), (uintptr_t)shadow))
      return true;
  if (!mirror->blocks)
    return false;
  pthread_mutex_lock(&lock);
  bool found = tfind(shadow, &mirror->blocks, compare_addresses);
  pthread_mutex_unlock(&lock);
  return found;
}

void *__adlir_owned_shadow(void *primal, void *shadow) {
  return primal && shadow != primal && !is_in_mirror(&__adlir_requester()->mirror, shadow) ? shadow
                                                                                           : NULL;
}
