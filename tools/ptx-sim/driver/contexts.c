/* The primary context. The driver API makes it state of the process, and current for each thread.
 */
#include "state.h"

#include <pthread.h>
#include <stdio.h>

enum { DEFAULT_HEAP_BYTES = 8 << 20 };

static Context primary;
static _Thread_local Context *current;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

Entry enter_context(void) {
  pthread_mutex_lock(&lock);
  CUresult result = check_device(0);
  if (result || !current)
    return (Entry){NULL, result ? result : CUDA_ERROR_INVALID_CONTEXT};
  return (Entry){current, current->references ? current->error : CUDA_ERROR_CONTEXT_IS_DESTROYED};
}

void leave_context(const Entry *entry) {
  (void)entry;
  pthread_mutex_unlock(&lock);
}

CUresult wait_for_kernels(Context *context) {
  if (context->output.count) {
    fwrite(context->output.items, 1, (size_t)context->output.count, stdout);
    fflush(stdout);
  }
  if (context->pending && !context->error)
    fprintf(stderr, "%s\n", context->message);
  context->output.count = 0;
  return context->error = context->pending;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  CUresult result = context ? check_device(device) : CUDA_ERROR_INVALID_VALUE;
  if (result)
    return result;
  pthread_mutex_lock(&lock);
  if (!primary.references++)
    primary.memory = (Memory){empty_regions(&primary.arena, GLOBAL),
                              empty_regions(&primary.arena, CONSTANT), DEFAULT_HEAP_BYTES};
  pthread_mutex_unlock(&lock);
  *context = &primary;
  return CUDA_SUCCESS;
}

static void destroy(Context *context) {
  wait_for_kernels(context);
  EACH (module, context->modules)
    unload_module(module);
  keep_first_regions(&context->memory.global, 0);
  arena_free(&context->arena);
  *context = (Context){0};
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  CUresult result = check_device(device);
  if (result)
    return result;
  pthread_mutex_lock(&lock);
  if (!primary.references)
    result = CUDA_ERROR_INVALID_CONTEXT;
  else if (!--primary.references)
    destroy(&primary);
  pthread_mutex_unlock(&lock);
  return result;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  CUresult result = context && context != &primary ? CUDA_ERROR_INVALID_CONTEXT : check_device(0);
  if (!result)
    current = context;
  return result;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  CUresult result = context ? check_device(0) : CUDA_ERROR_INVALID_VALUE;
  if (!result)
    *context = current;
  return result;
}

/* The heap's size cannot change once a kernel has used it. */
CUresult cuCtxSetLimit(int limit, size_t value) {
  ENTER_CONTEXT();
  if (limit != CU_LIMIT_MALLOC_HEAP_SIZE)
    return CUDA_ERROR_UNSUPPORTED_LIMIT;
  if (context->memory.heap_is_fixed)
    return CUDA_ERROR_INVALID_VALUE;
  if (value > DEVICE_BYTES)
    return CUDA_ERROR_OUT_OF_MEMORY;
  context->memory.heap_limit = value;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, int limit) {
  ENTER_CONTEXT();
  if (limit != CU_LIMIT_MALLOC_HEAP_SIZE)
    return CUDA_ERROR_UNSUPPORTED_LIMIT;
  if (!value)
    return CUDA_ERROR_INVALID_VALUE;
  *value = context->memory.heap_limit;
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
  ENTER_CONTEXT();
  return wait_for_kernels(context);
}
