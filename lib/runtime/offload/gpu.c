/* Loads PTX, once for each text, and launches its kernels.
 *
 * A thread's tape is an array in local memory, whose size is a PTX literal. If a tape overflows,
 * the PTX is loaded again with a larger size. */
#include "internal.h"

#include <stdio.h>
#include <string.h>

enum { ERROR_LOG = 5, ERROR_LOG_SIZE = 6, MOST_THREADS = 0, LOCAL_BYTES = 3 };
/* A thread may have 512 KiB of local memory, of which it needs some for other things. */
enum { LOG_BYTES = 4096 };

typedef struct Function Function;
struct Function {
  Function *next;
  char *name;
  void *handle;
  int most_threads;
  size_t parameters;
  bool has_tape;
};

typedef struct Module Module;
struct Module {
  Module *next;
  const char *text;
  void *handle;
  size_t tape_bytes; /* 0 if no kernel has a tape. */
  DevicePointer state_address;
  AdLaunchState state;
  Function *functions;
};

static Module *modules;

static long architecture_of(const char *text) {
  const char *target = strstr(text, ".target sm_");
  return target ? strtol(target + strlen(".target sm_"), NULL, 10) : 0;
}

static const char *best_text(const Offload *o, const char *const *texts) {
  const char *best = NULL;
  for (; *texts; texts++)
    if (architecture_of(*texts) <= o->capability &&
        (!best || architecture_of(*texts) > architecture_of(best)))
      best = *texts;
  if (!best)
    __adlir_stop(o, "it was compiled only for later GPUs; add --offload-arch=sm_%d", o->capability);
  return best;
}

static char *with_tape_size(const char *text, size_t bytes) {
  char *copy = NULL;
  size_t length = 0;
  FILE *stream = checked(open_memstream(&copy, &length));
  for (const char *mark; (mark = strstr(text, AD_TAPE_SIZE_MARK));) {
    mark += strlen(AD_TAPE_SIZE_MARK);
    fprintf(stream, "%.*s%zu", (int)(mark - text), text, bytes);
    text = mark + strspn(mark, "0123456789");
  }
  fputs(text, stream);
  fclose(stream);
  return checked(copy);
}

static void load(Offload *o, Module *module) {
  char *text = with_tape_size(module->text, module->tape_bytes), log[LOG_BYTES] = "";
  int options[] = {ERROR_LOG, ERROR_LOG_SIZE};
  void *values[] = {log, NULL};
  memcpy((void *)&values[1], &(uintptr_t){sizeof log}, sizeof(uintptr_t));
  int status = o->cuda.load_module(&module->handle, text, 2, options, values);
  free(text);
  if (status && *log)
    fprintf(stderr, "%.*s\n", (int)sizeof log, log);
  __adlir_require(o, status, "compiling its PTX");
  module->state = (AdLaunchState){0};
  if (o->cuda.global(&module->state_address, &(size_t){0}, module->handle, "__adlir_launch_state"))
    module->state_address = 0;
  o->report.modules++;
}

static void unload(const Offload *o, Module *module) {
  for (Function *next; module->functions; module->functions = next) {
    next = module->functions->next;
    free(module->functions->name);
    free(module->functions);
  }
  __adlir_require(o, o->cuda.unload_module(module->handle), "unloading its PTX");
}

static Module *module_of(Offload *o, const Launch *launch) {
  for (Module *module = modules; module; module = module->next)
    for (const char *const *text = launch->ptx; *text; text++)
      if (module->text == *text)
        return module;
  Module *module = allocate(1, sizeof *module);
  *module = (Module){modules, best_text(o, launch->ptx)};
  const char *mark = strstr(module->text, AD_TAPE_SIZE_MARK);
  module->tape_bytes = mark ? strtoul(mark + strlen(AD_TAPE_SIZE_MARK), NULL, 10) : 0;
  load(o, module);
  return modules = module;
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

static const Function *function_of(const Offload *o, Module *module, const char *name) {
  for (const Function *known = module->functions; known; known = known->next)
    if (strcmp(known->name, name) == 0)
      return known;
  Function *function = allocate(1, sizeof *function);
  *function = (Function){module->functions, checked(strdup(name))};
  int local = 0;
  __adlir_require(o, o->cuda.function(&function->handle, module->handle, name), "looking it up");
  o->cuda.function_attribute(&function->most_threads, MOST_THREADS, function->handle);
  o->cuda.function_attribute(&local, LOCAL_BYTES, function->handle);
  function->parameters = count_parameters(module->text, name);
  /* A tape in a function that it calls does not show in its own local memory. */
  function->has_tape = module->tape_bytes && module->state_address &&
                       ((size_t)local >= module->tape_bytes || strstr(module->text, "call"));
  return module->functions = function;
}

bool __adlir_may_retry(Offload *o, const Launch *launch) {
  return function_of(o, module_of(o, launch), launch->name)->has_tape;
}

static void set_state(const Offload *o, Module *module, AdLaunchState state) {
  if (!module->state_address || memcmp(&module->state, &state, sizeof state) == 0)
    return;
  module->state = state;
  __adlir_require(o, o->cuda.to_device(module->state_address, &state, sizeof state),
                  "running an earlier one");
}

static void enlarge_tape(Offload *o, Module *module, size_t wanted) {
  if (wanted > AD_LARGEST_TAPE)
    __adlir_stop(o,
                 "a thread's tape needs %zu bytes or more, and can have %d; give each launch "
                 "less to do",
                 wanted, AD_LARGEST_TAPE);
  size_t bytes = wanted > 2 * module->tape_bytes ? wanted + wanted / 8 : 2 * module->tape_bytes;
  module->tape_bytes = bytes < AD_LARGEST_TAPE ? (bytes + 15) / 16 * 16 : AD_LARGEST_TAPE;
  unload(o, module);
  load(o, module);
  o->report.retries++;
}

bool __adlir_run_on_gpu(Offload *o, const Launch *launch) {
  Module *module = module_of(o, launch);
  const Function *function = function_of(o, module, launch->name);
  AdShape grid = launch->grid, block = launch->block;
  if (function->parameters != launch->count)
    __adlir_stop(o, "it takes %zu arguments, but is given %zu", function->parameters,
                 launch->count);
  if (function->most_threads && block.x * block.y * block.z > function->most_threads)
    __adlir_stop(o, "its registers allow %d threads in a block, but it is given %ld",
                 function->most_threads, block.x * block.y * block.z);
  set_state(o, module, (AdLaunchState){function->has_tape, launch->shadows_apart});
  __adlir_require(o,
                  o->cuda.launch(function->handle, (unsigned)grid.x, (unsigned)grid.y,
                                 (unsigned)grid.z, (unsigned)block.x, (unsigned)block.y,
                                 (unsigned)block.z, 0, NULL, launch->arguments, NULL),
                  "launching it, or running an earlier one");
  AdLaunchState after = {0};
  if (function->has_tape)
    __adlir_require(o, o->cuda.to_host(&after, module->state_address, sizeof after), "running it");
  if (after.wanted)
    enlarge_tape(o, module, after.wanted);
  return !after.wanted;
}
