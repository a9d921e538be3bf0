/* What the tests' host programs need to run PTX on whichever libcuda.so.1 the loader finds. A
 * failure is printed, and ends the program. */
#ifndef PTX_HOST_GPU_H
#define PTX_HOST_GPU_H

#include "../driver_api.h"

typedef struct {
#define CALL(name, parameters) CUresult(*name) parameters;
#include "../driver_calls.def"
  CUmodule module;
} Gpu;

/* An axis that is left at zero has size 1. */
typedef struct {
  unsigned grid[3], block[3], shared_bytes;
} Shape;

/* Finds the driver's functions, and calls none. */
Gpu load_driver(void);
/* Also makes the first device's context current, and loads a file of PTX. */
Gpu open_gpu(const char *path);
void close_gpu(const Gpu *gpu);

void require(const Gpu *gpu, CUresult result, const char *what);
CUdeviceptr upload(const Gpu *gpu, const void *data, size_t bytes);
/* Frees the buffer too. */
void download(const Gpu *gpu, void *data, CUdeviceptr buffer, size_t bytes);
void run_kernel(const Gpu *gpu, const char *name, Shape shape, void **arguments);
void *allocate_zeros(size_t count, size_t size);

#endif
