/* Devices, their limits, and errors. */
#include "runtime.h"

#include <string.h>

static _Thread_local cudaError_t last_error;

cudaError_t noted(int result) {
  if (result)
    last_error = (cudaError_t)result;
  return (cudaError_t)result;
}

cudaError_t cudaPeekAtLastError(void) { return last_error; }

cudaError_t cudaGetLastError(void) {
  cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}

const char *cudaGetErrorString(cudaError_t error) {
  const char *text;
  return cuGetErrorString((CUresult)error, &text) ? "unrecognized error code" : text;
}

const char *cudaGetErrorName(cudaError_t error) {
  const char *name;
  return cuGetErrorName((CUresult)error, &name) ? "unrecognized error code" : name;
}

static CUresult choose_device(int device) {
  CUcontext context;
  cuInit(0);
  CUresult result = cuDevicePrimaryCtxRetain(&context, device);
  return result ? result : cuCtxSetCurrent(context);
}

CUresult enter_device(void) {
  CUcontext context;
  return cuCtxGetCurrent(&context) || !context ? choose_device(0) : CUDA_SUCCESS;
}

cudaError_t cudaSetDevice(int device) { return noted(choose_device(device)); }
cudaError_t cudaGetDevice(int *device) { return ON_DEVICE(cuCtxGetDevice(device)); }
cudaError_t cudaGetDeviceCount(int *count) { return ON_DEVICE(cuDeviceGetCount(count)); }
cudaError_t cudaDeviceSynchronize(void) { return ON_DEVICE(cuCtxSynchronize()); }
/* What the program has allocated stays until it ends. */
cudaError_t cudaDeviceReset(void) { return cudaDeviceSynchronize(); }

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value) {
  return ON_DEVICE(cuCtxSetLimit((int)limit, value));
}

cudaError_t cudaDeviceGetLimit(size_t *pValue, enum cudaLimit limit) {
  return ON_DEVICE(cuCtxGetLimit(pValue, (int)limit));
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device) {
  return ON_DEVICE(cuDeviceGetAttribute(value, (int)attr, device));
}

static int attribute_of(int device, int attribute) {
  int value = 0;
  cuDeviceGetAttribute(&value, attribute, device);
  return value;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
  memset(prop, 0, sizeof *prop);
  if (ON_DEVICE(cuDeviceGetName(prop->name, sizeof prop->name, device)))
    return cudaPeekAtLastError();
  for (int axis = 0; axis < 3; axis++) {
    prop->maxThreadsDim[axis] = attribute_of(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis);
    prop->maxGridSize[axis] = attribute_of(device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis);
  }
  prop->major = attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  prop->minor = attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  prop->warpSize = attribute_of(device, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  prop->managedMemory = attribute_of(device, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY);
  prop->maxThreadsPerBlock = attribute_of(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  prop->multiProcessorCount = attribute_of(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  prop->sharedMemPerBlock =
      (size_t)attribute_of(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  return noted(cuDeviceTotalMem_v2(&prop->totalGlobalMem, device));
}
