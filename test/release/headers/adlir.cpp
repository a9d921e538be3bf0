// What adlir.h and kernel.h spell differently in C++.
// REQUIRES: ptxas
// RUN: ad-c++ %strict %s -o %t && env ADLIR_DEVICE=cpu %t
#include <adlir.h>
#include <assert.h>

static_assert(sizeof ad_detach(1.0F) == sizeof(float) && sizeof ad_detach(1) == sizeof(double));

static double product(const double *x) { return *x * ad_detach(*x) * ad_detach(float(*x)); }

AD_KERNEL static void gather(double *y) {
  int i = ad_lane_id();
  y[i] = ad_shuffle(i, 1) + ad_shuffle(float(i), 2) + ad_shuffle(double(i), 4);
}

int main() {
  double x = 3, slope, *y = static_cast<double *>(ad_alloc(32 * sizeof *y));
  ad_gradient(product(ad_input(&x, 1)), &slope);
  ad_launch(ad_shape(1, 1, 1), 32, gather(y));
  assert(slope == 9 && y[31] == 7);
  ad_free(y);
}
