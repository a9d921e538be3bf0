/* CUDA's runtime. Inside a derivative, memory is allocated and copied by Adlir's own, which knows
 * what a gradient still needs. It does everything in the program's order, whatever the stream. */
#include "adlir/offload.h"
#include "model.h"

enum { SUCCESS = 0, INVALID_VALUE = 1, NO_MEMORY = 2, PITCH_UNIT = 512 };

INLINE int allocate(void **memory, size_t bytes, AdMemoryKind kind) {
  void *block = __adlir_device_allocate(bytes, kind);
  *memory = block;
  return block || !bytes ? SUCCESS : NO_MEMORY;
}

INLINE int copy(void *target, const void *source, size_t bytes, const void *stream) {
  __adlir_device_wait(stream);
  __adlir_device_copy(target, source, bytes);
  __adlir_device_wait(stream);
  return SUCCESS;
}

INLINE int fill(void *target, int byte, size_t bytes, const void *stream) {
  __adlir_device_wait(stream);
  __adlir_device_fill(target, byte, bytes);
  __adlir_device_wait(stream);
  return SUCCESS;
}

INLINE int release(void *memory) {
  __adlir_device_free(memory);
  return SUCCESS;
}

INLINE bool is_in_variable(const void *symbol, size_t offset, size_t bytes) {
  return offset + bytes <= __adlir_device_variable(symbol);
}

#pragma clang diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters): the signatures are CUDA's.

int MODEL(cudaMalloc)(void **memory, size_t bytes) {
  return allocate(memory, bytes, AD_DEVICE_MEMORY);
}
int MODEL(cudaMallocAsync)(void **memory, size_t bytes, void *stream) {
  return allocate(memory, bytes, AD_DEVICE_MEMORY);
}
int MODEL(cudaMallocManaged)(void **memory, size_t bytes, unsigned flags) {
  return allocate(memory, bytes, AD_MANAGED_MEMORY);
}
int MODEL(cudaMallocHost)(void **memory, size_t bytes) {
  return allocate(memory, bytes, AD_PINNED_MEMORY);
}
int MODEL(cudaHostAlloc)(void **memory, size_t bytes, unsigned flags) {
  return allocate(memory, bytes, AD_PINNED_MEMORY);
}

int MODEL(cudaMallocPitch)(void **memory, size_t *pitch, size_t width, size_t height) {
  *pitch = (width + PITCH_UNIT - 1) / PITCH_UNIT * PITCH_UNIT;
  return allocate(memory, *pitch * height, AD_DEVICE_MEMORY);
}

int MODEL(cudaFree)(void *memory) { return release(memory); }
int MODEL(cudaFreeHost)(void *memory) { return release(memory); }
int MODEL(cudaFreeAsync)(void *memory, void *stream) {
  __adlir_device_wait(stream);
  return release(memory);
}

int MODEL(cudaMemset)(void *target, int byte, size_t bytes) {
  return fill(target, byte, bytes, NULL);
}
int MODEL(cudaMemsetAsync)(void *target, int byte, size_t bytes, void *stream) {
  return fill(target, byte, bytes, stream);
}
int MODEL(cudaMemcpy)(void *target, const void *source, size_t bytes, int kind) {
  return copy(target, source, bytes, NULL);
}
int MODEL(cudaMemcpyAsync)(void *target, const void *source, size_t bytes, int kind, void *stream) {
  return copy(target, source, bytes, stream);
}

int MODEL(cudaMemcpy2DAsync)(char *target, size_t target_pitch, const char *source,
                             size_t source_pitch, size_t width, size_t height, int kind,
                             void *stream) {
  for (size_t row = 0; row < height; row++)
    copy(target + row * target_pitch, source + row * source_pitch, width, stream);
  return SUCCESS;
}

int MODEL(cudaMemcpy2D)(char *target, size_t target_pitch, const char *source, size_t source_pitch,
                        size_t width, size_t height, int kind) {
  return adlir_model_cudaMemcpy2DAsync(target, target_pitch, source, source_pitch, width, height,
                                       kind, NULL);
}

int MODEL(cudaMemset2D)(char *target, size_t pitch, int byte, size_t width, size_t height) {
  for (size_t row = 0; row < height; row++)
    fill(target + row * pitch, byte, width, NULL);
  return SUCCESS;
}

int MODEL(cudaMemcpyToSymbolAsync)(char *symbol, const void *source, size_t bytes, size_t offset,
                                   int kind, void *stream) {
  return is_in_variable(symbol, offset, bytes) ? copy(symbol + offset, source, bytes, stream)
                                               : INVALID_VALUE;
}

int MODEL(cudaMemcpyToSymbol)(char *symbol, const void *source, size_t bytes, size_t offset,
                              int kind) {
  return adlir_model_cudaMemcpyToSymbolAsync(symbol, source, bytes, offset, kind, NULL);
}

int MODEL(cudaMemcpyFromSymbolAsync)(void *target, const char *symbol, size_t bytes, size_t offset,
                                     int kind, void *stream) {
  return is_in_variable(symbol, offset, bytes) ? copy(target, symbol + offset, bytes, stream)
                                               : INVALID_VALUE;
}

int MODEL(cudaMemcpyFromSymbol)(void *target, const char *symbol, size_t bytes, size_t offset,
                                int kind) {
  return adlir_model_cudaMemcpyFromSymbolAsync(target, symbol, bytes, offset, kind, NULL);
}
// NOLINTEND(misc-unused-parameters)
