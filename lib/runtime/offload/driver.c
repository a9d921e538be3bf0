/* Chooses between the GPU and the CPU, and reports errors. */
#include "internal.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

/* In the order of Cuda's members. Without _v2 a name belongs to the 32-bit interface. */
static const char *const symbols[] = {"cuInit",
                                      "cuGetErrorName",
                                      "cuDeviceGetCount",
                                      "cuDeviceGet",
                                      "cuDeviceGetAttribute",
                                      "cuDevicePrimaryCtxRetain",
                                      "cuCtxSetCurrent",
                                      "cuCtxSynchronize",
                                      "cuModuleLoadDataEx",
                                      "cuModuleUnload",
                                      "cuModuleGetFunction",
                                      "cuFuncGetAttribute",
                                      "cuModuleGetGlobal_v2",
                                      "cuMemAlloc_v2",
                                      "cuMemFree_v2",
                                      "cuMemcpyHtoD_v2",
                                      "cuMemcpyDtoH_v2",
                                      "cuMemcpyDtoD_v2",
                                      "cuMemsetD8_v2",
                                      "cuLaunchKernel"};
_Static_assert(sizeof symbols == sizeof(Cuda), "one name for each function");

static Offload offload;
static void *context;
static bool chosen;
/* Copying an argument may fault on a buffer, whose handler enters too. */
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

/* Gives the reason if there is no GPU to use. */
static const char *open_gpu(Offload *o) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW), *functions[sizeof symbols / sizeof *symbols];
  if (!library)
    return "libcuda.so.1 cannot be loaded";
  for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++)
    if (!(functions[i] = dlsym(library, symbols[i])))
      return "the CUDA driver is too old";
  memcpy(&o->cuda, (void *)functions, sizeof o->cuda);
  int count = 0, device = 0, major = 0, minor = 0;
  if (o->cuda.init(0) || o->cuda.device_count(&count) || !count || o->cuda.device(&device, 0))
    return "the CUDA driver finds no GPU";
  if (o->cuda.attribute(&major, CAPABILITY_MAJOR, device) ||
      o->cuda.attribute(&minor, CAPABILITY_MINOR, device) ||
      o->cuda.retain_context(&context, device))
    return "the GPU cannot be opened";
  o->capability = 10 * major + minor;
  return NULL;
}

static void choose_side(Offload *o) {
  const char *side = getenv("ADLIR_DEVICE");
  side = side ? side : "";
  if (*side && strcmp(side, "gpu") != 0 && strcmp(side, "cpu") != 0)
    __adlir_stop(o, "ADLIR_DEVICE is '%s', but must be gpu or cpu", side);
  const char *obstacle = strcmp(side, "cpu") == 0 ? "" : open_gpu(o);
  if (obstacle && strcmp(side, "gpu") == 0)
    __adlir_stop(o, "ADLIR_DEVICE is gpu, but %s", obstacle);
  o->report.on_gpu = !obstacle;
  /* A kernel's fault, and what it prints, show only when the host waits. */
  if (o->report.on_gpu)
    atexit(ad_synchronize);
}

Offload *__adlir_enter(void) {
  pthread_mutex_lock(&lock);
  if (!chosen)
    choose_side(&offload);
  chosen = true;
  if (offload.report.on_gpu)
    __adlir_require(&offload, offload.cuda.set_context(context), "entering the GPU's context");
  return &offload;
}

void __adlir_leave(void) { pthread_mutex_unlock(&lock); }

void __adlir_abandon_offload(void) {
  while (!pthread_mutex_unlock(&lock))
    continue;
}

void ad_synchronize(void) {
  const Offload *o = __adlir_enter();
  if (o->report.on_gpu)
    __adlir_require(o, o->cuda.synchronize(), "running it or an earlier one");
  __adlir_leave();
}

AdOffloadReport ad_offload_report(void) {
  AdOffloadReport report = __adlir_enter()->report;
  __adlir_leave();
  return report;
}
