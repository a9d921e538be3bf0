/* What the files of the offload runtime share. All of it runs under one lock, and gives a GPU its
 * work on the default stream. */
#pragma once

#include "adlir/offload.h"
#include "runtime/core/heap.h"
#include "runtime/core/recovery.h"

#include <stdint.h>

/* The part of the CUDA driver API that is used. Each function gives 0 or an error's number. The
 * device's addresses are the host's. */
typedef struct {
  int (*init)(unsigned);
  int (*error_name)(int, const char **);
  int (*device)(int *, int);
  int (*attribute)(int *, int, int);
  int (*retain_context)(void **, int);
  int (*current_context)(void **);
  int (*push_context)(void *);
  int (*pop_context)(void **);
  int (*current_device)(int *);
  int (*limit)(size_t *, int);
  int (*set_limit)(int, size_t);
  int (*synchronize)(void);
  int (*load_module)(void **, const void *, unsigned, int *, void **);
  int (*function)(void **, void *, const char *);
  int (*function_attribute)(int *, int, void *);
  int (*set_function_attribute)(void *, int, int);
  int (*global)(void **, size_t *, void *, const char *);
  int (*memory_info)(size_t *, size_t *);
  int (*pointer_attributes)(unsigned, int *, void **, const void *);
  int (*allocate)(void **, size_t);
  int (*allocate_managed)(void **, size_t, unsigned);
  int (*allocate_pinned)(void **, size_t);
  int (*free)(void *);
  int (*free_pinned)(void *);
  int (*prefetch)(const void *, size_t, int, void *);
  int (*copy)(void *, const void *, size_t);
  int (*fill)(void *, unsigned char, size_t);
  int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                void *, void **, void **);
} Cuda;

typedef struct {
  char *begin;
  size_t size;
} Block;

enum { SPARE_BLOCKS = 8 };

/* A context of the driver, with what the runtime keeps in it. */
typedef struct Device Device;
struct Device {
  Device *next;
  void *context;
  int capability; /* 75 for sm_75. */
  size_t resident_threads, most_shared_bytes, bytes;
  struct Module *modules;
  Block pool, spares[SPARE_BLOCKS];
};

typedef struct {
  Cuda cuda;
  Device *device; /* Null on the CPU, and once the driver has shut down. */
  AdOffloadReport report;
  const char *title, *position; /* Of the latest launch, which a later error may belong to. */
} Offload;

/* Takes the lock, and on first use picks GPU or CPU. The work goes to the caller's context, and
 * without one to the first GPU. */
Offload *__adlir_enter(void);
/* The same for a device that was entered before, or null. */
Offload *__adlir_enter_device(const Device *device);
void __adlir_leave(void);
/* Both name the latest launch. */
__attribute__((noreturn, format(printf, 2, 3))) void __adlir_stop(const Offload *o,
                                                                  const char *pattern, ...);
void __adlir_require(const Offload *o, int status, const char *action);
void __adlir_wait(const Offload *o);

/* Where a pointer leads, within an allocation that kernels can use. Without one, `whole` is empty
 * and `address` is the pointer. They differ only for the placeholder of a CUDA variable. */
typedef struct {
  char *address;
  Block whole;
  AdMemoryKind kind;
} Place;

/* A pointer just past an allocation counts as in it, unless another starts there. */
Place __adlir_locate(const Offload *o, const void *pointer);
static inline bool is_on_device(Place place) {
  return place.whole.begin && place.kind == AD_DEVICE_MEMORY;
}
/* Zeroed; null if there is no room. */
void *__adlir_new_memory(Offload *o, size_t size, AdMemoryKind kind);
void __adlir_delete_memory(Offload *o, Place place);
/* For memory of any kind. When they return, the host may use its side. */
void __adlir_move(Offload *o, void *target, const void *source, size_t bytes);
void __adlir_set_bytes(Offload *o, void *target, int byte, size_t bytes);
/* Memory that only kernels use, and a copy in such memory. */
Block __adlir_take_scratch(Offload *o, size_t size);
Block __adlir_copy_to_scratch(Offload *o, Block model);
void __adlir_give_scratch(Offload *o, Block block);

/* The contents that an allocation had at one time. */
typedef struct Version Version;
/* Unless `unwatched` code may write the allocation, it is copied only when the runtime does. */
Version *__adlir_keep_version(Offload *o, Place place, bool unwatched);
/* The allocation itself, or a copy. Neither may be written. */
char *__adlir_version_bytes(const Version *version);
void __adlir_drop_version(Offload *o, Version *version);
bool __adlir_has_versions(void);
/* Comes before each write that the runtime makes or launches. */
void __adlir_before_write(Offload *o, Place place);
/* True if the allocation has versions, the last of which will then free it. */
bool __adlir_free_after_versions(Place place);

/* Frees the mirror's shadows of the allocation. True if it is such a shadow itself, and stays. */
bool __adlir_leave_mirror(Offload *o, Place place);

typedef struct {
  const char *const *ptx; /* Texts to choose from, ending with a null. */
  const AdKernel *kernel;
  AdShape grid, block;
  void **arguments;
  size_t shared_bytes;
  bool shadows_apart, buffers_apart;
} Launch;

/* A kernel may not have the address of a __constant__ variable for a pointer. None is larger. */
enum { MOST_CONSTANT_BYTES = 64 << 10 };

/* It does not wait for the kernel. */
void __adlir_run_on_gpu(Offload *o, const Launch *launch);
/* A kernel of device/builtins.c, on `count` elements. */
void __adlir_run_builtin(Offload *o, const char *name, void *first, void *second, size_t count,
                         void *third);
void __adlir_run_on_cpu(const Launch *launch, void (*kernel)(void **));

/* Whether a checkpointed loop is running, whose state is to have what is touched. Of a place on the
 * host it gets only `bytes`. */
bool __adlir_in_steps(void);
void __adlir_touch_place(Offload *o, Place place, Block bytes);
/* Against the tape's budget. */
void __adlir_count_version(size_t bytes);
