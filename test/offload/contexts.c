// The runtime works in the caller's context and leaves it as it was. A gradient runs where its
// launch did.
// REQUIRES: ptxas, ptx-interpreter
// RUN: ad-cc -O2 %s %build/test/ptx/stand-in/libcuda.so.1 -lm -o %t
// RUN: env ADLIR_DEVICE=gpu ADLIR_PTX_DEVICES=2 %t
#include "../../tools/ptx-sim/driver_api.h"

#include <adlir.h>
#include <stdio.h>

#define CALL(name, parameters) CUresult name parameters;
#include "../../tools/ptx-sim/driver_calls.def"

static AD_KERNEL void cube(double *x) { *x *= *x * *x; }

static double on_device(const double *x) {
  double *buffer = ad_alloc(sizeof *buffer);
  *buffer = *x;
  ad_launch(1, 1, cube(buffer));
  double result = *buffer;
  ad_free(buffer);
  return result;
}

// Each context that has run a kernel has loaded the module.
static int differs(const char *when, CUcontext wanted, size_t modules) {
  CUcontext current;
  size_t loaded = ad_offload_report().modules;
  return (cuCtxGetCurrent(&current) || current != wanted || loaded != modules) &&
         printf("%s: another context, or %zu modules\n", when, loaded);
}

int main(void) {
  CUcontext first, second;
  double x = 2, one = 1, slope = 0;
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&first, 0) || cuDevicePrimaryCtxRetain(&second, 1) ||
      cuCtxSetCurrent(second))
    return 1;
  AdPullback *pullback = ad_vjp(on_device(ad_input(&x, 1)));
  int failures = differs("on the second device", second, 1);

  cuCtxSetCurrent(first);
  ad_pullback(pullback, &one, &slope);
  ad_free_pullback(pullback);
  failures += slope != 12 || differs("a pullback from the first", first, 1);

  cuCtxSetCurrent(NULL);
  failures += on_device(&x) != 8 || differs("without a context", NULL, 2);
  cuCtxSetCurrent(first);
  return failures + (on_device(&x) != 8 || differs("on the first device", first, 2));
}
