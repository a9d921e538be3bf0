/* The host's allocations and copies. */
#include "state.h"

#include <string.h>

enum { ALLOCATION_ALIGNMENT = 256 };

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
  ENTER_CONTEXT();
  if (!address || !bytes)
    return CUDA_ERROR_INVALID_VALUE;
  if (bytes > DEVICE_BYTES - context->allocated)
    return CUDA_ERROR_OUT_OF_MEMORY;
  Region model = {"cuMemAlloc", GLOBAL, OWNER_HOST, .size = bytes};
  const Region *region = add_region(&context->memory.global, model, ALLOCATION_ALIGNMENT);
  if (!region)
    return CUDA_ERROR_OUT_OF_MEMORY;
  context->allocated += bytes;
  *address = region->address;
  return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  ENTER_CONTEXT();
  if (wait_for_kernels(context) || !address)
    return context->error;
  Region *region = region_starting_at(&context->memory.global, address);
  if (!region || region->owner != OWNER_HOST)
    return CUDA_ERROR_INVALID_VALUE;
  context->allocated -= region->size;
  remove_region(&context->memory.global, region);
  return CUDA_SUCCESS;
}

/* Null unless the bytes lie in one object. The host cannot reach the kernels' heap. */
static void *device_bytes(const Context *context, CUdeviceptr address, size_t bytes) {
  Location location = locate(address);
  const Memory *memory = &context->memory;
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
