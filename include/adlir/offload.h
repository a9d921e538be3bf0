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

/* A zeroed buffer that both the host and kernels can use. It moves when the other side has written
 * it. Null if there is no memory. */
void *ad_alloc(size_t bytes);
void ad_free(void *memory);
/* A system call cannot wait for a buffer to move, so call this before passing it to one. */
void ad_to_host(const void *memory);
/* Waits for the kernels that have been launched, as reading their results does. */
void ad_synchronize(void);

typedef struct {
  int on_gpu;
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

typedef struct {
  const char *name, *title; /* In the PTX, and in messages. */
  const char *uses; /* For each argument: a 'v'alue, a buffer it 'r'eads, or one it 'w'rites. */
  void (*on_host)(void **arguments);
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
/* Of the argument before it. It may be that same pointer, which then has no shadow. */
void __adlir_task_set_shadow(AdTask *task, size_t index, const void *pointer);
/* Room for the sums of the threads' adjoints of `count` scalars. */
void __adlir_task_set_adjoints(AdTask *task, size_t index, size_t count);
/* Runs it and frees it. */
void __adlir_task_launch(AdTask *task);
/* Copies the buffers as they are now, but for the shadows, so that it can be resumed any time. */
void __adlir_task_keep(AdTask *task);
void __adlir_task_resume(AdTask *task, double *adjoints);
void __adlir_task_free(AdTask *task);

/* What the runtime and a module of PTX tell each other, in the module's __adlir_launch_state. */
typedef struct {
  unsigned retries;          /* A thread whose tape is full may note that and exit. */
  unsigned shadows_apart;    /* No two of the kernel's shadows are in one buffer. */
  unsigned long long wanted; /* The most that such a thread would have needed. */
} AdLaunchState;

/* The most local memory that a GPU thread's tape may take, in bytes. */
enum { AD_LARGEST_TAPE = 480 << 10 };

/* Comes before the size of a thread's tape, wherever PTX has it. */
#define AD_TAPE_SIZE_MARK "/*tape*/"

#undef ADLIR_NOTHROW

#ifdef __cplusplus
}
#endif

#endif
