/* The stand-in libcuda.so.1 has one device, or two if ADLIR_PTX_DEVICES says so. Each has its
 * primary context and the default stream, and the limits of an H100 with one multiprocessor and 1
 * GiB. */
#ifndef PTX_DRIVER_STATE_H
#define PTX_DRIVER_STATE_H

#include "../driver_api.h"
#include "../interpreter/launch.h"

#define CALL(name, parameters) __attribute__((visibility("default"))) CUresult name parameters;
#include "../driver_calls.def"

enum {
  MOST_DEVICES = 2,
  THREAD_LIMIT = 1024,
  RESIDENT_THREADS = 2048,
  BLOCK_REGISTERS = 64 << 10,
  DEVICE_BYTES = 1 << 30
};

typedef struct CUctx_st {
  Arena arena;
  int references;
  Memory memory;
  uint64_t allocated;
  VEC(Module *) modules;
  /* A launch runs at once, but the host learns of its output and its fault only when it waits. */
  Bytes output;
  const char *message;
  CUresult pending, error;
} Context;

CUresult check_device(CUdevice device);
int device_attribute(int attribute);
/* The primary context of a device, whether or not it is retained. */
Context *context_of(CUdevice device);
/* The driver reserves local memory for every thread that the device can hold. */
bool has_local_memory(const Context *context, uint64_t bytes_of_thread);

typedef struct {
  Context *context;
  CUresult result;
} Entry;
Entry enter_context(void);
void leave_context(const Entry *entry);

/* Declares `context`, and holds its lock to the end of the function. Returns where the calling
 * thread has no context, or a kernel is known to have failed in it. */
#define ENTER_CONTEXT()                                                                            \
  __attribute__((cleanup(leave_context))) const Entry entry = enter_context();                     \
  __attribute__((unused)) Context *const context = entry.context;                                  \
  if (entry.result)                                                                                \
  return entry.result

CUresult wait_for_kernels(Context *context);
/* Null unless the handle is a kernel of a module that is loaded. */
Module *module_of(const Context *context, CUfunction function);
int thread_limit(const Function *kernel);
/* Whether a block of this size has enough registers for the kernel. */
bool has_registers(const Module *module, Function *kernel, unsigned threads);

#endif
