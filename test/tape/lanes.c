// The lanes of a local array's shadow lie side by side, unless its address goes anywhere.
// RUN: %verify
// RUN: %import -I%inputs %s | ad-translate --import-llvm | ad-opt -ad-raise -ad-linearize -ad-merge-lanes | FileCheck %s
// CHECK: ad.store {{.*}} : !ad.linear<f64, 3>
#include "verify.h"

extern int enzyme_width, enzyme_dupv;
enum { LANES = 3 };

NOINLINE static double first(const double *values) { return values[0]; }

static void model(const double *x, double *y, int n) {
  double local[INPUTS], passed[INPUTS], *heap = calloc(n, sizeof *heap);
  for (int i = 0; i < n; i++)
    passed[i] = local[i] = x[i] * x[n - 1 - i];
  memset(local + 2, 0, n / 4 * sizeof *local);
  for (int i = 0; i < 2 * n; i++)
    heap[i * i % n] += sin(local[i % n]) * first(passed + i / 2);
  for (int i = 0; i < n; i++)
    y[i] = heap[i] + local[n - 1 - i] + x[i];
  free(heap);
}

int main(void) {
  Trial trial = begin_trial();
  double y[INPUTS], seeds[2][LANES][INPUTS], wide[2][LANES][INPUTS] = {0}, narrow[2][INPUTS];
  for (int i = 0; i < LANES * INPUTS; i++)
    seeds[0][i / INPUTS][i % INPUTS] = seeds[1][i / INPUTS][i % INPUTS] = cos(i);
  __enzyme_fwddiff((void *)model, enzyme_width, LANES, enzyme_dupv, sizeof y, trial.x, seeds[0],
                   enzyme_dupv, sizeof y, y, wide[0], INPUTS);
  __enzyme_autodiff((void *)model, enzyme_width, LANES, enzyme_dupv, sizeof y, trial.x, wide[1],
                    enzyme_dupv, sizeof y, y, seeds[1], INPUTS);
  for (int lane = 0; lane < LANES; lane++) {
    memset(narrow, 0, sizeof narrow);
    __enzyme_fwddiff((void *)model, trial.x, seeds[0][lane], y, narrow[0], INPUTS);
    __enzyme_autodiff((void *)model, trial.x, narrow[1], y, seeds[0][lane], INPUTS);
    for (int i = 0; i < 2 * INPUTS; i++)
      EXPECT(wide[i / INPUTS][lane][i % INPUTS], narrow[i / INPUTS][i % INPUTS]);
  }
  return failures;
}
