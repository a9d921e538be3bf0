// What is saved, and where it lives.
// RUN: %import -I%inputs %s | ad-translate --import-llvm | ad-opt -ad-raise -ad-linearize -ad-transpose -ad-tape-recompute | FileCheck %s
#include "enzyme.h"

#include <math.h>
#include <stdlib.h>

// Inputs are read again, even though the result is stored where it might overwrite them.
// CHECK-LABEL: func.func private @dot.{{.*}}gradient
// CHECK-NOT: ad.save
// CHECK: return
static void dot(const double *x, const double *y, int n, double *out) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * y[i];
  *out = sum;
}

// exp is its own partial, and costs more than a save.
// CHECK-LABEL: func.func private @exponentials.{{.*}}gradient
// CHECK: %[[EXP:.*]] = math.exp
// CHECK-NEXT: ad.save %[[EXP]]
// CHECK-NOT: math.exp
// CHECK: return
static double exponentials(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += exp(x[i]);
  return sum;
}

// The program's own temporaries and their shadows come from the arena.
// CHECK-LABEL: func.func private @temporary.{{.*}}gradient
// CHECK-NOT: llvm.call
// CHECK-COUNT-2: ad.scratch
// CHECK-NOT: llvm.call
// CHECK: return
static double temporary(const double *x, int n) {
  double sum = 0;
  for (int size = 1; size < n; size++) {
    double *squares = calloc(size, sizeof *squares);
    for (int i = 0; i < size; i++)
      squares[i] = x[i] * x[i];
    sum += squares[size / 2];
    free(squares);
  }
  return sum;
}

void requests(double *x, double *dx, int n) {
  __enzyme_autodiff((void *)dot, x, dx, x + n, dx + n, n, x - 1, dx - 1);
  __enzyme_autodiff((void *)exponentials, x, dx, n);
  __enzyme_autodiff((void *)temporary, x, dx, n);
}
