/* What the files of the offload runtime share. All of it runs under one lock. */
#pragma once

#include "adlir/offload.h"
#include "runtime/core/heap.h"
#include "runtime/core/recovery.h"

#include <stdint.h>

typedef unsigned long long DevicePointer;

/* The part of the CUDA driver API that is used. Each function gives 0 or an error's number. */
typedef struct {
  int (*init)(unsigned);
  int (*error_name)(int, const char **);
  int (*device_count)(int *);
  int (*device)(int *, int);
  int (*attribute)(int *, int, int);
  int (*retain_context)(void **, int);
  int (*set_context)(void *);
  int (*synchronize)(void);
  int (*load_module)(void **, const void *, unsigned, int *, void **);
  int (*unload_module)(void *);
  int (*function)(void **, void *, const char *);
  int (*function_attribute)(int *, int, void *);
  int (*global)(DevicePointer *, size_t *, void *, const char *);
  int (*allocate)(DevicePointer *, size_t);
  int (*free)(DevicePointer);
  int (*to_device)(DevicePointer, const void *, size_t);
  int (*to_host)(void *, DevicePointer, size_t);
  int (*copy)(DevicePointer, DevicePointer, size_t);
  int (*fill)(DevicePointer, unsigned char, size_t);
  int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                void *, void **, void **);
} Cuda;

typedef struct {
  Cuda cuda;
  int capability; /* 75 for sm_75. */
  AdOffloadReport report;
  const char *title, *position; /* Of the latest launch, which a later error may belong to. */
} Offload;

/* Takes the lock, and on first use picks GPU or CPU. */
Offload *__adlir_enter(void);
void __adlir_leave(void);
/* Both name the latest launch. */
__attribute__((noreturn, format(printf, 2, 3))) void __adlir_stop(const Offload *o,
                                                                  const char *pattern, ...);
void __adlir_require(const Offload *o, int status, const char *action);

typedef enum { ON_HOST, ON_BOTH, ON_DEVICE } Whereabouts;

typedef struct Buffer Buffer;
struct Buffer {
  char *host;  /* Null in a copy that only a GPU uses. */
  char *alias; /* The same pages, never protected. */
  size_t size;
  DevicePointer device;
  Whereabouts fresh;
  Buffer *snapshot; /* Of its present contents, if the GPU has one cached. */
  size_t users;
};

/* Null if the pointer is neither in a buffer nor just past one. */
Buffer *__adlir_find_buffer(const void *pointer);
/* The address for a kernel, with the contents up to date there. */
uintptr_t __adlir_use_buffer(Offload *o, Buffer *buffer, bool written);
/* One that only kernels use: a copy of `model`, or else zeros. */
Buffer *__adlir_private_buffer(Offload *o, Buffer *model, size_t size);
void __adlir_overwrite_buffer(Offload *o, Buffer *buffer, Buffer *from);
void __adlir_read_buffer(Offload *o, Buffer *buffer, void *to);
/* A copy that must not be written, shared for as long as the buffer stays the same. */
Buffer *__adlir_snapshot(Offload *o, Buffer *buffer);
void __adlir_release_buffer(Offload *o, Buffer *buffer);

typedef struct {
  const char *const *ptx; /* Texts to choose from, ending with a null. */
  const char *name;
  AdShape grid, block;
  void **arguments;
  size_t count;
  bool shadows_apart;
} Launch;

/* Whether the kernel may fill its tape, so that what it writes has to be backed up. */
bool __adlir_may_retry(Offload *o, const Launch *launch);
/* False if it has to run again, from the same buffers, with the larger tape that it now has. */
bool __adlir_run_on_gpu(Offload *o, const Launch *launch);
void __adlir_run_on_cpu(const Launch *launch, void (*kernel)(void **));
