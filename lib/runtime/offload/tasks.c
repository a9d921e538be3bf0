/* A task collects one launch's kernel, shape and arguments, checks them, and runs on GPU or CPU.
 */
#include "internal.h"

#include <stdio.h>
#include <string.h>

typedef enum { MISSING, VALUE, BUFFER, SHADOW, ADJOINTS } Kind;

typedef struct {
  Kind kind;
  void *value;    /* What the kernel gets: a value's bytes, or `address`. */
  Buffer *buffer; /* Null for a null pointer, and for a shadow or adjoints that are made to run. */
  size_t offset, size;
  uintptr_t address;
} Argument;

struct AdTask {
  const char *const *ptx;
  const AdKernel *kernels, *kernel;
  const char *position;
  AdShape grid, block;
  Argument *arguments;
  size_t count;
  bool kept;
};

static Offload *enter(const AdTask *task) {
  Offload *o = __adlir_enter();
  o->title = task->kernel ? task->kernel->title : NULL;
  o->position = task->position;
  return o;
}

AdTask *__adlir_task_open(const AdImage *image, const char *position) {
  AdTask *task = allocate(1, sizeof *task);
  *task = (AdTask){image->ptx, image->kernels, .position = position};
  return task;
}

void __adlir_task_set_kernel(AdTask *task, const char *full_name, const char *short_name) {
  for (const AdKernel *kernel = task->kernels; kernel->name && !task->kernel; kernel++)
    if (strcmp(kernel->name, short_name) == 0)
      task->kernel = kernel;
  if (!task->kernel)
    __adlir_stop(enter(task), "the program has no kernel '%s'", full_name);
  task->count = strlen(task->kernel->uses);
  task->arguments = allocate(task->count, sizeof(Argument));
}

static bool fits(AdShape shape, long most_x, long most_y, long most_z) {
  return shape.x >= 0 && shape.y >= 0 && shape.z >= 0 && shape.x <= most_x && shape.y <= most_y &&
         shape.z <= most_z;
}

/* The limits are those of every CUDA GPU, and hold on the CPU too so that both run the same. */
void __adlir_task_set_shape(AdTask *task, long gx, long gy, long gz, long bx, long by, long bz) {
  task->grid = (AdShape){gx, gy, gz};
  task->block = (AdShape){bx, by, bz};
  if (!fits(task->grid, INT32_MAX, 65535, 65535))
    __adlir_stop(enter(task), "a grid of %ld x %ld x %ld blocks is beyond 2^31 - 1 x 65535 x 65535",
                 gx, gy, gz);
  if (!fits(task->block, 1024, 1024, 64) || bx * by * bz < 1 || bx * by * bz > 1024)
    __adlir_stop(enter(task),
                 "a block of %ld x %ld x %ld threads must have from 1 to 1024, and at "
                 "most 64 along z",
                 bx, by, bz);
}

static Argument *argument_at(AdTask *task, size_t index, Kind kind) {
  if (index >= task->count || (kind == VALUE) != (task->kernel->uses[index] == 'v'))
    __adlir_stop(enter(task), "argument %zu is not one of the %zu that it takes", index + 1,
                 task->count);
  Argument *argument = &task->arguments[index];
  *argument = (Argument){kind, &argument->address};
  return argument;
}

void __adlir_task_set_value(AdTask *task, size_t index, const void *value, size_t size) {
  argument_at(task, index, VALUE)->value = memcpy(allocate(size, 1), value, size);
}

static void set_pointer(AdTask *task, size_t index, const void *pointer, Kind kind) {
  Argument *argument = argument_at(task, index, kind);
  __adlir_enter();
  if (pointer && !(argument->buffer = __adlir_find_buffer(pointer))) {
    size_t number = 0;
    for (size_t i = 0; i <= index; i++)
      number += task->arguments[i].kind == BUFFER;
    __adlir_stop(enter(task), "%spointer %zu among its arguments is not into memory from ad_alloc",
                 kind == SHADOW ? "the shadow of " : "", number);
  }
  if (pointer) {
    argument->offset = (size_t)((const char *)pointer - argument->buffer->host);
    argument->buffer->users++;
  }
  __adlir_leave();
}

void __adlir_task_set_buffer(AdTask *task, size_t index, const void *pointer) {
  set_pointer(task, index, pointer, BUFFER);
}

static bool is_written(const AdTask *task, size_t index) {
  return task->kernel->uses[index] != 'r';
}

void __adlir_task_set_shadow(AdTask *task, size_t index, const void *pointer) {
  const Argument *primal = &task->arguments[index - 1];
  if (!primal->buffer || (pointer && pointer != primal->buffer->host + primal->offset)) {
    set_pointer(task, index, primal->buffer ? pointer : NULL, SHADOW);
    return;
  }
  if (is_written(task, index - 1))
    __adlir_stop(enter(task), "derivative is lost in what it writes to a buffer that has no shadow "
                              "[ad-lost-derivative]");
  Argument *argument = argument_at(task, index, SHADOW);
  argument->offset = primal->offset;
  argument->size = primal->buffer->size;
}

void __adlir_task_set_adjoints(AdTask *task, size_t index, size_t count) {
  argument_at(task, index, ADJOINTS)->size = count * sizeof(double);
}

/* The first argument that is in the same buffer. */
static size_t first_in_buffer(const AdTask *task, size_t index) {
  size_t first = 0;
  while (task->arguments[first].buffer != task->arguments[index].buffer)
    first++;
  return first;
}

static bool writes_buffer(const AdTask *task, const Buffer *buffer) {
  for (size_t i = 0; buffer && i < task->count; i++)
    if (task->arguments[i].buffer == buffer && is_written(task, i))
      return true;
  return false;
}

/* A kept task must not change its snapshots, so it gets copies of those that it writes. */
static Buffer *buffer_to_use(Offload *o, const AdTask *task, Buffer **used, size_t index) {
  const Argument *argument = &task->arguments[index];
  if (!argument->buffer)
    return argument->size ? __adlir_private_buffer(o, NULL, argument->size) : NULL;
  size_t first = first_in_buffer(task, index);
  if (first == index && task->kept && argument->kind == BUFFER &&
      writes_buffer(task, argument->buffer))
    return __adlir_private_buffer(o, argument->buffer, argument->buffer->size);
  Buffer *buffer = first < index ? used[first] : argument->buffer;
  buffer->users++;
  return buffer;
}

static Launch describe(Offload *o, AdTask *task, Buffer **used) {
  Launch launch = {task->ptx,
                   task->kernel->name,
                   task->grid,
                   task->block,
                   (void **)allocate(task->count, sizeof(void *)),
                   task->count};
  bool shadows = false, shared = false;
  for (size_t i = 0; i < task->count; i++) {
    Argument *argument = &task->arguments[i];
    if (argument->kind == MISSING)
      __adlir_stop(o, "argument %zu of its %zu is missing", i + 1, task->count);
    if ((used[i] = buffer_to_use(o, task, used, i)))
      argument->address = __adlir_use_buffer(o, used[i], is_written(task, i)) + argument->offset;
    launch.arguments[i] = argument->value;
    shadows |= argument->kind == SHADOW;
    shared |= argument->kind == SHADOW && argument->buffer && first_in_buffer(task, i) < i;
  }
  launch.shadows_apart = shadows && !shared;
  return launch;
}

static void run_until_it_fits(Offload *o, const AdTask *task, const Launch *launch, Buffer **used) {
  Buffer **backups = (Buffer **)allocate(task->count, sizeof(Buffer *));
  for (size_t i = 0; i < task->count && __adlir_may_retry(o, launch); i++)
    if (used[i] && is_written(task, i))
      backups[i] = __adlir_private_buffer(o, used[i], used[i]->size);
  while (!__adlir_run_on_gpu(o, launch))
    for (size_t i = 0; i < task->count; i++)
      if (backups[i])
        __adlir_overwrite_buffer(o, used[i], backups[i]);
  for (size_t i = 0; i < task->count; i++)
    __adlir_release_buffer(o, backups[i]);
  free((void *)backups);
}

void __adlir_task_resume(AdTask *task, double *adjoints) {
  Offload *o = enter(task);
  Buffer **used = (Buffer **)allocate(task->count, sizeof(Buffer *));
  Launch launch = describe(o, task, used);
  bool empty = !task->grid.x || !task->grid.y || !task->grid.z;
  if (!o->report.on_gpu && !task->kernel->on_host)
    __adlir_stop(o, "it came as PTX, so it needs a GPU");
  if (!empty && o->report.on_gpu)
    run_until_it_fits(o, task, &launch, used);
  else if (!empty)
    __adlir_run_on_cpu(&launch, task->kernel->on_host);
  o->report.launches++;
  for (size_t i = 0; i < task->count; i++) {
    if (task->arguments[i].kind == ADJOINTS)
      __adlir_read_buffer(o, used[i], adjoints);
    __adlir_release_buffer(o, used[i]);
  }
  free((void *)launch.arguments);
  free((void *)used);
  __adlir_leave();
}

void __adlir_task_keep(AdTask *task) {
  Offload *o = enter(task);
  for (Argument *argument = task->arguments; argument < task->arguments + task->count; argument++) {
    Buffer *live = argument->kind == BUFFER ? argument->buffer : NULL;
    if (live)
      argument->buffer = __adlir_snapshot(o, live);
    __adlir_release_buffer(o, live);
  }
  task->kept = true;
  __adlir_leave();
}

void __adlir_task_free(AdTask *task) {
  Offload *o = __adlir_enter();
  for (size_t i = 0; i < task->count; i++) {
    __adlir_release_buffer(o, task->arguments[i].buffer);
    if (task->arguments[i].kind == VALUE)
      free(task->arguments[i].value);
  }
  __adlir_leave();
  free(task->arguments);
  free(task);
}

void __adlir_task_launch(AdTask *task) {
  __adlir_task_resume(task, NULL);
  __adlir_task_free(task);
}

void ad_launch_ptx(const char *ptx, const char *name, AdShape blocks, AdShape threads,
                   const AdArgument *arguments, size_t count) {
  static char title[256]; /* It outlives the call, for an error that arrives later. */
  char *uses = allocate(count + 1, 1);
  for (size_t i = 0; i < count; i++)
    uses[i] = arguments[i].size ? 'v' : 'w';
  __adlir_enter();
  snprintf(title, sizeof title, "'%s'", name);
  const AdKernel kernels[] = {{name, title, uses}, {0}};
  const char *const texts[] = {ptx, NULL};
  AdTask *task = __adlir_task_open(&(AdImage){texts, kernels}, NULL);
  __adlir_task_set_kernel(task, name, name);
  __adlir_task_set_shape(task, blocks.x, blocks.y, blocks.z, threads.x, threads.y, threads.z);
  for (size_t i = 0; i < count; i++)
    if (arguments[i].size)
      __adlir_task_set_value(task, i, arguments[i].data, arguments[i].size);
    else
      __adlir_task_set_buffer(task, i, arguments[i].data);
  __adlir_task_launch(task);
  __adlir_leave();
  free(uses);
}
