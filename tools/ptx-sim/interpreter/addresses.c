/* Finds the memory that an access means, and faults where there is none. */
#include "machine.h"

#include <string.h>

const char *access_name(AccessKind kind) {
  static const char *const names[] = {"read", "write", "atomic read", "atomic write"};
  return names[kind];
}

/* Parameters lie among a thread's local variables. */
static void check_space(Thread *thread, Space named, Location location) {
  bool fits = named == GENERIC ? location.generic
                               : location.space == (named == PARAMETER ? LOCAL : named) &&
                                     location.generic == (named == GLOBAL);
  if (!fits && location.space != GENERIC)
    fault(thread, FAULT_SPACE, "wrong address space: '%s' is given a %s%s address",
          thread->instruction->spelling,
          location.generic && location.space != GLOBAL ? "generic " : "",
          space_name(location.space));
}

static const Regions *regions_of(const Thread *thread, Space space) {
  const Memory *memory = thread->block->launch->module->memory;
  const Regions *const regions[] = {[GENERIC] = &memory->global,
                                    [SHARED] = &thread->block->shared,
                                    [LOCAL] = &thread->locals,
                                    [CONSTANT] = &memory->constant,
                                    [GLOBAL] = &memory->global};
  return regions[space];
}

static _Noreturn void fault_outside(Thread *thread, Location location, unsigned size,
                                    AccessKind kind) {
  const Region *near = nearest_region(regions_of(thread, location.space), location.address);
  if (!near)
    fault(thread, FAULT_ADDRESS,
          "out-of-bounds %s of %u bytes at 0x%lx, where nothing is allocated", access_name(kind),
          size, location.address);
  fault(thread, FAULT_ADDRESS, "out-of-bounds %s of %u bytes at offset %ld of %s '%s' (%lu bytes)",
        access_name(kind), size, (int64_t)(location.address - near->address),
        space_name(near->space), near->name, near->size);
}

static void check_permission(Thread *thread, Space named, const Region *region, AccessKind kind) {
  bool writes = kind == WRITE || kind == ATOMIC_WRITE;
  bool is_private = region->space == LOCAL || region->space == PARAMETER;
  if ((region->read_only && (writes || named == LOCAL)) || (is_private && kind == ATOMIC_WRITE) ||
      (named == PARAMETER && region->space != PARAMETER))
    fault(thread, FAULT_SPACE, "wrong address space: '%s' cannot reach %s '%s'",
          thread->instruction->spelling, space_name(region->space), region->name);
}

/* Turns the address into an offset in the region. */
Region *resolve(Thread *thread, Space space, uint64_t *address, unsigned size, AccessKind kind) {
  Location location = locate(*address);
  check_space(thread, space, location);
  Region *region = region_holding(regions_of(thread, location.space), location.address, size);
  if (!region)
    fault_outside(thread, location, size, kind);
  check_permission(thread, space, region, kind);
  *address = location.address - region->address;
  if (location.address % size)
    fault(thread, FAULT_ALIGNMENT, "misaligned %s of %u bytes at offset %lu of %s '%s'",
          access_name(kind), size, *address, space_name(region->space), region->name);
  return region;
}

uint64_t load_generic(Thread *thread, uint64_t address, unsigned size) {
  Region *region = resolve(thread, GENERIC, &address, size, READ);
  record_access(thread, region, address, size, READ);
  uint64_t value = 0;
  memcpy(&value, region->data + address, size);
  return value;
}
