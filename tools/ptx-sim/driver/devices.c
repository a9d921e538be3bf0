/* Initialization, the device's description, and the names of results. */
#include "state.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { DRIVER_VERSION = 13000 };

static atomic_bool initialized;

CUresult cuInit(unsigned flags) {
  if (flags)
    return CUDA_ERROR_INVALID_VALUE;
  initialized = true;
  return CUDA_SUCCESS;
}

static CUresult answer(int *place, int value) {
  if (!place)
    return CUDA_ERROR_INVALID_VALUE;
  *place = value;
  return CUDA_SUCCESS;
}

static int count_devices(void) {
  const char *wanted = getenv("ADLIR_PTX_DEVICES");
  return wanted && same_text(wanted, "2") ? MOST_DEVICES : 1;
}

CUresult check_device(CUdevice device) {
  return !initialized                              ? CUDA_ERROR_NOT_INITIALIZED
         : device < 0 || device >= count_devices() ? CUDA_ERROR_INVALID_DEVICE
                                                   : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) { return answer(version, DRIVER_VERSION); }

CUresult cuDeviceGetCount(int *count) {
  return initialized ? answer(count, count_devices()) : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  CUresult result = check_device(ordinal);
  return result ? result : answer(device, ordinal);
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  CUresult result = name && length > 0 ? check_device(device) : CUDA_ERROR_INVALID_VALUE;
  if (!result)
    snprintf(name, (size_t)length, "Adlir PTX interpreter");
  return result;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) {
  CUresult result = bytes ? check_device(device) : CUDA_ERROR_INVALID_VALUE;
  if (!result)
    *bytes = DEVICE_BYTES;
  return result;
}

/* Negative for an attribute that the device does not have. */
int device_attribute(int attribute) {
  static const struct {
    int attribute, value;
  } values[] = {{CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, THREAD_LIMIT},
                {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, THREAD_LIMIT},
                {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, THREAD_LIMIT},
                {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
                {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, INT32_MAX},
                {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, UINT16_MAX},
                {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, UINT16_MAX},
                {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, SHARED_LIMIT},
                {CU_DEVICE_ATTRIBUTE_WARP_SIZE, WARP_SIZE},
                {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 1},
                {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, BLOCK_REGISTERS},
                {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, RESIDENT_THREADS},
                {CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, 1},
                {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, SHARED_LIMIT_ON_REQUEST},
                {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY / 10},
                {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, COMPUTE_CAPABILITY % 10}};
  for (int i = 0; i < COUNT_OF(values); i++)
    if (values[i].attribute == attribute)
      return values[i].value;
  return -1;
}

CUresult cuDeviceGetAttribute(int *value, int attribute, CUdevice device) {
  int found = device_attribute(attribute);
  CUresult result = found < 0 ? CUDA_ERROR_INVALID_VALUE : check_device(device);
  return result ? result : answer(value, found);
}

static CUresult describe(CUresult result, const char **text, int column) {
  static const struct {
    CUresult result;
    const char *columns[2];
  } rows[] = {
#define RESULT(name, number, description) {name, {#name, description}},
#include "../driver_results.def"

  };
  if (!text)
    return CUDA_ERROR_INVALID_VALUE;
  *text = NULL;
  for (int i = 0; i < COUNT_OF(rows); i++)
    if (rows[i].result == result)
      *text = rows[i].columns[column];
  return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult result, const char **name) { return describe(result, name, 0); }
CUresult cuGetErrorString(CUresult result, const char **text) { return describe(result, text, 1); }
