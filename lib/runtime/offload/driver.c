/* Chooses between the GPU and the CPU, finds the context to work in, and reports errors. */
#include "internal.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
  MULTIPROCESSORS = 16,
  THREADS_OF_MULTIPROCESSOR = 39,
  CAPABILITY_MAJOR = 75,
  CAPABILITY_MINOR = 76,
  MOST_SHARED_BYTES = 97
};
enum { SHUT_DOWN = 4, DEEPEST_ENTRY = 8 };

/* In the order of Cuda's members. Without _v2 a name belongs to the 32-bit interface. */
static const char *const symbols[] = {"cuInit",
                                      "cuGetErrorName",
                                      "cuDeviceGet",
                                      "cuDeviceGetAttribute",
                                      "cuDevicePrimaryCtxRetain",
                                      "cuCtxGetCurrent",
                                      "cuCtxPushCurrent_v2",
                                      "cuCtxPopCurrent_v2",
                                      "cuCtxGetDevice",
                                      "cuCtxGetLimit",
                                      "cuCtxSetLimit",
                                      "cuCtxSynchronize",
                                      "cuModuleLoadDataEx",
                                      "cuModuleGetFunction",
                                      "cuFuncGetAttribute",
                                      "cuFuncSetAttribute",
                                      "cuModuleGetGlobal_v2",
                                      "cuMemGetInfo_v2",
                                      "cuPointerGetAttributes",
                                      "cuMemAlloc_v2",
                                      "cuMemAllocManaged",
                                      "cuMemAllocHost_v2",
                                      "cuMemFree_v2",
                                      "cuMemFreeHost",
                                      "cuMemPrefetchAsync",
                                      "cuMemcpy",
                                      "cuMemsetD8_v2",
                                      "cuLaunchKernel"};
_Static_assert(sizeof symbols == sizeof(Cuda), "one name for each function");

typedef struct {
  Device *outer;
  bool pushed;
} Entry;

static Offload offload;
static Device *devices;
static void *first_context;
static bool chosen;
static Entry entries[DEEPEST_ENTRY];
static int depth;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void __adlir_stop(const Offload *o, const char *pattern, ...) {
  char *message = NULL;
  size_t size;
  FILE *stream = checked(open_memstream(&message, &size));
  fprintf(stream, "%s%serror: ", o->position ? o->position : "", o->position ? ": " : "");
  if (o->title)
    fprintf(stream, "kernel %s: ", o->title);
  va_list arguments;
  va_start(arguments, pattern);
  vfprintf(stream, pattern, arguments);
  va_end(arguments);
  fclose(stream);
  __adlir_fail(message);
}

void __adlir_require(const Offload *o, int status, const char *action) {
  const char *name = NULL;
  if (!status)
    return;
  o->cuda.error_name(status, &name);
  __adlir_stop(o, "%s: the CUDA driver gave %s (%d)", action, name ? name : "an error", status);
}

void __adlir_wait(const Offload *o) {
  if (o->device)
    __adlir_require(o, o->cuda.synchronize(), "running it or an earlier one");
}

/* Gives the reason if there is no GPU to use. */
static const char *open_driver(Offload *o) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW), *functions[sizeof symbols / sizeof *symbols];
  if (!library)
    return "libcuda.so.1 cannot be loaded";
  for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++)
    if (!(functions[i] = dlsym(library, symbols[i])))
      return "the CUDA driver is too old";
  memcpy(&o->cuda, (void *)functions, sizeof o->cuda);
  return o->cuda.init(0) || o->cuda.device(&(int){0}, 0) ? "the CUDA driver finds no GPU" : NULL;
}

static void choose_side(Offload *o) {
  const char *side = getenv("ADLIR_DEVICE");
  side = side ? side : "";
  if (*side && strcmp(side, "gpu") != 0 && strcmp(side, "cpu") != 0)
    __adlir_stop(o, "ADLIR_DEVICE is '%s', but must be gpu or cpu", side);
  const char *obstacle = strcmp(side, "cpu") == 0 ? "" : open_driver(o);
  if (obstacle && strcmp(side, "gpu") == 0)
    __adlir_stop(o, "ADLIR_DEVICE is gpu, but %s", obstacle);
  o->report.on_gpu = !obstacle;
}

static size_t attribute_of(const Offload *o, int attribute) {
  int number = 0, value = 0;
  __adlir_require(o, o->cuda.current_device(&number), "opening the GPU");
  __adlir_require(o, o->cuda.attribute(&value, attribute, number), "opening the GPU");
  return (size_t)value;
}

/* The context is current. */
static Device *device_of(const Offload *o, void *context) {
  for (Device *known = devices; known; known = known->next)
    if (known->context == context)
      return known;
  Device *device = allocate(1, sizeof *device);
  *device =
      (Device){devices, context,
               (int)(10 * attribute_of(o, CAPABILITY_MAJOR) + attribute_of(o, CAPABILITY_MINOR)),
               attribute_of(o, MULTIPROCESSORS) * attribute_of(o, THREADS_OF_MULTIPROCESSOR),
               attribute_of(o, MOST_SHARED_BYTES)};
  __adlir_require(o, o->cuda.memory_info(&(size_t){0}, &device->bytes), "opening the GPU");
  return devices = device;
}

static void *default_context(const Offload *o) {
  int number = 0;
  if (!first_context && !o->cuda.device(&number, 0))
    __adlir_require(o, o->cuda.retain_context(&first_context, number), "opening the GPU");
  return first_context;
}

/* A static destructor may run after the driver's own. */
static void enter_context(Offload *o, const Device *wanted, Entry *entry) {
  void *current = NULL;
  int status = o->cuda.current_context(&current);
  o->device = NULL;
  if (status == SHUT_DOWN)
    return;
  void *context = wanted ? wanted->context : current ? current : default_context(o);
  if (context != current)
    __adlir_require(o, o->cuda.push_context(context), "entering the GPU's context");
  entry->pushed = context != current;
  o->device = device_of(o, context);
}

Offload *__adlir_enter_device(const Device *device) {
  pthread_mutex_lock(&lock);
  Entry *entry = &entries[depth++];
  *entry = (Entry){offload.device};
  if (!chosen)
    choose_side(&offload);
  chosen = true;
  if (offload.report.on_gpu)
    enter_context(&offload, device, entry);
  return &offload;
}

Offload *__adlir_enter(void) { return __adlir_enter_device(NULL); }

void __adlir_leave(void) {
  Entry entry = entries[--depth];
  if (entry.pushed)
    offload.cuda.pop_context(&(void *){NULL});
  offload.device = entry.outer;
  pthread_mutex_unlock(&lock);
}

void __adlir_abandon_offload(void) {
  if (pthread_mutex_trylock(&lock))
    return;
  while (depth)
    __adlir_leave();
  pthread_mutex_unlock(&lock);
}

void ad_synchronize(void) {
  __adlir_wait(__adlir_enter());
  __adlir_leave();
}

void __adlir_device_wait(const void *stream) {
  if (stream)
    ad_synchronize();
}

AdOffloadReport ad_offload_report(void) {
  AdOffloadReport report = __adlir_enter()->report;
  __adlir_leave();
  return report;
}
