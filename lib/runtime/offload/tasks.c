/* Checks a task's shape and arguments, and runs it on GPU or CPU. */
#include "task.h"

#include <stdio.h>
#include <string.h>

static Offload *enter(const AdTask *task) {
  Offload *o = __adlir_enter_device(task->device);
  o->title = task->kernel ? task->kernel->title : NULL;
  o->position = task->position;
  return o;
}

AdTask *__adlir_task_open(const AdImage *image, const char *position) {
  AdTask *task = allocate(1, sizeof *task);
  *task =
      (AdTask){image->ptx, image->kernels, .position = position, .device = __adlir_enter()->device};
  __adlir_leave();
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
  *argument = (Argument){kind, .value = (void *)&argument->address};
  return argument;
}

void __adlir_task_set_value(AdTask *task, size_t index, const void *value, size_t size) {
  argument_at(task, index, VALUE)->value = memcpy(allocate(size, 1), value, size);
}

/* Each shadow has a part of the same size, which keeps any alignment. */
void __adlir_task_set_shared(AdTask *task, size_t bytes, size_t parts) {
  enum { ALIGNMENT = 16 };
  task->shared_bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT * parts;
}

static void require_buffer(const Offload *o, const AdTask *task, size_t index) {
  const Argument *argument = &task->arguments[index];
  if (!argument->place.address || argument->place.whole.begin || task->kernel->uses[index] == 'n')
    return;
  size_t number = 0;
  for (size_t i = 0; i <= index; i++)
    number += task->arguments[i].kind == BUFFER && !task->arguments[i].is_shadow;
  __adlir_stop(o, "%spointer %zu among its arguments is not into %s",
               argument->is_shadow ? "the shadow of " : "", number,
               task->kernel->on_host ? "memory from ad_alloc" : "memory that the GPU can use");
}

void __adlir_task_set_buffer(AdTask *task, size_t index, const void *pointer) {
  Offload *o = enter(task);
  argument_at(task, index, BUFFER)->place = __adlir_locate(o, pointer);
  task->arguments[index].given = pointer;
  require_buffer(o, task, index);
  __adlir_leave();
}

/* The shadow of a CUDA variable, like the sums, is on the host between launches. */
static void place_shadow(const Offload *o, Argument *shadow, const Argument *partner) {
  shadow->place = __adlir_locate(o, shadow->given);
  shadow->is_staged = !shadow->place.whole.begin &&
                      (partner->is_staged || partner->given != partner->place.address);
  if (shadow->is_staged)
    shadow->place.whole =
        (Block){shadow->place.address - (partner->place.address - partner->place.whole.begin),
                partner->place.whole.size};
}

void __adlir_task_set_shadow_of(AdTask *task, size_t index, const void *pointer, size_t partner,
                                int is_adjoint) {
  Offload *o = enter(task);
  const Argument *primal = &task->arguments[partner];
  Argument *shadow = argument_at(task, index, is_adjoint ? ADJOINT : primal->kind);
  shadow->is_shadow = true;
  shadow->partner = partner;
  shadow->given = pointer;
  bool missing = !pointer || (is_adjoint && pointer == primal->given);
  if (primal->place.whole.begin && (primal->is_zeros || missing)) {
    if (!primal->is_zeros && strchr("ow", task->kernel->uses[partner]))
      __adlir_stop(o, "derivative is lost in what it writes to a buffer that has no shadow "
                      "[ad-lost-derivative]");
    shadow->place = primal->place;
    shadow->is_zeros = true;
  } else if (primal->place.whole.begin) {
    place_shadow(o, shadow, primal);
    require_buffer(o, task, index);
  }
  __adlir_leave();
}

void __adlir_task_set_sums(AdTask *task, size_t index, double *sums, size_t count) {
  Argument *argument = argument_at(task, index, ADJOINT);
  argument->given = sums;
  argument->place = (Place){(char *)sums, {(char *)sums, count * sizeof *sums}};
  argument->is_staged = true;
}

/* Arguments that stand for the same bytes of the host get the same copy. */
static const Argument *staged_before(const AdTask *task, const Argument *argument) {
  for (const Argument *one = task->arguments; argument->is_staged && one < argument; one++)
    if (one->is_staged && one->place.whole.begin == argument->place.whole.begin)
      return one;
  return NULL;
}

static void set_address(Offload *o, AdTask *task, Argument *argument) {
  Place place = argument->place;
  const Argument *earlier = staged_before(task, argument);
  if (argument->is_zeros) {
    argument->scratch = __adlir_take_scratch(o, place.whole.size);
    __adlir_set_bytes(o, argument->scratch.begin, 0, place.whole.size);
  } else if (argument->is_staged && !earlier) {
    argument->scratch = __adlir_copy_to_scratch(o, place.whole);
  } else if (argument->kind == ADJOINT && !earlier) {
    __adlir_before_write(o, place);
  }
  char *copy = (earlier ? earlier : argument)->scratch.begin;
  argument->address = copy ? copy + (place.address - place.whole.begin) : place.address;
}

static void finish_argument(Offload *o, Argument *argument) {
  if (argument->is_staged && argument->scratch.begin)
    __adlir_move(o, argument->place.whole.begin, argument->scratch.begin, argument->scratch.size);
  __adlir_give_scratch(o, argument->scratch);
  argument->scratch = (Block){0};
}

/* A kernel that makes a request of its own has its shadows among its buffers. */
static bool may_be_shadow(const AdTask *task, const Argument *argument) {
  return argument->kind != VALUE && argument->place.whole.begin && !argument->is_zeros &&
         strchr("ow", task->kernel->uses[argument - task->arguments]);
}

static bool are_shadows_apart(const AdTask *task) {
  bool derived = false;
  for (size_t i = 0; i < task->count; i++)
    derived |= task->arguments[i].kind == ADJOINT;
  for (const Argument *one = task->arguments; one < task->arguments + task->count; one++)
    for (const Argument *other = task->arguments; other < one; other++)
      if (may_be_shadow(task, one) && may_be_shadow(task, other) &&
          other->place.whole.begin == one->place.whole.begin &&
          (!derived || (one->kind == ADJOINT && other->kind == ADJOINT)))
        return false;
  return task->kernel->depths || derived;
}

static bool are_buffers_apart(const AdTask *task) {
  const Argument *end = task->arguments + task->count;
  for (const Argument *one = task->arguments; one < end; one++)
    for (const Argument *other = task->arguments; may_be_shadow(task, one) && other < end; other++)
      if (other != one && !other->is_zeros && other->place.whole.begin == one->place.whole.begin)
        return false;
  return task->kernel->depths;
}

/* CUDA code waits by itself, but for the gradients that it does not know of. */
static bool is_waited_for(const AdTask *task) {
  bool waits = task->kernel->on_host || !task->kernel->depths;
  for (size_t i = 0; !waits && i < task->count; i++)
    waits = task->arguments[i].kind == ADJOINT;
  return waits;
}

static void launch(Offload *o, AdTask *task) {
  Launch launch = {task->ptx,
                   task->kernel,
                   task->grid,
                   task->block,
                   (void **)allocate(task->count, sizeof(void *)),
                   task->shared_bytes,
                   are_shadows_apart(task),
                   are_buffers_apart(task)};
  for (size_t i = 0; i < task->count; i++)
    launch.arguments[i] = task->arguments[i].value;
  bool empty = !task->grid.x || !task->grid.y || !task->grid.z;
  if (!empty && o->device)
    __adlir_run_on_gpu(o, &launch);
  else if (!empty)
    __adlir_run_on_cpu(&launch, task->kernel->on_host);
  o->report.launches++;
  if (is_waited_for(task))
    __adlir_wait(o);
  free((void *)launch.arguments);
}

static void copy_if_constant(Offload *o, Argument *argument, char use) {
  Place place = argument->place;
  if (argument->kind != BUFFER || use != 'r' || argument->given == place.address ||
      argument->address != place.address || place.whole.size > MOST_CONSTANT_BYTES)
    return;
  argument->scratch = __adlir_copy_to_scratch(o, place.whole);
  argument->address = argument->scratch.begin + (place.address - place.whole.begin);
}

static void run(Offload *o, AdTask *task, bool kept) {
  if (!o->device && !task->kernel->on_host)
    __adlir_stop(o, "it came as PTX or CUDA, so it needs a GPU");
  for (size_t i = 0; i < task->count; i++) {
    if (task->arguments[i].kind == MISSING)
      __adlir_stop(o, "argument %zu of its %zu is missing", i + 1, task->count);
    set_address(o, task, &task->arguments[i]);
  }
  if (kept)
    __adlir_go_back(o, task);
  for (size_t i = 0; i < task->count; i++)
    copy_if_constant(o, &task->arguments[i], task->kernel->uses[i]);
  launch(o, task);
  if (kept)
    __adlir_come_back(o, task);
  for (size_t i = 0; i < task->count; i++)
    finish_argument(o, &task->arguments[i]);
}

/* The tangent of a CUDA variable is on the host, where no version can follow it. */
static void keep_staged(Argument *argument) {
  Block whole = argument->place.whole;
  argument->kept_bytes = memcpy(allocate(whole.size, 1), whole.begin, whole.size);
  argument->place = (Place){argument->kept_bytes + (argument->place.address - whole.begin),
                            {argument->kept_bytes, whole.size}};
}

void __adlir_task_hold(AdTask *task, int unwatched) {
  Offload *o = enter(task);
  __adlir_find_holdings(o, task, true);
  for (Holding *one = task->holdings; one < task->holdings + task->holding_count; one++)
    if (one->is_read)
      one->version = __adlir_keep_version(o, one->place, unwatched);
  for (Argument *one = task->arguments; one < task->arguments + task->count; one++)
    if (one->kind == BUFFER && one->is_staged)
      keep_staged(one);
  __adlir_leave();
}

void __adlir_task_run(AdTask *task) {
  run(enter(task), task, true);
  __adlir_leave();
}

void __adlir_task_free(AdTask *task) {
  Offload *o = __adlir_enter_device(task->device);
  for (size_t i = 0; i < task->holding_count; i++)
    __adlir_drop_version(o, task->holdings[i].version);
  __adlir_leave();
  for (Argument *one = task->arguments; one < task->arguments + task->count; one++)
    free(one->kind == VALUE ? one->value : one->kept_bytes);
  free(task->arguments);
  free(task->holdings);
  free(task->words);
  free(task);
}

void __adlir_task_launch(AdTask *task) {
  Offload *o = enter(task);
  bool in_steps = __adlir_in_steps();
  if (in_steps || __adlir_has_versions())
    __adlir_find_holdings(o, task, false);
  for (const Holding *one = task->holdings; one < task->holdings + task->holding_count; one++) {
    if (in_steps && (one->is_read || one->is_written))
      __adlir_touch_place(o, one->place, one->place.whole);
    if (one->is_written)
      __adlir_before_write(o, one->place);
  }
  run(o, task, false);
  if (in_steps)
    __adlir_wait(o);
  __adlir_leave();
  __adlir_task_free(task);
}

void __adlir_task_set_shadow(AdTask *task, size_t index, const void *pointer) {
  __adlir_task_set_shadow_of(task, index, pointer, index - 1, true);
}

void __adlir_task_set_adjoints(AdTask *task, size_t index, size_t count) {
  char *sums = allocate(count, sizeof(double));
  __adlir_task_set_sums(task, index, (double *)sums, count);
  task->arguments[index].kept_bytes = sums;
}

void __adlir_task_keep(AdTask *task) { __adlir_task_hold(task, true); }

void __adlir_task_resume(AdTask *task, double *adjoints) {
  __adlir_task_run(task);
  for (Argument *one = task->arguments; one < task->arguments + task->count; one++)
    if (one->kind == ADJOINT && one->kept_bytes) {
      memcpy(adjoints, one->kept_bytes, one->place.whole.size);
      memset(one->kept_bytes, 0, one->place.whole.size);
    }
}

void ad_launch_ptx(const char *ptx, const char *name, AdShape blocks, AdShape threads,
                   const AdArgument *arguments, size_t count) {
  static char title[256]; /* It outlives the call, for an error that arrives later. */
  char *uses = allocate(count + 1, 1);
  for (size_t i = 0; i < count; i++)
    uses[i] = arguments[i].size ? 'v' : 'w';
  __adlir_enter();
  snprintf(title, sizeof title, "'%s'", name);
  const AdKernel kernels[] = {
      {name, title, uses, .needs = strstr(ptx, ".func") ? AD_NEEDS_STACK : 0}, {0}};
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
