// A gradient kernel from D's dcompute becomes PTX, which the runtime launches.
// REQUIRES: ptxas, ldc2
// RUN: rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: ldc2 -mdcompute-targets=cuda-750 -output-ll -output-o -c %S/Inputs/cube.d
// RUN: ad-cc -S --target=nvptx64-nvidia-cuda -march=sm_75 kernels_cuda750_64.ll -o %t.ptx
// RUN: %assemble
// RUN: ad-cc -I%inputs %s -o %t && env ADLIR_DEVICE=gpu %t < %t.ptx
#include "verify.h"

#include <adlir.h>

int main(void) {
  char *ptx = NULL;
  if (getdelim(&ptx, &(size_t){0}, 0, stdin) < 0)
    return 1;
  float *x = ad_alloc(16 * sizeof *x), *dx = x + 4, *y = x + 8, *dy = x + 12;
  for (int i = 0; i < 4; i++) {
    x[i] = (float)i + 1;
    dy[i] = 2;
  }
  ad_launch_ptx(ptx, "cube_gradient", ad_shape(1, 1, 1), ad_shape(4, 1, 1),
                (AdArgument[]){{x}, {dx}, {y}, {dy}}, 4);
  for (int i = 0; i < 4; i++)
    EXPECT(dx[i], 6 * x[i] * x[i]);
  EXPECT(y[2], 27);
  ad_free(x);
  free(ptx);
  return failures;
}
