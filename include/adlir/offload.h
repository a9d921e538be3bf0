/* The runtime behind kernels. It loads the CUDA driver if there is one, and otherwise runs them on
 * the CPU. ADLIR_DEVICE=gpu or cpu in the environment forces one side. On an error it prints a
 * message and aborts. */
#ifndef ADLIR_OFFLOAD_H
#define ADLIR_OFFLOAD_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#define ADLIR_NOTHROW __attribute__((nothrow))
#else
#define ADLIR_NOTHROW
#endif

typedef struct {
  long x, y, z;
} AdShape;

/* A zeroed buffer that both the host and kernels can use: on a GPU, managed memory. Null if there
 * is no memory. */
void *ad_alloc(size_t bytes);
void ad_free(void *memory);
/* Moves a buffer to the host in one go. Without this it moves page by page, as it is used. */
void ad_to_host(const void *memory);
/* Waits for the GPU, as ad_launch does before it returns. */
void ad_synchronize(void);

typedef struct {
  int on_gpu;
  /* The bytes are those that the runtime itself moves. `retries` is always 0. */
  size_t launches, retries, modules, bytes_to_device, bytes_to_host;
} AdOffloadReport;

AdOffloadReport ad_offload_report(void);

/* `size` bytes at `data`, or with size 0 a pointer into a buffer. */
typedef struct {
  const void *data;
  size_t size;
} AdArgument;

/* Launches a kernel that came as PTX, such as one from CUDA or D. It needs a GPU. The text must
 * stay as it is, since its address stands for it. */
void ad_launch_ptx(const char *ptx, const char *name, AdShape blocks, AdShape threads,
                   const AdArgument *arguments, size_t count);

/* Only generated code and adlir/kernel.h use what follows. */

/* The compiler replaces this, together with the call before it. */
ADLIR_NOTHROW void __adlir_launch(long, long, long, long, long, long);

enum { AD_THREAD_ID = 0, AD_BLOCK_ID = 3, AD_BLOCK_DIM = 6, AD_GRID_DIM = 9, AD_LANE_ID = 12 };
ADLIR_NOTHROW __attribute__((const)) int __adlir_coordinate(int which);
ADLIR_NOTHROW void __adlir_barrier(void);
ADLIR_NOTHROW int __adlir_shuffle_int(int value, int lane, unsigned mask);
ADLIR_NOTHROW float __adlir_shuffle_float(float value, int lane, unsigned mask);
ADLIR_NOTHROW double __adlir_shuffle_double(double value, int lane, unsigned mask);
/* The transpose: the sum of the values of the lanes that name this one. */
float __adlir_unshuffle_float(float value, int lane, unsigned mask);
double __adlir_unshuffle_double(double value, int lane, unsigned mask);

typedef enum { AD_NEEDS_POOL = 1, AD_NEEDS_STACK = 2 } AdKernelNeed;
enum { AD_ANY_DEPTH = 9 };

typedef struct {
  const char *name, *title; /* In the PTX, and in messages. */
  /* For each argument: a 'v'alue, or a pointer through which it does 'n'othing, 'r'eads, 'o'nly
   * writes, or reads and 'w'rites. */
  const char *uses;
  void (*on_host)(void **arguments); /* Null for a CUDA kernel. */
  const char *depths;  /* For each argument a digit: how many pointers it follows from there. */
  size_t shared_bytes; /* Of the arrays that it has in dynamic shared memory. */
  size_t needs;
  size_t record_bytes; /* That each thread leaves for a second launch, which gathers; or 0. */
} AdKernel;

/* A program's kernels. Both lists end with a null. */
typedef struct {
  const char *const *ptx; /* For each architecture. */
  const AdKernel *kernels;
} AdImage;

typedef struct AdTask AdTask;

AdTask *__adlir_task_open(const AdImage *image, const char *position);
void __adlir_task_set_kernel(AdTask *task, const char *full_name, const char *short_name);
void __adlir_task_set_shape(AdTask *task, long, long, long, long, long, long);
void __adlir_task_set_value(AdTask *task, size_t index, const void *value, size_t size);
void __adlir_task_set_buffer(AdTask *task, size_t index, const void *pointer);
/* Of an earlier argument. That has none if this is null, or is an adjoint at the same address. */
void __adlir_task_set_shadow_of(AdTask *task, size_t index, const void *pointer, size_t partner,
                                int is_adjoint);
/* The host's doubles to which the threads add their adjoints of scalars. */
void __adlir_task_set_sums(AdTask *task, size_t index, double *sums, size_t count);
/* The kernel's dynamic shared memory, which it gets several times over, for the shadows. */
void __adlir_task_set_shared(AdTask *task, size_t bytes, size_t parts);
/* Runs it and frees it. */
void __adlir_task_launch(AdTask *task);
/* Lets it be resumed any time, with memory as it is now but for the adjoints. `unwatched` says that
 * other code than this runtime's may write a device's memory meanwhile. */
void __adlir_task_hold(AdTask *task, int unwatched);
void __adlir_task_run(AdTask *task);
void __adlir_task_free(AdTask *task);
/* What the lowered code of release 0.1 calls in their place. */
void __adlir_task_set_shadow(AdTask *task, size_t index, const void *pointer);
void __adlir_task_set_adjoints(AdTask *task, size_t index, size_t count);
void __adlir_task_keep(AdTask *task);
void __adlir_task_resume(AdTask *task, double *adjoints);
#define AD_TAPE_SIZE_MARK "/*tape*/"

/* What a derivative calls in place of CUDA's runtime. Each side of a copy may be anywhere. */
typedef enum { AD_DEVICE_MEMORY, AD_MANAGED_MEMORY, AD_PINNED_MEMORY } AdMemoryKind;
void *__adlir_device_allocate(size_t bytes, AdMemoryKind kind);
void __adlir_device_free(void *memory);
void *__adlir_device_copy(void *target, const void *source, size_t bytes);
void *__adlir_device_fill(void *target, int byte, size_t bytes);
/* From now on the placeholder stands for its variable. Gives the size, or 0 if it is none. */
size_t __adlir_device_variable(const void *placeholder);
/* Waits for the device, unless that is the default stream, which the runtime itself uses. */
void __adlir_device_wait(const void *stream);
/* Adds the bytes to the state of the checkpointed loop that is running, if one is. */
void __adlir_device_touch(const void *memory, size_t bytes);
/* As their namesakes in adlir/runtime.h. */
void __adlir_device_copy_pointers(char *target, const char *source, size_t bytes,
                                  const char *pattern);
void __adlir_device_copy_adjoints(char *target, char *source, size_t bytes, const char *pattern);
int __adlir_try_device_copy_adjoints(char *target, char *source, size_t bytes, const char *pattern);
void *__adlir_mirror_in_buffers(void *pointer, size_t level, size_t lane);
void __adlir_clear_buffer_mirror(size_t level);

/* A byte for each of a kernel's gathers lies before its records. They start as 0. */
enum { AD_MOST_GATHERS = 16 };

/* What the runtime tells a module of PTX, in its __adlir_launch_state. */
typedef struct {
  unsigned retries;       /* This and `wanted` are always 0. */
  unsigned shadows_apart; /* No two of the kernel's shadows are in one allocation. */
  unsigned long long wanted;
  /* For the tapes that outgrow local memory. It starts with slots in which threads leave their
   * blocks for later ones. Without it they take the device's heap. */
  char *pool;
  size_t pool_size, pool_used, slot_count;
  /* 0 if the kernel may write an allocation that another argument is in too. Else 1, and 1 more for
   * each of the last two axes, from z down, along which the launch has a single thread. */
  unsigned fit;
  unsigned gathers; /* This is the second launch. */
  char *records;    /* What the threads of the first leave for it. */
} AdLaunchState;

/* The most local memory that a GPU thread's tape may take, in bytes. */
enum { AD_LARGEST_TAPE = 480 << 10 };

#undef ADLIR_NOTHROW

#ifdef __cplusplus
}
#endif

#endif
