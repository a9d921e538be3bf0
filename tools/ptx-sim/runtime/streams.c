/* Streams and events. A handle is a number that is never used again. */
#include "runtime.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

/* The handles below the first stand for the default streams. */
enum { FIRST_STREAM = 3, MOST_STREAMS = 1 << 16 };

static atomic_uintptr_t next_stream = FIRST_STREAM;
static atomic_bool is_open[MOST_STREAMS];

cudaError_t check_stream(cudaStream_t stream) {
  uintptr_t number = (uintptr_t)stream;
  bool known = number < FIRST_STREAM || (number < MOST_STREAMS && is_open[number]);
  return noted(known ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE);
}

cudaError_t cudaStreamCreate(cudaStream_t *pStream) {
  uintptr_t number = next_stream++;
  if (number >= MOST_STREAMS)
    return noted(CUDA_ERROR_OUT_OF_MEMORY);
  is_open[number] = true;
  *pStream = (cudaStream_t)number;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags) {
  return flags > cudaStreamNonBlocking ? noted(CUDA_ERROR_INVALID_VALUE)
                                       : cudaStreamCreate(pStream);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  cudaError_t error = check_stream(stream);
  if (!error)
    is_open[(uintptr_t)stream] = false;
  return error;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  cudaError_t error = check_stream(stream);
  return error ? error : cudaDeviceSynchronize();
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

struct CUevent_st {
  struct timespec time;
};

cudaError_t cudaEventCreate(cudaEvent_t *event) {
  *event = calloc(1, sizeof **event);
  return noted(*event ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  (void)flags;
  return cudaEventCreate(event);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  free(event);
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  clock_gettime(CLOCK_MONOTONIC, &event->time);
  return check_stream(stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return event ? cudaDeviceSynchronize() : noted(CUDA_ERROR_INVALID_HANDLE);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  (void)flags;
  return event ? check_stream(stream) : noted(CUDA_ERROR_INVALID_HANDLE);
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
  *ms = 1e3F * (float)(end->time.tv_sec - start->time.tv_sec) +
        1e-6F * (float)(end->time.tv_nsec - start->time.tv_nsec);
  return cudaSuccess;
}
