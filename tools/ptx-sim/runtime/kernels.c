/* The kernels and variables that compiled code registers, and launches.
 *
 * Only PTX that is not compressed can be run, so compile with --cuda-include-ptx=all and
 * -Xcuda-fatbinary --compress=false. */
#include "runtime.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma clang diagnostic ignored "-Wmissing-prototypes"

enum { MOST_DEVICES = 2, PTX_PIECE = 1, DEEPEST_LAUNCH = 16 };

/* A fat binary and each of its pieces have a header of their own, and then a body. */
typedef struct {
  uint32_t magic;
  uint16_t version, header_bytes;
  uint64_t body_bytes;
} BinaryHeader;
typedef struct {
  uint16_t kind, version;
  uint32_t header_bytes;
  uint64_t body_bytes;
} PieceHeader;

typedef struct {
  char *ptx;
  CUmodule modules[MOST_DEVICES];
} Image;

/* The host knows each by the address of a placeholder. */
typedef struct Symbol Symbol;
struct Symbol {
  Symbol *next;
  Image *image;
  const void *placeholder;
  const char *name;
};

typedef struct {
  dim3 grid, block;
  size_t shared_bytes;
  cudaStream_t stream;
} Configuration;

static Symbol *symbols;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* The arguments of a launch are evaluated after its configuration, and may launch too. */
static _Thread_local Configuration configurations[DEEPEST_LAUNCH];
static _Thread_local int depth;

/* The wrapper has two integers and then the address of the binary. */
Image *__cudaRegisterFatBinary(const char *const *wrapper) {
  Image *image = calloc(1, sizeof *image);
  BinaryHeader binary;
  memcpy(&binary, wrapper[1], sizeof binary);
  const char *pieces = wrapper[1] + binary.header_bytes;
  PieceHeader piece;
  for (uint64_t at = 0; image && !image->ptx && at < binary.body_bytes;
       at += piece.header_bytes + piece.body_bytes) {
    memcpy(&piece, pieces + at, sizeof piece);
    if (piece.kind == PTX_PIECE)
      image->ptx = strndup(pieces + at + piece.header_bytes, piece.body_bytes);
  }
  return image;
}

void __cudaRegisterFatBinaryEnd(Image *image) { (void)image; }
void __cudaUnregisterFatBinary(Image *image) { (void)image; }

/* This and the next ignore their further arguments. */
void __cudaRegisterFunction(Image *image, const void *placeholder, const char *name) {
  Symbol *symbol = malloc(sizeof *symbol);
  if (!symbol)
    return;
  *symbol = (Symbol){symbols, image, placeholder, name};
  symbols = symbol;
}

void __cudaRegisterVar(Image *image, const void *placeholder, const char *name) {
  __cudaRegisterFunction(image, placeholder, name);
}

static CUresult load(const Image *image, CUmodule *module) {
  char log[1024] = "the program has no PTX; compile it with --cuda-include-ptx=all";
  int options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)sizeof log};
  CUresult result = cuModuleLoadDataEx(module, image->ptx, 2, options, values);
  if (result)
    fprintf(stderr, "%s\n", log);
  return result;
}

static CUresult find_symbol(const void *placeholder, CUmodule *module, const char **name) {
  const Symbol *symbol = symbols;
  while (symbol && symbol->placeholder != placeholder)
    symbol = symbol->next;
  CUdevice device = 0;
  if (!symbol || cuCtxGetDevice(&device))
    return CUDA_ERROR_NOT_FOUND;
  pthread_mutex_lock(&lock);
  CUmodule *loaded = &symbol->image->modules[device];
  CUresult result = *loaded ? CUDA_SUCCESS : load(symbol->image, loaded);
  *module = *loaded;
  *name = symbol->name;
  pthread_mutex_unlock(&lock);
  return result;
}

static CUresult find_variable(const void *placeholder, void **address, size_t *bytes) {
  CUmodule module;
  const char *name;
  CUresult result = find_symbol(placeholder, &module, &name);
  return result ? result : cuModuleGetGlobal_v2((CUdeviceptr *)address, bytes, module, name);
}

static CUresult find_kernel(const void *placeholder, CUfunction *kernel) {
  CUmodule module;
  const char *name;
  CUresult result = find_symbol(placeholder, &module, &name);
  return result ? result : cuModuleGetFunction(kernel, module, name);
}

cudaError_t cudaGetSymbolAddress(void **devPtr, const void *symbol) {
  return ON_DEVICE(find_variable(symbol, devPtr, NULL));
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol) {
  return ON_DEVICE(find_variable(symbol, NULL, size));
}

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value) {
  CUfunction kernel = NULL;
  cudaError_t error = ON_DEVICE(find_kernel(func, &kernel));
  return error ? error : noted(cuFuncSetAttribute(kernel, (int)attr, value));
}

cudaError_t cudaFuncSetCacheConfig(const void *func, enum cudaFuncCache cacheConfig) {
  (void)cacheConfig;
  return ON_DEVICE(find_kernel(func, &(CUfunction){0}));
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
  if (depth == DEEPEST_LAUNCH)
    return noted(cudaErrorInvalidConfiguration);
  configurations[depth++] = (Configuration){grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                       cudaStream_t *stream) {
  if (!depth)
    return noted(cudaErrorMissingConfiguration);
  Configuration last = configurations[--depth];
  *grid = last.grid;
  *block = last.block;
  *shared_bytes = last.shared_bytes;
  *stream = last.stream;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream) {
  CUfunction kernel = NULL;
  if (check_stream(stream) || ON_DEVICE(find_kernel(func, &kernel)))
    return cudaPeekAtLastError();
  return noted(cuLaunchKernel(kernel, gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y,
                              blockDim.z, (unsigned)sharedMem, NULL, args, NULL));
}
