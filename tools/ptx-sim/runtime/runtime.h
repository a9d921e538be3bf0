/* The stand-in libcudart.so: the part of CUDA's runtime API that ordinary programs use, on top of
 * the driver API. All streams are one, and run each call at once. */
#pragma once

#include <cuda_runtime_api.h>

#include "../driver_api.h"

#define CALL(name, parameters) CUresult name parameters;
#include "../driver_calls.def"

/* Makes the primary context of this thread's device current, unless another context is. */
CUresult enter_device(void);
/* Keeps an error for cudaGetLastError. Both APIs give theirs the same numbers. */
cudaError_t noted(int result);
/* A call of the driver, in this thread's context. */
#define ON_DEVICE(call) noted(enter_device() ? enter_device() : (call))

/* A stream that has been destroyed, or was never made, is an error. */
cudaError_t check_stream(cudaStream_t stream);
