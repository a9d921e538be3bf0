/* The host's allocations and copies. */
#include "state.h"

#include <string.h>

enum { ALLOCATION_ALIGNMENT = 256, PAGE = 4096 };

/* Managed memory takes room on the device only where it is used, so it does not count. */
static CUresult allocate(Context *context, CUdeviceptr *address, Region model) {
  if (!address || !model.size)
    return CUDA_ERROR_INVALID_VALUE;
  uint64_t counted = model.mapping == ONLY_DEVICE ? model.size : 0;
  if (counted > DEVICE_BYTES - context->allocated)
    return CUDA_ERROR_OUT_OF_MEMORY;
  const Region *region =
      add_region(&context->memory.global, model, counted ? ALLOCATION_ALIGNMENT : PAGE);
  if (!region)
    return CUDA_ERROR_OUT_OF_MEMORY;
  context->allocated += counted;
  *address = region->address;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
  ENTER_CONTEXT();
  return allocate(context, address, (Region){"cuMemAlloc", GLOBAL, OWNER_HOST, .size = bytes});
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
  ENTER_CONTEXT();
  if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
    return CUDA_ERROR_INVALID_VALUE;
  return allocate(
      context, address,
      (Region){"cuMemAllocManaged", GLOBAL, OWNER_HOST, .size = bytes, .mapping = MANAGED});
}

CUresult cuMemAllocHost_v2(void **address, size_t bytes) {
  ENTER_CONTEXT();
  return allocate(context, (CUdeviceptr *)address,
                  (Region){"cuMemAllocHost", GLOBAL, OWNER_HOST, .size = bytes, .mapping = PINNED});
}

/* All devices share one range of global addresses. */
static Context *owner_of(CUdeviceptr address) {
  for (int i = 0; i < MOST_DEVICES; i++)
    if (region_holding(&context_of(i)->memory.global, address, 1))
      return context_of(i);
  return NULL;
}

static CUresult release(Context *context, CUdeviceptr address, bool pinned) {
  if (wait_for_kernels(context) || !address)
    return context->error;
  Context *owner = owner_of(address);
  Region *region = owner ? region_starting_at(&owner->memory.global, address) : NULL;
  if (!region || region->owner != OWNER_HOST || pinned != (region->mapping == PINNED))
    return CUDA_ERROR_INVALID_VALUE;
  owner->allocated -= region->mapping == ONLY_DEVICE ? region->size : 0;
  remove_region(&owner->memory.global, region);
  return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  ENTER_CONTEXT();
  return release(context, address, false);
}

CUresult cuMemFreeHost(void *address) {
  ENTER_CONTEXT();
  return release(context, (CUdeviceptr)address, true);
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total) {
  ENTER_CONTEXT();
  if (!available || !total)
    return CUDA_ERROR_INVALID_VALUE;
  *available = DEVICE_BYTES - context->allocated;
  *total = DEVICE_BYTES;
  return CUDA_SUCCESS;
}

static bool describe(const Region *region, Context *owner, int attribute, void *value) {
  if (attribute == CU_POINTER_ATTRIBUTE_CONTEXT)
    *(CUcontext *)value = owner;
  else if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
    *(unsigned *)value = !owner                      ? 0
                         : region->mapping == PINNED ? CU_MEMORYTYPE_HOST
                                                     : CU_MEMORYTYPE_DEVICE;
  else if (attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED)
    *(unsigned *)value = region->mapping == MANAGED;
  else if (attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
    *(CUdeviceptr *)value = region->address;
  else if (attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
    *(size_t *)value = region->size;
  else
    return false;
  return true;
}

/* An address that the driver does not know has zeros. */
CUresult cuPointerGetAttributes(unsigned count, int *attributes, void **values,
                                CUdeviceptr address) {
  ENTER_CONTEXT();
  Context *owner = owner_of(address);
  const Region *region = owner ? region_holding(&owner->memory.global, address, 1) : &(Region){0};
  for (unsigned i = 0; i < count; i++)
    if (!describe(region, owner, attributes[i], values[i]))
      return CUDA_ERROR_INVALID_VALUE;
  return CUDA_SUCCESS;
}

/* Null unless the bytes lie in one object. The host cannot reach the kernels' heap. */
static void *device_bytes(const Context *context, CUdeviceptr address, size_t bytes) {
  Location location = locate(address);
  const Memory *memory = &(owner_of(address) ? owner_of(address) : context)->memory;
  const Region *region = region_holding(
      location.space == CONSTANT ? &memory->constant : &memory->global, location.address, bytes);
  if (!region || region->owner == OWNER_KERNEL)
    return NULL;
  return region->data + (location.address - region->address);
}

static CUresult copy(Context *context, void *target, const void *source, size_t bytes) {
  if (wait_for_kernels(context) || !bytes)
    return context->error;
  if (!target || !source)
    return CUDA_ERROR_INVALID_VALUE;
  memmove(target, source, bytes);
  return CUDA_SUCCESS;
}

static void *any_bytes(const Context *context, CUdeviceptr address, size_t bytes) {
  Location location = locate(address);
  return location.space == GENERIC || !location.generic ? (void *)address
                                                        : device_bytes(context, address, bytes);
}

CUresult cuMemcpy(CUdeviceptr target, CUdeviceptr source, size_t bytes) {
  ENTER_CONTEXT();
  return copy(context, any_bytes(context, target, bytes), any_bytes(context, source, bytes), bytes);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr target, const void *source, size_t bytes) {
  ENTER_CONTEXT();
  return copy(context, device_bytes(context, target, bytes), source, bytes);
}

CUresult cuMemcpyDtoH_v2(void *target, CUdeviceptr source, size_t bytes) {
  ENTER_CONTEXT();
  return copy(context, target, device_bytes(context, source, bytes), bytes);
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr target, CUdeviceptr source, size_t bytes) {
  ENTER_CONTEXT();
  return copy(context, device_bytes(context, target, bytes), device_bytes(context, source, bytes),
              bytes);
}

/* A fill does not wait for the kernels before it. */
CUresult cuMemsetD8_v2(CUdeviceptr target, unsigned char value, size_t bytes) {
  ENTER_CONTEXT();
  void *data = device_bytes(context, target, bytes);
  if (data)
    memset(data, value, bytes);
  return data || !bytes ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream) {
  (void)device, (void)stream;
  ENTER_CONTEXT();
  Context *owner = owner_of(address);
  const Region *region = owner ? region_holding(&owner->memory.global, address, bytes) : NULL;
  return region && region->mapping == MANAGED ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
