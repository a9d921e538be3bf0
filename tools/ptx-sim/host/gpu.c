#include "gpu.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void give_up(const char *what, const char *reason) {
  fprintf(stderr, "%s: %s\n", what, reason);
  exit(1);
}

void require(const Gpu *gpu, CUresult result, const char *what) {
  const char *name;
  if (result)
    give_up(what, gpu->cuGetErrorName(result, &name) ? "unknown error" : name);
}

void *allocate_zeros(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (!memory)
    give_up("calloc", strerror(errno));
  return memory;
}

static void *find_symbol(void *library, const char *name) {
  void *symbol = dlsym(library, name);
  if (!symbol)
    give_up(name, "the driver has no such function");
  return symbol;
}

Gpu load_driver(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library)
    give_up("dlopen", dlerror());
  return (Gpu){
#define CALL(name, parameters) .name = (CUresult(*) parameters)find_symbol(library, #name),
#include "../driver_calls.def"
  };
}

static char *read_text(const char *path) {
  FILE *file = fopen(path, "r");
  if (!file)
    give_up(path, strerror(errno));
  char *text = NULL;
  if (getdelim(&text, &(size_t){0}, 0, file) < 0)
    give_up(path, "nothing to read");
  fclose(file);
  return text;
}

static void load_ptx(Gpu *gpu, const char *path) {
  char *text = read_text(path), log[1 << 14] = "";
  int options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)sizeof log};
  CUresult result = gpu->cuModuleLoadDataEx(&gpu->module, text, 2, options, values);
  free(text);
  if (result)
    fprintf(stderr, "%s\n", log);
  require(gpu, result, "cuModuleLoadDataEx");
}

Gpu open_gpu(const char *path) {
  Gpu gpu = load_driver();
  CUdevice device;
  CUcontext context;
  require(&gpu, gpu.cuInit(0), "cuInit");
  require(&gpu, gpu.cuDeviceGet(&device, 0), "cuDeviceGet");
  require(&gpu, gpu.cuDevicePrimaryCtxRetain(&context, device), "cuDevicePrimaryCtxRetain");
  require(&gpu, gpu.cuCtxSetCurrent(context), "cuCtxSetCurrent");
  require(&gpu, gpu.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 16 << 10), "cuCtxSetLimit");
  load_ptx(&gpu, path);
  return gpu;
}

void close_gpu(const Gpu *gpu) {
  CUdevice device;
  require(gpu, gpu->cuModuleUnload(gpu->module), "cuModuleUnload");
  require(gpu, gpu->cuDeviceGet(&device, 0), "cuDeviceGet");
  require(gpu, gpu->cuDevicePrimaryCtxRelease_v2(device), "cuDevicePrimaryCtxRelease");
}

CUdeviceptr upload(const Gpu *gpu, const void *data, size_t bytes) {
  CUdeviceptr buffer;
  require(gpu, gpu->cuMemAlloc_v2(&buffer, bytes), "cuMemAlloc");
  require(gpu, gpu->cuMemcpyHtoD_v2(buffer, data, bytes), "cuMemcpyHtoD");
  return buffer;
}

void download(const Gpu *gpu, void *data, CUdeviceptr buffer, size_t bytes) {
  require(gpu, gpu->cuMemcpyDtoH_v2(data, buffer, bytes), "cuMemcpyDtoH");
  require(gpu, gpu->cuMemFree_v2(buffer), "cuMemFree");
}

static unsigned extent(unsigned size) { return size ? size : 1; }

void run_kernel(const Gpu *gpu, const char *name, Shape shape, void **arguments) {
  CUfunction kernel;
  require(gpu, gpu->cuModuleGetFunction(&kernel, gpu->module, name), name);
  CUresult result =
      gpu->cuLaunchKernel(kernel, extent(shape.grid[0]), extent(shape.grid[1]),
                          extent(shape.grid[2]), extent(shape.block[0]), extent(shape.block[1]),
                          extent(shape.block[2]), shape.shared_bytes, NULL, arguments, NULL);
  require(gpu, result, "cuLaunchKernel");
  require(gpu, gpu->cuCtxSynchronize(), "cuCtxSynchronize");
}
