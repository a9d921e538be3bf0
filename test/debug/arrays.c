// RUN: ad-cc -g %s -lm -o %t && %gdb STEP %t | FileCheck %s
// RUN: ad-cc -O2 -g %s -lm -o %t && %gdb STEP %t | FileCheck %s
#include <adlir.h>
#include <math.h>

static const double weights[3][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}};
double state[3][4];

double model(const double *x, int n) {
  double local[3][4], sized[n][n + 1], level = 1;
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= n; j++) {
      local[i][j] = x[i] * weights[i][j];
      state[i][j] = 2 * local[i][j];
      sized[i][j] = state[i][j] + 1;
    }
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= n; j++)
      level = level * x[j]; // @level
  double top = local[n - 1][n] * state[n - 1][n] + 5 * sized[n - 1][n];
  return 2 * (level + top);
}

int main(int argc, char **argv __attribute__((unused))) {
  double x[] = {0, 2, 3, 4}, g[4];
  x[0] = argc;
  ad_gradient(model(ad_input(x, 4), 2 + argc), g);
}

// STEP> break @level if ad_sweep == ad_reverse; run
// STEP> print weights[2][3]; print local[2][3]; print state[2][3]; print sized[2][3]
// CHECK:      = 12
// CHECK-NEXT: = 36
// CHECK-NEXT: = 72
// CHECK-NEXT: = 73
// STEP> whatis d_local; whatis d_state; whatis d_sized
// CHECK-NEXT: type = double [3][4]
// CHECK-NEXT: type = double [3][4]
// CHECK-NEXT: type = double [3][4]
// STEP> print d_local[2][3]; print d_state[2][3]; print d_sized[2][3]
// CHECK-NEXT: = 144
// CHECK-NEXT: = 72
// CHECK-NEXT: = 10
// STEP> print tape_level[2][3]; print tape_level[1][2]; print tape_level_count
// CHECK-NEXT: = 3456
// CHECK-NEXT: = 48
// CHECK-NEXT: = 3
// UNSUPPORTED: sanitizers
