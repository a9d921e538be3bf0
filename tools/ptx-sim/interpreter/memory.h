/* Device memory. Each object is a region of its own with a gap after it, and each state space has
 * its own range of addresses, so a stray or unconverted pointer never meets valid memory. */
#ifndef PTX_MEMORY_H
#define PTX_MEMORY_H

#include "../../../lib/support/arena.h"

typedef enum { GENERIC, SHARED, LOCAL, CONSTANT, GLOBAL, PARAMETER, SPACE_COUNT } Space;
typedef enum { OWNER_MODULE, OWNER_HOST, OWNER_KERNEL } Owner;

/* Fills what nothing has written. As a float or a double it is a NaN. */
enum { POISON = 0xff };
enum { HISTORY_PAGE = 4096 };

/* The host reaches memory of the last two kinds at its own address. */
typedef enum { ONLY_DEVICE, MANAGED, PINNED } Mapping;

typedef struct HistoryPage HistoryPage;
typedef struct {
  const char *name;
  Space space;
  Owner owner;
  bool read_only;
  uint64_t address, size;
  unsigned char *data;
  Mapping mapping;
  HistoryPage **histories; /* For each page, from the first access of a launch on. */
} Region;

/* In order of address. Adding or removing a region moves the others. */
typedef struct {
  Arena *arena;
  VEC(Region) list;
  uint64_t next, end;
} Regions;

typedef struct {
  Regions global, constant;
  uint64_t heap_limit, stack_limit, heap_used;
  bool heap_is_fixed;
} Memory;

typedef struct {
  Space space; /* GENERIC when the address is in none. */
  bool generic;
  uint64_t address; /* As an instruction that names the space takes it. */
} Location;

const char *space_name(Space space);
uint64_t generic_address(Space space, uint64_t address);
Location locate(uint64_t address);

Regions empty_regions(Arena *arena, Space space);
/* Narrows empty regions to one of `count` equal parts of their addresses. */
void take_share(Regions *regions, int part, int count);
/* Gives zero when the space is full. */
uint64_t reserve_addresses(Regions *regions, uint64_t size, uint64_t alignment);
/* These give null when there is no room. */
Region *place_region(Regions *regions, Region region);
Region *add_region(Regions *regions, Region region, uint64_t alignment);
void remove_region(Regions *regions, Region *region);
void forget_histories(Region *region);
void keep_first_regions(Regions *regions, int count);

Region *nearest_region(const Regions *regions, uint64_t address);
Region *region_holding(const Regions *regions, uint64_t address, uint64_t size);
Region *region_starting_at(const Regions *regions, uint64_t address);

#endif
