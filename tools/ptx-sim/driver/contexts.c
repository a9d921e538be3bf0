/* The primary contexts. They are state of the process, and each thread has a stack of them. */
#include "state.h"

#include <pthread.h>
#include <stdio.h>

enum { DEFAULT_HEAP_BYTES = 8 << 20, DEFAULT_STACK_BYTES = 1024, DEEPEST_PUSH = 16 };

static Context primaries[MOST_DEVICES];
static _Thread_local Context *current, *pushed[DEEPEST_PUSH];
static _Thread_local int depth;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

Context *context_of(CUdevice device) { return &primaries[device]; }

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
  Context *primary = context_of(device);
  if (!primary->references++) {
    primary->memory =
        (Memory){empty_regions(&primary->arena, GLOBAL), empty_regions(&primary->arena, CONSTANT),
                 DEFAULT_HEAP_BYTES, DEFAULT_STACK_BYTES};
    take_share(&primary->memory.global, device, MOST_DEVICES);
  }
  pthread_mutex_unlock(&lock);
  *context = primary;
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
  Context *primary = context_of(device);
  if (!primary->references)
    result = CUDA_ERROR_INVALID_CONTEXT;
  else if (!--primary->references)
    destroy(primary);
  pthread_mutex_unlock(&lock);
  return result;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  bool known = !context;
  for (int i = 0; i < MOST_DEVICES; i++)
    known |= context == context_of(i);
  CUresult result = known ? check_device(0) : CUDA_ERROR_INVALID_CONTEXT;
  if (!result)
    current = context;
  return result;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  Context *outer = current;
  CUresult result =
      context && depth < DEEPEST_PUSH ? cuCtxSetCurrent(context) : CUDA_ERROR_INVALID_VALUE;
  if (!result)
    pushed[depth++] = outer;
  return result;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
  if (!current)
    return CUDA_ERROR_INVALID_CONTEXT;
  if (context)
    *context = current;
  current = depth ? pushed[--depth] : NULL;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  if (!current || !device)
    return current ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_CONTEXT;
  *device = (CUdevice)(current - primaries);
  return CUDA_SUCCESS;
}

bool has_local_memory(const Context *context, uint64_t bytes_of_thread) {
  return bytes_of_thread <= (DEVICE_BYTES - context->allocated) / RESIDENT_THREADS;
}

static CUresult set_stack_limit(Context *context, size_t bytes) {
  if (bytes > LOCAL_LIMIT)
    return CUDA_ERROR_INVALID_VALUE;
  if (!has_local_memory(context, bytes))
    return CUDA_ERROR_OUT_OF_MEMORY;
  context->memory.stack_limit = bytes;
  return CUDA_SUCCESS;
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
  if (limit == CU_LIMIT_STACK_SIZE)
    return set_stack_limit(context, value);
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
  if (limit != CU_LIMIT_MALLOC_HEAP_SIZE && limit != CU_LIMIT_STACK_SIZE)
    return CUDA_ERROR_UNSUPPORTED_LIMIT;
  if (!value)
    return CUDA_ERROR_INVALID_VALUE;
  *value = limit == CU_LIMIT_STACK_SIZE ? context->memory.stack_limit : context->memory.heap_limit;
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
  ENTER_CONTEXT();
  return wait_for_kernels(context);
}
