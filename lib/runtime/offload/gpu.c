/* Loads PTX, once for each text and device, and gives its kernels what they need to run. */
#include "internal.h"

#include <stdio.h>
#include <string.h>

enum { JIT_MOST_REGISTERS = 0, JIT_ERROR_LOG = 5, JIT_ERROR_LOG_SIZE = 6 };
enum { MOST_THREADS = 0, STATIC_SHARED_BYTES = 1, MOST_DYNAMIC_SHARED_BYTES = 8, STACK_LIMIT = 0 };
/* Of every GPU: a block's registers, which go to its threads in steps of these sizes. */
enum { BLOCK_REGISTERS = 64 << 10, MOST_REGISTERS = 256, THREAD_STEP = 128, REGISTER_STEP = 8 };
enum { LOG_BYTES = 4096, DEFAULT_STACK_BYTES = 8 << 10, POOL_BYTES_OF_THREAD = 16 << 20 };

typedef struct Function Function;
struct Function {
  Function *next;
  char *name;
  void *handle;
  size_t parameters, shared_bytes; /* The dynamic ones that it has been allowed. */
};

typedef struct Module Module;
struct Module {
  Module *next;
  const char *text;
  uintptr_t registers; /* The most for a thread, or 0. */
  void *handle, *state_address;
  AdLaunchState state; /* As it was last set. */
  Function *functions;
};

static const char builtins[] = {
#embed "builtins.ptx"
    , 0};

static long architecture_of(const char *text) {
  const char *target = strstr(text, ".target sm_");
  return target ? strtol(target + strlen(".target sm_"), NULL, 10) : 0;
}

static const char *best_text(const Offload *o, const char *const *texts) {
  const char *best = NULL;
  for (; *texts; texts++)
    if (architecture_of(*texts) <= o->device->capability &&
        (!best || architecture_of(*texts) > architecture_of(best)))
      best = *texts;
  if (!best)
    __adlir_stop(o, "it was compiled only for later GPUs; add --offload-arch=sm_%d",
                 o->device->capability);
  return best;
}

static void load(Offload *o, Module *module) {
  char log[LOG_BYTES] = "";
  int options[] = {JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE, JIT_MOST_REGISTERS};
  uintptr_t values[] = {(uintptr_t)log, sizeof log, module->registers};
  int status = o->cuda.load_module(&module->handle, module->text, module->registers ? 3 : 2,
                                   options, (void **)values);
  if (status && *log)
    fprintf(stderr, "%.*s\n", (int)sizeof log, log);
  __adlir_require(o, status, "compiling its PTX");
  if (o->cuda.global(&module->state_address, &(size_t){0}, module->handle, "__adlir_launch_state"))
    module->state_address = NULL;
  o->report.modules += module->text != builtins;
}

static Module *module_of(Offload *o, const Launch *launch, uintptr_t registers) {
  for (Module *module = o->device->modules; module; module = module->next)
    for (const char *const *text = launch->ptx; *text; text++)
      if (module->text == *text && module->registers == registers)
        return module;
  Module fresh = {o->device->modules, best_text(o, launch->ptx), registers};
  load(o, &fresh);
  return o->device->modules = memcpy(allocate(1, sizeof fresh), &fresh, sizeof fresh);
}

/* The driver would read as many arguments as the kernel declares, whatever it is given. */
static size_t count_parameters(const char *text, const char *name) {
  for (const char *at = text; (at = strstr(at, ".entry"));) {
    at += strlen(".entry");
    at += strspn(at, " \t\r\n");
    if (strcspn(at, "( \t\r\n") != strlen(name) || strncmp(at, name, strlen(name)) != 0)
      continue;
    size_t count = 0;
    for (; *at && *at != ')' && *at != '{'; at++)
      count += strncmp(at, ".param", strlen(".param")) == 0;
    return count;
  }
  return 0;
}

static Function *function_of(const Offload *o, Module *module, const char *name) {
  for (Function *known = module->functions; known; known = known->next)
    if (strcmp(known->name, name) == 0)
      return known;
  void *handle = NULL;
  __adlir_require(o, o->cuda.function(&handle, module->handle, name), "looking it up");
  Function *function = allocate(1, sizeof *function);
  *function = (Function){module->functions, checked(strdup(name)), handle,
                         count_parameters(module->text, name)};
  return module->functions = function;
}

static size_t attribute_of(const Offload *o, const Function *function, int attribute) {
  int value = 0;
  __adlir_require(o, o->cuda.function_attribute(&value, attribute, function->handle),
                  "looking it up");
  return (size_t)value;
}

static size_t volume(AdShape shape) { return (size_t)(shape.x * shape.y * shape.z); }

static bool takes_block(const Offload *o, Module *module, const Launch *launch) {
  size_t threads = volume(launch->block);
  return threads * MOST_REGISTERS <= BLOCK_REGISTERS ||
         threads <= attribute_of(o, function_of(o, module, launch->kernel->name), MOST_THREADS);
}

/* A gradient takes more registers than the kernel that the block's size was chosen for. */
static Module *module_for_block(Offload *o, const Launch *launch) {
  Module *module = module_of(o, launch, 0);
  if (takes_block(o, module, launch))
    return module;
  size_t threads = (volume(launch->block) + THREAD_STEP - 1) / THREAD_STEP * THREAD_STEP;
  module = module_of(o, launch, BLOCK_REGISTERS / threads / REGISTER_STEP * REGISTER_STEP);
  if (!takes_block(o, module, launch))
    __adlir_stop(o, "it cannot have %zu threads in a block", volume(launch->block));
  return module;
}

/* Beyond 48 KiB, a kernel has to ask. */
static void allow_shared_bytes(const Offload *o, Function *function, size_t bytes) {
  if (bytes <= function->shared_bytes)
    return;
  size_t all = bytes + attribute_of(o, function, STATIC_SHARED_BYTES);
  if (all > o->device->most_shared_bytes)
    __adlir_stop(
        o, "with its shadows it needs %zu bytes of shared memory, and this GPU has %zu for a block",
        all, o->device->most_shared_bytes);
  __adlir_require(
      o, o->cuda.set_function_attribute(function->handle, MOST_DYNAMIC_SHARED_BYTES, (int)bytes),
      "asking for shared memory");
  function->shared_bytes = bytes;
}

/* The driver reserves it for every thread that the GPU can hold. */
static void allow_recursion(const Offload *o) {
  const char *given = getenv("ADLIR_KERNEL_STACK");
  char *end = "";
  size_t wanted = given ? strtoul(given, &end, 10) : DEFAULT_STACK_BYTES, present = 0;
  if (*end || !wanted)
    __adlir_stop(o, "ADLIR_KERNEL_STACK is '%s', but must be a number of bytes", given);
  __adlir_require(o, o->cuda.limit(&present, STACK_LIMIT), "asking for a stack");
  if (present < wanted)
    __adlir_require(o, o->cuda.set_limit(STACK_LIMIT, wanted), "asking for a stack");
}

static size_t lesser(size_t a, size_t b) { return a < b ? a : b; }

/* The pool is managed memory, of which only the pages that tapes reach take room. A thread hands
 * its blocks on to one that starts later, so their number follows the threads that run at once. */
static void open_pool(Offload *o, const Launch *launch, AdLaunchState *state) {
  enum { ANY_STREAM = 1, ALIGNMENT = 256 };
  Block *pool = &o->device->pool;
  size_t blocks = lesser(volume(launch->grid), 2 * o->device->resident_threads);
  state->slot_count = lesser(blocks * volume(launch->block), 2 * o->device->resident_threads);
  size_t size = lesser(state->slot_count * POOL_BYTES_OF_THREAD, o->device->bytes);
  if (pool->size < size) {
    __adlir_require(o, pool->begin ? o->cuda.free(pool->begin) : 0, "running an earlier one");
    *pool = (Block){0};
    __adlir_require(o, o->cuda.allocate_managed((void **)&pool->begin, size, ANY_STREAM),
                    "allocating its tapes");
    pool->size = size;
  }
  size_t slot_bytes = (state->slot_count * sizeof(void *) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  __adlir_require(o, o->cuda.fill(pool->begin, 0, slot_bytes), "allocating its tapes");
  state->pool = pool->begin;
  state->pool_size = pool->size;
  state->pool_used = slot_bytes;
}

static unsigned fit_of(const Launch *launch) {
  bool flat = launch->grid.z * launch->block.z == 1;
  return launch->buffers_apart ? 1U + flat + (flat && launch->grid.y * launch->block.y == 1) : 0;
}

/* Threads use up the pool, so a state that has one is always set again. */
static void set_state(const Offload *o, Module *module, AdLaunchState state) {
  const AdLaunchState *old = &module->state;
  if (!module->state_address ||
      (!state.pool && old->shadows_apart == state.shadows_apart && old->fit == state.fit &&
       old->gathers == state.gathers && old->records == state.records))
    return;
  module->state = state;
  __adlir_require(o, o->cuda.copy(module->state_address, &state, sizeof state),
                  "running an earlier one");
}

static void start(const Offload *o, const Function *function, const Launch *launch) {
  AdShape grid = launch->grid, block = launch->block;
  size_t shared_bytes = launch->shared_bytes + launch->kernel->shared_bytes;
  __adlir_require(o,
                  o->cuda.launch(function->handle, (unsigned)grid.x, (unsigned)grid.y,
                                 (unsigned)grid.z, (unsigned)block.x, (unsigned)block.y,
                                 (unsigned)block.z, (unsigned)shared_bytes, NULL, launch->arguments,
                                 NULL),
                  "launching it, or running an earlier one");
}

static void run_launches(Offload *o, Module *module, const Function *function,
                         const Launch *launch) {
  AdLaunchState state = {.shadows_apart = launch->shadows_apart, .fit = fit_of(launch)};
  if (launch->kernel->needs & AD_NEEDS_POOL)
    open_pool(o, launch, &state);
  size_t bytes =
      state.fit ? launch->kernel->record_bytes * volume(launch->grid) * volume(launch->block) : 0;
  Block records = bytes ? __adlir_take_scratch(o, AD_MOST_GATHERS + bytes) : (Block){0};
  if (bytes) {
    __adlir_require(o, o->cuda.fill(records.begin, 0, AD_MOST_GATHERS), "running an earlier one");
    state.records = records.begin + AD_MOST_GATHERS;
  }
  set_state(o, module, state);
  start(o, function, launch);
  if (!bytes)
    return;
  state.gathers = true;
  set_state(o, module, state);
  start(o, function, launch);
  __adlir_give_scratch(o, records);
}

void __adlir_run_on_gpu(Offload *o, const Launch *launch) {
  const AdKernel *kernel = launch->kernel;
  Module *module = module_for_block(o, launch);
  Function *function = function_of(o, module, kernel->name);
  if (function->parameters != strlen(kernel->uses))
    __adlir_stop(o, "it takes %zu arguments, but is given %zu", function->parameters,
                 strlen(kernel->uses));
  allow_shared_bytes(o, function, launch->shared_bytes + kernel->shared_bytes);
  if (kernel->needs & AD_NEEDS_STACK)
    allow_recursion(o);
  run_launches(o, module, function, launch);
}

void __adlir_run_builtin(Offload *o, const char *name, void *first, void *second, size_t count,
                         void *third) {
  enum { THREADS = 128, ELEMENTS_OF_THREAD = 16 };
  size_t blocks =
      lesser(1 + count / THREADS / ELEMENTS_OF_THREAD, o->device->resident_threads / THREADS);
  __adlir_run_on_gpu(
      o, &(Launch){(const char *const[]){builtins, NULL},
                   &(AdKernel){name, .uses = "wwvw"},
                   {(long)blocks, 1, 1},
                   {THREADS, 1, 1},
                   (void *[]){(void *)&first, (void *)&second, &count, (void *)&third}});
}
