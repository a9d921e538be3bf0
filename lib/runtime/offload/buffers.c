/* The memory that kernels can use. On a GPU the driver knows each allocation, and a buffer is
 * managed memory. On the CPU a buffer is in a table. */
#include "internal.h"

#include <string.h>

enum { MEMORY_TYPE = 2, IS_MANAGED = 8, RANGE_START = 11, RANGE_SIZE = 12 };
enum { HOST_TYPE = 1, ANY_STREAM = 1, NO_MEMORY = 2 };

/* The host names a CUDA variable by a placeholder of the same size. */
typedef struct Variable Variable;
struct Variable {
  Variable *next;
  const char *placeholder;
  Block block;
};

/* A program with CUDA variables has CUDA's runtime. */
__attribute__((weak)) int cudaGetSymbolAddress(void **address, const void *placeholder);
__attribute__((weak)) int cudaGetSymbolSize(size_t *size, const void *placeholder);

static struct {
  Block *items; /* By address. */
  size_t count, capacity;
} buffers;
static Variable *variables;

/* The number of buffers that start at or before the pointer. */
static size_t count_up_to(const void *pointer) {
  size_t low = 0, high = buffers.count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if ((uintptr_t)buffers.items[middle].begin <= (uintptr_t)pointer)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static Place locate_on_cpu(char *pointer) {
  size_t at = count_up_to(pointer);
  bool inside = at && (uintptr_t)pointer - (uintptr_t)buffers.items[at - 1].begin <=
                          buffers.items[at - 1].size;
  return (Place){pointer, inside ? buffers.items[at - 1] : (Block){0}, AD_MANAGED_MEMORY};
}

static Place ask_driver(const Offload *o, char *pointer, size_t back) {
  Place place = {pointer};
  unsigned type = 0, managed = 0;
  int attributes[] = {MEMORY_TYPE, IS_MANAGED, RANGE_START, RANGE_SIZE};
  void *values[] = {&type, &managed, (void *)&place.whole.begin, &place.whole.size};
  __adlir_require(o, o->cuda.pointer_attributes(4, attributes, values, pointer - back),
                  "running it or an earlier one");
  place.kind = managed             ? AD_MANAGED_MEMORY
               : type == HOST_TYPE ? AD_PINNED_MEMORY
                                   : AD_DEVICE_MEMORY;
  return type ? place : (Place){pointer};
}

Place __adlir_locate(const Offload *o, const void *pointer) {
  char *address = (char *)pointer;
  if (!pointer || !o->device)
    return locate_on_cpu(address);
  for (const Variable *variable = variables; variable; variable = variable->next) {
    size_t offset = (uintptr_t)pointer - (uintptr_t)variable->placeholder;
    if (offset < variable->block.size)
      return (Place){variable->block.begin + offset, variable->block, AD_DEVICE_MEMORY};
  }
  Place place = ask_driver(o, address, 0);
  return place.whole.begin ? place : ask_driver(o, address, 1);
}

size_t __adlir_device_variable(const void *placeholder) {
  Block block = {0};
  if (cudaGetSymbolAddress((void **)&block.begin, placeholder) ||
      cudaGetSymbolSize(&block.size, placeholder))
    return 0;
  __adlir_enter();
  Variable **link = &variables;
  while (*link && (*link)->placeholder != placeholder)
    link = &(*link)->next;
  *link = *link ? *link : allocate(1, sizeof **link);
  **link = (Variable){(*link)->next, placeholder, block};
  __adlir_leave();
  return block.size;
}

void __adlir_move(Offload *o, void *target, const void *source, size_t bytes) {
  if (!bytes)
    return;
  if (!o->device) {
    memmove(target, source, bytes);
    return;
  }
  bool to_device = is_on_device(__adlir_locate(o, target)),
       from_device = is_on_device(__adlir_locate(o, source));
  __adlir_require(o, o->cuda.copy(target, source, bytes),
                  "copying memory, or running it or an earlier one");
  if (!to_device || !from_device)
    __adlir_wait(o);
  o->report.bytes_to_device += to_device && !from_device ? bytes : 0;
  o->report.bytes_to_host += from_device && !to_device ? bytes : 0;
}

void __adlir_set_bytes(Offload *o, void *target, int byte, size_t bytes) {
  Place place = __adlir_locate(o, target);
  if (!bytes)
    return;
  if (!o->device || !place.whole.begin) {
    memset(target, byte, bytes);
    return;
  }
  __adlir_require(o, o->cuda.fill(target, (unsigned char)byte, bytes), "filling memory");
  if (!is_on_device(place))
    __adlir_wait(o);
}

/* A spare byte keeps a pointer past one buffer out of the next. */
static void *new_on_cpu(size_t size) {
  char *memory = size < SIZE_MAX / 4 ? calloc(size + 1, 1) : NULL;
  if (!memory)
    return NULL;
  size_t at = count_up_to(memory);
  buffers.items = reserve(buffers.items, &buffers.capacity, buffers.count + 1, sizeof(Block));
  memmove(buffers.items + at + 1, buffers.items + at, (buffers.count++ - at) * sizeof(Block));
  buffers.items[at] = (Block){memory, size};
  return memory;
}

void *__adlir_new_memory(Offload *o, size_t size, AdMemoryKind kind) {
  if (!o->device)
    return new_on_cpu(size);
  void *memory = NULL;
  size += !size;
  int status = kind == AD_MANAGED_MEMORY  ? o->cuda.allocate_managed(&memory, size, ANY_STREAM)
               : kind == AD_PINNED_MEMORY ? o->cuda.allocate_pinned(&memory, size)
                                          : o->cuda.allocate(&memory, size);
  if (status == NO_MEMORY)
    return NULL;
  __adlir_require(o, status, "allocating memory");
  __adlir_set_bytes(o, memory, 0, size);
  return memory;
}

void __adlir_delete_memory(Offload *o, Place place) {
  if (o->device) {
    __adlir_require(
        o, (place.kind == AD_PINNED_MEMORY ? o->cuda.free_pinned : o->cuda.free)(place.whole.begin),
        "running it or an earlier one");
    return;
  }
  size_t after = count_up_to(place.whole.begin);
  memmove(buffers.items + after - 1, buffers.items + after,
          (buffers.count-- - after) * sizeof(Block));
  free(place.whole.begin);
}

/* The driver's own allocations wait for the device, so a few blocks are kept. */
Block __adlir_take_scratch(Offload *o, size_t size) {
  if (!o->device)
    return (Block){checked(malloc(size + 1)), size};
  for (Block *spare = o->device->spares; spare < o->device->spares + SPARE_BLOCKS; spare++)
    if (spare->begin && spare->size == size) {
      Block block = *spare;
      *spare = (Block){0};
      return block;
    }
  Block block = {NULL, size};
  __adlir_require(o, o->cuda.allocate((void **)&block.begin, size + !size),
                  "allocating memory for its gradient");
  return block;
}

Block __adlir_copy_to_scratch(Offload *o, Block model) {
  Block copy = __adlir_take_scratch(o, model.size);
  __adlir_move(o, copy.begin, model.begin, model.size);
  return copy;
}

/* The spares take no more than a sixteenth of the device. */
void __adlir_give_scratch(Offload *o, Block block) {
  if (!o->report.on_gpu) {
    free(block.begin);
    return;
  }
  if (!block.begin || !o->device)
    return;
  Block *spares = o->device->spares, *vacant = spares;
  while (vacant->begin && vacant < spares + SPARE_BLOCKS - 1)
    vacant++;
  if (block.size <= o->device->bytes / 16 / SPARE_BLOCKS) {
    Block oldest = *vacant;
    memmove(spares + 1, spares, (size_t)(vacant - spares) * sizeof block);
    *spares = block;
    block = oldest;
  }
  if (block.begin)
    __adlir_require(o, o->cuda.free(block.begin), "running it or an earlier one");
}

void *ad_alloc(size_t bytes) {
  void *memory = __adlir_new_memory(__adlir_enter(), bytes, AD_MANAGED_MEMORY);
  __adlir_leave();
  return memory;
}

void *__adlir_device_allocate(size_t bytes, AdMemoryKind kind) {
  Offload *o = __adlir_enter();
  if (!o->device)
    __adlir_fail("error: a derivative allocates CUDA memory, but there is no GPU to use");
  void *memory = bytes ? __adlir_new_memory(o, bytes, kind) : NULL;
  __adlir_leave();
  return memory;
}

static void free_memory(void *memory, const char *complaint) {
  if (!memory)
    return;
  Offload *o = __adlir_enter();
  Place place = __adlir_locate(o, memory);
  bool shut_down = o->report.on_gpu && !o->device;
  if (!shut_down && place.whole.begin != memory)
    __adlir_fail(complaint);
  if (!shut_down && !__adlir_leave_mirror(o, place) && !__adlir_free_after_versions(place))
    __adlir_delete_memory(o, place);
  __adlir_leave();
}

void ad_free(void *memory) {
  free_memory(memory, "error: ad_free was given a pointer that is not from ad_alloc");
}

void __adlir_device_free(void *memory) {
  free_memory(memory, "error: a derivative frees CUDA memory by a pointer that is not its start");
}

/* It is only advice, which some systems do not take. */
void ad_to_host(const void *memory) {
  enum { THE_HOST = -1 };
  Offload *o = __adlir_enter();
  Place place = __adlir_locate(o, memory);
  if (o->device && place.whole.begin &&
      !o->cuda.prefetch(place.whole.begin, place.whole.size, THE_HOST, NULL))
    o->report.bytes_to_host += place.whole.size;
  __adlir_leave();
}

void *__adlir_device_copy(void *target, const void *source, size_t bytes) {
  Offload *o = __adlir_enter();
  Place to = __adlir_locate(o, target), from = __adlir_locate(o, source);
  __adlir_before_write(o, to);
  __adlir_move(o, to.address, from.address, bytes);
  __adlir_leave();
  return target;
}

void *__adlir_device_fill(void *target, int byte, size_t bytes) {
  Offload *o = __adlir_enter();
  Place to = __adlir_locate(o, target);
  __adlir_before_write(o, to);
  __adlir_set_bytes(o, to.address, byte, bytes);
  __adlir_leave();
  return target;
}
