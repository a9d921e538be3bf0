/* The functions that a driver links into every module. */
#include "machine.h"

enum { HEAP_ALIGNMENT = 16 };

static uint64_t allocate(Thread *thread, const uint64_t *arguments) {
  Memory *memory = thread->block->launch->module->memory;
  memory->heap_is_fixed = true;
  if (arguments[0] > memory->heap_limit - memory->heap_used)
    return 0;
  Region model = {"malloc", GLOBAL, OWNER_KERNEL, .size = arguments[0]};
  const Region *region = add_region(&memory->global, model, HEAP_ALIGNMENT);
  if (!region)
    return 0;
  memory->heap_used += region->size;
  return region->address;
}

static uint64_t release(Thread *thread, const uint64_t *arguments) {
  Memory *memory = thread->block->launch->module->memory;
  if (!arguments[0])
    return 0;
  Region *region = region_starting_at(&memory->global, arguments[0]);
  if (!region || region->owner != OWNER_KERNEL)
    fault(thread, FAULT_ADDRESS, "free of 0x%lx, which is no live block of the heap", arguments[0]);
  memory->heap_used -= region->size;
  remove_region(&memory->global, region);
  return 0;
}

static uint64_t fail_assertion(Thread *thread, const uint64_t *arguments) {
  fault(thread, FAULT_ASSERTION, "%s:%u: assertion '%s' failed", load_string(thread, arguments[1]),
        (unsigned)arguments[2], load_string(thread, arguments[0]));
}

const Builtin *find_builtin(const char *name) {
  static const Builtin builtins[] = {{"malloc", 1, allocate},
                                     {"free", 1, release},
                                     {"vprintf", 2, print_formatted},
                                     {"__assertfail", 5, fail_assertion}};
  for (int i = 0; i < COUNT_OF(builtins); i++)
    if (same_text(name, builtins[i].name))
      return &builtins[i];
  return NULL;
}
