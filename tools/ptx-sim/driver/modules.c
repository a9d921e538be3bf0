/* Modules, and the kernels and variables in them. */
#include "state.h"

#include <stdio.h>
#include <string.h>

typedef struct {
  unsigned count;
  const int *names;
  void **values;
} Options;

static void **find_option(Options options, int name) {
  for (unsigned i = 0; i < options.count; i++)
    if (options.names[i] == name)
      return &options.values[i];
  return NULL;
}

/* The size option gives the buffer's capacity, and takes the length of what was written. */
static void write_log(Options options, int buffer_option, int size_option, const char *text) {
  void **buffer = find_option(options, buffer_option), **size = find_option(options, size_option);
  unsigned capacity = size ? (unsigned)(uintptr_t)*size : 0;
  if (!buffer || !*buffer || !capacity)
    return;
  snprintf(*buffer, capacity, "%s", text ? text : "");
  *size = (void *)strlen(*buffer);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, int *options,
                            void **values) {
  ENTER_CONTEXT();
  if (!module || !image || (count && (!options || !values)))
    return CUDA_ERROR_INVALID_VALUE;
  Module *loaded = load_module(&context->memory, image);
  Options given = {count, options, values};
  void **registers = find_option(given, CU_JIT_MAX_REGISTERS);
  loaded->register_limit = registers ? (unsigned)(uintptr_t)*registers : 0;
  write_log(given, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, NULL);
  write_log(given, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, loaded->error);
  if (loaded->error) {
    unload_module(loaded);
    return CUDA_ERROR_INVALID_PTX;
  }
  PUSH(&context->arena, context->modules, loaded);
  *module = (CUmodule)loaded;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

static Module **find_module(const Context *context, CUmodule handle) {
  EACH (module, context->modules)
    if ((CUmodule)module == handle)
      return &context->modules.items[module_at];
  return NULL;
}

CUresult cuModuleUnload(CUmodule module) {
  ENTER_CONTEXT();
  Module **place = find_module(context, module);
  if (!place)
    return CUDA_ERROR_INVALID_HANDLE;
  unload_module(*place);
  *place = POP(context->modules);
  return wait_for_kernels(context);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  ENTER_CONTEXT();
  if (!find_module(context, module))
    return CUDA_ERROR_INVALID_HANDLE;
  if (!function || !name)
    return CUDA_ERROR_INVALID_VALUE;
  Function *found = find_function((Module *)module, name);
  if (!found || !found->is_kernel || !found->is_defined)
    return CUDA_ERROR_NOT_FOUND;
  *function = (CUfunction)found;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *bytes, CUmodule module,
                              const char *name) {
  ENTER_CONTEXT();
  if (!find_module(context, module))
    return CUDA_ERROR_INVALID_HANDLE;
  EACH (variable, ((Module *)module)->variables) {
    if (variable->space == SHARED || !same_text(variable->name, name))
      continue;
    if (address)
      *address = generic_address(variable->space, variable->address);
    if (bytes)
      *bytes = variable->size;
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_NOT_FOUND;
}

Module *module_of(const Context *context, CUfunction function) {
  EACH (module, context->modules)
    EACH (candidate, module->functions)
      if ((CUfunction)candidate == function)
        return module;
  return NULL;
}

int thread_limit(const Function *kernel) {
  uint64_t declared = kernel->thread_limit;
  return declared && declared < THREAD_LIMIT ? (int)declared : THREAD_LIMIT;
}

static int most_threads(const Module *module, Function *kernel) {
  int threads = thread_limit(kernel);
  while (!has_registers(module, kernel, (unsigned)threads))
    threads = (threads - 1) / WARP_SIZE * WARP_SIZE;
  return threads;
}

CUresult cuFuncGetAttribute(int *value, int attribute, CUfunction function) {
  ENTER_CONTEXT();
  const Module *module = module_of(context, function);
  if (!module)
    return CUDA_ERROR_INVALID_HANDLE;
  Function *kernel = (Function *)function;
  int found = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? most_threads(module, kernel)
              : attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES   ? (int)kernel->shared_bytes
              : attribute == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES    ? (int)kernel->frame_bytes
              : attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
                  ? (int)kernel->dynamic_shared_limit
                  : -1;
  if (!value || found < 0)
    return CUDA_ERROR_INVALID_VALUE;
  *value = found;
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, int attribute, int value) {
  ENTER_CONTEXT();
  if (!module_of(context, function))
    return CUDA_ERROR_INVALID_HANDLE;
  Function *kernel = (Function *)function;
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value < 0 ||
      kernel->shared_bytes + (uint64_t)value > SHARED_LIMIT_ON_REQUEST)
    return CUDA_ERROR_INVALID_VALUE;
  kernel->dynamic_shared_limit = (uint64_t)value;
  return CUDA_SUCCESS;
}
