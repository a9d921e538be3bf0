#include "memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Shared, local and constant addresses fit 31 bits. Each of these spaces also shows through a
 * window among the generic addresses. Global addresses are generic as they are. */
enum { SPACE_BITS = 29, WINDOW_BITS = 40, GAP = 1 << 14 };
static const uint64_t global_start = 1ULL << 45, global_end = 1ULL << 46;

const char *space_name(Space space) {
  static const char *const names[] = {"generic", "shared", "local", "const", "global", "param"};
  return names[space];
}

uint64_t generic_address(Space space, uint64_t address) {
  return space == GLOBAL ? address : address + ((uint64_t)space << WINDOW_BITS);
}

Location locate(uint64_t address) {
  if (address >= global_start && address < global_end)
    return (Location){GLOBAL, true, address};
  uint64_t window = address >> WINDOW_BITS, offset = address - (window << WINDOW_BITS);
  uint64_t space = offset >> SPACE_BITS;
  if (space == GENERIC || space > CONSTANT || (window && window != space))
    return (Location){GENERIC, true, address};
  return (Location){(Space)space, window != 0, offset};
}

Regions empty_regions(Arena *arena, Space space) {
  if (space == GLOBAL)
    return (Regions){arena, .next = global_start + GAP, .end = global_end};
  uint64_t start = (uint64_t)space << SPACE_BITS;
  return (Regions){arena, .next = start + GAP, .end = start + (1 << SPACE_BITS)};
}

void take_share(Regions *regions, int part, int count) {
  uint64_t share = (regions->end - regions->next) / (uint64_t)count;
  regions->next += share * (uint64_t)part;
  regions->end = regions->next + share;
}

/* The address has the alignment that is asked for, and no more. */
uint64_t reserve_addresses(Regions *regions, uint64_t size, uint64_t alignment) {
  uint64_t address = (regions->next / (2 * alignment) + 1) * 2 * alignment + alignment;
  if (address >= regions->end || size > (regions->end - address) / 2)
    return 0;
  regions->next = address + 2 * size + GAP;
  return address;
}

static unsigned char *map_for_host(const Region *region) {
  void *pages = mmap((void *)region->address, region->size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

/* Pages of a large mapping that nothing uses are to cost no memory. */
Region *place_region(Regions *regions, Region region) {
  enum { MOST_POISONED = 1 << 20 };
  region.data = region.mapping ? map_for_host(&region) : malloc(region.size ? region.size : 1);
  if (!region.data)
    return NULL;
  memset(region.data, POISON,
         region.mapping && region.size > MOST_POISONED ? MOST_POISONED : region.size);
  PUSH(regions->arena, regions->list, region);
  return &LAST(regions->list);
}

void forget_histories(Region *region) {
  for (uint64_t page = 0; region->histories && page <= region->size / HISTORY_PAGE; page++)
    free(region->histories[page]);
  free((void *)region->histories);
  region->histories = NULL;
}

Region *add_region(Regions *regions, Region region, uint64_t alignment) {
  region.address = reserve_addresses(regions, region.size, alignment);
  return region.address ? place_region(regions, region) : NULL;
}

void remove_region(Regions *regions, Region *region) {
  if (region->mapping)
    munmap(region->data, region->size);
  else
    free(region->data);
  forget_histories(region);
  memmove(region, region + 1, (size_t)(&LAST(regions->list) - region) * sizeof *region);
  regions->list.count--;
}

void keep_first_regions(Regions *regions, int count) {
  while (regions->list.count > count)
    remove_region(regions, &LAST(regions->list));
}

static int count_up_to(const Regions *regions, uint64_t address) {
  int low = 0, high = regions->list.count;
  while (low < high) {
    int middle = low + (high - low) / 2;
    if (regions->list.items[middle].address <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

Region *nearest_region(const Regions *regions, uint64_t address) {
  int count = count_up_to(regions, address);
  Region *below = count ? &regions->list.items[count - 1] : NULL;
  Region *above = count < regions->list.count ? &regions->list.items[count] : NULL;
  if (below && address - below->address < below->size + GAP / 2)
    return below;
  return above && above->address - address < GAP / 2 ? above : NULL;
}

Region *region_holding(const Regions *regions, uint64_t address, uint64_t size) {
  int count = count_up_to(regions, address);
  Region *region = count ? &regions->list.items[count - 1] : NULL;
  return region && size <= region->size && address - region->address <= region->size - size ? region
                                                                                            : NULL;
}

Region *region_starting_at(const Regions *regions, uint64_t address) {
  Region *region = region_holding(regions, address, 0);
  return region && region->address == address ? region : NULL;
}
