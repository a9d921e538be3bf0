/* Allocations and copies. The driver tells the direction of a copy from its addresses. */
#include "runtime.h"

enum { PITCH_UNIT = 512 };

cudaError_t cudaMalloc(void **devPtr, size_t size) {
  *devPtr = NULL;
  return ON_DEVICE(size ? cuMemAlloc_v2((CUdeviceptr *)devPtr, size) : CUDA_SUCCESS);
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream) {
  return check_stream(hStream) ? cudaPeekAtLastError() : cudaMalloc(devPtr, size);
}

cudaError_t cudaMallocPitch(void **devPtr, size_t *pitch, size_t width, size_t height) {
  *pitch = (width + PITCH_UNIT - 1) / PITCH_UNIT * PITCH_UNIT;
  return cudaMalloc(devPtr, *pitch * height);
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags) {
  return ON_DEVICE(cuMemAllocManaged((CUdeviceptr *)devPtr, size, flags));
}

cudaError_t cudaMallocHost(void **ptr, size_t size) {
  return ON_DEVICE(cuMemAllocHost_v2(ptr, size));
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags) {
  (void)flags;
  return cudaMallocHost(pHost, size);
}

cudaError_t cudaFree(void *devPtr) { return ON_DEVICE(cuMemFree_v2((CUdeviceptr)devPtr)); }
cudaError_t cudaFreeHost(void *ptr) { return ON_DEVICE(cuMemFreeHost(ptr)); }

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream) {
  return check_stream(hStream) ? cudaPeekAtLastError() : cudaFree(devPtr);
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
  return ON_DEVICE(cuMemGetInfo_v2(free, total));
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count) {
  return ON_DEVICE(cuMemsetD8_v2((CUdeviceptr)devPtr, (unsigned char)value, count));
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
  return check_stream(stream) ? cudaPeekAtLastError() : cudaMemset(devPtr, value, count);
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind) {
  if (kind > cudaMemcpyDefault)
    return noted(cudaErrorInvalidMemcpyDirection);
  return ON_DEVICE(cuMemcpy((CUdeviceptr)dst, (CUdeviceptr)src, count));
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return check_stream(stream) ? cudaPeekAtLastError() : cudaMemcpy(dst, src, count, kind);
}

cudaError_t cudaMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                         size_t height, enum cudaMemcpyKind kind) {
  cudaError_t error =
      noted(width > dpitch || width > spitch ? cudaErrorInvalidPitchValue : cudaSuccess);
  for (size_t row = 0; row < height && !error; row++)
    error = cudaMemcpy((char *)dst + row * dpitch, (const char *)src + row * spitch, width, kind);
  return error;
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *src, size_t count, size_t offset,
                               enum cudaMemcpyKind kind) {
  void *address;
  cudaError_t error = cudaGetSymbolAddress(&address, symbol);
  return error ? error : cudaMemcpy((char *)address + offset, src, count, kind);
}

cudaError_t cudaMemcpyFromSymbol(void *dst, const void *symbol, size_t count, size_t offset,
                                 enum cudaMemcpyKind kind) {
  void *address;
  cudaError_t error = cudaGetSymbolAddress(&address, symbol);
  return error ? error : cudaMemcpy(dst, (char *)address + offset, count, kind);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *src, size_t count,
                                    size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream) {
  return check_stream(stream) ? cudaPeekAtLastError()
                              : cudaMemcpyToSymbol(symbol, src, count, offset, kind);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *dst, const void *symbol, size_t count, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream) {
  return check_stream(stream) ? cudaPeekAtLastError()
                              : cudaMemcpyFromSymbol(dst, symbol, count, offset, kind);
}
